package advisor

import (
	"context"
	"fmt"
	"slices"

	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/bytesize"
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

// simulate takes two shortcuts, and goes back on each that leaves a doubt: a part of the documents, and larger chunks.
func (s *study) simulate(ctx context.Context, c *Candidate, progress func(done, total int64)) {
	data, quick := s.thinned, s.mayBeQuick(c)
	for {
		simulation := s.simulation(c, data)
		simulation.Brief, simulation.Quick, simulation.Progress = true, quick, progress
		outcome, err := workload.Simulate(ctx, simulation)
		switch {
		case data != s.prepared && (err != nil || slices.ContainsFunc(outcome.CannotTell, onValues)):
			data = s.prepared
		case err != nil:
			c.failure = s.located(err)
			return
		case s.wasQuick(outcome) && !spreadIsClear(outcome):
			quick = false
		default:
			c.Outcome, c.Score = outcome, score(outcome)
			return
		}
	}
}

// mayBeQuick keeps the true chunk size for a key that was asked for, and for one that some query gives
// a range of, since that reaches more shards the smaller the chunks are.
func (s *study) mayBeQuick(c *Candidate) bool {
	rangedReads := c.ReadDistribution != nil && c.ReadDistribution.MultiShard > 0
	rangedWrites := c.WriteDistribution != nil && c.WriteDistribution.MultiShard > 0
	return len(s.Keys) == 0 && !rangedReads && !rangedWrites
}

func (s *study) wasQuick(o *workload.Outcome) bool { return o.ChunkSize != s.options.ChunkSize }

// spreadIsClear reports whether all inserts go to one shard, or the key is even throughout.
// Anything between may come of the larger chunks.
func spreadIsClear(o *workload.Outcome) bool {
	const nearlyAll = 0.95
	_, wasHot := o.PastHotspot()
	return o.Unsettled == "" && (o.BusiestShare > nearlyAll || !o.Uneven() && !wasHot)
}

// assumeOfChunks says so if some keys were simulated with larger chunks than the cluster has.
func (s *study) assumeOfChunks(candidates []*Candidate) {
	for _, c := range candidates {
		if c.Outcome != nil && s.wasQuick(c.Outcome) {
			s.assumptions = append(s.assumptions, workload.Assumption{Topic: workload.OnSize, Text: fmt.Sprintf(
				"To save time, some keys were compared with chunks of %s, which understates how many chunks "+
					"there will be and how much will be moved. --key tries one with chunks of %s.",
				bytesize.Format(c.Outcome.ChunkSize), bytesize.Format(s.options.ChunkSize))})
			return
		}
	}
}
