package live

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/cluster"
)

// BenchmarkSecond is one second of the page at its fastest pace: the operations, and five frames.
func BenchmarkSecond(b *testing.B) {
	for _, shards := range []int{4, MaxShards} {
		for _, key := range []string{"{createdAt: 1}", "{customerId: 1, createdAt: 1}"} {
			b.Run(fmt.Sprintf("%d shards/%s", shards, key), func(b *testing.B) {
				page, err := Play(b.Context())
				require.NoError(b, err)
				p := page.source.(*player)
				require.NoError(b, p.restart(setup{Workload: "orders", Keys: []string{key}, Shards: shards, Version: cluster.MongoDB80}))
				for b.Loop() {
					for range 5 {
						send(p, maxPace/5)
						page.publish()
					}
				}
			})
		}
	}
}
