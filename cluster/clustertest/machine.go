package clustertest

import (
	"cmp"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/release"
)

// A Machine is a property: whatever is done to a cluster, it answers as one unsharded server would.
// The zero value is ready: rapid.Check(t, clustertest.Machine{}.Run).
//
// The machine reads and writes three collections of its own, in the database "machine". It splits,
// moves and zones every sharded collection, yours included.
type Machine struct {
	// Topology draws the cluster. The default is [Topologies].
	Topology *rapid.Generator[cluster.Options]
	// Policy replaces the balancer's. It is held to the same promise:
	// it comes to rest, and then zones hold or its plan says why not.
	Policy balancer.Policy
	// Without leaves kinds of action out, such as Outages | Forks.
	Without Actions
	// Setup is called at the start of each history, to make your collections and add your actions and checks.
	Setup func(t *rapid.T, s *State)
}

// Actions is a set of kinds of the machine's own actions.
type Actions uint

// The kinds of action.
const (
	Reads        Actions = 1 << iota // finds, counts, distinct and aggregation, through several routers
	Writes                           // inserts, updates, upserts, deletes, batches and changes of key
	Chunks                           // splits, merges, and migrations whole or phase by phase
	Zoning                           // zone ranges, and shards joining and leaving zones
	Membership                       // adding and draining shards, and movePrimary
	Schema                           // indexes, refining, resharding, dropping and sharding
	Time                             // Advance, Settle and the balancer's switches
	Outages                          // members stopping and starting, at once or later
	Forks                            // a fork that lives on beside the cluster
	Transactions                     // transfers between accounts, with their commits stepped and struck, and retried deposits; they are Writes too
)

const banking = Transactions | Writes

type action struct {
	kind Actions
	run  func(*State, *rapid.T)
}

// builtIn lists the actions, some twice. Rapid draws the first ones most often.
func builtIn() []action {
	return []action{
		{Writes, (*State).write}, {Reads, (*State).find}, {Outages, (*State).recover}, {Chunks, (*State).move},
		{Chunks, (*State).split}, {Writes, (*State).insertMany}, {Time, (*State).settle}, {Outages, (*State).recover},
		{Chunks, (*State).stepMigration}, {Time, (*State).advance}, {Writes, (*State).insertOne}, {Outages, (*State).fault},
		{Chunks, (*State).moveInPhases}, {Chunks, (*State).moveInPhases}, {Writes, (*State).write},
		{Reads, (*State).summarize}, {Forks, (*State).stepFork}, {Zoning, (*State).addZoneRange}, {Writes, (*State).bulkWrite},
		{Chunks, (*State).merge}, {Chunks, (*State).splitAtMedian}, {Chunks, (*State).clearJumbo}, {Time, (*State).switchBalancer},
		{Zoning, (*State).changeZoneShards}, {Zoning, (*State).removeZoneRange},
		{Membership, (*State).addShard}, {Membership, (*State).removeShard}, {Membership, (*State).movePrimary},
		{Schema, (*State).createIndex}, {Schema, (*State).dropIndex}, {Schema, (*State).refine}, {Schema, (*State).changeKey},
		{Schema, (*State).drop}, {Forks, (*State).fork}, {Outages, (*State).fault}, {Chunks, (*State).clearJumbo},
		{Reads, (*State).replay},
		{banking, (*State).startTransfer}, {banking, (*State).commitTransfer}, {banking, (*State).continueTransfer},
		{banking, (*State).makeDeposit}, {banking | Outages, (*State).strikeCommit}, {banking | Reads, (*State).replayBank},
		{banking, (*State).transferAround}, {banking | Chunks, (*State).moveUnderTransfer},
		{Outages, (*State).readThroughElection}, {Reads, (*State).openCursor}, {Reads, (*State).readCursor}, {Reads, (*State).readCursor},
	}
}

// A State is one history of a [Machine], as far as it has come.
type State struct {
	t       *rapid.T
	cluster *cluster.Cluster
	release *release.Release
	routers []*cluster.Router // beside the cluster's first
	actions *rapid.Generator[action]

	models    []*model
	lastID    int32
	view      view
	migration *cluster.Migration // the latest that was started by hand
	cursor    *openCursor        // the one that is open, if any
	bank      *bank              // nil until a transaction needs it
	branch    *State             // the fork, if there is one

	history *history
	prefix  string // marks a fork's lines in the history

	replicas map[string]*replica // by namespace

	userActions, userChecks []func(*rapid.T)
}

