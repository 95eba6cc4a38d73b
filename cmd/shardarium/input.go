package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/ingest/live"
)

// inputFlags say how to read a file or a server. The commands that read one embed them.
type inputFlags struct {
	Collection   string `placeholder:"DB.NAME" help:"Which collection to read, of a dump, a log or a server that has several."`
	MaxDocuments *int   `placeholder:"N" help:"Keep an even sample of at most so many documents, and 256MB (default: 2000000 of a file, 100000 of a server)."`
}

// inputs are what a command has read. All notes are in Data.Notes.
type inputs struct {
	Data    *workload.Dataset
	Queries []workload.Operation
	// QueryDoubts say why the queries are too incomplete to show that a key is good.
	QueryDoubts []string
}

// read reads documents and queries. Each source is a path, a URI, or "-" for standard input.
// Without a source of queries, a server's own record of them is read.
func (f inputFlags) read(ctx context.Context, con *console, source, querySource string) (inputs, error) {
	if source == "-" && querySource == "-" {
		return inputs{}, usagef("only one of FILE and --queries can be standard input")
	}
	data, err := f.readDocuments(ctx, con, source)
	if err != nil {
		return inputs{}, err
	}
	if data.Live {
		querySource = cmp.Or(querySource, source)
	}
	if querySource == "" {
		return inputs{Data: data}, nil
	}
	return readQueries(ctx, con, querySource, cmp.Or(data.Namespace, f.Collection), data)
}

// readDocuments adds a note if the dataset is a sample.
func (f inputFlags) readDocuments(ctx context.Context, con *console, source string) (*workload.Dataset, error) {
	bar := con.progress("Reading")
	defer bar.clear()
	options := workload.ReadOptions{Collection: f.Collection, Progress: bar.show}
	if f.MaxDocuments != nil {
		options.MaxCount = *f.MaxDocuments
		if options.MaxCount < 1 {
			return nil, usagef("--max-documents must be 1 or more, not %d", options.MaxCount)
		}
	}
	data, err := interruptibly(ctx, func() (*workload.Dataset, error) {
		switch {
		case source == "-":
			return workload.Read(ctx, con.in, options)
		case live.IsURI(source):
			return workload.ReadServer(ctx, source, options)
		}
		return workload.ReadFile(ctx, source, options)
	})
	if err != nil {
		return nil, withFlagHint(err)
	}
	if data.Sampled() && !data.Live {
		data.Notes = append(data.Notes,
			fmt.Sprintf("The file holds %s documents. An even sample of %s, in their order, stands for them.",
				humanize.Comma(data.Documents), humanize.Comma(int64(len(data.Docs)))))
	}
	return data, nil
}

func withFlagHint(err error) error {
	if _, several := errors.AsType[*workload.ChoiceError](err); several {
		return fmt.Errorf("%w (with --collection)", err)
	}
	return err
}

// readQueries reads the operations on the collection that data is from, and adds to its notes.
func readQueries(ctx context.Context, con *console, source, collection string, data *workload.Dataset) (inputs, error) {
	capture, err := readCapture(ctx, con, source, collection)
	if err != nil {
		return inputs{}, err
	}
	if collection == "" && len(capture.Namespaces) > 1 && !live.IsURI(source) {
		return inputs{}, fmt.Errorf("%s has queries on %s; choose one with --collection",
			source, strings.Join(capture.Namespaces, ", "))
	}
	capture = capture.For(data)
	data.Notes = append(data.Notes, capture.Notes...)
	return inputs{Data: data, Queries: capture.Operations, QueryDoubts: capture.Doubts}, nil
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

// readCapture reads the operations on one collection or, given "", on all.
func readCapture(ctx context.Context, con *console, source, collection string) (*workload.Capture, error) {
	bar := con.progress("Reading queries")
	defer bar.clear()
	options := workload.ReadOptions{Collection: collection, Progress: bar.show}
	capture, err := interruptibly(ctx, func() (*workload.Capture, error) {
		switch {
		case source == "-":
			return workload.ReadQueries(ctx, con.in, options)
		case live.IsURI(source):
			return workload.ReadServerQueries(ctx, source, options)
		}
		return workload.ReadQueryFile(ctx, source, options)
	})
	if err != nil {
		return nil, withFlagHint(err)
	}
	return capture, nil
}
