package store

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/shardkey"
)

func TestIndexesRefuseDocuments(t *testing.T) {
	unique := func(key string) IndexSpec { return IndexSpec{Key: parse(key), Unique: true} }
	sparse, partial := unique("{a: 1}"), unique("{a: 1}")
	sparse.Sparse, partial.PartialFilter = true, parse("{b: {$gt: 0}}")
	for _, test := range []struct {
		spec          IndexSpec
		first, second string
		want          error
	}{
		{unique("{a: 1}"), "a: 1", "a: 1.0", mongoerr.DuplicateKey},
		{unique("{a: 1}"), "a: null", "b: 1", mongoerr.DuplicateKey},
		{unique("{a: 1}"), "a: [1, 1, 2]", "a: [3, 2]", mongoerr.DuplicateKey},
		{unique("{a: 1, b: -1}"), "a: 1, b: 1", "a: 1, b: 2", nil},
		{unique(`{"a.x": 1, "a.y": 1}`), "a: [{x: 1, y: 1}, {x: 2, y: 2}]", "a: [{x: 1, y: 2}]", nil},
		{sparse, "b: 1", "b: 1", nil},
		{sparse, "a: null", "a: null", mongoerr.DuplicateKey},
		{partial, "a: 1, b: 1", "a: 1, b: 0", nil},
		{partial, "a: 1, b: 1", "a: 1, b: 2", mongoerr.DuplicateKey},
		{on("{a: 1, b: 1}"), "a: [1], b: 1", "a: [1], b: [1]", mongoerr.CannotIndexParallelArrays},
		{on(`{"a.x": 1, "a.y": 1}`), "a: [{x: [1], y: 1}]", "a: [{x: [1], y: [1]}]", mongoerr.CannotIndexParallelArrays},
		{on(`{a: "hashed"}`), "a: {x: [1]}", "a: [1]", mongoerr.Code(16766)},
	} {
		first, second := "{_id: 1, "+test.first+"}", "{_id: 2, "+test.second+"}"
		c := indexed(t, test.spec)
		require.NoError(t, insert(c, first))
		assert.ErrorIs(t, insert(c, second), test.want, second)
		assert.NoError(t, c.Check())

		c = New()
		require.NoError(t, insert(c, first))
		require.NoError(t, insert(c, second))
		assert.ErrorIs(t, c.CreateIndex(must(NewIndexSpec(test.spec))), test.want, second)
		assert.Equal(t, test.want == nil, len(c.indexes) == 2)
	}
}

func TestIDsAreUniqueAcrossNumberTypes(t *testing.T) {
	c := New()
	require.NoError(t, insert(c, "{_id: 1}"))
	assert.ErrorContains(t, insert(c, "{_id: 1.0}"), "_id_ already holds {_id: 1")
	assert.ErrorIs(t, c.Replace(0, parse("{_id: 2}")), mongoerr.ImmutableField)
}

func TestNewIndexSpec(t *testing.T) {
	assert.Equal(t, "a_1_b.c_-1_d_hashed", must(NewIndexSpec(on(`{a: 1.0, "b.c": -1, d: "hashed"}`))).Name)
	assert.Equal(t, IDIndex, must(NewIndexSpec(on("{_id: 1.0}"))))
	assert.Equal(t, parse(`{v: 2, key: {a: 1}, name: "a_1", unique: true}`),
		must(NewIndexSpec(IndexSpec{Key: parse("{a: 1}"), Unique: true})).Document())
	for want, specs := range map[mongoerr.Code][]IndexSpec{
		mongoerr.CannotCreateIndex: {
			{}, on("{a: 0}"), on("{a: true}"), on(`{a: "up"}`), on(`{"a..b": 1}`), on("{$a: 1}"),
			{Key: parse("{a: 1}"), PartialFilter: parse("{a: {$ne: 1}}")},
			{Key: parse("{a: 1}"), PartialFilter: parse("{a: {$exists: false}}")},
			{Key: parse("{a: 1}"), PartialFilter: parse("{a: 1}"), Sparse: true},
		},
		mongoerr.CommandNotSupported: {on(`{a: "columnstore"}`), {Key: parse(`{a: "2dsphere"}`), Unique: true}},
		16764:                        {{Key: parse(`{a: "hashed"}`), Unique: true}},
		31303:                        {on(`{a: "hashed", b: "hashed"}`)},
	} {
		for _, spec := range specs {
			_, err := NewIndexSpec(spec)
			assert.ErrorIs(t, err, want, "%v", spec)
		}
	}
}

