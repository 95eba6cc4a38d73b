package clustertest

import (
	"cmp"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/query/distinct"
)

var pauses = rapid.SampledFrom([]time.Duration{
	cluster.ElectionTime, 100 * time.Millisecond, time.Second, cluster.ElectionTime + 150*time.Millisecond, time.Minute, 16 * time.Minute, 2 * time.Hour,
})

func (s *State) advance(t *rapid.T) { s.pass(pauses.Draw(t, "pause")) }

func (s *State) pass(d time.Duration) {
	s.Logf("advance %v", d)
	s.cluster.Advance(d)
}

func (s *State) switchBalancer(t *rapid.T) {
	p, _, found := s.view.chooseChunk(t)
	var err error
	switch one := rarely.Draw(t, "for one collection") && found; {
	case one && p.Settings.NoBalance:
		s.Logf("sh.enableBalancing(%q)", p.ns)
		err = s.cluster.EnableBalancing(p.ns)
	case one:
		s.Logf("sh.disableBalancing(%q)", p.ns)
		err = s.cluster.DisableBalancing(p.ns)
	case s.cluster.Settings().Balancer:
		s.Logf("sh.stopBalancer()")
		err = s.cluster.StopBalancer()
	default:
		s.Logf("sh.startBalancer()")
		err = s.cluster.StartBalancer()
	}
	s.expectChange(err, nil)
}

// settle checks that the balancer comes to rest, and that zones then hold or it says why not.
func (s *State) settle(*rapid.T) {
	s.closeCursor() // or it would hold orphans back
	s.abortOpenTransfers()
	s.Logf("settle")
	err := s.cluster.Settle()
	s.follow()
	balancing, outage := s.cluster.Settings().Balancer, len(s.view.down) > 0
	theirs := slices.ContainsFunc(s.view.collections, func(p placement) bool { return s.modelOf(p.ns) == nil && s.defeatsBalancer(p) })
	if !s.expect(err, shall(cluster.ErrNoPrimary, balancing && outage), may(cluster.ErrOperationFailed, theirs)) || outage {
		return
	}
	for _, p := range s.view.collections {
		if s.holdsOrphans(p.ns) {
			s.failf("%s has orphans although the cluster is at rest", p.ns)
		}
		if balancing && p.chunks != nil && !p.Settings.NoBalance {
			s.checkAtRest(p)
		}
	}
}

// defeatsBalancer reports whether a user's collection holds what keeps MongoDB's balancer from
// resting too: a repeated _id, which fails migrations, or a document larger than a chunk.
func (s *State) defeatsBalancer(p placement) bool {
	docs := s.visible(p.ns)
	return len(must(distinct.Of(docs, "_id"))) < len(docs) ||
		slices.ContainsFunc(docs, func(doc bson.Raw) bool { return int64(len(doc)) > s.chunkSize(p) })
}

func (s *State) chunkSize(p placement) int64 {
	return cmp.Or(p.Settings.ChunkSize, s.cluster.Settings().ChunkSize)
}

func (s *State) checkAtRest(p placement) {
	plan, err := s.cluster.BalancerCollectionStatus(p.ns)
	if err != nil || plan.Violation() != "" {
		s.failf("the balancer rests, and its plan for %s is %+v, with error %v", p.ns, plan, err)
	}
	explained := func(shard cluster.ShardID) bool {
		return slices.ContainsFunc(plan.Stays, func(stay balancer.Stay) bool {
			return stay.Shard == shard && slices.Contains([]balancer.Cause{balancer.DrainStuck, balancer.JumboOutOfZone, balancer.NoRecipient}, stay.Cause)
		})
	}
	for _, stray := range strays(s.cluster.Collection(p.ns)) {
		if !explained(stray.Shard) {
			s.failf("the balancer rests without saying why %v", stray)
		}
	}
	for _, shard := range s.view.shards {
		if shard.Draining && slices.Contains(s.view.owners(p.ns), shard.Name) && !explained(shard.Name) {
			s.failf("the balancer rests without saying why %s, which is draining, has chunks of %s", shard.Name, p.ns)
		}
	}
}

func (s *State) fault(t *rapid.T) {
	sets := append(s.view.shardIDs(), cluster.ConfigServer)
	if moving := s.cluster.Migrations(); coin.Draw(t, "strike a migration") && len(moving) > 0 {
		sets = []cluster.ShardID{moving[0].Donor, moving[0].Recipient, cluster.ConfigServer}
	}
	f := drawFault(t, sets, s.view.config.Members)
	s.Logf("%v", f)
	s.expect(s.cluster.Schedule(f))
}

// readThroughElection stops a shard's primary, and expects a read to wait for the next.
func (s *State) readThroughElection(t *rapid.T) {
	m := s.chooseModel(t)
	victim := choose(t, s.view.shards)
	if len(s.view.down) > 0 || 2*(victim.ReplicaSet.Members-len(victim.ReplicaSet.Stopped)-1) <= victim.ReplicaSet.Members {
		return
	}
	s.Logf("stop the primary of %s, and read %s", victim.Name, m.ns)
	s.expect(s.cluster.StopPrimary(victim.Name))
	s.follow()
	var found cluster.FindResult
	var err error
	s.asUser(func() { found, err = s.cluster.Collection(m.ns).Find(nil) })
	struckAgain := slices.ContainsFunc(s.cluster.EventsAfter(s.view.serial), func(e cluster.Event) bool { return e.Kind == cluster.MemberStopped })
	if s.expect(err, may(cluster.ErrNoPrimary, struckAgain)) {
		s.checkSame("reading through an election", m.docs, found.Docs)
	}
}

// recover starts every member, so that outages do not take over a long history.
func (s *State) recover(*rapid.T) {
	if len(s.view.down) == 0 {
		return
	}
	for _, set := range s.view.down {
		s.Logf("start %s", set)
		s.expect(s.cluster.Start(set))
	}
	s.pass(cluster.ElectionTime)
}

// fork keeps a fork beside the cluster. Each has its own model, so neither may see the other's steps.
func (s *State) fork(*rapid.T) {
	if s.prefix != "" {
		return
	}
	s.Logf("fork")
	f := s.cluster.Fork()
	s.branch = &State{
		t: s.t, cluster: f, release: s.release, routers: []*cluster.Router{f.NewRouter(), f.NewRouter()}, actions: s.actions,
		lastID: s.lastID, view: s.view, history: s.history, prefix: "on the fork: ",
	}
	s.branch.replicas = map[string]*replica{}
	s.branch.setPrimaryWait(0)
	for _, m := range s.models {
		s.branch.models = append(s.branch.models, m.clone())
	}
}

func (s *State) stepFork(t *rapid.T) {
	if s.branch != nil {
		s.actions.Draw(t, "action").run(s.branch, t)
		s.branch.check()
	}
}
