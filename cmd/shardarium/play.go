package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os/exec"
	"runtime"

	"github.com/shardarium/shardarium/cluster/report/live"
)

type playCommand struct {
	File   string  `arg:"" optional:"" help:"Documents to play, as simulate reads them. Without a file, made-up orders."`
	Key    keyFlag `placeholder:"KEY" help:"The shard key to open on, as typed in the shell."`
	Listen string  `default:"127.0.0.1:0" placeholder:"HOST:PORT" help:"A loopback address for the page (default: any free port of 127.0.0.1)."`
	NoOpen bool    `help:"Print the page's address, and do not open a browser."`
	inputFlags
}

// Run serves until ctx ends, which is the usual way to stop and so no error.
func (p *playCommand) Run(ctx context.Context, con *console) error {
	listener, err := listenOnLoopback("--listen", p.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	options := live.Options{Key: p.Key.Pattern}
	if p.File != "" {
		p.MaxDocuments = cmp.Or(p.MaxDocuments, new(live.MaxDocuments))
		if options.Data, err = p.readDocuments(ctx, con, p.File); err != nil {
			return err
		}
	}
	page, err := live.Play(ctx, options)
	if err != nil {
		return err
	}
	address := pageAddress(listener)
	fmt.Fprintln(con.out, address)
	fmt.Fprintln(con.err, "The cluster is running. Open that address in a browser. Ctrl-C stops.")
	if !p.NoOpen {
		openBrowser(address)
	}
	return page.Serve(ctx, listener)
}

// listenOnLoopback refuses any other address before it binds one, since the page has no authentication.
func listenOnLoopback(flag, address string) (net.Listener, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, usagef("%s takes HOST:PORT, such as 127.0.0.1:8080, not %q", flag, address)
	}
	if host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, usagef("%s must be a loopback address, such as 127.0.0.1:8080, since the page has no authentication; "+
			"from another machine, use an SSH tunnel", flag)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	return listener, nil
}

func pageAddress(listener net.Listener) string { return fmt.Sprintf("http://%s/", listener.Addr()) }

// openBrowser may fail, as on a server: the address has been printed.
func openBrowser(address string) {
	opener := exec.Command("xdg-open", address)
	switch runtime.GOOS {
	case "darwin":
		opener = exec.Command("open", address)
	case "windows":
		opener = exec.Command("rundll32", "url.dll,FileProtocolHandler", address)
	}
	go func() { _ = opener.Run() }()
}

// pageFlags add the live page to a server.
type pageFlags struct {
	UI       bool   `name:"ui" help:"Also serve a page that shows the cluster, and the audit of its traffic, live."`
	UIListen string `name:"ui-listen" default:"127.0.0.1:0" placeholder:"HOST:PORT" help:"A loopback address for that page (default: any free port)."`
}

// startPage serves the page if it was asked for, until stop is called. Standard output is the URI's alone.
func (f pageFlags) startPage(ctx context.Context, con *console, page *live.Page) (stop func(), err error) {
	if !f.UI {
		return func() {}, nil
	}
	listener, err := listenOnLoopback("--ui-listen", f.UIListen)
	if err != nil {
		return nil, err
	}
	fmt.Fprintln(con.err, "The live page is at", pageAddress(listener))
	ctx, cancel := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() { served <- page.Serve(ctx, listener) }()
	return func() {
		cancel()
		if err := <-served; err != nil {
			con.complain("the live page had stopped: " + err.Error())
		}
	}, nil
}
