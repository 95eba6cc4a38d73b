package querylog

import (
	"regexp"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// shapeOperations reads an entry of $queryStats: a command without its values, and how often it ran.
func (r *Reader) shapeOperations(entry bson.Raw) []Operation {
	client, _ := entry.Lookup("key", "client", "application", "name").StringValueOK()
	shape := input.Document(input.Document(entry, "key"), "queryShape")
	target := input.Document(shape, "cmdNs")
	database, collection := input.String(target, "db"), input.String(target, "coll")
	namespace := namespaceOf(database, collection)
	name := input.String(shape, "command")
	if companions[name] == nil || collection == "" || slices.Contains(samplingTools, client) {
		return nil
	}
	shape = rewrite(shape, makeValid)
	var ops []Operation
	var err error
	if name == "update" || name == "delete" { // releases after 8.0 record each statement
		ops, err = one(statement(Kind(name), namespace, shape))
	} else {
		ops, err = commandOperations(withFirst(name, collection, shape), database)
	}
	if err == nil {
		err = weighBy(ops, input.Field(input.Document(entry, "metrics"), "execCount"))
	}
	for i, op := range ops {
		ops[i].Placeholders = true
		if op.Let != nil {
			ops[i].Filter, ops[i].Let = unbind(op.Filter, rawbson.Names(op.Let)), nil
		}
		if op.Kind == Find {
			ops[i].Pipeline = nil // its values are not real
		}
	}
	r.note("The queries are shapes from $queryStats, weighted by how often each ran. " +
		"On 8.0 and earlier it records only find and aggregate, so other reads and all writes are not judged.")
	return r.orLose(namespace, ops, err)
}

// withFirst returns doc after one more field.
func withFirst(name string, value any, doc bson.Raw) bson.Raw {
	fields := bson.D{{Key: name, Value: value}}
	for name, value := range rawbson.Elements(doc) {
		fields = append(fields, bson.E{Key: string(name), Value: value})
	}
	return mustEncode(fields)
}

// unknown is the placeholder for a value of any type. Those of $queryStats name a type, as "?number" does.
const unknown = "?value"

var placeholder = regexp.MustCompile(`^\?(?:[a-z][A-Za-z]*|array<.*>)$`)

func isPlaceholder(value bson.RawValue) bool {
	return value.Type == bson.TypeString && placeholder.Match(rawbson.Text(value))
}

// comparisons are the operators whose operands can decide a route.
var comparisons = []string{"$eq", "$ne", "$gt", "$gte", "$lt", "$lte", "$in", "$nin", "$all"}

// listLength is how many values a shape's list is taken to have.
const listLength = 3

// makeValid gives an operator an operand of the type that it needs.
// A comparison takes any, so it keeps its placeholder for [Fill].
func makeValid(operator string, value bson.RawValue) any {
	if !isPlaceholder(value) {
		return value
	}
	switch kind := value.StringValue(); {
	case kind == "?null":
		return nil
	case strings.HasPrefix(kind, "?array"):
		return slices.Repeat(bson.A{unknown}, listLength)
	case slices.Contains(comparisons, operator):
		return value
	case operator == "$options":
		return ""
	case kind == "?number":
		return 1
	case kind == "?bool":
		return true
	case kind == "?object":
		return bson.D{}
	}
	return "x"
}

// rewrite copies a document, replacing each value that is no document or array. name is the nearest field's.
func rewrite(doc bson.Raw, replace func(name string, value bson.RawValue) any) bson.Raw {
	var walk func(name string, value bson.RawValue) any
	walk = func(name string, value bson.RawValue) any {
		switch value.Type {
		case bson.TypeEmbeddedDocument:
			fields := bson.D{}
			for name, inner := range rawbson.Elements(value.Value) {
				fields = append(fields, bson.E{Key: string(name), Value: walk(string(name), inner)})
			}
			return fields
		case bson.TypeArray:
			elements := bson.A{}
			for _, inner := range rawbson.Elements(value.Value) {
				elements = append(elements, walk(name, inner))
			}
			return elements
		}
		return replace(name, value)
	}
	return mustEncode(walk("", bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: doc}))
}

// mustEncode encodes a document that was put together from valid BSON and plain values, which cannot fail.
func mustEncode(doc any) bson.Raw {
	encoded, err := bson.Marshal(doc)
	if err != nil {
		panic(err)
	}
	return encoded
}
