package clustertest_test

import (
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/cluster/clustertest"
	"github.com/shardarium/shardarium/internal/proptest"
)

func TestMain(m *testing.M) { proptest.Main(m) }

var steps = flag.Int("steps", 40_000, "TestMachine goes on until it has taken this many steps")

func TestMachine(t *testing.T) {
	taken, histories := 0, 0
	var state *clustertest.State
	machine := clustertest.Machine{Setup: func(_ *rapid.T, s *clustertest.State) { state = s }}
	first := flag.Lookup("rapid.seed").Value.(flag.Getter).Get().(uint64)
	for round := uint64(0); taken < *steps; round++ {
		// Rapid derives its histories' seeds by small additions, so the rounds' seeds lie far apart.
		setFlag(t, "rapid.seed", first+round<<32)
		before := taken
		rapid.Check(quiet{t}, func(t *rapid.T) {
			machine.Run(t)
			taken, histories = taken+state.Steps(), histories+1
		})
		if taken/1e6 > before/1e6 || taken >= *steps {
			t.Logf("%d steps in %d histories", taken, histories)
		}
	}
}

// quiet drops the line that rapid logs for each round that passes.
type quiet struct{ *testing.T }

func (q quiet) Logf(format string, args ...any) {
	if q.Failed() {
		q.T.Logf(format, args...)
	}
}

// A machine whose actions seldom apply would pass whatever the cluster did.
func TestTheMachineReachesEveryCorner(t *testing.T) {
	setFlag(t, "rapid.steps", 150)
	setFlag(t, "rapid.checks", 200)
	var text strings.Builder
	var state *clustertest.State
	rapid.Check(t, func(t *rapid.T) {
		clustertest.Machine{Setup: func(_ *rapid.T, s *clustertest.State) { state = s }}.Run(t)
		text.WriteString(strings.Join(state.History(), "\n"))
		for _, e := range state.Cluster().Events() {
			text.WriteString("\n" + string(e.Kind) + ": " + e.Reason)
		}
	})
	for _, sign := range []string{
		"on the fork: ", "router 3: ", ".allowPartialResults()", ".hint(", ".bulkWrite(", "moveRange(", `past "committing"`,
		"from the cursor", "stop the primary of", "replay the change stream", "change stream of machine.accounts",
		"is open", "is preparing", "is deciding", "is committing", "code 112", "code 272", "code 24", "code 50", "code 251",
		"code 133", "code 11000", "code 61", "code 54", "code 117", "code 153", "code 96", "code 31025",
		"split: it has grown", "split: a zone begins", "merged: asked for", "merged: neighbours", "flagged jumbo",
		"committed: the donor is draining", "committed: the chunk is outside its zone", "committed: the donor holds more", "migration aborted",
		"range deleted", "shard removed", "primary moved", "key refined", "resharded", "collection dropped", "primary elected",
	} {
		assert.True(t, strings.Contains(text.String(), sign), "never saw %q", sign)
	}
}
