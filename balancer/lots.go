package balancer

import (
	"math/bits"
	"math/rand/v2"
)

// Ties between shards are settled by lot. The shard at position n draws number n of the PCG sequence that
// the snapshot's seed begins. That generator steps by x → a·x + c, and so does any run of its steps, so
// a round can draw one shard's lot without drawing all those before it.

type uint128 struct{ high, low uint64 }

// timesPlus returns x·a + c.
func (x uint128) timesPlus(a, c uint128) uint128 {
	high, low := bits.Mul64(x.low, a.low)
	low, carry := bits.Add64(low, c.low, 0)
	return uint128{high + x.high*a.low + x.low*a.high + c.high + carry, low}
}

// A leap is a run of the generator's steps.
type leap struct{ times, plus uint128 }

var oneStep = leap{
	times: uint128{2549297995355413924, 4865540595714422341},
	plus:  uint128{6364136223846793005, 1442695040888963407},
}

// leapsFor returns the leaps of 0 up to n-1 steps.
func leapsFor(n int) []leap {
	leaps := make([]leap, n)
	next := leap{times: uint128{low: 1}}
	for i := range leaps {
		leaps[i] = next
		next = leap{next.times.timesPlus(oneStep.times, uint128{}), next.plus.timesPlus(oneStep.times, oneStep.plus)}
	}
	return leaps
}

// draw returns the number that follows the leap.
func (l *leap) draw(seed uint64) uint64 {
	state := uint128{seed, seed}.timesPlus(l.times, l.plus)
	return rand.NewPCG(state.high, state.low).Uint64()
}
