package query

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/proptest"
	"github.com/shardarium/shardarium/internal/query/bounds"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/distinct"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/pipeline"
	"github.com/shardarium/shardarium/internal/query/project"
	"github.com/shardarium/shardarium/internal/query/sorting"
	"github.com/shardarium/shardarium/internal/query/update"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func TestMain(m *testing.M) { proptest.Main(m) }

// TestAnswersRecordedOnMongoDB replays testdata/*.txt. Each line is a question, "=>", and what mongod 8.0.23
// answered. A question's first field says what it asks, as [answer] shows. It is about the documents in its
// field "on" or, if it has none, those in testdata/documents. See record_test.go for how to add one.
//
// An answer that begins with "differs:" is one that is known not to be given here.
func TestAnswersRecordedOnMongoDB(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		for _, line := range lines(t, file) {
			question, want, _ := strings.Cut(line, " => ")
			want, differs := strings.CutPrefix(want, "differs: ")
			got := outcome(answer(t, parse(t, question)))
			if (got != want) != differs {
				t.Errorf("%s: %s\n\tMongoDB: %s\n\there:    %s", file, question, want, got)
			}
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

func corpus(t testing.TB) []bson.Raw { return documentsIn(t, "documents") }

func documentsIn(t testing.TB, file string) []bson.Raw {
	var docs []bson.Raw
	for _, line := range lines(t, "testdata/"+file) {
		docs = append(docs, parse(t, line))
	}
	return docs
}

// subjects returns the documents that a question is about. Its "on" or "order" may name a file of them.
func subjects(t testing.TB, question bson.Raw) []bson.Raw {
	on := rawbson.Lookup(question, "on")
	if value.IsMissing(on) {
		on = rawbson.Lookup(question, "order")
	}
	switch on.Type {
	case bson.TypeArray:
		return documentsOf(on)
	case bson.TypeEmbeddedDocument:
		return []bson.Raw{on.Value}
	case bson.TypeString:
		return documentsIn(t, on.StringValue())
	}
	return corpus(t)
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

func answer(t testing.TB, question bson.Raw) ([]bson.RawValue, error) {
	kind, spec := value.FirstField(question)
	docs := subjects(t, question)
	env, err := envOf(question)
	if err != nil {
		return nil, err
	}
	switch kind {
	case "find", "query":
		docs, err = found(question, docs, env)
		return valuesOf(docs, kind == "find"), err
	case "bounds", "hashedBounds":
		return printedBounds(spec.Value, kind == "hashedBounds", env)
	case "update", "upsert", "modifies":
		return updated(question, env)
	case "collation":
		if env.Collator == nil {
			return []bson.RawValue{value.Null}, nil
		}
		return []bson.RawValue{value.Document(env.Collator.Spec())}, nil
	case "order":
		return ranks(docs, env.Collator), nil
	case "distinct":
		return distinct.Of(docs, spec.StringValue())
	}
	docs, err = aggregate(documentsOf(spec), docs)
	return valuesOf(docs, false), err
}

// part returns a field of a question that holds a document, or nil.
func part(question bson.Raw, name string) bson.Raw { return rawbson.Lookup(question, name).Value }

func envOf(question bson.Raw) (*expr.Env, error) {
	collator, err := collation.Parse(part(question, "collation"))
	if err != nil {
		return nil, err
	}
	return (&expr.Env{Collator: collator}).Let(part(question, "let"))
}

func valuesOf(docs []bson.Raw, onlyIDs bool) []bson.RawValue {
	var values []bson.RawValue
	for _, doc := range docs {
		if onlyIDs {
			values = append(values, rawbson.Lookup(doc, "_id"))
		} else {
			values = append(values, value.Document(doc))
		}
	}
	return values
}

// ranks gives, for the field a of each document, how many of the others sort before it.
func ranks(docs []bson.Raw, collator *collation.Collator) []bson.RawValue {
	var keys []string
	for _, doc := range docs {
		keys = append(keys, string(collator.Append(nil, doc.Lookup("a"))))
	}
	sorted := slices.Sorted(slices.Values(keys))
	var counts []bson.RawValue
	for _, key := range keys {
		counts = append(counts, value.Int32(int32(slices.Index(sorted, key))))
	}
	return counts
}

func documentsOf(array bson.RawValue) []bson.Raw {
	var docs []bson.Raw
	for _, v := range value.ElementsOf(array) {
		docs = append(docs, v.Value)
	}
	return docs
}

func found(question bson.Raw, docs []bson.Raw, env *expr.Env) ([]bson.Raw, error) {
	_, filter := value.FirstField(question)
	f, err := match.Compile(filter.Value, env)
	if err != nil {
		return nil, err
	}
	by, err := sorting.CompileFind(part(question, "sort"), env)
	if err != nil {
		return nil, err
	}
	projection, err := project.CompileFind(part(question, "projection"), f, env)
	if err != nil {
		return nil, err
	}
	if docs, err = f.Select(docs); err != nil {
		return nil, err
	}
	if by.Natural() < 0 {
		slices.Reverse(docs)
	}
	err = by.Order(docs)
	for i := 0; i < len(docs) && err == nil; i++ {
		docs[i], err = projection.Apply(docs[i])
	}
	return docs, err
}

// printedBounds gives the intervals of an index on a, and nothing for a scan of everything.
func printedBounds(filter bson.Raw, hashed bool, env *expr.Env) (printed []bson.RawValue, err error) {
	f, err := match.Compile(filter, env)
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

// updated applies an update to the document "on", which "filter" matches. An upsert takes "on" as its filter.
func updated(question bson.Raw, env *expr.Env) ([]bson.RawValue, error) {
	kind, spec := value.FirstField(question)
	on, filter := part(question, "on"), part(question, "filter")
	if kind == "upsert" {
		filter = on
	}
	f, err := match.Compile(filter, env)
	if err != nil {
		return nil, err
	}
	u, err := update.Compile(spec, update.Options{ArrayFilters: documentsOf(rawbson.Lookup(question, "arrayFilters"))}, env)
	if err != nil {
		return nil, err
	}
	if kind == "upsert" {
		doc, err := u.Upsert(f)
		return []bson.RawValue{value.Document(doc)}, err
	}
	doc, err := u.Apply(on, f)
	if kind == "modifies" {
		return []bson.RawValue{value.Bool(u.Modifies(on, doc))}, err
	}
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