func TestIndexesBesideAShardKey(t *testing.T) {
	p := shardkey.MustParse("{a: 1, b: 1}")
	for key, want := range map[string][2]bool{
		"{a: 1, b: 1, c: -1}": {true, true}, "{a: -1, b: 1}": {false, true}, "{b: 1, a: 1}": {false, false}, "{a: 1}": {false, false},
	} {
		spec := IndexSpec{Key: parse(key), Unique: true}
		assert.Equal(t, want, [2]bool{spec.Supports(p), spec.UniqueAllows(p)}, key)
	}
}

func TestShardKeySharesItsIndex(t *testing.T) {
	c := grid(t)
	require.NoError(t, c.SetShardKey(shardkey.MustParse("{v: 1}")))
	used := indexUsed(c, ask("{v: 1}", "")).Name != ""
	assert.False(t, used)
	require.NoError(t, c.CreateIndex(must(NewIndexSpec(IndexSpec{Key: parse("{v: 1}"), Unique: true}))))
	assert.Len(t, c.indexes, 2)
	assert.ErrorIs(t, insert(c, "{_id: -1, v: 1}"), mongoerr.DuplicateKey)
	c.DropIndex("v_1")
	assert.NoError(t, insert(c, "{_id: -1, v: 1}"))
	assert.ErrorIs(t, insert(c, "{_id: -2, v: [1]}"), mongoerr.ShardKeyNotFound)
	assert.NoError(t, c.Check())
}

func TestCountAndNth(t *testing.T) {
	c, p := grid(t), shardkey.MustParse("{a: 1}")
	require.NoError(t, c.SetShardKey(p))
	r := chunk.Range{Min: must(p.Bound(bson.M{"a": 2})), Max: must(p.Bound(bson.M{"a": 7}))}
	assert.EqualValues(t, 500, c.Count(r, 9999))
	assert.EqualValues(t, 130, c.Count(r, 130))
	for n := range int64(500) {
		key, earlier, ok := c.Nth(r, n)
		require.True(t, ok)
		require.Zero(t, key.Compare(must(p.Bound(bson.M{"a": 2 + n/100}))))
		require.Equal(t, n%100, earlier)
	}
	_, _, ok := c.Nth(r, 500)
	assert.False(t, ok)
}

func TestCheckFindsDamage(t *testing.T) {
	for want, damage := range map[string]func(*Collection){
		"are counted":   func(c *Collection) { c.size.Bytes++ },
		"does not lead": func(c *Collection) { clear(c.ids.cells) },
		"lacks a key":   func(c *Collection) { c.indexes[1].remove(c.records[5].document(), 5) },
		"1001 entries":  func(c *Collection) { c.indexes[1].tree.insert([]byte("stray"), 5) },
	} {
		c := grid(t, on("{a: 1}"))
		damage(c)
		assert.ErrorContains(t, c.Check(), want)
	}
}

func heap() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemoryReturnsAfterAMigration(t *testing.T) {
	const n = 50_000
	load := newLoad(keyKinds[0], n)
	empty := heap()
	donor, recipient := load.emptyShard(), load.emptyShard()
	for _, doc := range load.docs {
		must(donor.Insert(doc, nil))
	}
	full := heap() - empty
	assert.Less(t, full, int64(175*n))

	load.move(donor, recipient, n/100)
	assert.Zero(t, recipient.Allocated())
	assert.NoError(t, recipient.Check())
	require.True(t, donor.Wasteful())
	donor.Repack()
	assert.Less(t, heap()-empty, full/20)
	assert.False(t, donor.Wasteful())
	assert.EqualValues(t, n/100*100, donor.Allocated())
	assert.NoError(t, donor.Check())
	runtime.KeepAlive(load)
}
