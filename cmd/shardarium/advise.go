package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/cluster/workload"
)

type adviseCommand struct {
	File    string    `arg:"" help:"A mongoexport file (JSON or CSV), a mongodump folder, .bson file or archive, or a MongoDB URI; - for standard input."`
	Queries string    `placeholder:"FILE" help:"The application's queries: a server log, an export of the profiler or $queryStats, or a list of filters or shell calls."`
	Key     []keyFlag `sep:"none" placeholder:"KEY" help:"A key to try, as typed in the shell; may be repeated (default: keys proposed from the fields and queries)."`
	clusterFlags
	scopeFlags
	layoutFlags
	NoSimulate bool `help:"Give only analyzeShardKey's figures, which is much faster."`
	inputFlags
	Script      string `placeholder:"OUT" help:"Write a mongosh script that shards the collection on the first key of the ranking."`
	SaveCluster string `placeholder:"OUT" help:"Write a cluster file with that key, for audit and serve."`
	FailOn      string `enum:",poor,needs-care" default:"" placeholder:"poor|needs-care" help:"Exit with status 3 if the first key of the ranking has this grade, or a worse one."`
	Verbose     bool   `help:"Also print every key's scores, evidence and figures."`
	JSON        bool   `name:"json" help:"Print one JSON object."`
	HTML        string `name:"html" placeholder:"OUT" help:"Write a report with pictures, as one HTML page."`
}

func (a *adviseCommand) Run(ctx context.Context, con *console) error {
	outputs := map[string]string{"--html": a.HTML, "--script": a.Script, "--save-cluster": a.SaveCluster}
	if err := con.checkOutputs(outputs, a.File, a.Queries); err != nil {
		return err
	}
	request, err := a.prepare(ctx, con)
	if err != nil {
		return err
	}
	collectSooner(request.Data)
	bar := con.progress("Trying keys")
	request.Progress = bar.show
	advice, err := interruptibly(ctx, func() (*advisor.Advice, error) { return advisor.Advise(ctx, request) })
	bar.clear()
	if err != nil {
		return err
	}
	if err := writeOutput(a.HTML, report.WriteAdvice, advice); err != nil {
		return err
	}
	if err := writeOutput(a.Script, writeShardingScript, advice); err != nil {
		return err
	}
	if a.Script != "" {
		advice.Notes = append(advice.Notes,
			fmt.Sprintf("The script in %s shards %s on %s.", a.Script, advice.Namespace, advice.Candidates[0].Key))
	}
	if err := writeOutput(a.SaveCluster, writeClusterFile, advice); err != nil {
		return err
	}
	if a.JSON {
		err = con.printJSON(advice)
	} else {
		_, err = io.WriteString(con.out, advicePage(advice, len(a.Key) > 0, a.Verbose))
	}
	if err != nil {
		return err
	}
	return a.gate(advice.Candidates[0])
}

// collectSooner keeps the collector from doubling a heap that is mostly documents, unless the user has set its pace.
// They hold no pointers, so collecting more often costs little.
func collectSooner(data *workload.Dataset) {
	const manyDocuments, percent = 500_000, 50
	if len(data.Docs) >= manyDocuments && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

// gate fails if the key is as bad as --fail-on says, or worse.
func (a *adviseCommand) gate(best *advisor.Candidate) error {
	passes := best.Grade == advisor.Good || best.Grade == advisor.NeedsCare && a.FailOn == "poor"
	if a.FailOn == "" || passes {
		return nil
	}
	return gatef("--fail-on %s: %s is %s: %s", a.FailOn, best.Key, gradeWords(best.Grade), best.Verdict)
}

func (a *adviseCommand) prepare(ctx context.Context, con *console) (r advisor.Request, err error) {
	scope, err := a.scope()
	if err != nil {
		return r, err
	}
	r = advisor.Request{
		Namespace: a.Collection, OrderBy: scope.OrderBy, Size: scope.Size, GrowTo: scope.GrowTo, Keep: scope.Keep,
		Zones: a.zones(), Presplit: a.Presplit, FiguresOnly: a.NoSimulate,
	}
	if r.Cluster, err = a.options(); err != nil {
		return r, err
	}
	for _, key := range a.Key {
		r.Keys = append(r.Keys, key.Pattern)
	}
	in, err := a.read(ctx, con, a.File, a.Queries)
	r.Data, r.Queries, r.Doubts = in.Data, in.Queries, in.QueryDoubts
	return r, err
}

// bestPlan returns the layout under the first key of a ranking, for the flag that writes it to a file.
func bestPlan(advice *advisor.Advice, flag, file string) (advisor.Plan, error) {
	best := advice.Candidates[0]
	switch {
	case !strings.Contains(advice.Namespace, "."):
		return advisor.Plan{},
			usagef("%s needs the collection's name, which the files do not give; add --collection DB.NAME", flag)
	case best.Grade == advisor.RuledOut:
		return advisor.Plan{},
			fmt.Errorf("no %s was written, since %s is ruled out. %s", file, best.Key, best.Findings[0].Evidence)
	}
	return advice.Plan(best), nil
}

func writeShardingScript(w io.Writer, advice *advisor.Advice) error {
	plan, err := bestPlan(advice, "--script", "script")
	if err != nil {
		return err
	}
	return writeScript(w, plan)
}
