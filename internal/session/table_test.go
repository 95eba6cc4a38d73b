package session

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

var start = time.Unix(1_000_000, 0)

func id(n int) ID { return ID{byte(n), byte(n >> 8), byte(n >> 16)} }

func TestAFullTableForgetsOnlyIdleAndEndedSessions(t *testing.T) {
	var table Table
	for n := range MaxSessions {
		if _, err := table.Use(id(n), start); err != nil {
			t.Fatal(err)
		}
	}
	_, err := table.Use(id(MaxSessions), start.Add(Timeout-1))
	require.ErrorIs(t, err, mongoerr.TooManyLogicalSessions)

	table.End(table.Find(id(7)))
	_, err = table.Use(id(MaxSessions), start)
	require.NoError(t, err)
	assert.Nil(t, table.Find(id(7)))

	_, err = table.Use(id(MaxSessions+1), start.Add(Timeout))
	require.NoError(t, err)
	assert.Nil(t, table.Find(id(0)))
	assert.NotNil(t, table.Find(id(1)))
}

func TestAWriteThatMadeRoomIsRefused(t *testing.T) {
	var table Table
	large := &Outcome{Namespace: "t.c", After: make([]byte, MaxBytes/8)}
	for n := range 9 {
		s, err := table.Use(id(n), start)
		require.NoError(t, err)
		require.NoError(t, s.Reach("shard0", 1, "t.c"))
		s.Remember(1, 0, large)
	}
	assert.LessOrEqual(t, table.bytes, MaxBytes)
	require.ErrorIs(t, table.Find(id(0)).Reach("shard0", 1, "t.c"), mongoerr.IncompleteTransactionHistory)
	require.NoError(t, table.Find(id(0)).Reach("shard0", 2, "t.c"))
	assert.Same(t, large, table.Find(id(8)).Outcome(1, 0, "t.c"))
}

func TestWhatIsForgottenOfManyCollectionsStaysRefused(t *testing.T) {
	var table Table
	s, err := table.Use(id(0), start)
	require.NoError(t, err)
	for n := range int64(3 * maxForgotten) {
		ns := chunk.Namespace("t." + string(rune('A'+n)))
		require.NoError(t, s.Reach("shard0", n, ns))
		s.Remember(n, 0, &Outcome{Namespace: ns})
	}
	assert.LessOrEqual(t, len(s.forgotten), maxForgotten)
	require.ErrorIs(t, s.Reach("shard1", 0, "t.A"), mongoerr.IncompleteTransactionHistory)
}
