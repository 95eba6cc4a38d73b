package deployment

import (
	"slices"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/replicaset"
)

// A Fault stops or starts members of a replica set.
type Fault struct {
	After   time.Duration
	Set     chunk.ShardID
	Members []int // empty means all, unless Primary is set
	Primary bool  // whichever member is primary when the fault happens
	Start   bool
}

// ReplicaSet returns a shard's members, or the config server's.
func (d *Deployment) ReplicaSet(name chunk.ShardID) (*replicaset.Set, error) {
	if name == configserver.Name {
		return &d.Config.ReplicaSet, nil
	}
	if _, err := d.Config.Shard(name); err != nil {
		return nil, err
	}
	return &d.Shards.Shard(name).ReplicaSet, nil
}

// Schedule arranges a valid fault. With no delay it happens at once.
func (d *Deployment) Schedule(f Fault) {
	f.Members = slices.Clone(f.Members)
	if f.After == 0 {
		f.run(d)
	} else {
		d.Clock.After(f.After, f)
	}
}

func (f Fault) affects(member, primary int) bool {
	all := len(f.Members) == 0 && !f.Primary
	return all || f.Primary && member == primary || slices.Contains(f.Members, member)
}

func (f Fault) run(d *Deployment) {
	set, err := d.ReplicaSet(f.Set)
	if err != nil {
		return // the shard has been removed since
	}
	d.Scheduler.CountIdleRounds()
	d.Shards.NoteFault(f.Set)
	kind := configserver.MemberStopped
	if f.Start {
		kind = configserver.MemberStarted
	}
	for member := range set.Members() {
		if f.affects(member, set.Primary()) && set.SetUp(member, f.Start) {
			d.Config.Log(configserver.Event{Kind: kind, Shard: f.Set, Member: member, Reason: configserver.ByHand})
		}
	}
	lostBecause, term := set.React()
	if lostBecause != "" {
		d.Config.Log(configserver.Event{Kind: configserver.PrimaryLost, Shard: f.Set, Reason: lostBecause})
		d.Migrations.PrimaryLost(f.Set)
		d.Transactions.PrimariesChanged()
	}
	if term != 0 {
		d.Clock.After(replicaset.ElectionTime, election{f.Set, term})
	}
}

type election struct {
	set  chunk.ShardID
	term int
}

func (e election) run(d *Deployment) {
	set, err := d.ReplicaSet(e.set)
	if err != nil {
		return
	}
	d.Scheduler.CountIdleRounds()
	if !set.Elect(e.term) {
		return
	}
	d.Config.Log(configserver.Event{Kind: configserver.PrimaryElected, Shard: e.set, Member: set.Primary(), Reason: "a majority is up"})
	d.Transactions.PrimariesChanged()
	if s := d.Shards.Shard(e.set); s != nil {
		s.ResumeDeletions()
	}
}
