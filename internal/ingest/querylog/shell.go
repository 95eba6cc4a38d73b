package querylog

import (
	"maps"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/extjson"
	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A method is one of a collection's in the shell, as the command that it sends.
type method struct {
	command string
	// arguments names the command's field for each argument in turn, or its statement's for a write.
	// The fields of the argument named "options" are taken as they are.
	arguments []string
	fixed     bson.M
}

var methods = map[string]method{
	"find":              {"find", []string{"filter", "projection", "options"}, nil},
	"findOne":           {"find", []string{"filter", "projection", "options"}, bson.M{"limit": 1}},
	"count":             {"count", []string{"query", "options"}, nil},
	"countDocuments":    {"count", []string{"query", "options"}, nil},
	"distinct":          {"distinct", []string{"key", "query", "options"}, nil},
	"aggregate":         {"aggregate", []string{"pipeline", "options"}, nil},
	"insert":            {"insert", []string{"documents", "options"}, nil},
	"insertOne":         {"insert", []string{"documents", "options"}, nil},
	"insertMany":        {"insert", []string{"documents", "options"}, nil},
	"update":            {"update", []string{"q", "u", "options"}, nil},
	"updateOne":         {"update", []string{"q", "u", "options"}, nil},
	"replaceOne":        {"update", []string{"q", "u", "options"}, nil},
	"updateMany":        {"update", []string{"q", "u", "options"}, bson.M{"multi": true}},
	"remove":            {"delete", []string{"q", "options"}, bson.M{"limit": 0}},
	"deleteOne":         {"delete", []string{"q", "options"}, bson.M{"limit": 1}},
	"deleteMany":        {"delete", []string{"q", "options"}, bson.M{"limit": 0}},
	"findAndModify":     {"findAndModify", []string{"options"}, nil},
	"findOneAndUpdate":  {"findAndModify", []string{"query", "update", "options"}, nil},
	"findOneAndReplace": {"findAndModify", []string{"query", "update", "options"}, nil},
	"findOneAndDelete":  {"findAndModify", []string{"query", "options"}, bson.M{"remove": true}},
}

// administration reads and writes no documents by a filter.
var administration = []string{
	"createCollection", "createIndex", "createIndexes", "drop", "dropIndex", "ensureIndex", "estimatedDocumentCount",
	"getIndexes", "getShardDistribution", "stats", "watch",
}

// shellOperations reads a statement such as db.orders.find({…}).sort({…}).
func (r *Reader) shellOperations(piece extjson.Piece) ([]Operation, error) {
	links, err := piece.Links()
	if err != nil {
		return nil, err
	}
	if err := piece.CheckUTF8(); err != nil {
		return nil, err
	}
	ops, err := r.chainOperations(links)
	return ops, input.OnLine(piece.Line, err)
}

func (r *Reader) chainOperations(links []extjson.Link) ([]Operation, error) {
	database, collection := r.database, ""
	for i, link := range links {
		if link.Arguments == nil {
			collection = namespaceOf(collection, link.Name) // a collection's name may have dots
			continue
		}
		arguments, err := parseArguments(link)
		if err != nil {
			return nil, err
		}
		first := input.Field(arguments, "0")
		text, _ := first.StringValueOK()
		switch name := link.Name; {
		case name == "use":
			r.database = text
			return nil, nil
		case name == "getSiblingDB":
			database = text
		case name == "getCollection" || name == "collection":
			collection = text
		case name == "explain":
		case name == "runCommand" && first.Type == bson.TypeEmbeddedDocument:
			return r.sentOperations(first.Value, database)
		case slices.Contains(administration, name):
			return nil, nil
		case name == "bulkWrite":
			return checked(shellBulk(database, collection, arguments))
		default:
			return checked(callOperations(database, collection, name, arguments, links[i+1:]))
		}
	}
	return nil, mongoerr.New(mongoerr.FailedToParse, "the statement calls no method, as db.orders.find({…}) does")
}

// parseArguments returns a call's arguments as an array.
func parseArguments(link extjson.Link) (bson.Raw, error) {
	doc, err := rawbson.ParseShell("{a:[" + string(link.Arguments) + "]}")
	if err != nil {
		return nil, input.Within("in "+link.Name+"(…)", err)
	}
	return input.Field(doc, "a").Value, nil
}

// callOperations reads one call of a method, and the cursor's methods after it.
func callOperations(database, collection, name string, arguments bson.Raw, after []extjson.Link) ([]Operation, error) {
	m, known := methods[name]
	if !known || collection == "" {
		return nil, mongoerr.New(mongoerr.FailedToParse,
			"%s(…) is not among a collection's methods that can be read: bulkWrite, %s",
			input.Excerpt(name), strings.Join(slices.Sorted(maps.Keys(methods)), ", "))
	}
	fields, err := m.bind(arguments)
	if err != nil {
		return nil, input.Within(name+"(…)", err)
	}
	for _, link := range after {
		if !slices.Contains([]string{"sort", "limit", "collation"}, link.Name) {
			continue // the others do not change the route
		}
		arguments, err := parseArguments(link)
		if err != nil {
			return nil, err
		}
		if value := input.Field(arguments, "0"); !value.IsZero() {
			fields[link.Name] = value
		}
	}
	if m.command == "update" || m.command == "delete" {
		fields = bson.M{m.command + "s": bson.A{fields}, "let": fields["let"]}
	}
	return commandOperations(withFirst(m.command, collection, mustEncode(fields)), database)
}

// bind gives each argument its name in the command.
func (m method) bind(arguments bson.Raw) (bson.M, error) {
	fields := bson.M{}
	maps.Copy(fields, m.fixed)
	values, _ := bson.RawArray(arguments).Values()
	if m.command == "aggregate" && (len(values) == 0 || values[0].Type == bson.TypeEmbeddedDocument) {
		// The stages may be the arguments themselves.
		return bson.M{"pipeline": bson.RawValue{Type: bson.TypeArray, Value: arguments}}, nil
	}
	for i, value := range values {
		switch {
		case i >= len(m.arguments) || m.arguments[i] == "options" && value.Type != bson.TypeEmbeddedDocument:
			return nil, mongoerr.New(mongoerr.FailedToParse,
				"cannot read argument %d; give options as one document", i+1)
		case m.arguments[i] == "options":
			for name, option := range rawbson.Elements(value.Value) {
				fields[string(name)] = option
			}
			if input.Flag(value.Value, "justOne") {
				fields["limit"] = 1
			}
		case m.arguments[i] == "documents" && value.Type != bson.TypeArray:
			fields["documents"] = bson.A{value}
		default:
			fields[m.arguments[i]] = value
		}
	}
	return fields, nil
}

// shellBulk reads bulkWrite([{updateOne: {filter: …, update: …}}, …]), each of whose writes is named for a method.
func shellBulk(database, collection string, arguments bson.Raw) (all []Operation, err error) {
	writes, err := documentsField(arguments, "0")
	if err != nil {
		return nil, malformed("list of writes")
	}
	for _, write := range writes {
		name := input.FirstName(write)
		spec := input.Document(write, name)
		call := bson.D{}
		add := func(value any) { call = append(call, bson.E{Key: "0", Value: value}) } // only their order counts
		for _, field := range []string{"document", "filter", "update", "replacement"} {
			if has(spec, field) {
				add(input.Field(spec, field))
			}
		}
		options := bson.M{"upsert": input.Flag(spec, "upsert")}
		if collation := input.Document(spec, "collation"); collation != nil {
			options["collation"] = collation
		}
		add(options)
		ops, err := callOperations(database, collection, name, mustEncode(call), nil)
		if err != nil {
			return nil, err
		}
		all = append(all, ops...)
	}
	return all, nil
}
