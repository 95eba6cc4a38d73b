package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/audit"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/cluster/wire"
)

type auditCommand struct {
	Command []string `arg:"" optional:"" help:"After --, the command that runs your tests. It finds the cluster in MONGODB_URI."`
	clusterFileFlag
	Queries string `placeholder:"FILE" help:"Judge the operations of a log, in place of running a command; - for standard input."`
	clusterFlags
	Listen  string `default:"127.0.0.1:0" placeholder:"HOST:PORT" help:"Where to listen, for tests with a fixed address (default: any free port)."`
	Routers int    `default:"1" placeholder:"N" help:"How many routers to run (default: ${default})."`
	Stir    bool   `help:"Split and move chunks and hold elections between operations, as --seed decides."`
	gateFlags
	SaveQueries string `placeholder:"OUT" help:"Write the operations, with their values, for --queries here or in advise."`
	JSON        bool   `name:"json" help:"Print one JSON object."`
	HTML        string `name:"html" placeholder:"OUT" help:"Write the report as one HTML page."`
}

func (a *auditCommand) check(con *console) error {
	switch {
	case a.Cluster == "":
		return usagef("audit needs --cluster FILE, with lines such as collections: {shop.orders: '{customerId: 1}'}")
	case (len(a.Command) == 0) == (a.Queries == ""):
		return usagef("give either a command after --, as in audit --cluster sharding.yaml -- npm test, or --queries FILE")
	case a.Queries != "" && (a.Stir || a.SaveQueries != ""):
		return usagef("--stir and --save-queries need a command to run, not --queries")
	case a.UpdateAccepted && a.Accepted == "":
		return usagef("--update-accepted needs --accepted FILE")
	}
	if err := checkListening(a.Listen, a.Routers); err != nil {
		return err
	}
	outputs := map[string]string{"--html": a.HTML, "--save-queries": a.SaveQueries}
	if a.UpdateAccepted {
		outputs["--accepted"] = a.Accepted
		return con.checkOutputs(outputs, a.Cluster, a.Queries)
	}
	return con.checkOutputs(outputs, a.Cluster, a.Queries, a.Accepted)
}

func (a *auditCommand) Run(ctx context.Context, con *console) error {
	if err := a.check(con); err != nil {
		return err
	}
	options, err := a.options()
	if err != nil {
		return err
	}
	c, file, err := a.newClusterOfFile(byWallClock(options))
	if err != nil {
		return err
	}
	o := audit.Options{File: file, Stir: a.Stir}
	if o.Accepted, err = a.readAccepted(); err != nil {
		return err
	}
	watch := a.watchCommand
	if a.Queries != "" {
		watch = a.replay
	}
	r, failure := watch(ctx, con, c, o)
	if r == nil {
		return failure
	}
	if err := a.print(con, r); err != nil {
		return err
	}
	if failure != nil {
		return failure
	}
	return a.gate(con, r)
}

func (a *auditCommand) print(con *console, r *audit.Report) (err error) {
	if a.JSON {
		err = con.printJSON(r)
	} else {
		_, err = io.WriteString(con.out, r.String())
	}
	return errors.Join(err, writeOutput(a.HTML, report.WriteAudit, r))
}

func (a *auditCommand) replay(
	ctx context.Context, con *console, c *cluster.Cluster, o audit.Options,
) (*audit.Report, error) {
	log, err := readCapture(ctx, con, a.Queries, "")
	if err != nil {
		return nil, err
	}
	judge, err := audit.Start(c, o)
	if err != nil {
		return nil, err
	}
	return judge.Replay(log), nil
}

// watchCommand serves the cluster while the command runs. If the command fails, there is both a report and an error.
func (a *auditCommand) watchCommand(
	ctx context.Context, con *console, c *cluster.Cluster, o audit.Options,
) (*audit.Report, error) {
	listeners, err := con.listen(a.Listen, a.Routers)
	if err != nil {
		return nil, err
	}
	finishSaving := func() error { return nil }
	if a.SaveQueries != "" {
		file, err := os.Create(a.SaveQueries)
		if err != nil {
			return nil, err
		}
		saved := bufio.NewWriterSize(file, 1<<16)
		o.Save = saved
		finishSaving = func() error { return errors.Join(saved.Flush(), file.Close()) }
	}
	watching, err := audit.Start(c, o)
	if err != nil {
		return nil, err
	}
	pace := float64(wire.DefaultPace)
	if a.Stir {
		pace = 0 // so that the seed alone decides what happens
	}
	// A signal goes to the command, which may still need the cluster to end in good order.
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	served := make(chan error)
	go func() { served <- serveRouters(serving, c, listeners, pace) }()
	failure := con.runChild(a.Command, "MONGODB_URI="+uriOf(listeners))
	stop()
	if err := errors.Join(<-served, finishSaving()); err != nil {
		return watching.Report(), err
	}
	if _, ran := errors.AsType[childError](failure); failure != nil && !ran {
		return nil, failure
	}
	r := watching.Report()
	if r.Operations.Total == 0 {
		r.Notes = append(r.Notes,
			"Does the command connect to the address in MONGODB_URI? If it has a fixed one, give that to --listen.")
	}
	if failure != nil && a.Stir {
		fmt.Fprintf(con.err, "%sRepeat it with --stir --seed %d.\n", r.Stir, r.Stir.Seed)
	}
	return r, failure
}
