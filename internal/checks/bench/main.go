// Command bench times Shardarium's Go API beside two libraries in the same process, and prints the ratios.
// docs/performance.md says how to read them. Command versus compares with real MongoDB.
package main

import (
	"flag"
	"fmt"
	"log"
	"regexp"
	"runtime"
	"slices"
	"time"
)

var (
	documents = flag.Int("documents", 1_000_000, "documents in each job")
	repeats   = flag.Int("repeats", 3, "times that each job is run; the median counts")
	only      = flag.String("only", "", "run the jobs whose name matches this expression")
	growth    = flag.Bool("growth", false, "time each job that must scale, at one size and at ten times that")
)

// A figure is one measurement: nanoseconds or bytes for each operation.
type figure struct{ job, who string }

var figures = map[figure]float64{}

const (
	us        = "Shardarium"
	plainTree = "plain B-tree"
	memDB     = "go-memdb"
)

// A comparison is a row of the table.
type comparison struct{ job, peer string }

func main() {
	flag.Parse()
	if *growth {
		timeGrowth()
		return
	}
	var rows []comparison
	for _, shape := range shapes {
		if wanted(shape.name) {
			rows = append(rows, timeShape(shape)...)
		}
	}
	if wanted("settling") {
		rows = append(rows, timeSettling()...)
	}
	report(rows)
}

func wanted(name string) bool { return regexp.MustCompile(*only).MatchString(name) }

func report(rows []comparison) {
	fmt.Println("| Job | Shardarium | Peer | Its figure | Ratio |\n|---|--:|---|--:|--:|")
	for _, row := range rows {
		ours := figures[figure{row.job, us}]
		if theirs, measured := figures[figure{row.job, row.peer}]; measured {
			fmt.Printf("| %s | %.0f | %s | %.0f | %.2fx |\n", row.job, ours, row.peer, theirs, theirs/ours)
		}
	}
}

// A contender prepares one run of a job, and returns the part to time.
type contender struct {
	who     string
	prepare func() (run func())
}

// race times contenders in turn, so that a change in the machine's speed reaches them alike.
func race(job string, operations int, contenders ...contender) {
	times := make([][]float64, len(contenders))
	for range *repeats {
		for i, c := range contenders {
			times[i] = append(times[i], float64(timed(c.prepare()))/float64(operations))
		}
	}
	for i, c := range contenders {
		slices.Sort(times[i])
		figures[figure{job, c.who}] = times[i][len(times[i])/2]
	}
}

// ready is a contender with nothing to prepare.
func ready(who string, run func()) contender {
	return contender{who, func() func() { return run }}
}

func timed(run func()) time.Duration {
	runtime.GC()
	began := time.Now()
	run()
	return time.Since(began)
}

// weigh records the heap that a value keeps.
func weigh[T any](job, who string, operations int, build func() T) T {
	before := heap()
	kept := build()
	figures[figure{job, who}] = (heap() - before) / float64(operations)
	return kept
}

func heap() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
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

// expect keeps a benchmark from timing the wrong work.
func expect(what string, got, want int) {
	if got != want {
		log.Panicf("%s: got %d, want %d", what, got, want)
	}
}
