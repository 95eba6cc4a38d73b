package command

import (
	"errors"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/router"
)

// unordered reports whether a batch of writes goes on after a refusal.
func (r *request) unordered() bool { return !r.FlagOrTrue("ordered") }

func insert(r *request) action {
	ns := r.namespace()
	docs := readBatch(&r.Reader, "documents")
	r.statements = len(docs)
	r.readBypass()
	o := router.InsertOptions{Unordered: r.unordered()}
	return func() (object, error) {
		result, err := r.routed(ns).InsertMany(docs, o)
		r.noteShards(result.Route)
		return withWriteErrors(r.withRetried(object{}.Count("n", result.Inserted), result.Retried), err)
	}
}

// withWriteErrors adds the refusals of single statements to a reply. Any other error is the whole command's.
func withWriteErrors(reply object, err error) (object, error) {
	batch, ok := errors.AsType[*router.BatchError](err)
	if !ok {
		return reply, err
	}
	failures := make([]object, len(batch.Failures))
	room := 1 << 20
	for i, f := range batch.Failures {
		code, message, details := describe(f.Err)
		room -= len(message) + len(details)
		if room < 0 { // so that the reply to the largest batch fits
			message, details = "", nil
		}
		failures[i] = append(object{}.Count("index", f.Index).Count("code", int(code)).Text("errmsg", message), details...)
	}
	return reply.Objects("writeErrors", failures), nil
}

// readModification reads update operators, a replacement or a pipeline, and the array filters beside it.
func readModification(f *fields.Reader, name string) (update, arrayFilters any) {
	if filters := f.Documents("arrayFilters"); filters != nil {
		arrayFilters = filters
	}
	if v, _ := f.Take(name); v.Type == bson.TypeArray {
		return f.Documents(name), arrayFilters
	}
	return f.Optional(name), arrayFilters
}

func update(r *request) statement {
	return r.bulk(router.Update, "updates", func(f *fields.Reader) router.Write {
		f.Require("u")
		w := router.Write{Multi: f.Flag("multi"), Upsert: f.Flag("upsert")}
		w.Update, w.ArrayFilters = readModification(f, "u")
		if f.Has("sort") {
			f.Fail(r.release.CheckOption("update", "sort"))
			w.Sort = f.Optional("sort")
		}
		return w
	})
}

func remove(r *request) statement {
	return r.bulk(router.Delete, "deletes", func(f *fields.Reader) router.Write {
		f.Require("limit")
		limit := f.Integer("limit")
		if limit != 0 && limit != 1 {
			f.Failf(mongoerr.FailedToParse, "the limit of a delete is 0 or 1, not %d", limit)
		}
		return router.Write{Delete: true, Multi: limit == 0}
	})
}

func (r *request) bulk(command router.Command, field string, parse func(*fields.Reader) router.Write) statement {
	ns := r.namespace()
	s := statement{Operation: router.Operation{Namespace: ns, Command: command}}
	r.readBypass()
	o := router.BulkOptions{Unordered: r.unordered(), Retryable: r.isRetryable, Let: r.Optional("let")}
	var writes []router.Write
	for _, doc := range readBatch(&r.Reader, field) {
		r.Within(field, doc, func(f *fields.Reader) {
			f.Require("q")
			s.Filter = f.Document("q")
			w := parse(f)
			w.Filter = s.Filter
			w.Hint = readHint(f)
			w.Collation = f.Optional("collation")
			writes = append(writes, w)
		})
	}
	r.statements = len(writes)
	s.run = func() (object, error) {
		results, err := r.routed(ns).BulkWrite(writes, o)
		return r.tally(command, results, err)
	}
	s.explain = func() (router.Route, int, error) {
		if len(writes) > 1 {
			return router.Route{}, 0, mongoerr.New(mongoerr.InvalidLength, "explain takes one statement, not %d", len(writes))
		}
		o.Explain = true
		results, err := r.routed(ns).BulkWrite(writes, o)
		if batch, refused := errors.AsType[*router.BatchError](err); refused {
			err = batch.Failures[0].Err
		}
		return results[0].Route, 0, err
	}
	return s
}

func (r *request) tally(command router.Command, results []router.WriteResult, err error) (object, error) {
	var n, modified int64
	var upserted []object
	var retried []int
	for i, result := range results {
		r.noteShards(result.Route)
		n += result.Matched + result.Deleted
		modified += result.Modified
		if result.Retried {
			retried = append(retried, i)
		}
		if !result.UpsertedID.IsZero() {
			n++
			upserted = append(upserted, object{}.Count("index", i).Value("_id", result.UpsertedID))
		}
	}
	reply := object{}.Number("n", n)
	if command == router.Update {
		reply = reply.Number("nModified", modified)
	}
	if upserted != nil {
		reply = reply.Objects("upserted", upserted)
	}
	return withWriteErrors(r.withRetried(reply, retried), err)
}

func findAndModify(r *request) statement {
	s := r.newStatement(router.FindAndModify, "query")
	s.Sort = r.Document("sort")
	change, arrayFilters := readModification(&r.Reader, "update")
	removes := r.Flag("remove")
	o := router.ModifyOptions{
		Sort: r.Optional("sort"), Projection: r.Optional("fields"), Hint: readHint(&r.Reader),
		ArrayFilters: arrayFilters, Collation: r.Optional("collation"), Let: r.Optional("let"),
		Upsert: r.Flag("upsert"), ReturnNew: r.Flag("new"), NotRetryable: !r.isRetryable,
	}
	r.readBypass()
	if removes == (change != nil) {
		r.Failf(mongoerr.FailedToParse, "%s takes either update or remove: true", r.Owner)
	}
	ns, filter := s.Namespace, s.Filter
	modify := func() (router.ModifyResult, error) {
		if removes {
			return r.routed(ns).FindOneAndDelete(filter, o)
		}
		return r.routed(ns).FindAndModify(filter, change, o)
	}
	s.run = func() (object, error) {
		result, err := modify()
		r.noteShards(result.Route)
		return modifyReply(result, removes), err
	}
	s.explain = func() (router.Route, int, error) {
		o.Explain = true
		result, err := modify()
		return result.Route, 0, err
	}
	return s
}

func modifyReply(result router.ModifyResult, removes bool) object {
	last := object{}.Number("n", result.Matched+result.Deleted)
	// When a search of several shards finds nothing, mongos words the answer itself, as for an update.
	searchedInVain := result.Deleted == 0 && len(result.Route.Shards) > 1
	if !result.UpsertedID.IsZero() {
		last = object{}.Count("n", 1).Flag("updatedExisting", false).Value("upserted", result.UpsertedID)
	} else if !removes || searchedInVain {
		last = last.Flag("updatedExisting", result.Matched > 0)
	}
	reply := object{}.Object("lastErrorObject", last)
	if result.Doc == nil {
		return reply.Null("value")
	}
	return reply.Document("value", result.Doc)
}
