package advisor_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/workload"
)

func BenchmarkAdvise(b *testing.B) {
	docs, _ := workload.Orders().Documents(100_000)
	queries, _ := workload.Orders().Queries(1000, len(docs))
	for b.Loop() {
		_, err := advisor.Advise(b.Context(), advisor.Request{Data: &workload.Dataset{Docs: docs}, Queries: queries})
		require.NoError(b, err)
	}
}
