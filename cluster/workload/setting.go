package workload

import (
	"fmt"

	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
)

// Setting says what was simulated: a line on the data and the cluster, and one on the sample if there was one.
func (o *Outcome) Setting() []string {
	lines := []string{fmt.Sprintf("%s (%s) under %s, on %s of MongoDB %s with %s chunks",
		prose.Count(o.Documents, "document"),
		bytesize.Format(o.Bytes), o.Key, prose.Count(len(o.Shards), "shard"), o.Version, bytesize.Format(o.ChunkSize))}
	if o.Scale > 1 {
		lines = append(lines, fmt.Sprintf("Each of the %s given stands for about %s.",
			prose.Count(o.Sample, "document"), prose.Rounded(o.Scale)))
	}
	return lines
}
