package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"time"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report/live"
	"github.com/shardarium/shardarium/cluster/wire"
)

type serveCommand struct {
	Listen  string `default:"127.0.0.1:27017" placeholder:"HOST:PORT" help:"Where to listen; port 0 takes any free one (default: ${default})."`
	Routers int    `default:"1" placeholder:"N" help:"How many routers to run, on ports that count up from --listen (default: ${default})."`
	clusterFlags
	pageFlags
	servedSnapshot
	OrphanDelay time.Duration `default:"15m" placeholder:"15m" help:"How long, in virtual time, a shard keeps what it migrated away; 0s for no delay (default: ${default})."`
	Pace        float64       `default:"1000" placeholder:"N" help:"How many times faster than the wall clock virtual time runs; 0 stops it (default: ${default})."`
}

func (s *serveCommand) newCluster(ctx context.Context, con *console) (*cluster.Cluster, error) {
	options, err := s.options()
	switch _, _, malformed := net.SplitHostPort(s.Listen); {
	case err != nil:
		return nil, err
	case malformed != nil:
		return nil, usagef("--listen takes HOST:PORT, such as 127.0.0.1:27017, not %q", s.Listen)
	case s.Routers < 1 || s.Routers > maxRouters:
		return nil, usagef("--routers must be from 1 to %d, not %d", maxRouters, s.Routers)
	case s.OrphanDelay < 0:
		return nil, usagef("--orphan-delay cannot be negative")
	case !(s.Pace >= 0 && s.Pace <= wire.MaxPace):
		return nil, usagef("--pace must be from 0 to %d, not %v", wire.MaxPace, s.Pace)
	}
	options.OrphanDelay = cmp.Or(s.OrphanDelay, cluster.NoDelay)
	options.Start = time.Now().UTC() // the shell compares the cluster's dates with its own clock
	options.Clock = time.Now
	return s.servedSnapshot.newCluster(ctx, con, options)
}

// Run serves until ctx ends, which is the usual way to stop and so no error.
func (s *serveCommand) Run(ctx context.Context, con *console) error {
	c, err := s.newCluster(ctx, con)
	if err != nil {
		return err
	}
	stopPage, err := s.startPage(ctx, con, live.Watch(c))
	if err != nil {
		return err
	}
	defer stopPage()
	listeners, err := listenInTurn(s.Listen, s.Routers)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	if warning := exposure(listeners[0].Addr().(*net.TCPAddr)); warning != "" {
		con.complain(warning)
	}
	fmt.Fprintln(con.out, uriOf(listeners))
	fmt.Fprintf(con.err, "Serving as MongoDB %s with shards: %d. Data is kept in memory only. Ctrl-C stops.\n", c.Options().Version, c.Options().Shards)
	return serveRouters(ctx, c, listeners, s.Pace)
}

// exposure warns of an address that other machines may reach.
func exposure(address *net.TCPAddr) string {
	if address.IP.IsLoopback() {
		return ""
	}
	return fmt.Sprintf("warning: %s is not a loopback address and there is no authentication, so whoever reaches it can read and change everything", address)
}
