package advisor_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/order"
)

var (
	collections = flag.Int("collections", 1, "how many collections to hold samples against; 200 take minutes")
	firstSeed   = flag.Uint64("first-collection", 1, "the seed of the first of them")
)

var (
	rangedKeys = []string{`{owner: 1}`, `{owner: 1, at: 1}`, `{owner: 1, user: 1}`, `{bucket: 1}`, `{bucket: 1, owner: 1}`, `{at: 1}`, `{_id: 1}`, `{user: 1}`}
	hashedKeys = []string{`{owner: "hashed"}`, `{owner: "hashed", at: 1}`, `{owner: 1, _id: "hashed"}`, `{bucket: "hashed"}`, `{bucket: "hashed", user: 1}`, `{_id: "hashed"}`}
)

// A scoreboard counts the verdicts of samples, by kind of finding.
type scoreboard struct {
	compared, equal, faults, leftOut map[advisor.Kind]int
	wronglyGood                      int
}

// Each collection is inserted in full, and then judged from a sample in three orders.
func TestASampleGivesTheVerdictsOfTheWhole(t *testing.T) {
	board := scoreboard{compared: map[advisor.Kind]int{}, equal: map[advisor.Kind]int{}, faults: map[advisor.Kind]int{}, leftOut: map[advisor.Kind]int{}}
	for i := range uint64(*collections) {
		board.hold(t, *firstSeed+i)
	}
	for _, kind := range []advisor.Kind{advisor.Hotspot, advisor.JumboProne} {
		t.Logf("%s: %d of %d verdicts are equal; the full run has the fault in %d; %d more sit on a threshold",
			kind, board.equal[kind], board.compared[kind], board.faults[kind], board.leftOut[kind])
		assert.Positive(t, board.faults[kind], kind)
		assert.GreaterOrEqual(t, float64(board.equal[kind]), 0.98*float64(board.compared[kind]), kind)
	}
	assert.Zero(t, board.wronglyGood, "good where the full run is poor")
}

func (b *scoreboard) hold(t *testing.T, seed uint64) {
	r := rand.New(rand.NewPCG(seed, 0))
	// One collection in four is sampled as thinly as terabytes are: a value too big to move may be drawn twice.
	documents, sampled, chunks := 40_000, 4000, 100+r.IntN(200)
	if seed%4 == 0 {
		documents, sampled, chunks = 150_000, 2000, 1000+r.IntN(1000)
	}
	recipe := drawCollection(r, documents)
	docs := recipe.documents(r)
	var bytes int64
	var sample []bson.Raw
	for _, doc := range docs {
		if bytes += int64(len(doc)); r.IntN(documents) < sampled {
			sample = append(sample, doc)
		}
	}
	request := advisor.Request{
		Data: &workload.Dataset{Docs: docs}, OrderBy: "$natural", Size: bytes,
		Cluster: cluster.Options{
			Shards: oneOf(r, 3, 4, 8), ChunkSize: bytes / int64(chunks), Seed: seed,
			Version: oneOf(r, cluster.MongoDB80, cluster.MongoDB50),
		},
	}
	keys := []string{oneOf(r, rangedKeys...), oneOf(r, hashedKeys...)}
	whole := advise(t, request, keys...)

	shuffled, sorted := slices.Clone(sample), slices.Clone(sample)
	r.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	by := oneOf(r, "owner", "user")
	slices.SortStableFunc(sorted, func(a, b bson.Raw) int { return order.Compare(a.Lookup(by), b.Lookup(by)) })
	for i, file := range [][]bson.Raw{sample, shuffled, sorted} {
		request.Data, request.OrderBy = &workload.Dataset{Docs: file}, ""
		unaided := advise(t, request, keys...)
		aided := unaided
		if recipe.ID == "UUIDv4" && i > 0 { // nothing tells the order, so the user has to
			request.OrderBy = "at"
			aided = advise(t, request, keys...)
		}
		for _, key := range keys {
			truth, guess := candidate(t, whole, key), candidate(t, aided, key)
			name := fmt.Sprintf("collection %d, order %d, %s on %d of %s, %+v", seed, i, key, whole.Shards, whole.Version, recipe)
			near := onThresholds(truth, docs, float64(len(sample))/float64(documents))
			b.compare(t, name, truth, guess, near)
			clearlyPoor := truth.Has(advisor.Hotspot) && !near[advisor.Hotspot] || truth.Has(advisor.JumboProne) && !near[advisor.JumboProne]
			if clearlyPoor && (guess.Grade == advisor.Good || candidate(t, unaided, key).Grade == advisor.Good) {
				b.wronglyGood++
				t.Logf("%s: good, but the full run is poor", name)
			}
		}
	}
}

func (b *scoreboard) compare(t *testing.T, name string, truth, guess *advisor.Candidate, near map[advisor.Kind]bool) {
	for _, kind := range []advisor.Kind{advisor.Hotspot, advisor.JumboProne} {
		if near[kind] {
			b.leftOut[kind]++
			continue
		}
		b.compared[kind]++
		if truth.Has(kind) {
			b.faults[kind]++
		}
		if truth.Has(kind) == guess.Has(kind) {
			b.equal[kind]++
		} else {
			t.Logf("%s: %s; the full run says %q (busiest %.2f), and the sample %q (%.2f)",
				name, kind, truth.Verdict, truth.Score.Inserts, guess.Verdict, guess.Score.Inserts)
		}
	}
}

// onThresholds is the rule for what is left out, and reads only the full run. A hotspot verdict is left out if the
// busiest share is within 10 points of the line. A jumbo verdict is left out if the largest value is within a factor
// of 1.5 of what a migration takes, or if the values that are too big would be drawn under 10 times between them.
func onThresholds(truth *advisor.Candidate, docs []bson.Raw, sampledShare float64) map[advisor.Kind]bool {
	o := truth.Outcome
	movable := 2 * float64(o.ChunkSize) / (float64(o.Bytes) / float64(len(docs)))
	if o.Version == cluster.MongoDB50 {
		movable *= 1.3 / 2
	}
	largest := float64(truth.KeyCharacteristics.MostCommonValues[0].Frequency)
	var tooBig float64
	for _, v := range o.Oversized {
		tooBig += float64(v.Documents)
	}
	return map[advisor.Kind]bool{
		advisor.Hotspot:    math.Abs(o.BusiestShare-(1+1/float64(len(o.Shards)))/2) < 0.1,
		advisor.JumboProne: largest > movable/1.5 && largest < movable*1.5 || tooBig > 0 && tooBig*sampledShare < 10,
	}
}
