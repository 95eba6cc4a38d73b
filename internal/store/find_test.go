package store

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// grid holds a thousand documents: a, b and c are the digits of _id, and h and v repeat it.
func grid(t *testing.T, specs ...IndexSpec) *Collection {
	c := indexed(t, specs...)
	for i := range 1000 {
		require.NoError(t, insert(c, fmt.Sprintf("{_id: %d, a: %d, b: %d, c: %d, h: %[1]d, v: %[1]d}", i, i/100, i/10%10, i%10)))
	}
	return c
}

func TestWork(t *testing.T) {
	c := grid(t, on("{a: 1, b: -1}"), on("{c: 1}"), on(`{h: "hashed"}`))
	const ab = "a_1_b_-1"
	for _, test := range []struct {
		filter, sort string
		limit        int
		want         Work
	}{
		{"{_id: 7}", "", 0, Work{Index: "_id_", Keys: 1, Documents: 1, Returned: 1}},
		{"{_id: -7}", "", 0, Work{Index: "_id_"}},
		{"{_id: {$gte: 990}}", "", 0, Work{Index: "_id_", Keys: 10, Documents: 10, Returned: 10}},
		{"{v: 7}", "", 0, Work{Documents: 1000, Returned: 1}},
		{"{v: 7}", "", 1, Work{Documents: 8, Returned: 1}},
		{"{h: 7}", "", 0, Work{Index: "h_hashed", Keys: 1, Documents: 1, Returned: 1}},
		{"{h: 7.5}", "", 0, Work{Index: "h_hashed", Keys: 1, Documents: 1}},
		{"{h: {$gt: 1, $lt: 3}}", "", 0, Work{Documents: 1000, Returned: 1}},
		{"{b: 1}", "", 0, Work{Documents: 1000, Returned: 100}},
		{"{a: 3}", "", 0, Work{Index: ab, Keys: 100, Documents: 100, Returned: 100}},
		{"{a: 3, b: {$gt: 7}}", "", 0, Work{Index: ab, Keys: 20, Documents: 20, Returned: 20}},
		{"{a: 3, b: 4, c: 5}", "", 0, Work{Index: ab, Keys: 10, Documents: 10, Returned: 1}},
		{"{a: {$lt: 8}, c: 5}", "", 0, Work{Index: "c_1", Keys: 100, Documents: 100, Returned: 80}},
		{"{c: {$in: [1, 5]}}", "", 0, Work{Index: "c_1", Keys: 202, Documents: 200, Returned: 200}},
		{"{a: {$gte: 7}, b: 4}", "", 0, Work{Index: ab, Keys: 35, Documents: 30, Returned: 30}},
		{"{$or: [{a: 3}, {c: 5}]}", "", 0, Work{Index: ab, Keys: 200, Documents: 190, Returned: 190}},
		{"{$or: [{a: 3}, {v: 5}]}", "", 0, Work{Documents: 1000, Returned: 101}},
		{"{}", "{_id: -1}", 3, Work{Index: "_id_", Keys: 3, Documents: 3, Returned: 3, Sorted: true}},
		{"{}", "{a: -1, b: 1}", 3, Work{Index: ab, Keys: 3, Documents: 3, Returned: 3, Sorted: true}},
		{"{a: 3}", "{b: 1}", 3, Work{Index: ab, Keys: 3, Documents: 3, Returned: 3, Sorted: true}},
		{"{}", "{a: 1, b: 1}", 3, Work{Documents: 1000, Returned: 1000}},
		{"{}", "{h: 1}", 3, Work{Documents: 1000, Returned: 1000}},
	} {
		q := ask(test.filter, test.sort)
		q.Limit = test.limit
		_, work, err := c.Find(nil, q)
		require.NoError(t, err)
		assert.Equal(t, test.want, work, "%s sorted by %s", test.filter, test.sort)
	}
}