// Cluster returns the cluster under test. It stays the same for the whole history.
func (s *State) Cluster() *cluster.Cluster { return s.cluster }

// AddAction adds an action of yours. Together, yours make up half of the steps. An action may do
// anything to the cluster but change the machine's own collections. It should call [State.Logf].
func (s *State) AddAction(action func(t *rapid.T)) { s.userActions = append(s.userActions, action) }

// AddCheck adds an invariant of yours, which is checked after every step.
func (s *State) AddCheck(check func(t *rapid.T)) { s.userChecks = append(s.userChecks, check) }

// Logf adds a line to the history. It is formatted only if it is printed, so do not change the arguments afterwards.
func (s *State) Logf(format string, args ...any) {
	s.history.lines = append(s.history.lines, line{prefix: s.prefix, format: format, args: args})
}

// History returns what has been done so far, a line for each call.
func (s *State) History() []string {
	texts := make([]string, len(s.history.lines))
	for i, l := range s.history.lines {
		texts[i] = l.String()
	}
	return texts
}

// Steps counts the actions that have run. One that found nothing to act on is not counted.
func (s *State) Steps() int { return s.history.steps }

// Run draws one history and checks it. Pass it to rapid.Check. The flag -rapid.steps sets the mean length.
func (m Machine) Run(t *rapid.T) {
	// Rapid prints every draw but those inside a generator. The history says the same more briefly.
	rapid.Custom(func(quiet *rapid.T) bool {
		s := m.start(t, quiet)
		defer t.Logf("%v", s.history)
		if m.Without&Writes == 0 {
			s.populate(quiet)
		}
		if m.Setup != nil {
			s.asUser(func() { m.Setup(t, s) })
		}
		s.check()
		quiet.Repeat(map[string]func(*rapid.T){"step": s.step})
		s.audit()
		return true
	}).Draw(t, "passed")
}

var topologies = Topologies()

func (m Machine) start(t, quiet *rapid.T) *State {
	options := cmp.Or(m.Topology, topologies).Draw(quiet, "topology")
	if m.Policy != nil {
		options.Policy = m.Policy
	}
	c, err := cluster.New(options)
	if err != nil {
		t.Fatalf("the topology is invalid: %v", err)
	}
	s := &State{
		t: t, cluster: c, release: deployment.Of(c).Release,
		routers: []*cluster.Router{c.NewRouter(), c.NewRouter()}, history: &history{options: c.Options()},
		models: []*model{newModel("machine.first"), newModel("machine.second")},
	}
	if actions := slices.DeleteFunc(builtIn(), func(a action) bool { return a.kind&m.Without != 0 }); len(actions) > 0 {
		s.actions = rapid.SampledFrom(actions)
	}
	s.replicas = map[string]*replica{}
	s.setPrimaryWait(0)
	s.view = s.look()
	return s
}

// Auditing reads every index, so it is not done at every step. The shrinker finds the step to blame.
const auditEvery = 32

func (s *State) step(quiet *rapid.T) {
	before := len(s.history.lines)
	if len(s.userActions) > 0 && (s.actions == nil || !coin.Draw(quiet, "built in")) {
		s.asUser(func() { choose(quiet, s.userActions)(s.t) })
	} else if s.actions != nil {
		s.actions.Draw(quiet, "action").run(s, quiet)
		if len(s.history.lines) == before {
			return
		}
	}
	s.history.steps++
	s.check()
	if s.history.steps%auditEvery == 0 {
		s.audit()
	}
}

// asUser runs code of the user's, whose operations wait for a primary as usual. The machine's
// own do not, so that the state in which a step began is what explains its outcome.
func (s *State) asUser(run func()) {
	s.setPrimaryWait(deployment.PrimarySearch)
	defer s.setPrimaryWait(0)
	run()
}

func (s *State) setPrimaryWait(wait time.Duration) {
	d := deployment.Of(s.cluster)
	d.LockToChange()
	defer d.Unlock()
	d.PrimaryWait = wait
}

func (s *State) failf(format string, args ...any) {
	s.t.Fatalf("%s%v", s.prefix, line{format: format, args: args})
}
