package clustertest

import (
	"errors"
	"maps"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
)

// check tests the invariants that the last step may have broken.
func (s *State) check() {
	s.follow()
	s.cursor.noteModel()
	for _, m := range s.models {
		if m.unread {
			s.readBack(m)
		}
	}
	s.checkBank()
	for _, check := range s.userChecks {
		s.asUser(func() { check(s.t) })
	}
	if s.t.Failed() {
		s.t.FailNow()
	}
}

// follow brings the view up to date with the events, and checks each change on the way.
func (s *State) follow() {
	events := s.cluster.EventsAfter(s.view.serial)
	if len(events) == 0 {
		return
	}
	if events[0].Serial != s.view.serial+1 {
		s.failf("one step made more events than Options.EventLimit keeps; raise it")
	}
	for i := range events {
		s.checkEvent(&events[i])
	}
	old := s.view
	s.view = s.look()
	for _, p := range s.view.collections {
		s.checkTiling(p)
		if was := old.placement(p.ns); was.Epoch == p.Epoch {
			s.checkVersionsRise(was, p)
		}
	}
}

func (s *State) checkEvent(e *cluster.Event) {
	v := &s.view
	v.serial = e.Serial
	for _, m := range s.models {
		// An event of no collection, such as an election, may bear on all.
		m.unread = m.unread || string(e.Namespace) == m.ns || e.Namespace.Collection() == ""
	}
	switch e.Kind {
	case cluster.PrimaryLost:
		v.down = append(slices.Clip(v.down), e.Shard)
	case cluster.PrimaryElected, cluster.ShardRemoved:
		v.down = without(v.down, e.Shard)
	case cluster.RangeDeleted:
		v.leftovers = without(v.leftovers, leftover{e.Namespace, e.Shard})
	case cluster.MigrationAborted:
		s.checkAbort(e)
		if e.Size.Documents > 0 {
			v.leftovers = append(slices.Clip(v.leftovers), leftover{e.Namespace, e.To})
		}
	case cluster.MemberStopped, cluster.MemberStarted, cluster.MigrationStarted:
	default:
		if v.isDown(cluster.ConfigServer) {
			s.failf("metadata changed while the config server had no primary: %v", e)
		}
		if e.Kind == cluster.MigrationCommitted {
			v.leftovers = append(slices.Clip(v.leftovers), leftover{e.Namespace, e.Shard})
		}
	}
}

// without returns a copy of a list that has one fewer of the item.
func without[T comparable](list []T, item T) []T {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Concat(list[:i], list[i+1:])
	}
	return list
}

func (s *State) checkAbort(e *cluster.Event) {
	v := &s.view
	outage := v.isDown(e.Shard) || v.isDown(e.To) || v.isDown(cluster.ConfigServer)
	if errors.Is(e.Err, cluster.ErrNoPrimary) && !outage || errors.Is(e.Err, cluster.ErrOperationFailed) && !s.mayRefuseRange(e.Namespace, e.To) {
		s.failf("nothing in the cluster's state explains why a migration aborted: %v", e)
	}
}

// mayRefuseRange reports whether a recipient may hold the range's old copies, or one of its _ids.
// In a collection that is not the machine's, any _id may be repeated.
func (s *State) mayRefuseRange(ns cluster.Namespace, recipient cluster.ShardID) bool {
	return s.modelOf(string(ns)) == nil || slices.Contains(s.view.leftovers, leftover{ns, recipient})
}

func (s *State) modelOf(ns string) *model {
	if i := slices.IndexFunc(s.models, func(m *model) bool { return m.ns == ns }); i >= 0 {
		return s.models[i]
	}
	return nil
}

func (s *State) checkTiling(p placement) {
	if p.chunks == nil {
		return
	}
	end := p.Key.Min()
	for _, ch := range p.chunks {
		if ch.Min.Compare(end) != 0 || ch.Min.Compare(ch.Max) >= 0 {
			s.failf("the chunks of %s do not tile the key space: %v follows %v", p.ns, ch.Range, end)
		}
		end = ch.Max
	}
	if end.Compare(p.Key.Max()) != 0 {
		s.failf("the chunks of %s do not tile the key space: they end at %v", p.ns, end)
	}
}

