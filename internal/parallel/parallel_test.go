package parallel_test

import (
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/internal/parallel"
)

func TestAPanicOnAnyCoreReachesTheCaller(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	var both sync.WaitGroup
	both.Add(2)
	require.PanicsWithValue(t, "fault", func() {
		parallel.Each(2, func(int) {
			both.Done()
			both.Wait() // so that one job is on another goroutine
			panic("fault")
		})
	})
}
