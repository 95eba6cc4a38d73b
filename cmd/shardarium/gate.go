package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/shardarium/shardarium/cluster/audit"
	"github.com/shardarium/shardarium/internal/prose"
)

// gateFlags make an audit fail a build.
type gateFlags struct {
	MaxScatter     *percentage    `placeholder:"5%" help:"Exit with status 3 if more of the operations on sharded collections go to every shard, and are not accepted."`
	FailOn         audit.Severity `enum:",fails,risky,slower" default:"" placeholder:"fails|risky|slower" help:"Exit with status 3 if a finding that is not accepted is this bad, or worse."`
	Accepted       string         `placeholder:"FILE" help:"A list of shapes that are known to be slow or risky. With no other gate, any other finding fails."`
	UpdateAccepted bool           `help:"Add this run's slow and risky shapes to that list, and create it if need be."`
}

// A percentage is a flag such as 5%, as a share from 0 to 1.
type percentage float64

func (p *percentage) UnmarshalText(text []byte) error {
	digits, hasSign := strings.CutSuffix(string(text), "%")
	n, err := strconv.ParseFloat(digits, 64)
	if err != nil || !(n >= 0 && n <= 100) || !hasSign && n != 0 { // 0.5 could mean a half, or half a percent
		return fmt.Errorf("%q is not a percentage; write one from 0%% to 100%%, with its sign", text)
	}
	*p = percentage(n / 100)
	return nil
}

func (g *gateFlags) readAccepted() (*audit.Accepted, error) {
	if g.Accepted == "" {
		return &audit.Accepted{}, nil
	}
	accepted, err := audit.ReadAccepted(g.Accepted)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return accepted, err
	case g.UpdateAccepted:
		return &audit.Accepted{}, nil
	}
	return nil, fmt.Errorf("%w; create it with --update-accepted", err)
}

func (g *gateFlags) gate(con *console, r *audit.Report) error {
	if g.UpdateAccepted {
		return g.updateAccepted(con, r)
	}
	failOn := g.FailOn
	if failOn == "" && g.MaxScatter == nil {
		if g.Accepted == "" {
			return nil
		}
		failOn = audit.Slower
	}
	if r.Operations.Total == r.Operations.Unsharded && len(r.Findings) == 0 {
		return gatef("no operation was on a sharded collection, so the gate has nothing to check")
	}
	if g.MaxScatter != nil && r.NewScatter() > float64(*g.MaxScatter) {
		o := r.Operations
		return gatef("--max-scatter %g%%: %d of %s on sharded collections went to every shard (%s)",
			float32(*g.MaxScatter*100), o.ScatterGather-o.Accepted,
			prose.Count(o.Total-o.Unsharded, "operation"), prose.Percent(r.NewScatter()))
	}
	if open := r.Unaccepted(failOn); failOn != "" && len(open) > 0 {
		f := open[0]
		return gatef("%s failed the gate; the worst is %s: %s %s %s",
			prose.Count(len(open), "finding"), f.Kind, f.Namespace, f.Command, f.Shape)
	}
	return nil
}

const acceptedHeader = "# Shapes that `shardarium audit` accepts as slow or risky. Say why in a comment.\n"

// updateAccepted only adds lines, so that the user's comments stay, and the shapes of tests that did not run.
func (g *gateFlags) updateAccepted(con *console, r *audit.Report) error {
	text, err := os.ReadFile(g.Accepted)
	if errors.Is(err, fs.ErrNotExist) {
		text, err = []byte(acceptedHeader), nil
	}
	if err != nil {
		return err
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return fmt.Errorf("%s is not UTF-8, so nothing was added; save it as UTF-8", g.Accepted)
	}
	if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n')
	}
	var added bytes.Buffer
	if err := r.WriteAccepted(&added); err != nil {
		return err
	}
	if err := os.WriteFile(g.Accepted, slices.Concat(text, added.Bytes()), 0o666); err != nil { //nolint:gosec // no secret
		return err
	}
	fmt.Fprintf(con.err, "Added %s to %s.\n", prose.Count(bytes.Count(added.Bytes(), []byte("\n")), "shape"), g.Accepted)
	return nil
}