// checkVersionsRise compares the chunks that hold each key, before and after.
func (s *State) checkVersionsRise(before, after placement) {
	for i, j := 0, 0; i < len(before.chunks) && j < len(after.chunks); {
		was, is := &before.chunks[i], &after.chunks[j]
		rise := is.Version.Compare(was.Version)
		if rise < 0 || rise == 0 && !is.Equal(was.Range) || is.Shard != was.Shard && is.Version.Major <= was.Version.Major {
			s.failf("a version of %s did not rise: %v on %s at %v became %v on %s at %v", after.ns, was.Range, was.Shard, was.Version, is.Range, is.Shard, is.Version)
		}
		order := was.Max.Compare(is.Max)
		if order <= 0 {
			i++
		}
		if order >= 0 {
			j++
		}
	}
}

// visible reads all that can be read of a collection, through a new router so that the others stay stale.
func (s *State) visible(ns string) []bson.Raw {
	found, err := s.cluster.NewRouter().Collection(ns).Find(nil, cluster.FindOptions{AllowPartialResults: true})
	if err != nil && !errors.Is(err, cluster.ErrNoPrimary) {
		s.failf("cannot read %s back: %v", ns, err)
	}
	return found.Docs
}

// readBack checks that each acknowledged write is there exactly once, as far as shards are up.
func (s *State) readBack(m *model) {
	m.unread = false
	if key := s.view.placement(m.ns).Key; !key.Equal(m.key) {
		s.failf("the key of %s is %v, and should be %v", m.ns, key, m.key)
	}
	want := m.docs
	if len(s.view.down) > 0 {
		want = slices.DeleteFunc(slices.Clone(want), func(doc bson.Raw) bool { return s.view.configDown() || s.view.isDown(s.view.owner(m, doc)) })
	}
	s.checkSame("reading "+m.ns+" back", want, s.visible(m.ns))
}

func (s *State) checkSame(what string, want, got []bson.Raw) {
	switch missing, extra := difference(want, got); {
	case len(missing) > 0 && len(extra) > 0:
		s.failf("%s gives %v in place of %v", what, extra, missing)
	case len(missing) > 0:
		s.failf("%s misses %v", what, missing)
	case len(extra) > 0:
		s.failf("%s gives too much: %v", what, extra)
	}
}

// audit checks what is costly to check: the cluster's inner consistency, and that nothing changed without an event.
func (s *State) audit() {
	if err := s.cluster.Check(); err != nil {
		s.failf("the cluster's own check fails: %v", err)
	}
	now := s.look()
	for _, p := range s.view.collections {
		if !slices.EqualFunc(p.chunks, now.placement(p.ns).chunks, sameChunk) {
			s.failf("the chunks of %s changed without an event", p.ns)
		}
	}
	for _, shard := range now.shards {
		if (shard.ReplicaSet.Primary == cluster.NoPrimary) != s.view.isDown(shard.Name) {
			s.failf("%s lost or gained a primary without an event", shard.Name)
		}
	}
	if !maps.Equal(now.primaries, s.view.primaries) {
		s.failf("the databases changed without an event")
	}
	for _, m := range s.models {
		s.readBack(m)
		if counted := s.cluster.Collection(m.ns).Distribution().Documents; counted != int64(len(m.docs)) {
			s.failf("the shards count %d documents of %s as their own, and there are %d", counted, m.ns, len(m.docs))
		}
	}
	if s.branch != nil {
		s.branch.audit()
	}
}

func sameChunk(a, b chunk.Chunk) bool {
	return a.Equal(b.Range) && a.Shard == b.Shard && a.Version == b.Version && a.Jumbo == b.Jumbo
}
