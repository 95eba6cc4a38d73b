package querylog

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/ingest/live"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// slowQuery is the message of the log lines that record operations.
const slowQuery = "Slow query"

var (
	// samplingTools read a collection to copy it. Their queries are not the application's.
	samplingTools = []string{live.AppName, "mongodump", "mongoexport"}
	// retriedErrors make a router send the operation again, so it has a later record.
	retriedErrors = []string{"StaleConfig", "StaleDbVersion", "StaleEpoch"}
	// malformedErrors say that the server could not read the operation either.
	malformedErrors = []string{"BadValue", "FailedToParse"}
)

// orLose counts an entry whose operations could not be read.
func (r *Reader) orLose(namespace string, ops []Operation, err error) []Operation {
	if err != nil {
		r.lose(namespace, err)
		return nil
	}
	return ops
}

// sampledOperations reads an entry of $listSampledQueries. Of a read it keeps only the filter.
func (r *Reader) sampledOperations(entry bson.Raw) []Operation {
	namespace, command := input.String(entry, "ns"), input.Document(entry, "cmd")
	if !has(command, "filter") {
		ops, err := commandOperations(command, databaseOf(namespace))
		return r.orLose(namespace, ops, err)
	}
	op := Operation{Kind: Find, Command: input.String(entry, "cmdName"), Namespace: namespace, Weight: 1}
	op.readLet(command)
	err := op.readFilter(command, "filter")
	return r.orLose(namespace, []Operation{op}, err)
}

// A record is what the profiler and the log both keep of an operation. Updates and deletes have one for each statement.
type record struct {
	fields, command bson.Raw
	kind            string // "command", "query", "update", "remove" and so on
	name            string // of the command
	namespace       string
}

func newRecord(fields bson.Raw) record {
	rec := record{
		fields: fields, command: input.Document(fields, "command"), namespace: input.String(fields, "ns"),
		kind: cmp.Or(input.String(fields, "op"), input.String(fields, "type")),
	}
	rec.name = input.FirstName(rec.command)
	if collection := input.String(rec.command, rec.name); strings.HasSuffix(rec.namespace, ".$cmd") {
		rec.namespace = databaseOf(rec.namespace) + "." + collection
		if collection == "" { // as for bulkWrite, whose statements name their own
			rec.namespace = ""
		}
	}
	return rec
}

// isFromApplication leaves out the server's own work, that of tools, and attempts that were repeated.
func (rec record) isFromApplication() bool {
	fromUser, stated := input.Field(rec.fields, "isFromUserConnection").BooleanOK()
	return (fromUser || !stated) && rec.kind != "getmore" &&
		!slices.Contains(samplingTools, input.String(rec.fields, "appName")) &&
		!slices.Contains(retriedErrors, input.String(rec.fields, "errName"))
}

// statementKind is Update or Delete for the record of one statement, Insert for one of a bulkWrite, and else "".
func (rec record) statementKind() Kind {
	// One statement of a bulkWrite has a number where a command has its collection.
	kind := Kind(rec.name)
	if slices.Contains([]Kind{Insert, Update, Delete}, kind) && input.Field(rec.command, rec.name).IsNumber() {
		return kind
	}
	switch {
	case rec.kind == "update" || rec.kind == "" && isStatement(rec.command) && has(rec.command, "u"):
		return Update
	case rec.kind == "remove" || rec.kind == "" && isStatement(rec.command):
		return Delete
	}
	return ""
}

// isRedacted reports a command from a server that replaces every value with ###.
func (rec record) isRedacted() bool {
	return slices.ContainsFunc([]string{rec.name, "multi", "limit"}, func(name string) bool {
		return input.String(rec.command, name) == "###"
	})
}

func (rec record) operations() (ops []Operation, err error) {
	switch kind := rec.statementKind(); {
	case rec.command == nil:
		return nil, errUnreadable
	case rec.kind == "insert" || rec.name == "insert":
		return rec.inserts()
	case has(rec.command, "$truncated") || rec.isRedacted():
		return nil, errUnreadable
	case kind != "":
		ops, err = one(statement(kind, rec.namespace, rec.command))
	default:
		ops, err = commandOperations(rec.command, databaseOf(rec.namespace))
	}
	if len(ops) > 0 && slices.Contains(malformedErrors, input.String(rec.fields, "errName")) {
		return nil, errUnreadable
	}
	if len(ops) == 1 {
		ops[0].phase = rec.phaseOf(ops[0])
	}
	return ops, err
}

func (rec record) inserts() ([]Operation, error) {
	ops, err := inserts(rec.namespace, rec.command)
	if n := input.Int(rec.fields, "ninserted"); int64(len(ops)) < n { // the documents are left out, or cut short
		return []Operation{{Kind: Insert, Command: "insert", Namespace: rec.namespace, Weight: float64(n)}}, nil
	}
	return ops, err
}

func (r *Reader) noteIfShard(rec record) {
	if has(rec.command, "shardVersion") && r.isWanted(rec.namespace) {
		r.note("The queries are from a shard, " +
			"which sees every scattered query but only its share of the targeted ones.")
	}
}

func (r *Reader) profiledOperations(entry bson.Raw) []Operation {
	rec := newRecord(entry)
	if !rec.isFromApplication() {
		return nil
	}
	r.noteIfShard(rec)
	ops, err := rec.operations()
	return r.orLose(rec.namespace, ops, err)
}

func (r *Reader) logOperations(line bson.Raw) []Operation {
	rec := newRecord(input.Document(line, "attr"))
	if input.String(line, "msg") != slowQuery || rec.fields == nil || !rec.isFromApplication() {
		return nil
	}
	r.noteIfShard(rec)
	ops, err := rec.operations()
	if has(input.Document(line, "truncated"), "command") && (len(ops) > 0 || err != nil) {
		if rec.name == "insert" && err == nil {
			ops[len(ops)-1].Document = nil // the cut may have fallen inside it
		} else {
			ops, err = nil, errUnreadable
		}
	}
	switch connection := input.String(line, "ctx"); {
	case rec.statementKind() != "":
		r.echoes.expect(connection, ops)
	case rec.name == "update" || rec.name == "delete" || rec.name == "bulkWrite":
		var echoed bool
		ops, echoed = r.echoes.drop(connection, ops)
		if echoed && (rec.name == "bulkWrite" || err != nil) {
			return nil // its statements' own lines are the better record
		}
	}
	isShard := input.String(line, "svc") == "S" || has(rec.fields, "storage")
	if errors.Is(err, errUnlogged) && isShard {
		// Only a router leaves out sequences; here the statements were too quick for lines of their own.
		err = errUnreadable
	}
	return r.orLose(rec.namespace, ops, err)
}

// phaseOf tells the two steps of a write without the shard key from other operations.
func (rec record) phaseOf(op Operation) phase {
	isSingleWrite := (op.Kind == Update || op.Kind == Delete) && !op.Multi
	isByID := isSingleWrite && slices.Equal(rawbson.Names(op.Filter), []string{"_id"})
	isSearch := has(rec.command, "$_isClusterQueryWithoutShardKeyCmd")
	switch {
	case isSearch && input.Int(rec.fields, "nreturned") > 0:
		return searchFound
	case isSearch:
		return searchMissed
	case isByID && has(rec.command, "$_allowShardKeyUpdatesWithoutFullShardKeyInQuery"):
		return writeByID
	case isByID && rec.statementKind() == Delete && !has(rec.fields, "appName"): // a delete has no such mark
		return writeByID
	}
	return alone
}
