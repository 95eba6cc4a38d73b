package configserver_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/release"
	"github.com/shardarium/shardarium/internal/timeline"
)

func TestAnEventSaysWhichSettingsChanged(t *testing.T) {
	options := configserver.Options{Release: release.V80, Members: 3, Shards: 1, ChunkSize: 1 << 20, EventLimit: 1}
	s := configserver.New(options, timeline.New(time.Time{}, nil))
	reason := func() string { return s.EventsAfter(0)[0].Reason }

	wanted := s.Settings()
	wanted.Balancer, wanted.ChunkSize = false, 2<<20
	require.NoError(t, s.Configure(wanted))
	assert.Equal(t, "the chunk size is 2 MB, and the balancer is off", reason())

	window, err := balancer.ParseWindow("23:00", "06:00")
	require.NoError(t, err)
	wanted.Window = window
	require.NoError(t, s.Configure(wanted))
	assert.Equal(t, "the balancing window is from 23:00 to 06:00", reason())

	col := s.CreateCollection("shop.orders", "shard0")
	require.NoError(t, s.ConfigureCollection(col, configserver.CollectionSettings{NoBalance: true}))
	assert.Equal(t, "balancing is off", reason())
}
