package advisor

import (
	"fmt"

	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
)

// Setting says in a few sentences what was read, and what was simulated.
func (a *Advice) Setting() string {
	queries := "no queries"
	if a.Queries > 0 {
		queries = prose.Count(a.Queries, "query")
	}
	setting := fmt.Sprintf("Read %s (%s) and %s.", prose.Count(a.Documents, "document"), bytesize.Format(a.Bytes), queries)
	if a.Size == 0 {
		return setting
	}
	setting += fmt.Sprintf(" Each key was simulated at %s, on %s of MongoDB %s with %s chunks.",
		bytesize.Format(a.Size), prose.Count(a.Shards, "shard"), a.Version, bytesize.Format(a.ChunkSize))
	return setting
}
