// Package generate writes seeded random transcripts, ready to record on MongoDB.
//
// It never predicts an answer. Its one concern is that MongoDB's answer be
// determined: no single write may choose among matches, no limit comes without a
// total sort, and where the balancer breaks ties at random, the step says so.
package generate

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/shardarium/shardarium/internal/conformance"
	"github.com/shardarium/shardarium/internal/conformance/generate/pipelines"
)

// KeptCases is how many cases each transcript of the query language has in testdata.
const KeptCases = 400

// Suite returns transcripts by file name. The same seed gives the same steps.
// Each transcript of the query language gets so many cases, after the one that sets it up.
func Suite(seed uint64, cases int) map[string]*conformance.Transcript {
	suite := map[string]*conformance.Transcript{}
	add := func(name string, h conformance.Header, write func(*script)) {
		if h.Versions == nil {
			h.Versions = slices.Concat(bySize, byCount)
		}
		stream := fnv.New64a()
		stream.Write([]byte(name))
		random := rand.New(rand.NewPCG(seed, stream.Sum64()))
		s := &script{Transcript: conformance.Transcript{Header: h}, Rand: random}
		write(s)
		suite[name+".jsonl"] = &s.Transcript
	}
	add("balancer-grow", conformance.Header{Shards: 2, Spare: 1, ChunkSizeMB: 1}, balanceThenGrow)
	add("balancer-drain", conformance.Header{Shards: 3, ChunkSizeMB: 1}, balanceThenDrain)
	add("balancer-wide", conformance.Header{Shards: 4, ChunkSizeMB: 1}, func(s *script) { balance(s) })
	add("operations", conformance.Header{Shards: 4}, func(s *script) { operate(s, keys, 80, 9) })
	add("layout", conformance.Header{Shards: 3}, func(s *script) { rearrange(s, 20) })
	add("updates", conformance.Header{Shards: 3}, func(s *script) { tryUpdates(s, cases) })
	// 5.0 puts no bound on $range, so a random expression can take all of the machine's memory.
	recent := conformance.Header{Versions: []string{"8.0", "7.0"}, Shards: 3}
	add("expressions", recent, func(s *script) { tryExpressions(s, cases) })
	add("pipelines", recent, func(s *script) { s.Steps = pipelines.Steps(s.Rand, cases) })
	return suite
}

// A script is a transcript being written. Commands are built as Extended JSON
// text, which keeps the order of fields and the types of numbers.
type script struct {
	conformance.Transcript
	*rand.Rand
}

// The versions that balance by size and have moveRange, and the one that balances by count.
var (
	bySize  = []string{"8.0", "7.0"}
	byCount = []string{"5.0"}
)

// add appends a step, which the caller may qualify before adding another.
func (s *script) add(step conformance.Step) *conformance.Step {
	s.Steps = append(s.Steps, step)
	return &s.Steps[len(s.Steps)-1]
}

func (s *script) begin(format string, args ...any) {
	s.add(conformance.Step{Case: fmt.Sprintf(format, args...)})
}

func (s *script) admin(format string, args ...any) *conformance.Step {
	return s.add(conformance.Step{Admin: text(format, args...)})
}

func (s *script) run(format string, args ...any) *conformance.Step {
	return s.add(conformance.Step{Run: text(format, args...)})
}

func (s *script) chance(percent int) bool { return s.IntN(100) < percent }

// between includes both ends.
func (s *script) between(low, high int) int { return low + s.IntN(high-low+1) }

func pick[T any](s *script, choices ...T) T { return choices[s.IntN(len(choices))] }

func text(format string, args ...any) json.RawMessage { return fmt.Appendf(nil, format, args...) }

func member(name, value string) string { return `"` + name + `":` + value }

func object(members ...string) string { return "{" + strings.Join(members, ",") + "}" }

func array(values ...string) string { return "[" + strings.Join(values, ",") + "]" }

const (
	minKey = `{"$minKey":1}`
	maxKey = `{"$maxKey":1}`
)
