// Shardarium shows what MongoDB will do with a shard key. Run it with --help for its commands.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/shardarium/shardarium/internal/ingest/live"
	"github.com/shardarium/shardarium/internal/prose"
)

// commands has a field for each command. Each has a method Run(context.Context, *console) error.
type commands struct {
	Simulate simulateCommand `cmd:"" help:"Load documents under one shard key, and show where they end up."`
	Advise   adviseCommand   `cmd:"" help:"Rank shard keys for your documents and queries, by simulating each."`
	Audit    auditCommand    `cmd:"" help:"Run your tests on a sharded cluster, and say what sharding will do to them."`
	Inspect  inspectCommand  `cmd:"" help:"Say where a real cluster's data is, and why it stays uneven or a drain stuck."`
	Plan     planCommand     `cmd:"" help:"Try a change on a copy of a real cluster: what moves, how long it takes, and whether it ends."`
	Serve    serveCommand    `cmd:"" help:"Run a cluster that MongoDB drivers and mongosh can connect to."`
	Play     playCommand     `cmd:"" help:"Open a running cluster in the browser, with a guided tour."`

	Version kong.VersionFlag `help:"Print Shardarium's version."`
}

// Exit statuses.
const (
	exitRefused     = 1
	exitUsage       = 2
	exitGate        = 3
	exitInterrupted = 130
)

// A usageError is a fault in the command line that only shows once the command runs.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// A gateError is a result that the user asked to have count as a failure.
type gateError struct{ error }

func gatef(format string, args ...any) error { return gateError{fmt.Errorf(format, args...)} }

// A childError is the failure of a command that was run for the user, whose exit status is passed on.
type childError struct {
	error
	status int
}

// A console is the standard streams. Results go to out; progress and errors go to err.
type console struct {
	in       io.Reader
	out, err io.Writer
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
	os.Exit(run(ctx, os.Args[1:], &console{os.Stdin, os.Stdout, os.Stderr}))
}

func run(ctx context.Context, args []string, con *console) (status int) {
	parser := kong.Must(&commands{},
		kong.Name("shardarium"),
		kong.Description("A simulated sharded MongoDB cluster, which shows what MongoDB will do with a shard key."),
		kong.Writers(con.out, con.err),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(con),
		kong.Vars{"version": "shardarium " + version()},
	)
	var message string
	command, err := parser.Parse(args)
	if err != nil {
		err = usageError{parseError(parser, args)}
	} else {
		err = command.Run()
	}
	if err != nil {
		message = live.Hide(err.Error(), args) // a URI in the wrong place would be quoted, password and all
	}
	_, misused := errors.AsType[usageError](err)
	_, gated := errors.AsType[gateError](err)
	child, passedOn := errors.AsType[childError](err)
	switch {
	case err == nil:
		return 0
	case passedOn:
		con.complain(message)
		return child.status
	case errors.Is(err, context.Canceled):
		con.complain("interrupted")
		return exitInterrupted
	case gated:
		con.complain(message)
		return exitGate
	case misused:
		con.complain(message + "; see shardarium --help")
		return exitUsage
	}
	con.complain(message)
	return exitRefused
}

// version is what the go command stamped on the build: a tag, or the commit of a checkout.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "(unknown)"
}

// parseError parses a faulty command line again without its URIs, since a flag's error may quote part of a password.
func parseError(parser *kong.Kong, args []string) error {
	hidden := make([]string, len(args))
	for i, arg := range args {
		hidden[i] = live.Hide(arg, args)
	}
	_, err := parser.Parse(hidden)
	return cmp.Or(err, errors.New("a URI stands where none is expected"))
}

func (con *console) complain(message string) {
	fmt.Fprintln(con.err, "shardarium:", prose.Printable(message))
}
