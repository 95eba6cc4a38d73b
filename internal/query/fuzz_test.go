package query

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// FuzzCompile alters the recorded questions: filters, sorts, projections, updates and pipelines.
// Each must give valid documents or an error with a code, and an index must find what a filter matches.
func FuzzCompile(f *testing.F) {
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(f, err)
	for _, file := range files {
		for recorded := range slices.Chunk(lines(f, file), 8) {
			question, _, _ := strings.Cut(recorded[0], " => ")
			f.Add(question)
		}
	}
	docs := corpus(f)
	everyDocument := rawbson.Object{}.Documents("on", docs)
	f.Fuzz(func(t *testing.T, text string) {
		question, err := rawbson.ParseShell(text)
		if err != nil || !isWellFormed(question) {
			return
		}
		question = slices.Concat(rawbson.Body(question), everyDocument).Raw() // its own "on" comes first
		values, err := answer(t, question)
		if err != nil {
			require.NotEqual(t, mongoerr.UnknownError, mongoerr.CodeOf(err))
			return
		}
		for _, v := range values {
			if value.IsDocument(v) {
				require.NotErrorIs(t, rawbson.Validate(v.Value), mongoerr.InvalidBSON)
			}
		}
		_, spec := value.FirstField(question)
		if filter, err := match.Compile(spec.Value, nil); err == nil {
			require.NotEmpty(t, filter.Shape())
			for _, doc := range docs {
				requireFindable(t, filter, doc)
			}
		}
	})
}

// isWellFormed reports whether the parts of a question have the types that [answer] takes for granted.
func isWellFormed(question bson.Raw) bool {
	kind, _ := value.FirstField(question)
	isUpdate := slices.Contains([]string{"update", "upsert", "modifies"}, kind)
	if !isUpdate && !slices.Contains([]string{"find", "query", "bounds", "hashedBounds", "aggregate"}, kind) {
		return false
	}
	for name, v := range rawbson.Elements(question) {
		isList := value.IsArray(v) && !slices.ContainsFunc(value.ElementsOf(v), isNotStorable)
		switch name := string(name); {
		case name == "aggregate", name == "arrayFilters", name == "on" && !isUpdate:
			if !isList {
				return false
			}
		case isNotStorable(v) && (name != kind || !isUpdate || !isList):
			return false
		}
	}
	return !isUpdate || part(question, "on") != nil
}

func isNotStorable(v bson.RawValue) bool {
	return !value.IsDocument(v) || rawbson.Validate(v.Value) != nil
}
