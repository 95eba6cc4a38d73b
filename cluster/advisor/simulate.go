package advisor

import (
	"context"
	"slices"

	"github.com/shardarium/shardarium/cluster/workload"
)

// A simulation of a larger collection starts from this many of the documents, or from this many for each
// chunk size of data if that is more. A value that is too big to move is then drawn some twenty times.
const (
	enoughDocuments   = 50_000
	documentsPerChunk = 12
)

// thin returns the documents that simulations start from.
func (s *study) thin() *workload.Prepared {
	end := max(s.prepared.Size, s.prepared.GrowTo)
	enough := max(enoughDocuments, documentsPerChunk*(end/s.options.ChunkSize))
	if int64(len(s.docs)) < 4*enough || end == s.prepared.Whole.Bytes && !s.Data.Sampled() {
		return s.prepared
	}
	return s.prepared.Thinned(int(enough))
}

func (s *study) simulation(c *Candidate, data *workload.Prepared) workload.Simulation {
	simulation := data.Simulation(c.Key)
	simulation.Namespace, simulation.Cluster, simulation.Queries = s.fullNamespace(), s.Cluster, s.queries
	simulation.Zones, simulation.Presplits = c.zones, c.presplits
	return simulation
}

// simulate goes back to all the documents if a part of them leaves the values' sizes open.
func (s *study) simulate(ctx context.Context, c *Candidate, progress func(done, total int64)) {
	run := func(data *workload.Prepared) (*workload.Outcome, error) {
		simulation := s.simulation(c, data)
		simulation.Brief, simulation.Progress = true, progress
		return workload.Simulate(ctx, simulation)
	}
	outcome, err := run(s.thinned)
	if s.thinned != s.prepared && (err != nil || slices.ContainsFunc(outcome.CannotTell, onValues)) {
		outcome, err = run(s.prepared)
	}
	if err != nil {
		c.failure = s.located(err)
		return
	}
	c.Outcome, c.Score = outcome, score(outcome)
}
