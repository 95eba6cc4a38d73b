package query

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/bounds"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

var recordOn = flag.String("record", "", "the `URI` of a lone mongod, on which to record the questions that have no answer")

// TestRecord asks a real server the lines of testdata/*.txt that have no "=>", and writes the answers there.
// It replaces the collection shardarium_recording.c.
//
//	go test ./internal/query -run TestRecord -record mongodb://127.0.0.1:27017
func TestRecord(t *testing.T) {
	if *recordOn == "" {
		t.Skip("no server was given with -record")
	}
	client, err := mongo.Connect(options.Client().ApplyURI(*recordOn))
	require.NoError(t, err)
	defer func() { require.NoError(t, client.Disconnect(t.Context())) }()
	r := recorder{t, client.Database("shardarium_recording")}
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	for _, file := range files {
		recorded := lines(t, file)
		for i, line := range recorded {
			if !strings.Contains(line, " => ") {
				recorded[i] += " => " + outcome(r.ask(parse(t, line)))
			}
		}
		require.NoError(t, os.WriteFile(file, []byte(strings.Join(recorded, "\n")+"\n"), 0o644))
	}
}

type recorder struct {
	t  *testing.T
	db *mongo.Database
}

// command builds a command from names and values in turn.
func command(pairs ...any) (d bson.D) {
	for pair := range slices.Chunk(pairs, 2) {
		d = append(d, bson.E{Key: pair[0].(string), Value: pair[1]})
	}
	return d
}

// withParts adds those of the named fields that the question has.
func withParts(d bson.D, question bson.Raw, names ...string) bson.D {
	for _, name := range names {
		if v := rawbson.Lookup(question, name); !value.IsMissing(v) {
			d = append(d, bson.E{Key: name, Value: v})
		}
	}
	return d
}

// run turns the server's refusal into an error with its code.
func (r recorder) run(d bson.D) (bson.Raw, error) {
	reply, err := r.db.RunCommand(r.t.Context(), d).Raw()
	if refusal, ok := errors.AsType[mongo.ServerError](err); ok {
		return nil, mongoerr.New(mongoerr.Code(refusal.ErrorCodes()[0]), "%v", err)
	}
	require.NoError(r.t, err)
	return reply, nil
}

func (r recorder) read(d bson.D) ([]bson.Raw, error) {
	reply, err := r.run(d)
	if err != nil {
		return nil, err
	}
	return documentsOf(reply.Lookup("cursor", "firstBatch")), nil
}

// store leaves the collection with these documents, and no index but that of _id.
func (r recorder) store(docs ...bson.Raw) {
	require.NoError(r.t, r.db.Collection("c").Drop(r.t.Context()))
	require.NoError(r.t, r.db.CreateCollection(r.t.Context(), "c"))
	if len(docs) > 0 {
		_, err := r.run(command("insert", "c", "documents", docs))
		require.NoError(r.t, err)
	}
}

// ask is [answer] on the server.
func (r recorder) ask(question bson.Raw) ([]bson.RawValue, error) {
	kind, spec := value.FirstField(question)
	if kind == "upsert" {
		r.store()
	} else {
		r.store(subjects(r.t, question)...)
	}
	switch kind {
	case "find", "query":
		docs, err := r.read(withParts(command("find", "c", "filter", spec), question, "sort", "projection", "collation", "let"))
		return valuesOf(docs, kind == "find"), err
	case "bounds", "hashedBounds":
		return r.bounds(question)
	case "update", "upsert", "modifies":
		return r.update(question)
	case "collation":
		if _, err := r.run(command("createIndexes", "c", "indexes", bson.A{withParts(indexOnA(1), question, kind)})); err != nil {
			return nil, err
		}
		indexes, err := r.read(command("listIndexes", "c"))
		return []bson.RawValue{indexes[1].Lookup(kind)}, err
	case "order":
		return r.ranks(question)
	case "distinct":
		reply, err := r.run(command("distinct", "c", "key", spec))
		return value.ElementsOf(rawbson.Lookup(reply, "values")), err
	}
	docs, err := r.read(command("aggregate", "c", "pipeline", spec, "cursor", bson.D{}))
	return valuesOf(docs, false), err
}

func indexOnA(kind any) bson.D { return command("name", "a", "key", command("a", kind)) }

func (r recorder) update(question bson.Raw) ([]bson.RawValue, error) {
	kind, spec := value.FirstField(question)
	filter := part(question, "filter")
	if kind == "upsert" {
		filter = part(question, "on")
	} else if filter == nil {
		filter = value.EmptyDocument.Value
	}
	statement := withParts(command("q", filter, "u", spec, "upsert", kind == "upsert"), question, "arrayFilters", "collation")
	reply, err := r.run(withParts(command("update", "c", "updates", bson.A{statement}), question, "let"))
	if err != nil {
		return nil, err
	}
	require.EqualValues(r.t, 1, reply.Lookup("n").AsInt64(), "the filter must match: %s", question)
	if kind == "modifies" {
		return []bson.RawValue{value.Bool(reply.Lookup("nModified").AsInt64() > 0)}, nil
	}
	docs, err := r.read(command("find", "c"))
	if err == nil && docs[0].Lookup("_id").Type == bson.TypeObjectID { // a generated one, which is not the update's doing
		docs, err = r.read(command("find", "c", "projection", command("_id", 0)))
	}
	return valuesOf(docs, false), err
}

func (r recorder) ranks(question bson.Raw) ([]bson.RawValue, error) {
	const stages = `{stages: [{$group: {_id: 0, all: {$push: "$a"}}}, {$project: {ranks: {$map: {input: "$all", as: "v",
		in: {$size: {$filter: {input: "$all", cond: {$lt: ["$$this", "$$v"]}}}}}}}}]}`
	d := command("aggregate", "c", "pipeline", parse(r.t, stages).Lookup("stages"), "cursor", bson.D{})
	docs, err := r.read(withParts(d, question, "collation"))
	if err != nil {
		return nil, err
	}
	return value.ElementsOf(docs[0].Lookup("ranks")), nil
}

// bounds explains a find on an empty collection, whose index is therefore not multikey.
func (r recorder) bounds(question bson.Raw) ([]bson.RawValue, error) {
	kind, filter := value.FirstField(question)
	index := indexOnA(1)
	if kind == "hashedBounds" {
		index = indexOnA("hashed")
	}
	r.store()
	_, err := r.run(command("createIndexes", "c", "indexes", bson.A{index}))
	require.NoError(r.t, err)
	reply, err := r.run(command("explain", withParts(command("find", "c", "filter", filter), question, "collation", "let")))
	if err != nil {
		return nil, err
	}
	stage := reply.Lookup("queryPlanner", "winningPlan").Document()
	for part(stage, "inputStage") != nil {
		stage = part(stage, "inputStage")
	}
	intervals := stage.Lookup("indexBounds", "a")
	switch {
	case stage.Lookup("stage").StringValue() == "EOF":
		return []bson.RawValue{value.String("EOF")}, nil
	case value.IsArray(intervals) && value.IsEmpty(intervals.Value):
		return []bson.RawValue{value.String("empty")}, nil
	}
	return slices.DeleteFunc(value.ElementsOf(intervals), value.String(bounds.Everything.String()).Equal), nil
}
