package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
)

// A progress is one line on standard error that redraws itself. It shows only on a terminal, and only for work that takes a while.
type progress struct {
	mu    sync.Mutex
	out   io.Writer // nil if there is no terminal, or once cleared
	label string
	next  time.Time
}

const redrawEvery = 200 * time.Millisecond

func (con *console) progress(label string) *progress {
	p := &progress{label: label, next: time.Now().Add(redrawEvery)}
	if file, ok := con.err.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.out = file
	}
	return p
}

// show draws how much is done. Without a total, done counts bytes.
func (p *progress) show(done, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.out == nil || time.Now().Before(p.next) {
		return
	}
	p.next = time.Now().Add(redrawEvery)
	state := bytesize.Format(done)
	if share := float64(done) / float64(total); total > 0 {
		state = fmt.Sprintf("%s %3.0f%%", prose.Bar(share, 20), 100*share)
	}
	p.draw(p.label + " " + state)
}

// clear wipes the line for good.
func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.out != nil {
		p.draw("")
	}
	p.out = nil
}

func (p *progress) draw(line string) { fmt.Fprintf(p.out, "\r%-60s\r", line) }
