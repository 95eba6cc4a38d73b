package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/shardarium/shardarium/cluster/report/internal/page"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/bytesize"
)

const (
	maxCommand = 64 << 10
	maxUpload  = 4 << 30
	// A tab that takes no frame for this long is dropped. Its browser connects again when it wakes.
	sendTimeout = 10 * time.Second
)

// Serve runs the page and serves it until ctx ends. It closes the listener, and refuses one that is not on loopback.
func (p *Page) Serve(ctx context.Context, listener net.Listener) error {
	defer listener.Close()
	if !isLoopback(listener.Addr().String()) {
		return fmt.Errorf("the page has no authentication, so it listens only on a loopback address, and %s is not one",
			listener.Addr())
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	server := &http.Server{Handler: p, ReadHeaderTimeout: sendTimeout, IdleTimeout: time.Minute}
	failed := make(chan error, 1)
	go func() {
		failed <- server.Serve(listener)
		stop()
	}()
	p.Run(ctx)
	_ = server.Close() // its only error is the listener's, which Serve reports
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// ServeHTTP serves the page, its stream of frames, and its commands.
func (p *Page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Content-Security-Policy", "frame-ancestors 'none'") // the page carries the rest of its policy itself
	if err := checkSender(r); err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	switch r.Method + " " + r.URL.Path {
	case "GET /":
		header.Set("Content-Type", "text/html; charset=utf-8")
		_ = page.WriteLive(w) // it fails only if the browser has gone
	case "GET /frames":
		p.stream(w, r)
	case "POST /command":
		c, err := readCommand(w, r)
		p.answer(w, c, err)
	case "POST /file":
		c, err := readFile(w, r)
		p.answer(w, c, err)
	default:
		http.NotFound(w, r)
	}
}

// checkSender keeps other sites out. One could post to this address from the reader's browser, or point a name of its
// own at loopback and so count as the same origin.
func checkSender(r *http.Request) error {
	if !isLoopback(r.Host) {
		return errors.New("this page answers only to localhost, or to a loopback address")
	}
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	foreign := site == "cross-site" || site == "same-site"
	followsLink := r.Method == http.MethodGet && r.URL.Path == "/"
	if origin != "" && origin != "http://"+r.Host || foreign && !followsLink {
		return errors.New("this page answers only to itself, and not to another origin")
	}
	return nil
}

func isLoopback(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

func (p *Page) stream(w http.ResponseWriter, r *http.Request) {
	mailbox := p.tabs.join()
	if mailbox == nil {
		http.Error(w, "the page has stopped, or has too many tabs open", http.StatusServiceUnavailable)
		return
	}
	defer p.tabs.leave(mailbox)
	w.Header().Set("Content-Type", "text/event-stream")
	control := http.NewResponseController(w)
	for {
		select {
		case <-r.Context().Done():
			return
		case frame, open := <-mailbox:
			if !open {
				return
			}
			_ = control.SetWriteDeadline(time.Now().Add(sendTimeout)) // without one, only this goroutine waits
			if _, err := fmt.Fprintf(w, "data: %s\n\n", frame); err != nil || control.Flush() != nil {
				return
			}
		}
	}
}

func readCommand(w http.ResponseWriter, r *http.Request) (c command, err error) {
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxCommand))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&c); err != nil {
		return c, fmt.Errorf("a command is a JSON object of at most %s: %w", bytesize.Format(maxCommand), err)
	}
	return c, nil
}

// readFile reads an upload before the page is locked, so the cluster goes on meanwhile.
func readFile(w http.ResponseWriter, r *http.Request) (command, error) {
	data, err := workload.Read(r.Context(), http.MaxBytesReader(w, r.Body, maxUpload),
		workload.ReadOptions{MaxCount: MaxDocuments})
	if err != nil {
		return command{}, err
	}
	file, err := scriptOf(r.Context(), data)
	return command{Do: useFile, file: &file}, err
}

// answer carries out a command that was read without an error, and replies with the frame or the error.
func (p *Page) answer(w http.ResponseWriter, c command, err error) {
	var frame []byte
	if err == nil {
		frame, err = p.do(c)
	}
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		// A refusal is an ordinary answer here. A browser would log a failing status as a fault of the page.
		frame, _ = json.Marshal(map[string]string{"error": err.Error()})
	}
	_, _ = w.Write(frame) // it fails only if the browser has gone
}
