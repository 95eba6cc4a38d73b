package live_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report/live"
)

func ExampleWatch() {
	c, err := cluster.New(cluster.Options{})
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- live.Watch(c).Serve(ctx, listener) }()

	// A browser that opens this address shows whatever the program does with c.
	page, err := http.Get("http://" + listener.Addr().String())
	if err != nil {
		log.Fatal(err)
	}
	defer page.Body.Close()
	stop()
	fmt.Println(page.Status, <-served)
	// Output: 200 OK <nil>
}
