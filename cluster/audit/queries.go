package audit

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
)

// Replay judges the operations of a log, without running them, and returns the report.
// An operation that names no database, or no collection, is taken to be on the one rule that it could mean.
func (a *Audit) Replay(log *workload.Capture) *Report {
	defer a.lock()()
	var unnamed int64
	pipelineLine := -1
	for _, logged := range log.Operations {
		if logged.Command == string(router.Aggregate) && logged.Pipeline != nil {
			pipelineLine = logged.Line
		} else if logged.Command == string(router.Aggregate) && logged.Line == pipelineLine {
			continue // the query of one of that pipeline's joins, which is judged with it
		}
		op := logged.ForCluster(nil)
		count := max(int64(math.Round(min(logged.Weight, 1e12))), 1)
		op.Namespace = a.completeName(logged.Namespace)
		if op.Namespace == "" {
			unnamed += count
			continue
		}
		if logged.Document != nil {
			op.Documents = []bson.Raw{logged.Document}
			if key := a.keys.of(op.Namespace); !key.IsZero() {
				_, op.Err = key.AppendKey(nil, logged.Document)
			}
		}
		if !isAboutTheCluster(&op) {
			a.judge(&op, count)
		}
	}
	r := a.report()
	r.Notes = slices.Concat(r.Notes, log.Notes, log.Doubts, []string{
		"A log cannot show unique indexes, changes of a shard key, repeated _ids or transactions. Audit the tests for those.",
	})
	if unnamed > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("Left out: %s that could be on the collection of more than one rule. "+
			"Name each one's database and collection.", prose.Count(unnamed, "operation")))
	}
	return r
}

// completeName returns "" if several rules fit.
func (a *Audit) completeName(name string) cluster.Namespace {
	if strings.Contains(name, ".") {
		return cluster.Namespace(name)
	}
	var fitting []cluster.Namespace
	for _, rule := range a.options.File.Rules {
		ns := cluster.Namespace(rule.Name)
		if name != "" {
			ns = cluster.Namespace(ns.Database() + "." + name)
		}
		if a.options.File.Match(ns) != nil && !slices.Contains(fitting, ns) {
			fitting = append(fitting, ns)
		}
	}
	switch {
	case len(fitting) == 1:
		return fitting[0]
	case len(fitting) == 0 && name != "":
		return cluster.Namespace("test." + name) // the shell's default database
	}
	return ""
}

// save writes an operation as the command that would send it. Of an insert it keeps only the number of documents.
func save(w io.Writer, op *router.Operation) {
	if op.Err != nil && op.Route.Kind == "" && !isBlamed(op.Err) {
		return // it may be malformed, and then the file could not be read
	}
	line, err := bson.MarshalExtJSON(commandOf(op).Text("$db", op.Namespace.Database()).Raw(), true, false)
	if err == nil {
		_, _ = w.Write(append(line, '\n')) // see Options.Save
	}
}

func commandOf(op *router.Operation) rawbson.Object {
	optional := func(o rawbson.Object, name string, doc bson.Raw) rawbson.Object {
		if doc == nil {
			return o
		}
		return o.Document(name, doc)
	}
	change := func(o rawbson.Object, name string) rawbson.Object {
		if op.Pipeline != nil {
			return o.Documents(name, op.Pipeline).Flag("upsert", op.Upsert)
		}
		return o.Document(name, op.Update).Flag("upsert", op.Upsert)
	}
	command := optional(rawbson.Object{}.Text(string(op.Command), op.Namespace.Collection()), "let", op.Let)
	filter := orEmpty(op.Filter)
	statement := optional(rawbson.Object{}.Document("q", filter), "collation", op.Collation)
	switch op.Command {
	case router.Insert:
		return command.Count("documents", max(len(op.Documents), 1))
	case router.Update:
		return command.Objects("updates", []rawbson.Object{change(statement, "u").Flag("multi", op.Multi)})
	case router.Delete:
		limit := 1
		if op.Multi {
			limit = 0
		}
		return command.Objects("deletes", []rawbson.Object{statement.Count("limit", limit)})
	}
	command = optional(optional(command, "collation", op.Collation), "sort", op.Sort)
	switch {
	case op.Command == router.Aggregate:
		return command.Documents("pipeline", op.Pipeline)
	case op.Command == router.Find:
		return command.Document("filter", filter).Number("skip", op.Skip).Number("limit", op.Limit)
	case op.Command != router.FindAndModify:
		return command.Document("query", filter)
	case op.Update == nil && op.Pipeline == nil:
		return command.Document("query", filter).Flag("remove", true)
	}
	return change(command.Document("query", filter), "update")
}
