package query

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/proptest"
	"github.com/shardarium/shardarium/internal/query/bounds"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/pipeline"
	"github.com/shardarium/shardarium/internal/query/update"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func TestMain(m *testing.M) { proptest.Main(m) }

// TestAnswersRecordedOnMongoDB replays testdata/*.txt. Each line is a question, "=>", and what
// mongod 8.0.23 answered. Questions that name no document are about those in testdata/documents.
func TestAnswersRecordedOnMongoDB(t *testing.T) {
	docs := corpus(t)
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		for _, line := range lines(t, file) {
			question, want, _ := strings.Cut(line, " => ")
			assert.Equal(t, want, outcome(answer(parse(t, question), docs)), "%s: %s", file, question)
		}
	}
}

func parse(t require.TestingT, text string) bson.Raw {
	doc, err := rawbson.ParseShell(text)
	require.NoError(t, err, text)
	return doc
}

func lines(t testing.TB, file string) []string {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
}

func corpus(t testing.TB) []bson.Raw {
	var docs []bson.Raw
	for _, line := range lines(t, "testdata/documents") {
		docs = append(docs, parse(t, line))
	}
	return docs
}

func outcome(values []bson.RawValue, err error) string {
	if err != nil {
		return fmt.Sprintf("error %d", mongoerr.CodeOf(err))
	}
	var parts []string
	for _, v := range values {
		parts = append(parts, typed(v))
	}
	return cmp.Or(strings.Join(parts, " "), "nothing")
}

// typed prints a value so that the numeric types differ.
func typed(v bson.RawValue) string {
	var parts []string
	switch v.Type {
	case bson.TypeInt64:
		return fmt.Sprintf("%dL", v.Int64())
	case bson.TypeDouble:
		return fmt.Sprintf("%vd", v.Double())
	case bson.TypeArray:
		for _, element := range value.ElementsOf(v) {
			parts = append(parts, typed(element))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case bson.TypeEmbeddedDocument:
		for name, field := range rawbson.Elements(v.Value) {
			parts = append(parts, string(name)+":"+typed(field))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	return rawbson.Format(v)
}

func answer(question bson.Raw, docs []bson.Raw) ([]bson.RawValue, error) {
	kind, spec := value.FirstField(question)
	on := rawbson.Lookup(question, "on")
	if value.IsArray(on) {
		docs = documentsOf(on)
	}
	switch kind {
	case "find":
		return matchingIDs(spec.Value, docs)
	case "bounds", "hashedBounds":
		return printedBounds(spec.Value, kind == "hashedBounds")
	case "update", "upsert":
		return updated(spec.Value, on.Value, kind == "upsert")
	case "distinct":
		return pipeline.Distinct(docs, spec.StringValue())
	}
	docs, err := aggregate(documentsOf(spec), docs)
	var values []bson.RawValue
	for _, doc := range docs {
		values = append(values, value.Document(doc))
	}
	return values, err
}

func documentsOf(array bson.RawValue) []bson.Raw {
	var docs []bson.Raw
	for _, v := range value.ElementsOf(array) {
		docs = append(docs, v.Value)
	}
	return docs
}

func matchingIDs(filter bson.Raw, docs []bson.Raw) (ids []bson.RawValue, err error) {
	f, err := match.Compile(filter, nil)
	for _, doc := range docs {
		if err == nil && matches(f, doc) {
			ids = append(ids, doc.Lookup("_id"))
		}
	}
	return ids, err
}

// printedBounds gives the intervals of an index on a, and nothing for a scan of everything.
func printedBounds(filter bson.Raw, hashed bool) (printed []bson.RawValue, err error) {
	f, err := match.Compile(filter, nil)
	if err != nil {
		return nil, err
	}
	if f.AlwaysFalse() {
		return []bson.RawValue{value.String("EOF")}, nil
	}
	perField, _ := f.Bounds([]bounds.Field{{Path: "a", Hashed: hashed}})
	if len(perField[0]) == 0 {
		return []bson.RawValue{value.String("empty")}, nil
	}
	for _, interval := range perField[0] {
		if interval.String() != bounds.Everything.String() {
			printed = append(printed, value.String(interval.String()))
		}
	}
	return printed, nil
}

// updated applies an update to the document on or, for an upsert, takes on as the filter.
func updated(spec, on bson.Raw, upsert bool) ([]bson.RawValue, error) {
	u, err := update.Compile(value.Document(spec), update.Options{}, nil)
	if err != nil {
		return nil, err
	}
	if !upsert {
		doc, err := u.Apply(on, nil)
		return []bson.RawValue{value.Document(doc)}, err
	}
	f, err := match.Compile(on, nil)
	if err != nil {
		return nil, err
	}
	doc, err := u.Upsert(f)
	return []bson.RawValue{value.Document(doc)}, err
}

func aggregate(stages, docs []bson.Raw) ([]bson.Raw, error) {
	p, err := pipeline.Compile(stages, nil)
	if err != nil {
		return nil, err
	}
	return pipeline.ReadAll(p.Open(pipeline.Documents(docs), pipeline.Isolated{}))
}

func matches(f *match.Filter, doc bson.Raw) bool {
	ok, err := f.Matches(doc)
	return ok && err == nil
}
