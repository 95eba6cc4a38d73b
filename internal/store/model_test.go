package store

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

var (
	scalars = rapid.SampledFrom([]string{"1", "2", "3", "0", "2.0", "2.5", `"a"`, `"ab"`, "null", "true", "MinKey", "MaxKey", "NaN"})
	values  = rapid.OneOf(scalars, scalars, scalars, rapid.SampledFrom([]string{
		"[]", "[1]", "[1, 3]", "[2, null, 2]", "[[1], 2]", "{x: 1}", "{x: 2, y: 3}", "{x: [1, 2]}",
		"[{x: 1, y: 2}, {x: 2, y: 1}]", "[{x: 3}, {y: 3}, 1]", "[{x: [1, 3], y: 2}]", "[[{x: 1}]]",
	}))
	paths = rapid.SampledFrom([]string{"a", "b", "k", "a", "b", "_id", "a.x", "a.y", "a.0"})
)

func drawDocument(t *rapid.T, id int) bson.Raw {
	text := fmt.Sprintf("{_id: %d, k: %d", id, rapid.IntRange(0, 5).Draw(t, "k"))
	for _, name := range []string{"a", "b"} {
		if rapid.IntRange(0, 5).Draw(t, "present") < 5 {
			text += ", " + name + ": " + values.Draw(t, name)
		}
	}
	return parse(text + "}")
}

