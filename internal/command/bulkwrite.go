package command

import (
	"errors"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/router"
)

const bulkWriteCursor cluster.Namespace = "admin.$cmd.bulkWrite"

// bulkWrite writes to any collections. It answers with totals, and a cursor that has each operation's result.
func bulkWrite(r *request) action {
	namespaces := r.readNamespaces()
	var writes []router.NamespaceWrite
	for _, op := range readBatch(&r.Reader, "ops") {
		r.Within("ops", op, func(f *fields.Reader) { writes = append(writes, readOperation(f, namespaces)) })
	}
	r.statements = len(writes)
	r.readBypass()
	o := router.BulkOptions{Unordered: r.unordered(), Retryable: r.isRetryable, Let: r.Optional("let")}
	errorsOnly := r.Flag("errorsOnly")
	b := r.cursorOption()
	if !r.Has("cursor") || isEmpty(r.Document("cursor")) {
		b.size = len(writes)
	}
	return func() (object, error) {
		results, err := r.router.BulkWrite(r.call, writes, o)
		batch, refused := errors.AsType[*router.BatchError](err)
		if !refused && err != nil {
			return nil, err
		}
		failures := map[int]error{}
		if refused {
			for _, f := range batch.Failures {
				failures[f.Index] = f.Err
			}
		}
		var docs []bson.Raw
		for i, result := range results {
			r.noteShards(result.Route)
			if !errorsOnly || failures[i] != nil {
				docs = append(docs, operationReply(i, writes[i].Update != nil, result, failures[i]))
			}
		}
		reply, err := r.listing(bulkWriteCursor, b, docs)
		return r.withBulkTotals(reply.Count("nErrors", len(failures)), results), err
	}
}

func (r *request) readNamespaces() (namespaces []cluster.Namespace) {
	for _, info := range r.Documents("nsInfo") {
		r.Within("nsInfo", info, func(f *fields.Reader) {
			f.Require("ns")
			namespaces = append(namespaces, cluster.Namespace(f.Text("ns")))
		})
	}
	if namespaces == nil {
		r.Require("nsInfo")
	}
	return namespaces
}

// readOperation reads an insert, an update or a delete, whose field of that name is a position among the namespaces.
func readOperation(f *fields.Reader, namespaces []cluster.Namespace) (w router.NamespaceWrite) {
	var position int
	switch {
	case f.Has("insert"):
		position = f.Size("insert")
		f.Require("document")
		w.Insert = f.Optional("document")
	case f.Has("update"):
		position = f.Size("update")
		f.Require("updateMods")
		w.Update, w.ArrayFilters = readModification(f, "updateMods")
		w.Upsert = f.Flag("upsert")
		w.Sort = f.Optional("sort")
	case f.Has("delete"):
		position = f.Size("delete")
		w.Delete = true
	default:
		f.Failf(mongoerr.FailedToParse, "each operation of a bulkWrite is an insert, an update or a delete")
	}
	if w.Insert == nil {
		f.Require("filter")
		w.Filter = f.Document("filter")
		w.Multi = f.Flag("multi")
		w.Hint = readHint(f)
		w.Collation = f.Optional("collation")
	}
	if position >= len(namespaces) {
		f.Failf(mongoerr.BadValue, "an operation names namespace %d, and nsInfo has %d", position, len(namespaces))
		return w
	}
	w.Namespace = namespaces[position]
	return w
}

func operationReply(index int, updates bool, result router.WriteResult, err error) bson.Raw {
	reply := object{}.Double("ok", 1).Count("idx", index)
	if err != nil {
		code, message, details := describe(err)
		reply = object{}.Double("ok", 0).Count("idx", index).Count("code", int(code)).Text("errmsg", message)
		reply = append(reply, details...)
	}
	if !result.UpsertedID.IsZero() {
		upserted := object{}.Value("_id", result.UpsertedID)
		return reply.Count("n", 1).Count("nModified", 0).Object("upserted", upserted).Raw()
	}
	reply = reply.Number("n", result.Inserted+result.Matched+result.Deleted)
	if updates {
		reply = reply.Number("nModified", result.Modified)
	}
	return reply.Raw()
}

func (r *request) withBulkTotals(reply object, results []router.WriteResult) object {
	var sum router.WriteResult
	var upserted int
	retried := []int{}
	for i, result := range results {
		sum.Inserted += result.Inserted
		sum.Matched += result.Matched
		sum.Modified += result.Modified
		sum.Deleted += result.Deleted
		if !result.UpsertedID.IsZero() {
			upserted++
		}
		if result.Retried {
			retried = append(retried, i)
		}
	}
	reply = reply.Number("nInserted", sum.Inserted).Number("nMatched", sum.Matched).Number("nModified", sum.Modified).
		Count("nUpserted", upserted).Number("nDeleted", sum.Deleted)
	return r.withRetried(reply, retried)
}
