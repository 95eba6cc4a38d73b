package balancer

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWindowMaySpanMidnightOnAnotherClock(t *testing.T) {
	w, err := ParseWindow("23:00", "6:00")
	require.NoError(t, err)
	w.Offset = 9 * time.Hour
	assert.Equal(t, "23:00 to 06:00", w.String())
	for hour, wait := range map[int]time.Duration{13: time.Hour, 14: 0, 20: 0, 22: 16 * time.Hour} {
		assert.Equal(t, wait, w.Wait(time.Date(2025, 3, 1, hour, 0, 0, 0, time.UTC)), "at %d UTC", hour)
	}
	assert.Zero(t, Window{}.Wait(time.Date(2025, 3, 1, 5, 0, 0, 0, time.UTC)))
	for _, stop := range []string{"23:00", "24:00", "6", "6:60", ""} {
		_, err := ParseWindow("23:00", stop)
		assert.Error(t, err, stop)
	}
}
