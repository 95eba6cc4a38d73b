package cluster

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/shardkey"
)

func TestAStoppedBalancerForgetsDroppedCollections(t *testing.T) {
	c, err := New(Options{})
	require.NoError(t, err)
	require.NoError(t, c.StopBalancer())
	for i := range 10 {
		col, err := c.ShardCollection(fmt.Sprint("t.c", i), shardkey.MustParse(`{k: 1}`))
		require.NoError(t, err)
		require.NoError(t, col.Drop())
	}
	require.Empty(t, c.balancing.awake)
}
