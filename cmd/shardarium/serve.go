package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/audit"
	"github.com/shardarium/shardarium/cluster/report/live"
	"github.com/shardarium/shardarium/cluster/wire"
)

type serveCommand struct {
	Listen  string `default:"127.0.0.1:27017" placeholder:"HOST:PORT" help:"Where to listen; port 0 takes any free one (default: ${default})."`
	Routers int    `default:"1" placeholder:"N" help:"How many routers to run, on ports that count up from --listen (default: ${default})."`
	clusterFileFlag
	clusterFlags
	pageFlags
	servedSnapshot
	OrphanDelay time.Duration `default:"15m" placeholder:"15m" help:"How long, in virtual time, a shard keeps what it migrated away; 0s for no delay (default: ${default})."`
	Pace        float64       `default:"1000" placeholder:"N" help:"How many times faster than the wall clock virtual time runs; 0 stops it (default: ${default})."`
}

// newCluster returns an audit too, if there is a cluster file or a page to show it on.
func (s *serveCommand) newCluster(ctx context.Context, con *console) (*cluster.Cluster, *audit.Audit, error) {
	options, err := s.options()
	if err == nil {
		err = checkListening(s.Listen, s.Routers)
	}
	switch {
	case err != nil:
		return nil, nil, err
	case s.Cluster != "" && s.Snapshot != "":
		return nil, nil, usagef("give either a snapshot or --cluster, since each describes the whole cluster")
	case s.OrphanDelay < 0:
		return nil, nil, usagef("--orphan-delay cannot be negative")
	case !(s.Pace >= 0 && s.Pace <= wire.MaxPace):
		return nil, nil, usagef("--pace must be from 0 to %d, not %v", wire.MaxPace, s.Pace)
	}
	options = byWallClock(options)
	options.OrphanDelay = cmp.Or(s.OrphanDelay, cluster.NoDelay)
	if s.Cluster == "" {
		c, err := s.servedSnapshot.newCluster(ctx, con, options)
		if err != nil || !s.UI {
			return c, nil, err
		}
		watching, err := audit.Start(c, audit.Options{})
		return c, watching, err
	}
	c, file, err := s.newClusterOfFile(options)
	if err != nil {
		return nil, nil, err
	}
	watching, err := audit.Start(c, audit.Options{File: file})
	return c, watching, err
}

// Run serves until ctx ends, which is the usual way to stop and so no error.
func (s *serveCommand) Run(ctx context.Context, con *console) error {
	c, watching, err := s.newCluster(ctx, con)
	if err != nil {
		return err
	}
	var shown *live.Page
	if watching == nil {
		shown = live.Watch(c)
	} else {
		shown = live.WatchAudit(c, watching.Report)
	}
	stopPage, err := s.startPage(ctx, con, shown)
	if err != nil {
		return err
	}
	defer stopPage()
	listeners, err := con.listen(s.Listen, s.Routers)
	if err != nil {
		return err
	}
	fmt.Fprintln(con.out, uriOf(listeners))
	fmt.Fprintf(con.err, "Serving as MongoDB %s with shards: %d. Data is kept in memory only. Ctrl-C stops.\n",
		c.Options().Version, c.Options().Shards)
	err = serveRouters(ctx, c, listeners, s.Pace)
	if watching != nil {
		fmt.Fprint(con.out, watching.Report())
	}
	return err
}
