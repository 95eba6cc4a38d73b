package live

import (
	"context"
	"encoding/json"
	"sync"
	"time"
)

// A Page is the live page and its server. Call [Page.Run] for as long as it should be live.
type Page struct {
	mu     sync.Mutex // guards source, and all that it holds
	source source

	tabs tabs
}

// A source is what a page shows.
type source interface {
	// advance does the work that is due after so much of the wall clock's time.
	advance(elapsed time.Duration)
	// view describes the present, and the operations since the last view.
	view() *view
	do(command) error
}

const (
	tick = 50 * time.Millisecond
	// frameTime is the least between two frames. The page's animations are made to match.
	frameTime = 200 * time.Millisecond
	// Frames come less often if making them would take more than this part of the time, as on a large collection.
	framingShare = 10
)

// Run keeps the page live until ctx ends, and then closes its tabs' streams.
func (p *Page) Run(ctx context.Context) {
	defer p.tabs.close()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var nextFrame time.Time
	for last := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := time.Now()
		p.mu.Lock()
		p.source.advance(now.Sub(last))
		last = now
		if p.tabs.any() && now.After(nextFrame) {
			began := time.Now()
			p.publish()
			nextFrame = now.Add(max(frameTime-tick/2, framingShare*time.Since(began)))
		}
		p.mu.Unlock()
	}
}

// publish sends the tabs a frame, and returns it. The caller holds the lock.
func (p *Page) publish() []byte {
	v := p.source.view()
	v.Serial = p.tabs.nextSerial()
	frame, _ := json.Marshal(v) // a view holds only strings and finite numbers
	p.tabs.send(frame)
	return frame
}

// do carries out a command, and returns the frame that shows its result.
func (p *Page) do(c command) ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.source.do(c); err != nil {
		return nil, err
	}
	return p.publish(), nil
}
