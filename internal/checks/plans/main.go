// Command plans holds `shardarium plan` to real MongoDB. docs/inspect.md has its results.
//
//	plans make DIR [NAME...]   build each real cluster, dump it, make its change, and record the end
//	plans predict DIR          write what plan expects of each; it never reads the end
//	plans score DIR            compare the two, and fail if a prediction is too far off
//	plans large DIR [CHUNKS]   make up the dump of a cluster with a million chunks, for timing
//
// make needs mongodump and the command given by -oracle, which starts a real cluster. The others need
// only shardarium, on PATH.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"os"
	"os/signal"
)

// The files in a cluster's folder.
const (
	dumpFile         = "config.archive.gz"
	distributionFile = "distribution.json"
	changeFile       = "change.json"
	endFile          = "end.json"
	predictionFile   = "prediction.json"
)

var oracle = flag.String("oracle", "oracle serve", "the command that starts a real cluster and prints its URI")

func main() {
	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	actions := map[string]func(context.Context, string, []string) error{
		"make": makeAll, "predict": predictAll, "score": scoreAll, "large": writeLarge,
	}
	flag.Parse()
	if flag.NArg() < 2 || actions[flag.Arg(0)] == nil {
		log.Fatal("usage: plans [-oracle COMMAND] make|predict|score|large DIR [NAME...]")
	}
	if err := actions[flag.Arg(0)](ctx, flag.Arg(1), flag.Args()[2:]); err != nil {
		log.Fatal(err)
	}
}

func writeJSON(path string, value any) error {
	text, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}
