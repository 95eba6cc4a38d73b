package query

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/bounds"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/project"
	"github.com/shardarium/shardarium/internal/query/value"
)

func TestWhatIsMissingIsRefusedByName(t *testing.T) {
	for name, question := range map[string]string{
		"$where":     `{find: {$or: [{$where: "true"}]}}`,
		"$text":      `{find: {$text: {$search: "x"}}}`,
		"$geoWithin": `{find: {a: {$geoWithin: {}}}}`,
		"$near":      `{find: {a: {$near: [0, 0]}}}`,
		"(?R":        `{find: {a: /a(?R)?/}}`,
		"encrypt":    `{find: {$jsonSchema: {encrypt: {}}}}`,
		"$meta":      `{query: {}, sort: {a: {$meta: "textScore"}}}`,
		"km":         `{collation: {locale: "km"}}`,
	} {
		_, err := answer(t, parse(t, question))
		assert.ErrorIs(t, err, mongoerr.CommandNotSupported, question)
		assert.ErrorContains(t, err, name)
	}
}

func TestBlowUpsAreRefused(t *testing.T) {
	deep := func(n int) string { return strings.Repeat("a.", n-1) + "a" }
	repeat := func(text string, n int) string { return strings.Join(slices.Repeat([]string{text}, n), ", ") }
	for question, want := range map[string]mongoerr.Code{
		`{update: {$set: {"a.2000000000": 1}}, on: {a: []}}`:                             34,
		`{update: {$set: {"a.1400000": 1, "b.1400000": 1}}, on: {a: [], b: []}}`:         mongoerr.BSONObjectTooLarge,
		`{update: {$set: {"` + deep(190) + `": 1}}, on: {}}`:                             mongoerr.Overflow,
		`{find: {"` + deep(201) + `": 1}}`:                                               mongoerr.Overflow,
		`{find: {"a` + strings.Repeat(".0", 13) + `": 1}}`:                               mongoerr.CommandNotSupported,
		`{find: {a: {$in: [` + repeat("/"+strings.Repeat("a{999}", 30)+"/", 14) + `]}}}`: mongoerr.CommandNotSupported,
		`{aggregate: [` + repeat(`{$set: {a: ["$a", "$a"]}}`, 40) + `], on: [{a: 1}]}`:   mongoerr.ExceededMemoryLimit,
		`{aggregate: [` + repeat(`{$set: {a: ["$a"]}}`, 300) + `], on: [{a: 1}]}`:        mongoerr.Overflow,
		`{aggregate: [` + repeat(`{$skip: 0}`, 1001) + `]}`:                              7749501,
	} {
		_, err := answer(t, parse(t, question))
		assert.ErrorIs(t, err, want, "%.80s", question)
	}
}

func TestHugeSpecificationsAreRefused(t *testing.T) {
	var conditions, fields value.Builder
	for range 500_000 + 1 {
		conditions.Field("a", value.Null)
	}
	for i := range 500_000/100 + 1 {
		fields.Field(fmt.Sprint(i, strings.Repeat(".a", 99)), value.Zero)
	}
	filter, _ := conditions.Document()
	_, err := match.Compile(filter.Value, nil)
	assert.ErrorIs(t, err, mongoerr.CommandNotSupported)
	projection, _ := fields.Document()
	_, err = project.Compile(projection.Value, nil)
	assert.ErrorIs(t, err, mongoerr.CommandNotSupported)
}

func TestLongInListIsSorted(t *testing.T) {
	const n = 50_000
	odd := make([]int, n)
	for i := range odd {
		odd[i] = 2*(n-i) - 1
	}
	f, err := match.FilterOf(bson.M{"a": bson.M{"$in": odd}}, nil)
	require.NoError(t, err)
	for i := range int32(2 * n) {
		require.Equal(t, i%2 == 1, matches(f, value.DocumentWith("a", value.Int32(i))))
	}
	perField, _ := f.Bounds([]bounds.Field{{Path: "a", Hashed: true}})
	assert.Len(t, perField[0], n)
}
