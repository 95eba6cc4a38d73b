package clustertest_test

import (
	"flag"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/cluster/clustertest"
	"github.com/shardarium/shardarium/internal/proptest"
)

func TestMain(m *testing.M) { proptest.Main(m) }

var steps = flag.Int("steps", 30_000, "TestMachine goes on until it has taken this many steps")

func TestMachine(t *testing.T) {
	taken, histories := 0, 0
	var state *clustertest.State
	machine := clustertest.Machine{Setup: func(_ *rapid.T, s *clustertest.State) { state = s }}
	seed := flag.Lookup("rapid.seed").Value
	first := seed.(flag.Getter).Get().(uint64)
	defer func() { require.NoError(t, seed.Set(fmt.Sprint(first))) }()
	for round := uint64(0); taken < *steps; round++ {
		// Rapid derives its histories' seeds by small additions, so the rounds' seeds lie far apart.
		require.NoError(t, seed.Set(fmt.Sprint(first+round<<32)))
		rapid.Check(quiet{t}, func(t *rapid.T) {
			machine.Run(t)
			taken, histories = taken+state.Steps(), histories+1
		})
	}
	t.Logf("%d steps in %d histories", taken, histories)
}

// quiet drops the line that rapid logs for each round that passes.
type quiet struct{ *testing.T }

func (q quiet) Logf(format string, args ...any) {
	if q.Failed() {
		q.T.Logf(format, args...)
	}
}
