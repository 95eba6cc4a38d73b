package querylog

import (
	"cmp"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// companions gives, for each command, fields that tell it from a filter on a field of the same name.
var companions = map[string][]string{
	"find":          {"filter", "sort", "projection", "limit"},
	"count":         {"query"},
	"distinct":      {"key"},
	"aggregate":     {"pipeline"},
	"insert":        {"documents"},
	"update":        {"updates"},
	"delete":        {"deletes"},
	"bulkWrite":     {"nsInfo"},
	"findAndModify": {"update", "remove"},
	"findandmodify": {"update", "remove"},
	"getMore":       {"collection"},
	"killCursors":   {"cursors"},
	"createIndexes": {"indexes"},
	"explain":       {"verbosity"},
}

// commandNameOf returns the command that a document is, or "" if it seems to be a filter.
// The name may stand anywhere, since tools that pass JSON along reorder it.
func commandNameOf(doc bson.Raw) string {
	fields := 0
	for name, value := range rawbson.Elements(doc) {
		namesNoCollection := slices.Contains([]string{"getMore", "bulkWrite", "explain"}, string(name))
		fitting := value.Type == bson.TypeString || namesNoCollection
		if fitting && hasAny(doc, companions[string(name)]...) {
			return string(name)
		}
		fields++
	}
	first := input.FirstName(doc)
	readsAll := fields == 1 && (first == "find" || first == "count") && input.String(doc, first) != ""
	if readsAll || first == "endSessions" || hasAny(doc, "$db", "lsid") {
		return first
	}
	return ""
}

func malformed(field string) error {
	return mongoerr.New(mongoerr.TypeMismatch, "the command's %s is missing or has the wrong type", field)
}

func one(op Operation, err error) ([]Operation, error) {
	if err != nil {
		return nil, err
	}
	return []Operation{op}, nil
}

// commandOperations returns a command's statements: none if it neither reads nor writes a collection.
func commandOperations(command bson.Raw, database string) ([]Operation, error) {
	name := cmp.Or(commandNameOf(command), input.FirstName(command))
	if name == "bulkWrite" {
		return bulkOperations(command)
	}
	collection := input.String(command, name)
	if collection == "" {
		return nil, nil
	}
	op := Operation{Kind: Find, Command: name, Namespace: namespaceOf(database, collection), Weight: 1}
	op.readLet(command)
	switch name {
	case "find":
		op.Sort = input.Document(command, "sort")
		op.Skip = max(input.Int(command, "skip"), 0)
		// Old drivers negate it to ask for one batch.
		op.Limit = max(input.Int(command, "limit"), -input.Int(command, "limit"))
		err := op.readFilter(command, "filter")
		return one(op, err)
	case "count", "distinct":
		err := op.readFilter(command, "query")
		return one(op, err)
	case "aggregate":
		return aggregation(op, command)
	case "findAndModify", "findandmodify":
		return one(findAndModify(op, command))
	case "insert":
		return inserts(op.Namespace, command)
	case "update":
		return statements(Update, op, command, "updates")
	case "delete":
		return statements(Delete, op, command, "deletes")
	}
	return nil, nil
}

var emptyDocument = bson.Raw{5, 0, 0, 0, 0}

// readFilter takes the filter from a field, and the collation from beside it.
func (o *Operation) readFilter(doc bson.Raw, field string) error {
	switch value := rawbson.Lookup(doc, field); value.Type {
	case 0, bson.TypeNull:
		o.Filter = slices.Clone(emptyDocument)
	case bson.TypeEmbeddedDocument:
		o.Filter = value.Value
	default:
		return malformed(field)
	}
	if collation := input.Document(doc, "collation"); has(collation, "locale") {
		o.Collation = collation
	}
	return nil
}

// readLet takes a command's variables. A router sends an empty document for none.
func (o *Operation) readLet(command bson.Raw) {
	if let := input.Document(command, "let"); len(let) > len(emptyDocument) {
		o.Let = let
	}
}

func namespaceOf(database, collection string) string {
	return strings.TrimPrefix(database+"."+collection, ".")
}

// readUpdate takes a document or a pipeline from a field.
func (o *Operation) readUpdate(doc bson.Raw, field string) (err error) {
	o.Upsert = input.Flag(doc, "upsert")
	if o.Update = input.Document(doc, field); o.Update == nil {
		o.Pipeline, err = documentsField(doc, field)
	}
	return err
}

func documentsField(doc bson.Raw, field string) ([]bson.Raw, error) {
	array, ok := rawbson.Lookup(doc, field).ArrayOK()
	if !ok {
		return nil, malformed(field)
	}
	var docs []bson.Raw
	for _, value := range rawbson.Elements(bson.Raw(array)) {
		if value.Type != bson.TypeEmbeddedDocument {
			return nil, malformed(field)
		}
		docs = append(docs, value.Value)
	}
	return docs, nil
}

func findAndModify(op Operation, command bson.Raw) (Operation, error) {
	op.Kind, op.Command, op.Sort = Delete, "findAndModify", input.Document(command, "sort")
	err := op.readFilter(command, "query")
	if err == nil && !input.Flag(command, "remove") {
		op.Kind = Update
		err = op.readUpdate(command, "update")
	}
	return op, err
}

// inserts gives an operation for each document, or one for them all where a log has only their number.
func inserts(namespace string, command bson.Raw) ([]Operation, error) {
	op := Operation{Kind: Insert, Command: "insert", Namespace: namespace, Weight: 1}
	if n := input.Int(command, "documents"); n > 0 || !has(command, "documents") {
		op.Weight = float64(max(n, 1))
		return one(op, nil)
	}
	docs, err := documentsField(command, "documents")
	ops := make([]Operation, len(docs))
	for i, doc := range docs {
		op.Document = doc
		ops[i] = op
	}
	return ops, err
}

// statements reads those of an update or a delete. batch has what they share.
func statements(kind Kind, batch Operation, command bson.Raw, field string) ([]Operation, error) {
	if !has(command, field) {
		return nil, errUnlogged
	}
	if input.Int(command, field) > 0 { // a shard logs only the size of a batch
		return nil, errUnreadable
	}
	docs, err := documentsField(command, field)
	if err != nil {
		return nil, err
	}
	ops := make([]Operation, len(docs))
	for i, doc := range docs {
		if ops[i], err = statement(kind, batch.Namespace, doc); err != nil {
			return nil, err
		}
		ops[i].Let = batch.Let
	}
	return ops, nil
}

// statement reads one update or delete, in the words of its own command or of bulkWrite.
func statement(kind Kind, namespace string, doc bson.Raw) (Operation, error) {
	op := Operation{Kind: kind, Command: string(kind), Namespace: namespace, Multi: input.Flag(doc, "multi"), Weight: 1}
	filter, update := "q", "u"
	if has(doc, "filter") {
		filter, update = "filter", "updateMods"
	} else if kind == Delete {
		op.Multi = input.Int(doc, "limit") == 0
	}
	if !has(doc, filter) {
		return op, malformed(filter)
	}
	err := op.readFilter(doc, filter)
	if err == nil && kind == Update {
		err = op.readUpdate(doc, update)
	}
	return op, err
}

// bulkOperations reads MongoDB 8.0's bulkWrite, whose statements give their namespace by its position in nsInfo.
func bulkOperations(command bson.Raw) ([]Operation, error) {
	namespaces, namespaceErr := documentsField(command, "nsInfo")
	docs, err := documentsField(command, "ops")
	if !has(command, "ops") {
		return nil, errUnlogged
	}
	if err != nil || namespaceErr != nil {
		return nil, errUnreadable
	}
	ops := make([]Operation, len(docs))
	for i, doc := range docs {
		kind := Kind(input.FirstName(doc))
		at := input.Int(doc, string(kind))
		if at < 0 || at >= int64(len(namespaces)) {
			return nil, malformed("nsInfo")
		}
		switch namespace := input.String(namespaces[at], "ns"); kind {
		case Insert:
			ops[i] = Operation{Kind: Insert, Command: "insert", Namespace: namespace, Weight: 1}
			ops[i].Document = input.Document(doc, "document")
		case Update, Delete:
			ops[i], err = statement(kind, namespace, doc)
			ops[i].readLet(command)
		default:
			err = malformed("ops")
		}
		if err != nil {
			return nil, err
		}
	}
	return ops, nil
}
