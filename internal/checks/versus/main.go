// Command versus times what applications do, through the Go driver, on Shardarium and on real MongoDB in one run.
//
// Both sides get the same documents, indexes and sequence of calls over a loopback socket, and must give
// the same tally of results. docs/performance.md has the table.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"regexp"
	"runtime/pprof"
	"slices"
	"time"
)

var (
	documents = flag.Int("documents", 200_000, "documents in the collection")
	padding   = flag.Int("padding", 100, "bytes of text in each document, beside 200 of other fields")
	only      = flag.String("only", "", "time the operations whose name matches this expression")
	sharded   = flag.Bool("sharded", false, "compare with a real cluster of four shards, and not with one mongod")
	spell     = flag.Duration("spell", 100*time.Millisecond, "how long the slower side runs in each turn")
	profile   = flag.String("cpuprofile", "", "write a profile of this process, which holds Shardarium and the driver")
)

const turns = 3

var ctx = context.Background()

func main() {
	flag.Parse()
	ours := startShardarium()
	defer ours.stop()
	plain, replicated := startMongoDB()
	defer plain.stop()
	defer replicated.stop()
	ours.load(*documents)
	plain.load(*documents)
	if *profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}

	fmt.Println("| Operation | Shardarium, µs | MongoDB, µs | Ratio |\n|---|---|---|---|")
	var ratios []float64
	for _, op := range slices.Concat(reads, pipelines, writes) {
		if !regexp.MustCompile(*only).MatchString(op.name) {
			continue
		}
		peer := plain
		if op.needsReplicaSet {
			peer = replicated
		}
		us, them := race(op, ours, peer)
		ratios = append(ratios, them/us)
		fmt.Printf("| %s | %.0f | %.0f | %.2fx |\n", op.name, us, them, them/us)
	}
	fmt.Printf("\nThe geometric mean of %d operations is %.2fx, and the least is %.2fx.\n",
		len(ratios), geometricMean(ratios), slices.Min(ratios))
}

// An operation is one thing that an application does. Call i differs from call i+1 in its values.
// It returns a tally of its result, which keeps the sides from being timed at different work.
type operation struct {
	name            string
	call            func(s *side, i int) int
	needsReplicaSet bool
}

// race times the sides in turn, so that a change in the machine's speed reaches them alike.
// It returns each side's median, in microseconds a call.
func race(op operation, ours, theirs *side) (us, them float64) {
	var times [2][]float64
	next, calls := 0, 1
	for turn := range turns + 2 { // the first two warm up, and find how many calls fill a spell
		var took [2]time.Duration
		var tallies [2]int
		for at, s := range []*side{ours, theirs} {
			began := time.Now()
			for i := range calls {
				tallies[at] += op.call(s, next+i)
			}
			took[at] = time.Since(began) / time.Duration(calls)
			times[at] = append(times[at], float64(took[at])/float64(time.Microsecond))
		}
		if tallies[0] != tallies[1] || tallies[0] == 0 {
			log.Panicf("%s: Shardarium's tally is %d, and MongoDB's is %d", op.name, tallies[0], tallies[1])
		}
		next += calls
		if turn < 2 {
			calls = max(1, int(*spell/max(took[0], took[1])))
		}
	}
	return median(times[0][2:]), median(times[1][2:])
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func geometricMean(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += math.Log(v)
	}
	return math.Exp(sum / float64(len(values)))
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
