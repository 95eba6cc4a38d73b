package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/wire"
)

const maxRouters = 64

// checkListening checks the flags --listen and --routers.
func checkListening(address string, routers int) error {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return usagef("--listen takes HOST:PORT, such as 127.0.0.1:27017, not %q", address)
	}
	if routers < 1 || routers > maxRouters {
		return usagef("--routers must be from 1 to %d, not %d", maxRouters, routers)
	}
	return nil
}

// listen opens a listener for each router, and warns if other machines may reach them.
func (con *console) listen(address string, routers int) ([]net.Listener, error) {
	listeners, err := listenInTurn(address, routers)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	if warning := exposure(listeners[0].Addr().(*net.TCPAddr)); warning != "" {
		con.complain(warning)
	}
	return listeners, nil
}

// exposure warns of an address that other machines may reach.
func exposure(address *net.TCPAddr) string {
	if address.IP.IsLoopback() {
		return ""
	}
	return fmt.Sprintf("warning: %s is not a loopback address and there is no authentication, so whoever reaches it can read and change everything", address)
}

// listenInTurn opens n listeners, on the address's port and those that follow. With port 0, each takes any free one.
func listenInTurn(address string, n int) ([]net.Listener, error) {
	next, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	var listeners []net.Listener
	for range n {
		listener, err := net.ListenTCP("tcp", next)
		if err != nil {
			for _, opened := range listeners {
				opened.Close()
			}
			return nil, err
		}
		listeners = append(listeners, listener)
		if next.Port != 0 {
			next.Port++
		}
	}
	return listeners, nil
}

// uriOf names every listener, so that a driver spreads its operations over the routers.
func uriOf(listeners []net.Listener) string {
	hosts := make([]string, len(listeners))
	for i, listener := range listeners {
		hosts[i] = listener.Addr().String()
	}
	return "mongodb://" + strings.Join(hosts, ",") + "/"
}

// serveRouters runs a router on each listener, and the cluster's clock, until ctx ends or a listener fails.
func serveRouters(ctx context.Context, c *cluster.Cluster, listeners []net.Listener, pace float64) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var running sync.WaitGroup
	failures := make([]error, len(listeners))
	for i, listener := range listeners {
		router := c.Router()
		if i > 0 {
			router = c.NewRouter()
		}
		server := wire.NewRouterServer(router)
		running.Go(func() {
			failures[i] = server.Serve(listener)
			stop()
		})
		running.Go(func() { // not after Pace, which may be waiting for the operation that Close ends
			<-ctx.Done()
			server.Close()
		})
	}
	wire.Pace(ctx, c, pace)
	running.Wait()
	return errors.Join(failures...)
}

// byWallClock makes a cluster's dates agree with its clients' own clocks.
func byWallClock(o cluster.Options) cluster.Options {
	o.Start = time.Now().UTC()
	o.Clock = time.Now
	return o
}
