package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/rawbson"
)

type adviseCommand struct {
	File    string    `arg:"" help:"A mongoexport file (JSON or CSV) or a mongodump folder, .bson file or archive, gzipped or not; - for standard input."`
	Queries string    `placeholder:"FILE" help:"The application's queries: a server log, a profiler export or a list of filters."`
	Key     []keyFlag `sep:"none" placeholder:"KEY" help:"A key to try, as typed in the shell; may be repeated (default: keys proposed from the fields and queries)."`
	clusterFlags
	Size       byteSize   `placeholder:"2TB" help:"The collection's future size (default: one at which sharding matters)."`
	Zone       []zoneFlag `sep:"none" placeholder:"ZONE" help:"A zone's range; may be repeated: '{name: \"EU\", shards: [\"shard0\"], min: {region: \"EU\"}, max: {region: \"EV\"}}'."`
	Presplit   bool       `help:"Give each shard an equal range of the key before the load, in the simulation and in the script."`
	NoSimulate bool       `help:"Give only analyzeShardKey's figures, which is much faster."`
	inputFlags
	Script string `placeholder:"OUT" help:"Write a mongosh script that shards the collection on the first key of the ranking."`
	JSON   bool   `name:"json" help:"Print one JSON object."`
	HTML   string `name:"html" placeholder:"OUT" help:"Write a report with pictures, as one HTML page."`
}

func (a *adviseCommand) Run(ctx context.Context, con *console) error {
	if a.HTML != "" && filepath.Clean(a.HTML) == filepath.Clean(a.Script) {
		return usagef("--html and --script name the same file")
	}
	if err := cmp.Or(con.checkOutput("--html", a.HTML, a.File, a.Queries), con.checkOutput("--script", a.Script, a.File, a.Queries)); err != nil {
		return err
	}
	request, err := a.prepare(ctx, con)
	if err != nil {
		return err
	}
	bar := con.progress("Trying keys")
	request.Progress = bar.show
	advice, err := interruptibly(ctx, func() (*advisor.Advice, error) { return advisor.Advise(ctx, request) })
	if bar.clear(); err != nil {
		return err
	}
	if err := writeHTML(a.HTML, report.WriteAdvice, advice); err != nil {
		return err
	}
	if a.Script != "" {
		if err := a.writeScript(advice); err != nil {
			return err
		}
	}
	if a.JSON {
		return con.printJSON(advice)
	}
	_, err = io.WriteString(con.out, advicePage(advice, len(a.Key) > 0))
	return err
}

func (a *adviseCommand) prepare(ctx context.Context, con *console) (r advisor.Request, err error) {
	r = advisor.Request{Namespace: a.Collection, Size: int64(a.Size), Presplit: a.Presplit, FiguresOnly: a.NoSimulate}
	if r.Cluster, err = a.options(); err != nil {
		return r, err
	}
	if a.File == "-" && a.Queries == "-" {
		return r, usagef("only one of FILE and --queries can be standard input")
	}
	for _, key := range a.Key {
		r.Keys = append(r.Keys, key.Pattern)
	}
	for _, zone := range a.Zone {
		r.Zones = append(r.Zones, zone.Zone)
	}
	if r.Data, err = a.readDocuments(ctx, con, a.File); err != nil || a.Queries == "" {
		return r, err
	}
	var notes []string
	r.Queries, notes, err = readQueries(ctx, con, a.Queries, cmp.Or(r.Data.Namespace, a.Collection))
	r.Data.Notes = append(r.Data.Notes, notes...)
	return r, err
}

func (a *adviseCommand) writeScript(advice *advisor.Advice) error {
	best := advice.Candidates[0]
	switch {
	case !strings.Contains(advice.Namespace, "."):
		return usagef("--script needs the collection's name, which the files do not give; add --collection DB.NAME")
	case best.Grade == advisor.RuledOut:
		return fmt.Errorf("no script was written, since %s is ruled out. %s", best.Key, best.Findings[0].Evidence)
	}
	script, err := advice.Plan(best).Script()
	if err != nil {
		return err
	}
	advice.Notes = append(advice.Notes, fmt.Sprintf("The script in %s shards %s on %s.", a.Script, advice.Namespace, best.Key))
	return os.WriteFile(a.Script, []byte(script), 0o666) //nolint:gosec // no secret; the umask applies
}

// A zoneFlag is one range of a zone, as typed in the shell.
type zoneFlag struct{ workload.Zone }

func (z *zoneFlag) UnmarshalText(text []byte) error {
	doc, err := rawbson.ParseShell(string(text))
	if err != nil {
		return err
	}
	var given struct {
		Name     string
		Shards   []cluster.ShardID
		Min, Max bson.Raw
		Others   bson.M `bson:",inline"`
	}
	if err := bson.Unmarshal(doc, &given); err != nil || given.Name == "" || len(given.Shards) == 0 || given.Min == nil || given.Max == nil || len(given.Others) > 0 {
		return fmt.Errorf(`%s is not a zone; write one as {name: "EU", shards: ["shard0"], min: {region: "EU"}, max: {region: "EV"}}`, text)
	}
	z.Zone = workload.Zone{Name: given.Name, Shards: given.Shards, Min: given.Min, Max: given.Max}
	return nil
}
