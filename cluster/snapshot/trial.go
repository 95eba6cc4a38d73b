package snapshot

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/shard"
)

// A trial is one run of a change, told by the cluster's events.
type trial struct {
	start  time.Time
	shards []chunk.ShardID // with the new ones; the lists below are in this order
	index  map[chunk.ShardID]int

	before, owned []int64
	stored, peak  []int64 // with orphans
	cost          Cost
	timeline      []Moment

	resharded  bool
	cutBlindly map[cluster.Namespace]int64 // the bytes of the chunks that new zone bounds divide
	stalled    error                       // why the balancer never rests, if it does not
	end        *Snapshot                   // of the likeliest trial only
}

// try restores the cluster, makes the change and lets the balancer finish.
// If it is varied, the chunks' sizes are drawn at random, and are not the likeliest.
func (s *Snapshot) try(ctx context.Context, p *procedure, options cluster.Options, varied bool) (*trial, error) {
	t := s.newTrial(p)
	options.EventLimit = 1
	var random *rand.Rand
	if varied {
		random = rand.New(rand.NewPCG(options.Seed, 1))
	}
	c, err := s.restore(options, func(c *Collection) []guess {
		guesses, divided := cutAtZones(c, s.guessSizes(c), p.zoneRanges[c.Namespace])
		if divided > 3*s.chunkSizeOf(c) {
			t.cutBlindly[c.Namespace] = divided
		}
		if varied {
			vary(guesses, c.Sizes, random)
		}
		return guesses
	})
	if err != nil {
		return nil, err
	}
	d := deployment.Of(c)
	notify := d.Config.OnEvent
	d.Config.OnEvent = func(e *configserver.Event) {
		t.observe(e, d.Shards)
		notify(e)
	}
	t.start = c.Now()
	for _, step := range p.steps {
		if err := step.apply(c); err != nil {
			return nil, fmt.Errorf("%s MongoDB would refuse that: %w", step.text, err)
		}
	}
	t.stalled = c.SettleContext(ctx)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	t.record(c.Now().Sub(t.start).Seconds())
	if !varied {
		t.end = s.after(c)
	}
	return t, nil
}

func (s *Snapshot) newTrial(p *procedure) *trial {
	t := &trial{index: map[chunk.ShardID]int{}, cutBlindly: map[cluster.Namespace]int64{}}
	t.shards = slices.SortedFunc(slices.Values(slices.AppendSeq(slices.Clone(p.added), maps.Keys(s.shardsByName()))),
		chunk.CompareShards)
	for i, name := range t.shards {
		t.index[name] = i
	}
	t.before, t.stored = make([]int64, len(t.shards)), make([]int64, len(t.shards))
	for _, c := range s.Collections {
		for name, size := range c.Sizes {
			t.before[t.index[name]] += size.Owned.Bytes
			t.stored[t.index[name]] += size.Owned.Bytes + size.Orphans.Bytes // no one knows when these will go
		}
	}
	t.owned, t.peak = slices.Clone(t.before), slices.Clone(t.stored)
	t.timeline = []Moment{{0, slices.Clone(t.stored)}}
	return t
}

// observe keeps the accounts.
func (t *trial) observe(e *configserver.Event, shards *shard.Set) {
	bytes, seconds := e.Size.Bytes, e.At.Sub(t.start).Seconds()
	switch e.Kind {
	case configserver.MigrationStarted:
		t.store(e.To, bytes)
	case configserver.RangeDeleted:
		t.store(e.Shard, -bytes)
	case configserver.MigrationCommitted:
		t.owned[t.index[e.Shard]] -= bytes
		t.owned[t.index[e.To]] += bytes
		t.cost = Cost{t.cost.MovedBytes + bytes, t.cost.Migrations + 1, seconds}
		return
	case configserver.Resharded:
		t.resharded, t.cost = true, Cost{t.cost.MovedBytes + bytes, t.cost.Migrations, seconds}
		t.swapCopies(e.Namespace, shards, seconds)
		return
	default:
		return
	}
	t.record(seconds)
}

// swapCopies accounts for the end of a resharding, until which each shard has stored both copies.
// The timeline gets two moments at that instant: one with both copies, and one with the new.
func (t *trial) swapCopies(ns cluster.Namespace, shards *shard.Set, seconds float64) {
	for _, part := range shards.Holders(ns) {
		t.store(part.Shard(), part.Owned().Bytes)
		t.owned[t.index[part.Shard()]] += part.Owned().Bytes
	}
	t.timeline = append(t.timeline, Moment{seconds, slices.Clone(t.stored)})
	for i, name := range t.shards {
		old := t.owned[i] - shards.Shard(name).Bytes()
		t.owned[i], t.stored[i] = t.owned[i]-old, t.stored[i]-old
	}
	t.timeline = append(t.timeline, Moment{seconds, slices.Clone(t.stored)})
}

func (t *trial) store(name chunk.ShardID, bytes int64) {
	i := t.index[name]
	t.stored[i] += bytes
	t.peak[i] = max(t.peak[i], t.stored[i])
}

// record notes what the shards store from a moment on. Of several changes at one instant it keeps the last,
// but the first moment always shows the cluster before the change.
func (t *trial) record(seconds float64) {
	const most = 256
	if last := len(t.timeline) - 1; last > 0 && t.timeline[last].Seconds == seconds {
		t.timeline = t.timeline[:last]
	}
	t.timeline = append(t.timeline, Moment{seconds, slices.Clone(t.stored)})
	if len(t.timeline) > most {
		t.dropMoment()
	}
}

// dropMoment removes the one whose neighbours are closest in time. Those on either side of a long wait stay.
func (t *trial) dropMoment() {
	span := func(i int) float64 { return t.timeline[i+1].Seconds - t.timeline[i-1].Seconds }
	closest := 1
	for i := 2; i+1 < len(t.timeline); i++ {
		if span(i) < span(closest) {
			closest = i
		}
	}
	t.timeline = slices.Delete(t.timeline, closest, closest+1)
}
