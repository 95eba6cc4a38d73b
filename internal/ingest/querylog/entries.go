package querylog

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/rawbson"
)

var (
	errUnreadable = errors.New("the server did not record the whole operation")
	errUnlogged   = errors.New("the write command lacks its statements")
)

func has(doc bson.Raw, names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return input.Field(doc, name).IsZero() })
}

func hasAny(doc bson.Raw, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return has(doc, name) })
}

// recordReader returns the reader for an entry that a server wrote, or nil for any other.
func recordReader(entry bson.Raw) func(*Reader, bson.Raw) []Operation {
	switch {
	case has(entry, "t", "s", "c", "ctx", "msg"), has(entry, "attr") && input.String(entry, "msg") == slowQuery:
		return (*Reader).logOperations
	case has(entry, "ns", "command") && hasAny(entry, "op", "type", "durationMillis", "millis"):
		return (*Reader).profiledOperations
	case has(entry, "cmdName", "ns", "cmd"):
		return (*Reader).sampledOperations
	case has(entry, "metrics") && has(input.Document(entry, "key"), "queryShape"):
		return (*Reader).shapeOperations
	}
	return nil
}

func isRecord(entry bson.Raw) bool { return recordReader(entry) != nil }

// holdsRecord reports whether an entry is a server's record, or an envelope around one.
func holdsRecord(entry bson.Raw) bool {
	return isRecord(entry) || commandNameOf(entry) == "" && slices.ContainsFunc(enclosed(entry, 0), isRecord)
}

// operations tells what kind of entry a document is, and reads it.
func (r *Reader) operations(entry bson.Raw) ([]Operation, error) {
	if read := recordReader(entry); read != nil {
		r.fromServer = true
		return read(r, entry), nil
	}
	if commandNameOf(entry) != "" {
		return r.sentOperations(entry, r.database)
	}
	if inner := enclosed(entry, 0); len(inner) > 0 {
		return r.envelopeOperations(entry, inner)
	}
	if r.fromServer {
		return nil, mongoerr.New(mongoerr.FailedToParse,
			"this document is no log line, profiler entry or sampled query, unlike those before it; remove it")
	}
	return checked(filterOperations(entry))
}

// sentOperations reads a command as it was typed, or as a driver's monitoring shows it.
func (r *Reader) sentOperations(command bson.Raw, database string) ([]Operation, error) {
	database = cmp.Or(input.String(command, "$db"), database)
	ops, err := commandOperations(command, database)
	if errors.Is(err, errUnreadable) || errors.Is(err, errUnlogged) {
		r.lose(namespaceOf(database, input.String(command, commandNameOf(command))), err)
		return nil, nil
	}
	return checked(ops, err)
}

// checked refuses a filter that MongoDB would. People type these, and here the line is still known.
// What MongoDB has and the simulator lacks is the caller's to report.
func checked(ops []Operation, err error) ([]Operation, error) {
	for _, op := range ops {
		if op.Filter == nil || op.Let != nil || op.Placeholders {
			continue
		}
		_, err := match.CompileForRouting(op.Filter, nil)
		if err != nil && !errors.Is(err, mongoerr.CommandNotSupported) {
			return nil, err
		}
	}
	return ops, err
}

// enclosed returns the records and commands in an envelope, as log shippers, Atlas's API, command monitoring
// and jq write them. Each may be a field, an element of an array, or JSON in a string.
func enclosed(envelope bson.Raw, depth int) (inner []bson.Raw) {
	const deepest = 4
	for name, value := range rawbson.Elements(envelope) {
		var doc bson.Raw
		switch {
		case bytes.HasPrefix(name, []byte("$")) || depth == 0 && string(name) == "filter":
			continue
		case value.Type == bson.TypeEmbeddedDocument || value.Type == bson.TypeArray:
			doc = value.Value
		case value.Type == bson.TypeString:
			doc, _ = parseLine(rawbson.Text(value))
		}
		switch {
		case doc == nil:
		case isRecord(doc) || isSurelyCommand(string(name), doc):
			inner = append(inner, doc)
		case depth < deepest:
			inner = append(inner, enclosed(doc, depth+1)...)
		}
	}
	return inner
}

// isSurelyCommand is stricter than [commandNameOf], since {stock: {count: "low"}} is a filter.
func isSurelyCommand(field string, doc bson.Raw) bool {
	if field == "command" || field == "cmd" {
		return commandNameOf(doc) != "" || isStatement(doc)
	}
	return len(rawbson.Names(doc)) > 1 && companions[commandNameOf(doc)] != nil
}

// isStatement reports one statement of an update or a delete, without its command.
func isStatement(doc bson.Raw) bool {
	return input.Document(doc, "q") != nil && hasAny(doc, "u", "limit")
}

func (r *Reader) envelopeOperations(envelope bson.Raw, inner []bson.Raw) (all []Operation, err error) {
	namespace := cmp.Or(input.String(envelope, "ns"), input.String(envelope, "namespace"))
	database := cmp.Or(input.String(envelope, "databaseName"), input.String(envelope, "db"), databaseOf(namespace))
	for _, doc := range inner {
		var ops []Operation
		switch {
		case isRecord(doc):
			ops, err = r.operations(doc)
		case isStatement(doc) && has(doc, "u"):
			ops, err = one(statement(Update, namespace, doc))
		case isStatement(doc):
			ops, err = one(statement(Delete, namespace, doc))
		default:
			ops, err = r.sentOperations(doc, database)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, ops...)
	}
	for _, field := range []string{"weight", "execCount", "count"} {
		if len(inner) == 1 && has(envelope, field) {
			return all, weighBy(all, input.Field(envelope, field))
		}
	}
	return all, nil
}

// maxWeight is above any count, and low enough that no sum or product of weights overflows.
const maxWeight = 1e19

func weighBy(ops []Operation, value bson.RawValue) error {
	weight, isNumber := value.AsFloat64OK()
	if !isNumber || !(weight >= 0 && weight <= maxWeight) {
		return mongoerr.New(mongoerr.BadValue, "the weight %s is not a number from 0 to %g",
			rawbson.Format(value), maxWeight)
	}
	scale(ops, weight)
	return nil
}

// besideFilter are the fields of a filter's wrapper.
var besideFilter = []string{"weight", "sort", "limit", "projection", "collation", "comment"}

// filterOperations reads a bare filter, or one wrapped as {filter: …, weight: 5}.
func filterOperations(entry bson.Raw) ([]Operation, error) {
	op := Operation{Kind: Find, Command: "find", Filter: entry, Weight: 1}
	if input.Document(entry, "filter") == nil {
		return one(op, nil)
	}
	for _, name := range rawbson.Names(entry) {
		if name != "filter" && !slices.Contains(besideFilter, name) {
			return nil, mongoerr.New(mongoerr.FailedToParse, "%q cannot stand beside filter, as %s can; "+
				"if filter is a field of your documents, write {filter: {filter: …}}",
				name, strings.Join(besideFilter, ", "))
		}
	}
	op.Sort = input.Document(entry, "sort")
	op.Limit = input.Int(entry, "limit")
	err := op.readFilter(entry, "filter")
	ops := []Operation{op}
	if err == nil && has(entry, "weight") {
		err = weighBy(ops, input.Field(entry, "weight"))
	}
	return ops, err
}

func databaseOf(namespace string) string {
	database, _, _ := strings.Cut(namespace, ".")
	return database
}
