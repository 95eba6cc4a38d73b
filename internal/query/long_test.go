package query

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/update"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/shardkey"
)

// numbered joins n copies of a text, with each # in it replaced by the copy's number.
func numbered(n int, text string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.ReplaceAll(text, "#", strconv.Itoa(i))
	}
	return strings.Join(parts, ", ")
}

// A long filter is run through tables, and must give what its parts give one at a time.
func TestALongFilterAgreesWithItsParts(t *testing.T) {
	padding := strings.Repeat("x", fieldpath.SmallDocument)
	rapid.Check(t, func(t *rapid.T) {
		s := source{t}
		condition := fmt.Sprintf("%q: %s", s.pick(indexedPaths...), s.value(1))
		path, _, _ := strings.Cut(condition, ":")
		short := compile(t, "{"+condition+"}")
		conjunction := compile(t, "{"+condition+", "+numbered(70, "f#: null")+"}")
		disjunction := compile(t, "{$or: [{"+condition+", k: 1}, "+numbered(70, "{"+path+": 10#, k: 1}")+"]}")
		for range 10 {
			doc := parse(t, fmt.Sprintf("{a: %s, k: 1, padding: %q}", s.value(3), padding))
			require.Equal(t, matches(short, doc), matches(conjunction, doc))
			require.Equal(t, matches(short, doc), matches(disjunction, doc))
		}
	})
}

// BenchmarkGrowth runs each job at two sizes. Ten times the size should cost about ten times as much.
func BenchmarkGrowth(b *testing.B) {
	matching := func(filter string, texts ...string) func() {
		spec := parse(b, filter)
		var docs []bson.Raw
		for _, text := range texts {
			docs = append(docs, parse(b, text))
		}
		return func() {
			f, err := match.Compile(spec, nil)
			require.NoError(b, err)
			selected, err := f.Select(docs)
			require.NoError(b, err)
			require.Len(b, selected, len(docs))
		}
	}
	updating := func(change, text string) func() {
		spec, doc := value.Document(parse(b, change)), parse(b, text)
		return func() {
			u, err := update.Compile(spec, update.Options{}, nil)
			require.NoError(b, err)
			_, err = u.Apply(doc, nil)
			require.NoError(b, err)
		}
	}
	for _, n := range []int{3000, 30_000} {
		fields := "{" + numbered(n, "f#: #") + "}"
		array := "{a: [" + numbered(n, "#") + "]}"
		keys := "{$or: [" + numbered(n, "{a: #, b: #}") + "]}"
		keysFilter := parse(b, keys)
		jobs := map[string]func(){
			"all":    matching("{a: {$all: ["+numbered(n, "#")+"]}}", array),
			"fields": matching(fields, fields),
			"or":     matching(keys, strings.Split(numbered(n, "{a: #,b: #}"), ", ")...),
			"route": func() {
				spans, err := shardkey.MustParse("{a: 1, b: 1}").Ranges(keysFilter)
				require.NoError(b, err)
				require.Len(b, spans, n)
			},
			"rename":       updating("{$rename: {"+numbered(n, `f#: "g#"`)+"}}", fields),
			"everyElement": updating(`{$inc: {"a.$[]": 1}}`, array),
		}
		for _, name := range slices.Sorted(maps.Keys(jobs)) {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					jobs[name]()
				}
			})
		}
	}
}
