// Command advice holds the advisor to real MongoDB. docs/advisor.md has its results.
//
//	advice flights FILE    repeat recorded runs on the flights data; needs no MongoDB
//	advice shares URI      run exported scripts and a load, and compare the shards' shares
//	advice scripts URI     run scripts with awkward names and values, on empty and filled collections
//	advice setups URI      run scripts on collections whose options or indexes may stand in the way
//	advice reshard URI     run scripts that reshard
//	advice speed URI       time analyzeShardKey on a million documents
//
// URI is a mongos of a scratch cluster with four shards. The checks start and stop its balancer, and drop the
// database "advice". Scripts run in $MONGOSH, or else in mongosh.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"slices"
	"strings"
)

// tolerance is how many points a predicted share may be from the real one.
const tolerance = 5

var only = flag.String("only", "", "run just the keys, or the setups, that contain this text")

var errTooFar = errors.New("the prediction is not what MongoDB did")

func main() {
	log.SetFlags(0)
	checks := map[string]func(context.Context, string) error{
		"flights": checkFlights, "shares": onServer(checkShares), "scripts": onServer(checkScripts), "speed": onServer(checkSpeed),
		"setups": onServer(checkSetups), "reshard": onServer(checkResharding),
	}
	flag.Parse()
	if flag.NArg() != 2 || checks[flag.Arg(0)] == nil {
		log.Fatal("usage: advice flights FILE | [-only TEXT] shares URI | scripts URI | setups URI | reshard URI | speed URI")
	}
	if err := checks[flag.Arg(0)](context.Background(), flag.Arg(1)); err != nil {
		log.Fatal(err)
	}
}

// shares turns counts into percentages, largest first: MongoDB picks among equal shards at random, so their names say nothing.
func shares(counts []int64) []float64 {
	var total int64
	for _, n := range counts {
		total += n
	}
	var percents []float64
	for _, n := range counts {
		percents = append(percents, 100*float64(n)/float64(total))
	}
	slices.Sort(percents)
	slices.Reverse(percents)
	return percents
}

func widestGap(a, b []float64) (gap float64) {
	for i := range a {
		gap = max(gap, math.Abs(a[i]-b[i]))
	}
	return gap
}

func listed(percents []float64) string {
	var parts []string
	for _, p := range percents {
		parts = append(parts, fmt.Sprintf("%.1f", p))
	}
	return strings.Join(parts, ", ")
}
