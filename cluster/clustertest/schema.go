package clustertest

import (
	"errors"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/shardkey"
)

const tooFewKeyValues cluster.Code = 4952606

// Resharding needs so many documents for each chunk but one.
const documentsPerChunk = 10

var (
	keyPaths  = append(slices.Clone(defaultPaths), "_id")
	keys      = Keys(keyPaths...)
	indexKeys = Keys("a", "b", "n.c", "v")
)

func (s *State) createIndex(t *rapid.T) {
	m, key := s.chooseModel(t), indexKeys.Draw(t, "key")
	var index bson.D
	var o cluster.IndexOptions
	for _, path := range pathsOf(key) {
		index = append(index, bson.E{Key: path, Value: 1})
	}
	switch picks.Draw(t, "kind") % 8 {
	case 0:
		s.buildIndex(m, key.Document(), o)
		return
	case 1:
		index[0].Value = -1
	case 2:
		index = append(field("tags", 1), index...)
	case 3:
		o.Name, o.Sparse = "sparse "+key.String(), true
	case 4:
		o.Name, o.PartialFilter = "partial "+key.String(), field("a", field("$gt", 3))
	default:
		// Led by the shard key, or it would nearly always be refused.
		for _, path := range slices.Backward(pathsOf(m.key)) {
			index = append(field(path, 1), slices.DeleteFunc(index, func(e bson.E) bool { return e.Key == path })...)
		}
		o.Name, o.Unique = "unique "+key.String()+m.key.String(), true
	}
	s.buildIndex(m, raw(index), o)
}

func (s *State) buildIndex(m *model, index bson.Raw, o cluster.IndexOptions) bool {
	var options chain
	options.add(o.Unique, ", unique").add(o.Sparse, ", sparse").add(o.PartialFilter != nil, ", partial on %v", o.PartialFilter)
	s.Logf("%s.createIndex(%v%v)", m.ns, index, options)
	paths := rawbson.Names(index)
	repeats := false
	for i := 0; o.Unique && i < len(m.docs); i++ {
		repeats = repeats || slices.ContainsFunc(m.docs[:i], func(other bson.Raw) bool { return agree(m.docs[i], other, paths...) })
	}
	h, creates := s.cluster.Collection(m.ns), s.view.placement(m.ns).ns == ""
	existing, _ := h.Indexes() // a collection that does not exist has none
	twin := slices.ContainsFunc(existing, func(other cluster.Index) bool { return store.IndexSpec(other).SameKey(index) && other.Name != o.Name })
	orphans := s.holdsOrphans(m.ns)
	name, err := h.CreateIndex(index, o)
	if !s.expect(err,
		may(cluster.ErrNoPrimary, s.wasDown(s.view.owners(m.ns)...) || creates && s.view.isDown(cluster.ConfigServer)),
		shall(cluster.ErrDuplicateKey, repeats), may(cluster.ErrDuplicateKey, o.Unique && orphans),
		may(mongoerr.IndexOptionsConflict, twin && o.Name != ""), may(mongoerr.CannotCreateIndex, len(existing) == shard.MaxIndexes),
	) {
		if errors.Is(err, cluster.ErrDuplicateKey) { // it stays on the shards that had no duplicate
			s.Logf("%s.dropIndex(%q)", m.ns, o.Name)
			s.expect(h.DropIndex(o.Name), shall(mongoerr.IndexNotFound, true))
		}
		return false
	}
	m.unread = true
	if o.Unique {
		m.unique[name] = paths
	}
	return true
}

func (s *State) dropIndex(t *rapid.T) {
	m := s.chooseModel(t)
	h := s.cluster.Collection(m.ns)
	indexes, _ := h.Indexes() // a collection that does not exist has none
	index := choose(t, indexes[min(1, len(indexes)):])
	if index.Name == "" {
		return
	}
	s.Logf("%s.dropIndex(%q)", m.ns, index.Name)
	guarded := !m.key.IsZero() && store.IndexSpec(index).Supports(m.key)
	if s.expect(h.DropIndex(index.Name), may(cluster.ErrNoPrimary, s.wasDown(s.view.owners(m.ns)...)), may(mongoerr.CannotDropShardKeyIndex, guarded)) {
		m.unread = true
		delete(m.unique, index.Name)
	}
}

func (s *State) refine(t *rapid.T) {
	m, suffix := s.chooseModel(t), shardkey.Field{Path: choose(t, keyPaths), Hashed: rarely.Draw(t, "hashed")}
	if m.key.IsZero() || slices.Contains(pathsOf(m.key), suffix.Path) {
		return
	}
	suffix.Hashed = suffix.Hashed && m.key.HashedField() < 0
	key := patternOf(append(m.key.Fields(), suffix))
	if !s.buildIndex(m, key.Document(), cluster.IndexOptions{}) {
		return
	}
	s.Logf("refineCollectionShardKey(%q, %v)", m.ns, key)
	if s.expectChange(s.cluster.RefineCollectionShardKey(m.ns, key), s.view.owners(m.ns), shall(cluster.ErrInvalidOptions, m.forbids(key))) {
		m.key = key
	}
}

// changeKey shards a collection or, if it is sharded, reshards it.
func (s *State) changeKey(t *rapid.T) {
	m, key, chunks := s.chooseModel(t), keys.Draw(t, "key"), 1+2*upToTwo.Draw(t, "chunks")
	if m.key.IsZero() {
		s.shardCollection(m, key)
		return
	}
	force := s.release.CheckOption("reshardCollection", "forceRedistribution") == nil
	if key.Equal(m.key) && !force {
		return
	}
	distinct := map[string]bool{}
	for _, doc := range m.docs {
		distinct[must(key.KeyOf(doc)).Ordered()] = true
	}
	s.Logf("sh.reshardCollection(%q, %v, {numInitialChunks: %d, zones: [], force: %t})", m.ns, key, chunks, force)
	result, err := s.cluster.ReshardCollection(m.ns, key, cluster.ReshardOptions{InitialChunks: chunks, Zones: []cluster.ZoneRange{}, Force: force})
	tooFew := chunks+chunks/3 > max(len(distinct), 1) || len(m.docs) < documentsPerChunk*(chunks-1)
	if !s.expectChange(err, s.view.shardIDs(), shall(cluster.ErrInvalidOptions, m.forbids(key)), shall(tooFewKeyValues, tooFew)) {
		return
	}
	m.key = key
	if result.Rewritten.Documents != int64(len(m.docs)) {
		s.failf("resharding rewrote %d documents of %d", result.Rewritten.Documents, len(m.docs))
	}
}

func (s *State) shardCollection(m *model, key shardkey.Pattern) {
	if len(m.docs) > 0 && !s.buildIndex(m, key.Document(), cluster.IndexOptions{}) {
		return
	}
	s.Logf("sh.shardCollection(%q, %v)", m.ns, key)
	_, err := s.cluster.ShardCollection(m.ns, key)
	if s.expectChange(err, s.view.shardIDs(), shall(cluster.ErrInvalidOptions, m.forbids(key))) {
		m.key = key
	}
}

func (s *State) drop(t *rapid.T) {
	// The first collection is dropped seldom, since most of a history's work lies in it.
	m, key, again := s.models[1], keys.Draw(t, "key"), coin.Draw(t, "shard it again")
	if rarely.Draw(t, "first collection") {
		m, again = s.models[0], true
	}
	s.Logf("%s.drop()", m.ns)
	if !s.expectChange(s.cluster.Collection(m.ns).Drop(), s.view.owners(m.ns)) {
		return
	}
	*m = *newModel(m.ns)
	s.follow()
	if again {
		s.shardCollection(m, key)
	}
}
