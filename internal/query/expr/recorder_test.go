package expr_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shardarium/shardarium/internal/conformance/generate/expressions"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// To record, start a lone mongod and name it. A file that exists has its own cases asked again;
// for a new one they are generated. The file is written first, and then replayed:
//
//	go test ./internal/query/expr -run Recorded -record mongodb://localhost:27017 -file /tmp/new.gz -seed 7 -cases 3000
var (
	recordFrom = flag.String("record", "", "the URI of a real MongoDB on which to record -file")
	recordFile = flag.String("file", "", "a recording to replay in place of those in testdata")
	recordSeed = flag.Uint64("seed", 1, "the seed of the cases to record")
	recordSize = flag.Int("cases", 3000, "how many cases to generate; seed 1 adds testdata/written.txt")
)

// An answer is one line of a recording, in canonical Extended JSON.
type answer struct {
	Version    int           `bson:"version"`
	Expression bson.RawValue `bson:"expression"`
	Document   bson.Raw      `bson:"document"`
	Result     bson.Raw      `bson:"result,omitempty"` // {v: the value}, or {} if that is missing
	Code       int           `bson:"code,omitempty"`
}

// questions returns the cases to record in a file.
func questions(t *testing.T, path string) (asked []answer) {
	if _, err := os.Stat(path); err == nil {
		return readRecording(t, path)
	}
	ask := func(question any) {
		raw, err := rawbson.From(question)
		require.NoError(t, err)
		a := answer{Document: value.EmptyDocument.Value}
		require.NoError(t, bson.Unmarshal(raw, &a))
		asked = append(asked, a)
	}
	random := rand.New(rand.NewPCG(*recordSeed, 0))
	for range *recordSize {
		ask(expressions.Next(random))
	}
	if *recordSeed != 1 {
		return asked
	}
	written, err := os.ReadFile("testdata/written.txt")
	require.NoError(t, err)
	for line := range strings.Lines(string(written)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			ask(parse(t, "{expression: "+line+"}"))
		}
	}
	return asked
}

func record(t *testing.T, uri, path string) {
	client, err := mongo.Connect(options.Client().ApplyURI(uri))
	require.NoError(t, err)
	defer func() { assert.NoError(t, client.Disconnect(t.Context())) }()
	db := client.Database("shardarium_expressions")
	var build struct{ VersionArray []int }
	require.NoError(t, db.RunCommand(t.Context(), bson.M{"buildInfo": 1}).Decode(&build))
	require.NoError(t, db.Drop(t.Context()))

	asked := questions(t, path)
	stored := make([]bson.D, len(asked))
	for i, a := range asked {
		stored[i] = bson.D{{Key: "_id", Value: i}, {Key: "document", Value: a.Document}}
	}
	cases := db.Collection("cases")
	_, err = cases.InsertMany(t.Context(), stored)
	require.NoError(t, err)

	var packed bytes.Buffer
	out := gzip.NewWriter(&packed)
	for i, a := range asked {
		a = answer{Version: build.VersionArray[0], Expression: a.Expression, Document: a.Document}
		cursor, err := cases.Aggregate(t.Context(), []bson.M{
			{"$match": bson.M{"_id": i}}, {"$replaceWith": "$document"}, {"$replaceWith": bson.M{"v": a.Expression}},
		})
		if refused, ok := errors.AsType[mongo.CommandError](err); ok && refused.Code != 0 {
			a.Code = int(refused.Code)
		} else {
			require.NoError(t, err, a.Expression)
			require.True(t, cursor.Next(t.Context()))
			a.Result = cursor.Current
		}
		line, err := bson.MarshalExtJSON(a, true, false)
		require.NoError(t, err)
		fmt.Fprintf(out, "%s\n", line)
	}
	require.NoError(t, out.Close())
	require.NoError(t, os.WriteFile(path, packed.Bytes(), 0o644))
}

func readRecording(t *testing.T, path string) (answers []answer) {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	require.NoError(t, err)
	text, err := io.ReadAll(unpacked)
	require.NoError(t, err)
	for line := range bytes.Lines(text) {
		var a answer
		require.NoError(t, bson.UnmarshalExtJSON(line, true, &a))
		answers = append(answers, a)
	}
	return answers
}
