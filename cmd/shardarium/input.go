package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/shardarium/shardarium/cluster/workload"
)

// inputFlags say how to read FILE. The commands that read one embed them.
type inputFlags struct {
	Collection   string `placeholder:"DB.NAME" help:"Which collection to read, of a dump that holds several."`
	MaxDocuments int    `default:"2000000" placeholder:"N" help:"Keep an even sample of a file with more documents than this, or with more than 256MB (default: ${default})."`
}

// readDocuments reads a file, or standard input for "-". The dataset's Notes say so if it is a sample.
func (f inputFlags) readDocuments(ctx context.Context, con *console, path string) (*workload.Dataset, error) {
	if f.MaxDocuments < 1 {
		return nil, usagef("--max-documents must be 1 or more, not %d", f.MaxDocuments)
	}
	bar := con.progress("Reading")
	defer bar.clear()
	options := workload.ReadOptions{Collection: f.Collection, MaxCount: f.MaxDocuments, Progress: bar.show}
	data, err := interruptibly(ctx, func() (*workload.Dataset, error) {
		if path == "-" {
			return workload.Read(ctx, con.in, options)
		}
		return workload.ReadFile(ctx, path, options)
	})
	if _, several := errors.AsType[*workload.ChoiceError](err); several {
		return nil, fmt.Errorf("%w (with --collection)", err)
	}
	if err == nil && data.Sampled() {
		data.Notes = append(data.Notes, fmt.Sprintf("The file holds %s documents. An even sample of %s, in their order, stands for them.",
			humanize.Comma(data.Documents), humanize.Comma(int64(len(data.Docs)))))
	}
	return data, err
}

// interruptibly gives up on work that Ctrl-C cannot reach, such as a read that waits on a pipe.
func interruptibly[T any](ctx context.Context, work func() (*T, error)) (*T, error) {
	var result *T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
