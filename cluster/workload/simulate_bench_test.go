package workload_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

// BenchmarkTerabytes lets 50,000 orders stand for 1 TB and for 10 TB, on 100 shards.
func BenchmarkTerabytes(b *testing.B) {
	docs, err := workload.Orders().Documents(50_000)
	require.NoError(b, err)
	keys := []struct{ name, pattern string }{
		{"rising", "{createdAt: 1}"}, {"compound", "{customerId: 1, createdAt: 1}"}, {"hashed", `{_id: "hashed"}`},
	}
	for _, version := range []cluster.Version{cluster.MongoDB80, cluster.MongoDB50} {
		for _, key := range keys {
			for _, terabytes := range []int64{1, 10} {
				s := workload.Simulation{
					Docs: docs, Key: shardkey.MustParse(key.pattern), GrowTo: terabytes << 40,
					Cluster: cluster.Options{Shards: 100, Version: version},
				}
				b.Run(fmt.Sprintf("%s/%s/%dTB", version, key.name, terabytes), func(b *testing.B) {
					var o *workload.Outcome
					for b.Loop() {
						o, err = workload.Simulate(b.Context(), s)
						require.NoError(b, err)
					}
					var memory runtime.MemStats
					runtime.ReadMemStats(&memory)
					b.ReportMetric(float64(memory.Sys>>20), "peak-MB") // of the process so far
					b.ReportMetric(float64(o.Chunks), "chunks")
					b.ReportMetric(float64(o.Migrations), "migrations")
				})
			}
		}
	}
}
