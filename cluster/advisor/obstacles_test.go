package advisor_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/workload"
)

// dumped reads a dump whose metadata has these options and these indexes besides that of _id.
func dumped(t *testing.T, options string, indexes ...string) *workload.Dataset {
	stem := filepath.Join(t.TempDir(), "users")
	var docs []byte
	for i := range 50 {
		docs = append(docs, must(bson.Marshal(bson.M{"_id": i, "e": fmt.Sprint(i * 31 % 50), "n": i}))...)
	}
	indexes = append(indexes, `{"key": {"_id": 1}, "name": "_id_", `+options+`}`)
	metadata := fmt.Sprintf(`{"options": {%s}, "indexes": [%s]}`, options, strings.Join(indexes, ","))
	require.NoError(t, os.WriteFile(stem+".bson", docs, 0o600))
	require.NoError(t, os.WriteFile(stem+".metadata.json", []byte(metadata), 0o600))
	data, err := workload.ReadFile(t.Context(), stem+".bson")
	require.NoError(t, err)
	return data
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// "advice setups" in internal/checks holds such cases to real MongoDB.
func TestOptionsAndIndexesThatStandInTheWay(t *testing.T) {
	const english, onE = `"collation": {"locale": "en", "strength": 2}`, `"name": "e_1", "key": {"e": 1}, `
	for _, test := range []struct {
		options, key string
		indexes      []string
		want         advisor.Kind
	}{
		{`"capped": true`, `{e: 1}`, nil, advisor.Capped},
		{english, `{_id: 1}`, nil, advisor.CannotIndex},
		{english, `{_id: "hashed"}`, nil, advisor.NoIndex},
		{english, `{e: 1}`, []string{`{` + onE + `"unique": true}`}, ""},
		{``, `{e: 1}`, []string{`{` + onE + `"unique": true, ` + english + `}`}, advisor.UniqueConflict},
		{``, `{n: 1}`, []string{`{` + onE + `"prepareUnique": true}`}, advisor.UniqueConflict},
		{``, `{e: 1}`, []string{`{` + onE + english + `}`}, advisor.NoIndex},
		{``, `{e: 1}`, []string{`{` + onE + `"hidden": true}`}, advisor.NoIndex},
		{``, `{e: 1}`, []string{`{` + onE + `"sparse": true}`}, advisor.NoIndex},
		{``, `{e: 1}`, []string{`{"name": "w", "key": {"e": 1, "more.$**": 1}}`}, advisor.NoIndex},
		{``, `{n: 1}`, slices.Repeat([]string{`{` + onE + `}`}, 63), advisor.CannotIndex},
	} {
		advice := advise(t, advisor.Request{Data: dumped(t, test.options, test.indexes...), FiguresOnly: true}, test.key)
		for _, kind := range []advisor.Kind{advisor.Capped, advisor.CannotIndex, advisor.UniqueConflict, advisor.NoIndex} {
			assert.Equal(t, kind == test.want, advice.Candidates[0].Has(kind), "%s: %.200v", kind, test)
		}
	}
}
