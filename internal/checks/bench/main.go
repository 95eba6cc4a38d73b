// Command bench times Shardarium beside its peers, in one run, and prints the ratios.
// docs/performance.md says how to read them.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"
)

var (
	documents = flag.Int("documents", 1_000_000, "documents in each job")
	repeats   = flag.Int("repeats", 5, "times that each job is run; the median counts")
	only      = flag.String("only", "", "run the jobs whose name matches this expression")
	mongoDB   = flag.Bool("mongodb", false, "also time a real cluster, from the programs in $MONGODB_7_0")
	growth    = flag.Bool("growth", false, "time each job that must scale, at one size and at ten times that")
)

// A figure is one measurement: nanoseconds or bytes for each operation.
type figure struct{ job, who string }

var figures = map[figure]float64{}

const (
	us          = "Shardarium"
	plainTree   = "plain B-tree"
	memDB       = "go-memdb"
	realCluster = "MongoDB"
)

// A target is how many times faster than a peer a job should be.
type target struct {
	job, peer string
	ratio     float64
}

func main() {
	flag.Parse()
	if *growth {
		timeGrowth()
		return
	}
	var targets []target
	for _, shape := range shapes {
		if wanted(shape.name) {
			targets = append(targets, timeShape(shape)...)
		}
	}
	if wanted("cluster") {
		targets = append(targets, timeClusters()...)
	}
	if wanted("driver") {
		targets = append(targets, timeDrivers()...)
	}
	if *mongoDB {
		timeMongoDB()
	}
	report(targets)
}

func wanted(name string) bool { return regexp.MustCompile(*only).MatchString(name) }

func report(targets []target) {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 1, ' ', 0)
	fmt.Fprintln(w, "| Job\t| Shardarium\t| Peer\t| Its figure\t| Ratio\t| Target\t|\n|---\t|---\t|---\t|---\t|---\t|---\t|")
	for _, t := range targets {
		ours := figures[figure{t.job, us}]
		theirs, measured := figures[figure{t.job, t.peer}]
		if !measured {
			continue
		}
		goal := ""
		if t.ratio > 0 {
			goal = fmt.Sprintf("%gx", t.ratio)
		}
		if theirs/ours < t.ratio {
			goal += ", missed"
		}
		fmt.Fprintf(w, "| %s\t| %.0f\t| %s\t| %.0f\t| %.2fx\t| %s\t|\n", t.job, ours, t.peer, theirs, theirs/ours, goal)
	}
	check(w.Flush())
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
