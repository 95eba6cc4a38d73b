package clusterfile_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/clusterfile"
)

// FuzzParse checks that a file is refused, or makes a cluster and is the same after it is written and read again.
func FuzzParse(f *testing.F) {
	text, err := os.ReadFile("testdata/version1.yaml")
	require.NoError(f, err)
	f.Add(text)
	f.Add([]byte("collections:\n  a.b: &k {x:1, y: hashed}\n  a.c*: *k\n"))
	f.Add([]byte("collections:\n  a.b:\n    key: {at: 1}\n    zones:\n" +
		"    - {name: old, shards: [shard0], min: {at: MinKey}, max: {at: 2024-01-31}}\n" +
		"    - {name: new, shards: [shard1], min: {at: 2024-01-31}, max: '{at: MaxKey}'}\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		file, err := clusterfile.Parse(text)
		if err != nil {
			return
		}
		_, err = file.NewCluster(cluster.Options{})
		require.NoError(t, err)
		again, err := clusterfile.Parse([]byte(written(t, file)))
		require.NoError(t, err, written(t, file))
		require.Equal(t, file, again)
	})
}
