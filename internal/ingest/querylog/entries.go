package querylog

import (
	"errors"
	"hash/maphash"
	"math"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// slowQuery is the message of the log lines that record operations.
const slowQuery = "Slow query"

var errUnreadable = errors.New("the server did not record the whole operation")

func has(doc bson.Raw, names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return rawbson.Lookup(doc, name).IsZero() })
}

// operations tells what kind of entry a document is, and reads it.
func (r *captureReader) operations(entry bson.Raw) ([]Operation, error) {
	switch {
	case has(entry, "t", "s", "c", "ctx", "msg"):
		r.isLog, r.isRecord = true, true
		return r.logOperations(entry)
	case has(entry, "op", "ns", "command"):
		r.isRecord = true
		return recordOperations(entry, input.String(entry, "op"))
	case has(entry, "cmdName", "ns", "cmd"):
		r.isRecord = true
		return sampledOperations(entry)
	case r.isRecord:
		return nil, mongoerr.New(mongoerr.FailedToParse, "this document is no log line, profiler entry or sampled query, unlike those before it; remove it")
	}
	var ops []Operation
	var err error
	if verbOf(entry) != "" {
		ops, err = commandOperations(entry, input.String(entry, "$db"))
	} else {
		ops, err = filterOperations(entry)
	}
	for _, op := range ops {
		// People type these, and here the line is still known. What MongoDB has and the simulator lacks is the caller's to report.
		if op.Filter != nil {
			if _, err := match.Compile(op.Filter, nil); err != nil && !errors.Is(err, mongoerr.CommandNotSupported) {
				return nil, err
			}
		}
	}
	return ops, err
}

// filterOperations reads a bare filter, or one wrapped as {filter: …, weight: 5}.
func filterOperations(entry bson.Raw) ([]Operation, error) {
	op := Operation{Kind: Find, Command: "find", Filter: entry, Weight: 1}
	if inner := input.Document(entry, "filter"); inner != nil {
		for name := range rawbson.Elements(entry) {
			if !slices.Contains([]string{"filter", "weight", "sort", "limit", "projection", "comment"}, string(name)) {
				return nil, mongoerr.New(mongoerr.FailedToParse, "%q cannot stand beside filter, as weight, sort, limit, projection and comment can; if filter is a field of your documents, write {filter: {filter: …}}", name)
			}
		}
		op.Filter, op.Sort, op.Limit = inner, input.Document(entry, "sort"), input.Int(entry, "limit")
		if weight := rawbson.Lookup(entry, "weight"); !weight.IsZero() {
			var isNumber bool
			if op.Weight, isNumber = weight.AsFloat64OK(); !isNumber || !(op.Weight >= 0 && op.Weight <= math.MaxFloat64) {
				return nil, mongoerr.New(mongoerr.BadValue, "the weight %s is not a number of 0 or more", rawbson.Format(weight))
			}
		}
	}
	return []Operation{op}, nil
}

// sampledOperations reads an entry of $listSampledQueries. Of a read it keeps only the filter.
func sampledOperations(entry bson.Raw) ([]Operation, error) {
	namespace, command := input.String(entry, "ns"), input.Document(entry, "cmd")
	if command == nil {
		return nil, malformed("cmd")
	}
	if !has(command, "filter") {
		return commandOperations(command, databaseOf(namespace))
	}
	op := Operation{Kind: Find, Command: input.String(entry, "cmdName"), Namespace: namespace, Weight: 1}
	err := op.readFilter(command, "filter")
	return one(op, err)
}

func databaseOf(namespace string) string {
	database, _, _ := strings.Cut(namespace, ".")
	return database
}