func TestIncompleteIndexesServeOnlyWhatTheyHold(t *testing.T) {
	c := grid(t, IndexSpec{Key: parse("{a: 1}"), Sparse: true}, IndexSpec{Key: parse("{b: 1}"), PartialFilter: parse("{c: {$gt: 5}}")})
	for filter, want := range map[string]string{
		"{a: 1}": "a_1", "{a: {$gt: 8}}": "a_1", "{a: null}": "", "{a: {$ne: 1}}": "", "{a: {$exists: false}}": "",
		"{b: 1, c: 6}": "b_1", "{b: 1, c: {$gte: 8}}": "b_1", "{b: 1, c: {$gte: 5}}": "", "{b: 1}": "",
	} {
		spec := indexUsed(c, ask(filter, ""))
		assert.Equal(t, want, spec.Name, filter)
	}
	used := indexUsed(c, ask("{}", "{a: 1}")).Name != ""
	assert.False(t, used)
}

func TestHints(t *testing.T) {
	c := grid(t, on("{c: -1}"))
	q := ask("{_id: {$in: [1, 2]}}", "")
	for hint, want := range map[string]string{`"c_-1"`: "c_-1", "{c: -1.0}": "c_-1", "{$natural: -1}": ""} {
		q.Hint = rawbson.Lookup(parse("{hint: "+hint+"}"), "hint")
		found, work, err := c.Find(nil, q)
		require.NoError(t, err)
		assert.Equal(t, want, work.Index)
		assert.Equal(t, 1000, work.Documents)
		assert.Equal(t, []RecordID{2, 1}, []RecordID{found[0].ID, found[1].ID})
	}
	q.Hint = must(rawbson.ValueOf("c_1"))
	_, _, err := c.Find(nil, q)
	assert.ErrorIs(t, err, mongoerr.BadValue)
}

func TestOrphansAreHidden(t *testing.T) {
	c := grid(t, on("{a: 1}"))
	require.NoError(t, c.SetShardKey(shardkey.MustParse("{a: 1}")))
	for _, filter := range []string{"{a: {$lt: 2}}", "{v: {$lt: 200}}", "{_id: {$lt: 200}}"} {
		q := ask(filter, "")
		q.Limit = 30
		q.Owns = func(doc bson.Raw, _ []byte) bool { return doc.Lookup("a").AsInt64() != 0 }
		found, work, err := c.Find(nil, q)
		require.NoError(t, err)
		assert.Equal(t, []int{100, 30, 100}, []int{work.Orphans, work.Returned, int(found[0].ID)}, filter)
	}
}

func TestLongListsDoNotMultiplyOut(t *testing.T) {
	list := "{$in: [0"
	for i := 2; i < 4000; i += 2 {
		list += fmt.Sprintf(", %d", i)
	}
	_, work, err := grid(t, on("{a: 1, b: 1, c: 1}")).Find(nil, ask(fmt.Sprintf("{a: %s]}, b: %[1]s]}, c: %[1]s]}}", list), ""))
	require.NoError(t, err)
	// Beside the 125 matches, one key is read at each odd a, each odd b under an even a, and so on.
	assert.Equal(t, Work{Index: "a_1_b_1_c_1", Keys: 125 + 5 + 25 + 125, Documents: 125, Returned: 125}, work)
}

func TestPointReadsDoNotAllocate(t *testing.T) {
	c := grid(t, on(`{h: "hashed"}`))
	require.NoError(t, c.SetShardKey(shardkey.MustParse(`{h: "hashed"}`)))
	found := make([]Match, 0, 1)
	for _, filter := range []string{"{h: 5}", "{_id: 5}"} {
		q := ask(filter, "")
		q.Owns = func(bson.Raw, []byte) bool { return true }
		assert.Zero(t, testing.AllocsPerRun(10, func() { found, _, _ = c.Find(found[:0], q) }), filter)
		assert.Len(t, found, 1)
	}
}