func drawFields(t *rapid.T, value func() string) string {
	var fields []string
	for _, path := range rapid.SliceOfNDistinct(paths, 1, 3, rapid.ID).Draw(t, "paths") {
		fields = append(fields, fmt.Sprintf("%q: %s", path, value()))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func drawPattern(t *rapid.T, kinds ...string) string {
	return drawFields(t, func() string { return rapid.SampledFrom(kinds).Draw(t, "kind") })
}

func drawFilter(t *rapid.T) string {
	conditions := func() string {
		return drawFields(t, func() string {
			form := rapid.SampledFrom([]string{
				"V", "{$gt: V}", "{$in: [V, W]}", "{$lte: V}", "{$gte: V, $lt: W}", "{$ne: V}", "{$nin: [V, W]}", "{$exists: true}",
				"{$exists: false}", "{$elemMatch: {$gt: V}}", "{$not: {$gt: V}}", "{$all: [V, W]}", "/^a/", `{$type: "number"}`,
			}).Draw(t, "form")
			return strings.NewReplacer("V", values.Draw(t, "v"), "W", values.Draw(t, "w")).Replace(form)
		})
	}
	if rapid.IntRange(0, 4).Draw(t, "or") == 4 {
		return "{$or: [" + conditions() + ", " + conditions() + "]}"
	}
	return conditions()
}

// A mirror is a store beside the plain slice of documents that it should hold.
type mirror struct {
	*Collection
	docs []bson.Raw
}

func (m *mirror) position(id bson.RawValue) int {
	return slices.IndexFunc(m.docs, func(doc bson.Raw) bool { return idOf(doc).Equal(id) })
}

func (m *mirror) put(t *rapid.T) {
	doc := drawDocument(t, rapid.IntRange(0, 60).Draw(t, "id"))
	id, _, found := m.ByID(idOf(doc))
	i := m.position(idOf(doc))
	require.Equal(t, i >= 0, found)
	_, err := m.Insert(doc, nil)
	if found {
		require.ErrorIs(t, err, mongoerr.DuplicateKey)
		if err = m.Replace(id, doc); err == nil {
			m.docs[i] = doc
		}
	} else if err == nil {
		m.docs = append(m.docs, doc)
	}
	if err != nil {
		require.Contains(t, []mongoerr.Code{mongoerr.DuplicateKey, mongoerr.CannotIndexParallelArrays, codeHashedArray}, mongoerr.CodeOf(err))
	}
}

func (m *mirror) createIndex(t *rapid.T) {
	spec := on(drawPattern(t, "1", "-1", "1", `"hashed"`))
	switch rapid.IntRange(0, 7).Draw(t, "option") {
	case 5:
		spec.Sparse = true
	case 6:
		spec.PartialFilter = parse(rapid.SampledFrom([]string{
			"{a: {$gt: 1}}", "{b: {$exists: true}}", "{a: 2, k: {$lte: 3}}", "{$or: [{a: {$in: [1, 2]}}, {b: null}]}",
		}).Draw(t, "partial"))
	case 7:
		spec.Unique = true
	}
	if spec, err := NewIndexSpec(spec); err == nil {
		_ = m.CreateIndex(spec) // the documents may not allow it
	}
}

func (m *mirror) find(t *rapid.T) {
	q := ask(drawFilter(t), "")
	if rapid.Bool().Draw(t, "sorted") {
		q.Sort = ask("{}", drawPattern(t, "1", "-1")).Sort
	}
	if ix := m.drawIndex(t); !ix.internal && ix.holds == nil && rapid.Bool().Draw(t, "hinted") {
		q.Hint = must(rawbson.ValueOf(ix.spec.Name))
	}
	want := []string{}
	for _, doc := range m.docs {
		if must(q.Filter.Matches(doc)) {
			want = append(want, rawbson.FormatDocument(doc))
		}
	}
	found, work, err := m.Find(nil, q)
	require.NoError(t, err)
	require.ElementsMatch(t, want, printed(found), "%v by %s", rawbson.FormatDocument(q.Filter.Raw()), work.Index)
	if work.Sorted {
		require.True(t, slices.IsSortedFunc(found, func(a, b Match) int {
			return bytes.Compare(must(q.Sort.AppendKey(nil, a.Doc)), must(q.Sort.AppendKey(nil, b.Doc)))
		}), "%v by %s", printed(found), work.Index)
	}
	require.Equal(t, work.Index, indexUsed(m.Collection, q).Name)

	var scan Scan
	require.NoError(t, scan.Start(m.Collection, &q))
	var resumed []Match
	for !scan.done {
		resumed = must(scan.Next(resumed, rapid.IntRange(1, 3).Draw(t, "batch")))
	}
	require.Equal(t, found, resumed, "in batches")
	require.Equal(t, work, scan.Work(), "in batches")

	var count Scan
	require.NoError(t, count.Start(m.Collection, &q))
	require.NoError(t, count.Count())
	require.Equal(t, work.Returned, count.Work().Returned, "counted")
}

func (m *mirror) deleteRange(t *rapid.T) {
	p := shardkey.MustParse(rapid.SampledFrom([]string{"{k: 1}", "{_id: 1}", `{k: "hashed"}`, "{k: 1, _id: 1}"}).Draw(t, "key"))
	require.NoError(t, m.SetShardKey(p))
	r := chunk.Range{Min: must(p.KeyOf(drawDocument(t, 20))), Max: must(p.KeyOf(drawDocument(t, 30)))}
	var want chunk.Size
	m.docs = slices.DeleteFunc(m.docs, func(doc bson.Raw) bool {
		inside := r.Contains(must(p.KeyOf(doc)))
		if inside {
			want = want.Add(chunk.Size{Documents: 1, Bytes: int64(len(doc))})
		}
		return inside
	})
	require.Equal(t, want, m.SizeOf(r))
	require.Equal(t, want, m.DeleteRange(r))
}

func (m *mirror) verify(t *rapid.T) {
	require.NoError(t, m.Check())
	var stored []bson.Raw
	for _, doc := range m.All() {
		stored = append(stored, doc)
	}
	require.True(t, slices.EqualFunc(m.docs, stored, func(a, b bson.Raw) bool { return bytes.Equal(a, b) }))
}

func TestStoreAgreesWithASlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, other := &mirror{Collection: New()}, &mirror{Collection: New()}
		times := func(n int, action func(*mirror, *rapid.T)) func(*rapid.T) {
			return func(t *rapid.T) {
				for range n {
					action(m, t)
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"put":         times(12, (*mirror).put),
			"find":        times(20, (*mirror).find),
			"createIndex": times(3, (*mirror).createIndex),
			"deleteRange": times(1, (*mirror).deleteRange),
			"dropIndex":   func(t *rapid.T) { m.DropIndex(m.drawIndex(t).spec.Name) },
			"repack":      func(*rapid.T) { m.Repack() },
			"delete": func(t *rapid.T) {
				value := idOf(drawDocument(t, rapid.IntRange(0, 60).Draw(t, "id")))
				if id, _, ok := m.ByID(value); ok {
					m.Delete(id)
					i := m.position(value)
					m.docs = slices.Delete(m.docs, i, i+1)
				}
			},
			"clone": func(t *rapid.T) {
				other = &mirror{m.Clone(), slices.Clone(m.docs)}
				if rapid.Bool().Draw(t, "go on with the clone") {
					m, other = other, m
				}
			},
			"": func(t *rapid.T) {
				m.verify(t)
				other.verify(t)
			},
		})
	})
}

// An index that holds no array may be trusted in place of the filter, which the test above seldom reaches.
func TestAnIndexOfScalarsAgreesWithTheFilter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &mirror{Collection: indexed(t, on(rapid.SampledFrom([]string{"{a: 1}", "{a: -1, b: 1}", "{b: 1, k: 1, a: -1}"}).Draw(t, "index")))}
		for id := range 30 {
			doc := parse(fmt.Sprintf("{_id: %d, k: %d, a: %s, b: %s}", id, id%3, scalars.Draw(t, "a"), scalars.Draw(t, "b")))
			must(m.Insert(doc, nil))
			m.docs = append(m.docs, doc)
		}
		for range 20 {
			m.find(t)
		}
	})
}

func (m *mirror) drawIndex(t *rapid.T) *index {
	return m.indexes[rapid.IntRange(0, len(m.indexes)-1).Draw(t, "index")]
}
