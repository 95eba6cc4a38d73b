package command

import (
	"cmp"
	"math"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
)

// batching is how a command asks for its first batch.
type batching struct {
	size              int
	single, noTimeout bool
}

func readFirstBatchSize(f *fields.Reader) int {
	if size := f.Size("batchSize"); f.Has("batchSize") {
		return size
	}
	return router.DefaultFirstBatch
}

// cursorOption reads the "cursor" field of the commands that have one.
func (r *request) cursorOption() batching {
	b := batching{size: router.DefaultFirstBatch}
	r.Within(r.Owner+".cursor", r.Document("cursor"), func(f *fields.Reader) { b.size = readFirstBatchSize(f) })
	return b
}

func cursorReply(id int64, ns cluster.Namespace, field string, batch router.Batch) object {
	const framing, perDocument = 256, 12 // framing leaves room for the fields that follow the cursor
	size := framing + len(ns)
	for _, doc := range batch.Docs {
		size += len(doc) + perDocument
	}
	start, reply := bsoncore.AppendDocumentElementStart(make([]byte, 0, size), "cursor")
	o := object(reply).Documents(field, batch.Docs).Long("id", id).Text("ns", string(ns))
	if batch.ResumeToken != nil {
		o = o.Document("postBatchResumeToken", batch.ResumeToken)
	}
	if batch.Partial {
		o = o.Flag("partialResultsReturned", true)
	}
	return rawbson.End(o, start)
}

// firstBatch replies with a cursor's first batch, and has the router keep the cursor if there is more.
func (r *request) firstBatch(ns cluster.Namespace, b batching, cur *router.Cursor, batch router.Batch) (reply object, err error) {
	var id int64
	switch {
	case batch.Last:
	case b.single:
		cur.Close()
	case b.noTimeout: // it lasts as long as an idle session does
		id, err = r.router.Keep(cur, r.Service, ns, sessionTimeoutMinutes*time.Minute)
	default:
		id, err = r.router.Keep(cur, r.Service, ns, r.settings.cursorTimeout())
	}
	return cursorReply(id, ns, "firstBatch", batch), err
}

// listing replies with a cursor over documents that the command has made.
func (r *request) listing(ns cluster.Namespace, b batching, docs []bson.Raw) (object, error) {
	cur, batch, err := r.routed(ns).CursorOver(docs, b.size)
	if err != nil {
		return nil, err
	}
	return r.firstBatch(ns, b, cur, batch)
}

func getMore(r *request) action {
	r.Require("collection")
	id := r.Integer(r.Owner)
	ns := cluster.Namespace(r.database + "." + r.Text("collection"))
	most := cmp.Or(r.Size("batchSize"), math.MaxInt32)
	return func() (object, error) {
		isStream := r.router.IsStream(id)
		var batch router.Batch
		err := r.failingGetMore(id, string(ns))
		if err == nil {
			batch, err = r.router.GetMore(r.call.Context, id, ns, most)
		}
		if isStream && err != nil {
			return nil, mongoerr.InChangeStream(err)
		}
		if batch.Last {
			id = 0
		}
		return cursorReply(id, ns, "nextBatch", batch), err
	}
}

func killCursors(r *request) action {
	r.Require("cursors")
	ids := r.Array("cursors", bson.TypeInt64, bson.TypeInt32)
	return func() (object, error) {
		var killed, missing []int64
		for _, v := range ids {
			if id := v.AsInt64(); r.router.Kill(id) {
				killed = append(killed, id)
			} else {
				missing = append(missing, id)
			}
		}
		reply := object{}.Longs("cursorsKilled", killed).Longs("cursorsNotFound", missing)
		return reply.Longs("cursorsAlive", nil).Longs("cursorsUnknown", nil), nil
	}
}
