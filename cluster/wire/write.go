package wire

import (
	"errors"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/router"
)

// writing makes a command of a write, which may be to the config server's settings.
func writing(parse func(*request) operation) command {
	return func(r *request) action {
		op := parse(r)
		return r.writingTo(op.ns, func(col *cluster.Collection) (object, error) {
			out, err := op.run(col, false)
			return out.reply, err
		})
	}
}

func (r *request) writingTo(ns string, write func(*cluster.Collection) (object, error)) action {
	if r.database == configDatabase {
		return func() (object, error) { return r.writeConfig(cluster.Namespace(ns).Collection(), write) }
	}
	return func() (object, error) { return write(r.router.Collection(ns)) }
}

// unordered reads the fields that the three batch commands share.
func (r *request) unordered() bool {
	r.ignore("bypassDocumentValidation", "bypassEmptyTsReplacement") // there are no validators, and values are stored as sent
	return !r.flagOrTrue("ordered")
}

func insert(r *request) action {
	docs, o := r.batch("documents"), cluster.InsertOptions{Unordered: r.unordered()}
	return r.writingTo(r.namespace(), func(col *cluster.Collection) (object, error) {
		result, err := col.InsertMany(docs, o)
		return r.withWriteErrors(object{}.count("n", result.Inserted), int64(result.Inserted), err)
	})
}

// withWriteErrors adds the refusals of single statements to a reply. Any other error is the whole command's.
func (r *request) withWriteErrors(reply object, written int64, err error) (object, error) {
	batch, ok := errors.AsType[*cluster.BatchError](err)
	if !ok {
		return reply, err
	}
	r.fruitless = written == 0
	failures, room := make([]object, len(batch.Failures)), 1<<20
	for i, f := range batch.Failures {
		code, words := r.describe(f.Err)
		if room -= len(words); room < 0 {
			words = "" // so that the reply to the largest batch fits
		}
		failures[i] = object{}.count("index", f.Index).count("code", int(code)).text("errmsg", words)
	}
	return reply.objects("writeErrors", failures), nil
}

// modification reads update operators or a replacement.
func (f *fields) modification(name string) any {
	if len(f.array("arrayFilters", bson.TypeEmbeddedDocument)) > 0 {
		f.refuse("arrayFilters")
	}
	if v, _ := f.take(name); v.Type == bson.TypeArray {
		f.fail(mongoerr.Unsupported("an update pipeline"))
	}
	return f.optional(name)
}

func update(r *request) operation {
	return r.bulk(router.Update, "updates", func(f *fields) cluster.Write {
		f.require("u")
		return cluster.Write{Update: f.modification("u"), Multi: f.flag("multi"), Upsert: f.flag("upsert")}
	})
}

func remove(r *request) operation {
	return r.bulk(router.Delete, "deletes", func(f *fields) cluster.Write {
		f.require("limit")
		limit := f.integer("limit")
		if limit != 0 && limit != 1 {
			f.failf(mongoerr.FailedToParse, "the limit of a delete is 0 or 1, not %d", limit)
		}
		return cluster.Write{Delete: true, Multi: limit == 0}
	})
}

func (r *request) bulk(command router.Command, field string, parse func(*fields) cluster.Write) operation {
	op := operation{ns: r.namespace(), command: command}
	o := cluster.BulkOptions{Unordered: r.unordered(), Retryable: r.isRetryable}
	var writes []cluster.Write
	for _, statement := range r.batch(field) {
		r.within(field, statement, func(f *fields) {
			f.require("q")
			f.simpleCollation()
			w := parse(f)
			op.filter = f.document("q")
			w.Filter, w.Hint = op.filter, f.hint()
			writes = append(writes, w)
		})
	}
	op.run = func(col *cluster.Collection, explain bool) (out outcome, err error) {
		if o.Explain = explain; explain && len(writes) > 1 {
			return out, mongoerr.New(mongoerr.InvalidLength, "explain takes one statement, not %d", len(writes))
		}
		results, err := col.BulkWrite(writes, o)
		if !explain {
			out.reply, err = r.tally(command, results, err)
		} else if batch, refused := errors.AsType[*cluster.BatchError](err); refused {
			err = batch.Failures[0].Err
		} else if err == nil {
			out.route = results[0].Route
		}
		return out, err
	}
	return op
}

func (r *request) tally(command router.Command, results []router.WriteResult, err error) (object, error) {
	var n, modified int64
	var upserted []object
	for i, result := range results {
		n, modified = n+result.Matched+result.Deleted, modified+result.Modified
		if !result.UpsertedID.IsZero() {
			n++
			upserted = append(upserted, object{}.count("index", i).value("_id", result.UpsertedID))
		}
	}
	reply := object{}.number("n", n)
	if command == router.Update {
		reply = reply.number("nModified", modified)
	}
	if upserted != nil {
		reply = reply.objects("upserted", upserted)
	}
	return r.withWriteErrors(reply, n, err)
}

func findAndModify(r *request) operation {
	op := operation{ns: r.namespace(), command: router.FindAndModify, filter: r.document("query"), sorted: !isEmpty(r.document("sort"))}
	change, removes := r.modification("update"), r.flag("remove")
	o := cluster.ModifyOptions{
		Sort: r.optional("sort"), Projection: r.optional("fields"), Hint: r.hint(),
		Upsert: r.flag("upsert"), ReturnNew: r.flag("new"), NotRetryable: !r.isRetryable,
	}
	r.simpleCollation()
	r.ignore("bypassDocumentValidation", "bypassEmptyTsReplacement")
	if removes == (change != nil) {
		r.failf(mongoerr.FailedToParse, "%s takes either update or remove: true", r.owner)
	}
	op.run = func(col *cluster.Collection, explain bool) (_ outcome, err error) {
		var result router.ModifyResult
		if o.Explain = explain; removes {
			result, err = col.FindOneAndDelete(op.filter, o)
		} else {
			result, err = col.FindAndModify(op.filter, change, o)
		}
		return outcome{reply: modifyReply(result, removes), route: result.Route}, err
	}
	return op
}

func modifyReply(result router.ModifyResult, removes bool) object {
	last := object{}.number("n", result.Matched+result.Deleted)
	// When a search of several shards finds nothing, mongos words the answer itself, as for an update.
	searchedInVain := result.Deleted == 0 && len(result.Route.Shards) > 1
	if !result.UpsertedID.IsZero() {
		last = object{}.count("n", 1).flag("updatedExisting", false).value("upserted", result.UpsertedID)
	} else if !removes || searchedInVain {
		last = last.flag("updatedExisting", result.Matched > 0)
	}
	reply := object{}.object("lastErrorObject", last)
	if result.Doc == nil {
		return reply.null("value")
	}
	return reply.document("value", result.Doc)
}
