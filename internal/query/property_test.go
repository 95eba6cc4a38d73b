package query

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/hash"
	"github.com/shardarium/shardarium/internal/query/bounds"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

var indexedPaths = []string{"a", "a.b", "a.0", "a.0.b", "a.b.0"}

var ignoringCase, _ = collation.Parse(parse(nil, `{locale: "en", strength: 2}`))

// A source draws documents and filters as shell text, so that a failure reads well.
type source struct{ *rapid.T }

func (s source) pick(choices ...string) string { return rapid.SampledFrom(choices).Draw(s.T, "") }

func (s source) several(least int, item func() string) string {
	items := make([]string, rapid.IntRange(least, 2).Draw(s.T, ""))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, ", ")
}

func (s source) value(depth int) string {
	switch kind := s.pick("scalar", "array", "document"); {
	case depth > 0 && kind == "array":
		return "[" + s.several(0, func() string { return s.value(depth - 1) }) + "]"
	case depth > 0 && kind == "document":
		return "{" + s.pick("b", `"0"`, "c") + ": " + s.value(depth-1) + "}"
	}
	return s.pick("1", "null", "2", "2.5", "NumberLong(2)", `"x"`, `"xy"`, `"X"`, "NaN", "true", "MinKey", "MaxKey")
}

func (s source) operator(depth int) string {
	switch name := s.pick("$eq", "$ne", "$lt", "$lte", "$gt", "$gte", "$in", "$nin", "$all", "$not", "$elemMatch", "fields", "other"); {
	case name == "$in" || name == "$nin" || name == "$all":
		return name + ": [" + s.several(0, func() string { return s.value(1) }) + "]"
	case name == "$not" || name == "$elemMatch":
		return name + ": " + s.operators(depth-1)
	case name == "fields" && depth > 0:
		return "$elemMatch: " + s.filter(depth-1, []string{"b", "0", "b.0"})
	case name[0] == '$':
		return name + ": " + s.value(1)
	}
	return s.pick("$exists: true", "$exists: false", "$size: 1", "$mod: [2, 0]", `$regex: "^xy?"`, `$type: "array"`, `$type: "null"`)
}

func (s source) operators(depth int) string {
	if depth < 0 {
		return "{$gt: 1}"
	}
	return "{" + s.several(1, func() string { return s.operator(depth) }) + "}"
}

func (s source) filter(depth int, paths []string) string {
	name := s.pick("", "", "", "$and", "$or", "$nor", "$expr")
	if name == "$expr" && paths[0] == "a" { // which is to say, not inside an $elemMatch
		return "{$expr: " + s.expression(depth) + "}"
	}
	if depth > 0 && name != "" && name != "$expr" {
		return "{" + name + ": [" + s.several(1, func() string { return s.filter(depth-1, paths) }) + "]}"
	}
	return fmt.Sprintf("{%q: %s}", s.pick(paths...), s.operators(depth))
}

func (s source) expression(depth int) string {
	if name := s.pick("", "", "$and", "$or"); depth > 0 && name != "" {
		return "{" + name + ": [" + s.several(1, func() string { return s.expression(depth - 1) }) + "]}"
	}
	sides := []string{`"$` + s.pick(indexedPaths...) + `"`, s.value(1)}
	sides = rapid.Permutation(sides).Draw(s.T, "")
	return fmt.Sprintf("{%s: [%s, %s]}", s.pick("$eq", "$ne", "$lt", "$lte", "$gt", "$gte"), sides[0], sides[1])
}

// requireFindable checks that if doc matches, an index scan within the bounds comes across it.
func requireFindable(t require.TestingT, f *match.Filter, doc bson.Raw) {
	if !matches(f, doc) {
		return
	}
	for _, path := range indexedPaths {
		values, multikey := fieldpath.IndexValues(doc, path)
		check := func(field bounds.Field, values ...bson.RawValue) {
			perField, _ := f.Bounds([]bounds.Field{field})
			found := slices.ContainsFunc(perField[0], func(i bounds.Interval) bool { return slices.ContainsFunc(values, i.Contains) })
			for i := 1; i < len(perField[0]); i++ {
				found = found && !bounds.Gap(perField[0][i-1], perField[0][i]).IsEmpty()
			}
			if !found {
				require.Fail(t, "the bounds overlap, or miss a match", "%s matches %s; %+v has bounds %v",
					rawbson.FormatDocument(f.Raw()), rawbson.FormatDocument(doc), field, perField[0])
			}
		}
		check(bounds.Field{Path: path, Multikey: true}, values...)
		var keys []bson.RawValue
		for _, v := range values {
			keys = append(keys, ignoringCase.Key(v))
		}
		check(bounds.Field{Path: path, Multikey: multikey, Collator: ignoringCase}, keys...)
		if !multikey {
			check(bounds.Field{Path: path}, values...)
			check(bounds.Field{Path: path, Hashed: true}, value.Int64(hash.Raw(values[0])))
		}
	}
}

func TestBoundsHoldEveryMatch(t *testing.T) {
	docs := corpus(t)
	rapid.Check(t, func(t *rapid.T) {
		s := source{t}
		docs := slices.Clone(docs)
		for range 10 {
			docs = append(docs, parse(t, "{a: "+s.value(3)+"}"))
		}
		for range 10 {
			env := &expr.Env{Collator: rapid.SampledFrom([]*collation.Collator{nil, ignoringCase}).Draw(t, "collation")}
			f, err := match.Compile(parse(t, s.filter(2, indexedPaths)), env)
			require.NoError(t, err)
			for _, doc := range docs {
				requireFindable(t, f, doc)
			}
		}
	})
}
