package clustertest

import (
	"errors"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// A view is the cluster's metadata as of one event. During a step it is the state
// in which the step began, which is what must explain the step's errors.
type view struct {
	serial      int64
	config      cluster.ReplicaSet
	shards      []cluster.Shard
	primaries   map[string]cluster.ShardID // of the databases
	collections []placement
	down        []cluster.ShardID // the replica sets without a primary
	leftovers   []leftover
}

// A placement is where one collection lies.
type placement struct {
	cluster.CollectionInfo
	ns     string
	chunks []chunk.Chunk
}

// A leftover is a range that a shard has yet to delete.
type leftover struct {
	ns    cluster.Namespace
	shard cluster.ShardID
}

// look reads the metadata afresh. What only the events tell is carried over.
func (s *State) look() view {
	c := s.cluster
	v := view{
		serial: s.view.serial, down: s.view.down, leftovers: s.view.leftovers,
		config: must(c.ReplicaSet(cluster.ConfigServer)), shards: c.Shards(), primaries: map[string]cluster.ShardID{},
	}
	for _, db := range c.Databases() {
		v.primaries[db.Name] = db.Primary
	}
	for _, info := range c.Collections() {
		v.collections = append(v.collections, s.placementOf(info))
	}
	return v
}

func (s *State) placementOf(info cluster.CollectionInfo) placement {
	return placement{info, string(info.Namespace), s.cluster.Collection(string(info.Namespace)).Chunks()}
}

// placement returns the zero value for a collection that does not exist.
func (v *view) placement(ns string) placement {
	for _, p := range v.collections {
		if p.ns == ns {
			return p
		}
	}
	return placement{}
}

// owner finds a document's shard by walking the chunks, without the routing table's help.
func (v *view) owner(m *model, doc bson.Raw) cluster.ShardID {
	p := v.placement(m.ns)
	if p.chunks == nil {
		return v.primaries[cluster.Namespace(m.ns).Database()]
	}
	var room [64]byte
	key := must(p.Key.AppendKey(room[:0], doc))
	i := len(p.chunks) - 1
	for string(key) < p.chunks[i].Min.Ordered() {
		i--
	}
	return p.chunks[i].Shard
}

func (v *view) owners(ns string) (ids []cluster.ShardID) {
	for _, ch := range v.placement(ns).chunks {
		ids = append(ids, ch.Shard)
	}
	if ids != nil {
		return ids
	}
	if primary, exists := v.primaries[cluster.Namespace(ns).Database()]; exists {
		return append(ids, primary)
	}
	return v.shardIDs() // any of them may become the primary
}

func (v *view) shardIDs() (ids []cluster.ShardID) {
	for _, shard := range v.shards {
		ids = append(ids, shard.Name)
	}
	return ids
}

func (v *view) isDown(set cluster.ShardID) bool { return slices.Contains(v.down, set) }

// configDown reports whether every member of the config server is stopped, so that no router serves.
func (v *view) configDown() bool { return len(v.config.Stopped) == v.config.Members }

// chooseChunk draws a chunk of any sharded collection, if there is one.
func (v *view) chooseChunk(t *rapid.T) (p placement, ch chunk.Chunk, found bool) {
	p = choose(t, slices.DeleteFunc(slices.Clone(v.collections), func(p placement) bool { return p.chunks == nil }))
	return p, choose(t, p.chunks), p.chunks != nil
}

// holdsOrphans reports whether any shard stores documents of the collection that it does not own.
func (s *State) holdsOrphans(ns string) bool { return s.orphans(ns) > 0 }

func (s *State) orphans(ns string) (n int64) {
	for _, share := range s.cluster.Collection(ns).Distribution().Shards {
		n += share.Orphans.Documents
	}
	return n
}

// An allowedError is an error code that the state explains, or even demands.
type allowedError struct {
	code              cluster.Code
	allowed, required bool
}

func may(code cluster.Code, when bool) allowedError   { return allowedError{code: code, allowed: when} }
func shall(code cluster.Code, when bool) allowedError { return allowedError{code, when, when} }

func explains(allowed []allowedError, err error) bool {
	if err == nil {
		return !slices.ContainsFunc(allowed, func(e allowedError) bool { return e.required })
	}
	return slices.ContainsFunc(allowed, func(e allowedError) bool { return e.allowed && errors.Is(err, e.code) })
}

// expect fails unless the allowed errors explain the outcome of the last call, and reports whether it succeeded.
func (s *State) expect(err error, allowed ...allowedError) bool {
	s.noteRefusal(err)
	if explains(allowed, err) {
		return err == nil
	}
	if err != nil {
		s.failf("nothing in the cluster's state explains the error: %v", err)
	}
	i := slices.IndexFunc(allowed, func(e allowedError) bool { return e.required })
	s.failf("the call succeeded, and MongoDB refuses it with %v", allowed[i].code)
	return false
}

func (s *State) noteRefusal(err error) {
	if err != nil {
		s.history.lines[len(s.history.lines)-1].refusal = mongoerr.CodeOf(err)
	}
}

// expectChange is expect for a change of metadata, which needs the primaries of the config server and of some shards.
func (s *State) expectChange(err error, shards []cluster.ShardID, allowed ...allowedError) bool {
	outage := err != nil && s.wasDown(append(shards, cluster.ConfigServer)...)
	return s.expect(err, append(allowed, shall(cluster.ErrNoPrimary, s.view.isDown(cluster.ConfigServer)), may(cluster.ErrNoPrimary, outage))...)
}

// wasDown reports whether one of the sets had no primary at some moment of this step.
func (s *State) wasDown(sets ...cluster.ShardID) bool {
	return slices.ContainsFunc(sets, s.view.isDown) || slices.ContainsFunc(s.cluster.EventsAfter(s.view.serial), func(e cluster.Event) bool {
		return e.Kind == cluster.PrimaryLost && slices.Contains(sets, e.Shard)
	})
}
