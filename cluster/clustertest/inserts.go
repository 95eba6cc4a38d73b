package clustertest

import (
	"errors"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/router"
)

// A draft is a document to insert, drawn without knowing the collection.
type draft struct {
	fields bson.D
	flaw   flaw
	pick   int
}

// A flaw is a reason for a document to be refused.
type flaw int

const (
	flawless flaw = iota
	repeated      // it is a copy of a stored document
	arrayKey      // it has an array in its shard key
)

var (
	plainDocuments = documentsOf(values, nil)
	tagLists       = rapid.SliceOfN(rapid.Int32Range(0, 5), 1, 2)
	flaws          = rapid.SampledFrom([]flaw{8: repeated, 9: arrayKey, 15: flawless})

	documents = rapid.Custom(func(t *rapid.T) bson.D {
		doc := plainDocuments.Draw(t, "fields")
		if rarely.Draw(t, "tagged") {
			doc = with(doc, "tags", tagLists.Draw(t, "tags"))
		}
		return doc
	})
	drafts = rapid.Custom(func(t *rapid.T) draft {
		return draft{documents.Draw(t, "document"), flaws.Draw(t, "flaw"), picks.Draw(t, "pick")}
	})
	mixed = rapid.SliceOfN(drafts, 1, 12)
	// A crowd shares one key, and so makes a jumbo chunk.
	crowds  = rapid.Map(documents, func(doc bson.D) []draft { return slices.Repeat([]draft{{fields: doc}}, 20) })
	batches = rapid.OneOf(mixed, mixed, mixed, mixed, mixed, crowds)
	loads   = rapid.SliceOfN(batches, 0, 6)
)

// numbered gives a document an _id that was never used. An _id that comes back
// may meet its own orphan, or its twin on another shard, as it may on MongoDB.
func (s *State) numbered(fields bson.D) bson.D {
	s.lastID++
	return append(field("_id", s.lastID), fields...)
}

func (s *State) finish(m *model, d draft) bson.Raw {
	if d.flaw == repeated && len(m.docs) > 0 {
		return m.docs[d.pick%len(m.docs)]
	}
	doc, paths := s.numbered(d.fields), without(pathsOf(m.key), "_id")
	if d.flaw == arrayKey && len(paths) > 0 {
		doc = with(doc, paths[d.pick%len(paths)], bson.A{1})
	}
	return raw(doc)
}

// populate shards the first collection and fills it, so that a short history has something to act on.
func (s *State) populate(t *rapid.T) {
	m := s.models[0]
	s.shardCollection(m, keys.Draw(t, "key"))
	s.follow()
	if load := slices.Concat(loads.Draw(t, "documents")...); len(load) > 0 {
		s.insertBatch(target{m, s.cluster.Collection(m.ns), m.ns, true}, load, true)
	}
}

func (s *State) insertOne(t *rapid.T) {
	on, fields := s.chooseTarget(t), documents.Draw(t, "document")
	s.Logf("%s.insertOne(%v)", on.name, fields)
	result, err := on.handle.InsertOne(fields)
	outage, id := s.outage(on, result.Route, true), any(result.InsertedID)
	if err != nil {
		id = "unused"
	}
	s.follow()
	s.noteInsert(on, raw(append(field("_id", id), fields...)), result.Route, err, outage)
}

func (s *State) insertMany(t *rapid.T) {
	s.insertBatch(s.chooseTarget(t), batches.Draw(t, "documents"), coin.Draw(t, "unordered"))
}

func (s *State) insertBatch(on target, drafts []draft, unordered bool) {
	docs := make([]bson.Raw, len(drafts))
	for i, d := range drafts {
		docs[i] = s.finish(on.model, d)
	}
	s.Logf("%s.insertMany(%v, {ordered: %t})", on.name, docs, !unordered)
	result, err := on.handle.InsertMany(docs, cluster.InsertOptions{Unordered: unordered})
	outage, had := s.outage(on, result.Route, true), len(on.docs)
	s.follow()
	for i, doc := range docs {
		refusal := refusalAt(err, i)
		s.noteInsert(on, doc, result.Route, refusal, outage)
		if refusal != nil && !unordered {
			break
		}
	}
	if result.Inserted != len(on.docs)-had {
		s.failf("the result counts %d inserts, and the errors imply %d", result.Inserted, len(on.docs)-had)
	}
}

// refusalAt returns the error of one statement of a batch, or that of the whole batch.
func refusalAt(err error, index int) error {
	batch, ok := errors.AsType[*cluster.BatchError](err)
	if !ok {
		return err
	}
	if i := slices.IndexFunc(batch.Failures, func(f router.Failure) bool { return f.Index == index }); i >= 0 {
		return batch.Failures[i].Err
	}
	return nil
}

func (s *State) noteInsert(on target, doc bson.Raw, route router.Route, err error, outage allowedError) {
	on.unread = true
	if on.arrayInKey(doc) || s.release.MaxKeyHasNoChunk && on.isAtMaxKey(doc) {
		s.expect(err, outage, shall(cluster.ErrShardKeyNotFound, true))
		return
	}
	owner := s.view.owner(on.model, doc)
	if on.fresh && len(route.Shards) > 0 && err != nil && !slices.Contains(pathsOf(on.key), "_id") {
		outage.allowed = s.view.isDown(owner) // an outage of another document's shard does not explain it
	}
	outage.required = s.view.isDown(owner)
	if s.expect(err, outage, shall(cluster.ErrDuplicateKey, on.clashes(nil, doc))) {
		on.put(nil, doc)
	}
}