// recordOperations reads the record that the profiler and the log both keep of
// an operation. Updates and removes have one for each statement.
func recordOperations(record bson.Raw, kind string) ([]Operation, error) {
	namespace, command := input.String(record, "ns"), input.Document(record, "command")
	switch {
	case kind == "getmore":
		return nil, nil
	case command == nil:
		return nil, errUnreadable
	case kind == "insert" || input.FirstName(command) == "insert":
		if strings.HasSuffix(namespace, ".$cmd") {
			namespace = databaseOf(namespace) + "." + input.String(command, "insert")
		}
		ops, err := inserts(namespace, command)
		if n := input.Int(record, "ninserted"); int64(len(ops)) < n { // the documents are left out, or cut short
			return []Operation{{Kind: Insert, Command: "insert", Namespace: namespace, Weight: float64(n)}}, nil
		}
		return ops, err
	case has(command, "$truncated") || isRedacted(command):
		return nil, errUnreadable
	case kind == "update" || isBulkStatement(command, "update"):
		return one(statement(Update, namespace, command))
	case kind == "remove" || isBulkStatement(command, "delete"):
		return one(statement(Delete, namespace, command))
	}
	return commandOperations(command, databaseOf(namespace))
}

// isBulkStatement reports one statement of a bulkWrite, which has a number where a command has its collection.
func isBulkStatement(command bson.Raw, name string) bool {
	return input.FirstName(command) == name && rawbson.Lookup(command, name).IsNumber()
}

// isRedacted reports a command from a server that replaces every value with ###.
func isRedacted(doc bson.Raw) bool {
	return slices.ContainsFunc([]string{input.FirstName(doc), "multi", "limit"}, func(name string) bool { return input.String(doc, name) == "###" })
}

func (r *captureReader) logOperations(line bson.Raw) ([]Operation, error) {
	record := input.Document(line, "attr")
	if input.String(line, "msg") != slowQuery || record == nil {
		return nil, nil
	}
	if fromUser, stated := rawbson.Lookup(record, "isFromUserConnection").BooleanOK(); stated && !fromUser {
		return nil, nil
	}
	kind, connection := input.String(record, "type"), input.String(line, "ctx")
	command := input.Document(record, "command")
	name := input.FirstName(command)
	ops, err := recordOperations(record, kind)
	if cut := input.Document(line, "truncated"); cut != nil && has(cut, "command") && (len(ops) > 0 || err != nil) {
		if name == "insert" && err == nil {
			ops[len(ops)-1].Document = nil // the cut may have fallen inside it
		} else {
			ops, err = nil, errUnreadable
		}
	}
	switch {
	case kind == "update" || kind == "remove" || slices.Contains([]string{"insert", "update", "delete"}, name) && isBulkStatement(command, name):
		r.echoes.expect(connection, ops)
	case name == "update" || name == "delete" || name == "bulkWrite":
		var echoed bool
		if ops, echoed = r.echoes.drop(connection, ops); echoed && (name == "bulkWrite" || errors.Is(err, errUnreadable)) {
			ops, err = nil, nil // its statements' own lines are the better record
		}
	}
	return ops, err
}

// echoes undoes the doubling in a shard's log, where each slow statement has a
// line, and then its command has another. Neither kind alone will do: a router
// logs only commands, and a slow command may consist of quick statements.
type echoes struct {
	seed    maphash.Seed
	pending map[string]map[uint64]int // for each connection, its statements since its last write command
	count   int
}

func (e *echoes) expect(connection string, ops []Operation) {
	// More than any batch holds means that the commands' lines were filtered out.
	const most = 1_000_000
	if e.pending == nil || e.count > most {
		*e = echoes{seed: maphash.MakeSeed(), pending: map[string]map[uint64]int{}}
	}
	if e.pending[connection] == nil {
		e.pending[connection] = map[uint64]int{}
	}
	for _, op := range ops {
		e.pending[connection][maphash.Bytes(e.seed, op.Filter)]++
	}
	e.count++
}

// drop removes the statements that had lines of their own, and reports whether any did.
func (e *echoes) drop(connection string, ops []Operation) ([]Operation, bool) {
	seen, found := e.pending[connection]
	if !found {
		return ops, false
	}
	if delete(e.pending, connection); len(e.pending) == 0 {
		e.count = 0
	}
	return slices.DeleteFunc(ops, func(op Operation) bool {
		key := maphash.Bytes(e.seed, op.Filter)
		seen[key]--
		return seen[key] >= 0
	}), true
}
