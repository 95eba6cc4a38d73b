package cluster_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
)

// Forks share bytes and trees, so each of these would see another's writes if one wrote in place.
func TestForksWorkSideBySide(t *testing.T) {
	onBothVersions(t, func(t *testing.T, version cluster.Version) {
		const shared, added = 2000, 700
		origin, col := sharded(t, cluster.Options{Version: version, ChunkSize: 8 * kb}, `{k: 1}`)
		_, err := col.CreateIndex(d("owner", 1))
		require.NoError(t, err)
		load(t, col, 0, shared, 100, rising)
		origin.Advance(10*time.Second + 150*time.Millisecond) // into the first migration

		for i, c := range []*cluster.Cluster{origin.Fork(), origin.Fork(), origin} {
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				t.Parallel()
				col := c.Collection(ns)
				load(t, col, shared, shared+added, 100+i, rising)
				_, err := col.UpdateMany(nil, d("$push", d("seen", i), "$set", d("owner", i)))
				require.NoError(t, err)
				c.Advance(time.Minute)
				_, err = col.DeleteMany(d("k", d("$lt", 500*i)))
				require.NoError(t, err)
				_, err = c.ReshardCollection(ns, shardkey.MustParse(`{_id: "hashed"}`), cluster.ReshardOptions{InitialChunks: 8})
				require.NoError(t, err)
				require.NoError(t, c.Settle())

				want := int64(shared + added - 500*i)
				require.Equal(t, want, count(t, col, nil))
				require.Equal(t, want, count(t, col, d("owner", i, "seen", []int{i})))
				require.NoError(t, c.Check())
			})
		}
	})
}
