package pipeline

import (
	"slices"

	"github.com/shardarium/shardarium/internal/query/value"
)

// afterScan returns the stages that follow a scan as MongoDB 8.0 runs them. If a group comes first, or after
// projections only, it runs on the newer of two engines. There, $min and $max keep the last of equal values,
// and a key does not remember the places of its missing fields.
func (p *Pipeline) afterScan(stages []stage) []stage {
	at := slices.IndexFunc(stages, leavesScan)
	if at < 0 || !isNewest(p.env.Version) {
		return stages
	}
	group, ok := stages[at].(*groupStage)
	if !ok || mentions(value.Document(group.spec()), "$median", "$percentile") {
		return stages
	}
	moved := *group
	moved.onNewEngine = true
	moved.fields = slices.Clone(group.fields)
	for i, f := range moved.fields {
		if f.startOnNewEngine != nil {
			moved.fields[i].start = f.startOnNewEngine
		}
	}
	stages = slices.Clone(stages)
	stages[at] = &moved
	return stages
}
