package pipeline_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/pipeline"
)

// Few documents are sorted by comparison, and many by radix. Both keep equal ones in the order that they came.
func TestSortIsStableAtAnySize(t *testing.T) {
	values := []string{`1`, `1.0`, `-2.5`, `null`, `""`, `"a"`, `"a\u0000"`, `"a long text, 1"`, `"a long text, 2"`, `{}`, `{b: 1}`}
	for _, size := range []int{100, 6000} {
		var docs []bson.Raw
		for i := range size {
			docs = append(docs, parse(t, fmt.Sprintf(`{_id: %d, a: %s}`, i, values[i*7%len(values)]))...)
		}
		for _, direction := range []int{1, -1} {
			want := slices.Clone(docs)
			slices.SortStableFunc(want, func(a, b bson.Raw) int { return direction * order.Compare(a.Lookup("a"), b.Lookup("a")) })
			for _, limit := range []int{size, size / 5} {
				stages := fmt.Sprintf(`{$sort: {a: %d}}, {$limit: %d}`, direction, limit)
				got, err := pipeline.ReadAll(compile(t, stages).Open(pipeline.Documents(slices.Clone(docs)), pipeline.Isolated{}))
				require.NoError(t, err)
				require.Equal(t, want[:limit], got, stages)
			}
		}
	}
}
