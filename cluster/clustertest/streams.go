package clustertest

import (
	"context"
	"maps"
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/update"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A replica is a copy of one of the machine's collections that is kept by its change stream alone.
type replica struct {
	docs  map[string]bson.Raw // by _id
	token bson.Raw            // where the stream goes on; nil before its first reading
}

// replay resumes a collection's change stream, and expects the events so far to have rebuilt the collection.
func (s *State) replay(t *rapid.T) {
	m := s.chooseModel(t)
	if s.replicas[m.ns] == nil {
		s.replicas[m.ns] = &replica{docs: map[string]bson.Raw{}}
	}
	r := s.replicas[m.ns]
	if !s.catchUp(m.ns, r) {
		return
	}
	// An update's description does not say in which order its new fields stand.
	s.checkSame("replaying the change stream of "+m.ns, withSortedFields(m.docs), withSortedFields(slices.Collect(maps.Values(r.docs))))
}

// catchUp applies a collection's new events to its replica, and reports whether the log still held them.
func (s *State) catchUp(ns string, r *replica) bool {
	s.Logf("replay the change stream of %s", ns)
	for ended := true; ended; {
		o := cluster.WatchOptions{StartAfter: r.token}
		if r.token == nil {
			o.StartAtOperationTime = &bson.Timestamp{}
		}
		stream, err := s.cluster.Collection(ns).Watch(nil, o)
		if !s.expect(err, may(historyLost, s.logHasOverflowed())) {
			return false
		}
		atOnce, cancel := context.WithCancel(context.Background())
		cancel()
		batch, err := stream.Next(atOnce, math.MaxInt32)
		stream.Close()
		s.expect(err)
		for _, event := range batch.Docs {
			r.apply(event)
		}
		r.token = batch.ResumeToken
		ended = batch.Last // by a drop, after which the collection may have begun again
	}
	return true
}

const historyLost cluster.Code = 286

func (r *replica) apply(event bson.Raw) {
	id := string(order.Append(nil, event.Lookup("documentKey", "_id")))
	switch event.Lookup("operationType").StringValue() {
	case "insert", "replace":
		r.docs[id] = event.Lookup("fullDocument").Document()
	case "delete":
		delete(r.docs, id)
	case "drop":
		clear(r.docs)
	case "update":
		if r.docs[id] != nil { // otherwise the comparison finds it missing
			r.docs[id] = patched(r.docs[id], event.Lookup("updateDescription").Document())
		}
	}
}

func patched(doc, description bson.Raw) bson.Raw {
	removed := bson.D{}
	for _, path := range rawbson.Elements(description.Lookup("removedFields").Value) {
		removed = append(removed, bson.E{Key: path.StringValue(), Value: 1})
	}
	spec := must(rawbson.ValueOf(bson.D{{Key: "$set", Value: description.Lookup("updatedFields")}, {Key: "$unset", Value: removed}}))
	return must(must(update.Compile(spec, update.Options{}, nil)).Apply(doc, nil))
}

func withSortedFields(docs []bson.Raw) (sorted []bson.Raw) {
	for _, doc := range docs {
		sorted = append(sorted, sortFields(doc))
	}
	return sorted
}

func sortFields(doc bson.Raw) bson.Raw {
	var sorted rawbson.Object
	for _, name := range slices.Sorted(slices.Values(rawbson.Names(doc))) {
		v := rawbson.Lookup(doc, name)
		if v.Type == bson.TypeEmbeddedDocument {
			v.Value = sortFields(v.Value)
		}
		sorted = sorted.Value(name, v)
	}
	return sorted.Raw()
}

// logHasOverflowed reports whether a long history, or a user's large documents, have pushed the first writes out of the oplog.
func (s *State) logHasOverflowed() bool {
	d := deployment.Of(s.cluster)
	d.LockToRead()
	defer d.Unlock()
	_, whole := d.Shards.Oplog.Since(bson.Timestamp{})
	return !whole
}
