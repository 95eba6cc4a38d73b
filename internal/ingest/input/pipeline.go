package input

import (
	"cmp"
	"runtime"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// A Sink takes a file's documents, in order. It may keep them, but not the slice.
type Sink func([]bson.Raw)

// A Pipeline runs jobs side by side, and hands their documents to a sink in the
// order the jobs were given, on the caller's goroutine.
type Pipeline struct {
	Sink    Sink
	pending []chan outcome
	spare   []bson.Raw // the slice that the sink had last
	err     error
}

type outcome struct {
	docs []bson.Raw
	err  error
}

// Go starts a job, which appends its documents to the slice that it is given.
// It returns false once an earlier one has failed.
func (p *Pipeline) Go(job func([]bson.Raw) ([]bson.Raw, error)) bool {
	done := make(chan outcome, 1)
	room := p.spare[:0]
	p.pending, p.spare = append(p.pending, done), nil
	go func() {
		docs, err := job(room)
		done <- outcome{docs, err}
	}()
	// The cap of 16 bounds the memory in flight on a large machine.
	if len(p.pending) > min(2*runtime.GOMAXPROCS(0), 16) {
		p.collect()
	}
	return p.err == nil
}

// Finish waits for every job. It returns the first fault in the file: a job's,
// or else readErr, which the caller met after starting them all.
func (p *Pipeline) Finish(readErr error) error {
	for len(p.pending) > 0 {
		p.collect()
	}
	return cmp.Or(p.err, readErr)
}

func (p *Pipeline) collect() {
	result := <-p.pending[0]
	p.pending, p.spare = p.pending[1:], result.docs
	if p.err = cmp.Or(p.err, result.err); p.err == nil {
		p.Sink(result.docs)
	}
}
