package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/shardarium/shardarium/cluster/workload"
)

// inputFlags say how to read FILE. The commands that read one embed them.
type inputFlags struct {
	Collection   string `placeholder:"DB.NAME" help:"Which collection to read, of a dump or a log that has several."`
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

// readQueries reads the operations on one collection from a file, or from standard input for "-".
// Its notes tell the user what was left out.
func readQueries(ctx context.Context, con *console, path, collection string) (queries []workload.Operation, notes []string, err error) {
	bar := con.progress("Reading queries")
	defer bar.clear()
	options := workload.ReadOptions{Collection: collection, Progress: bar.show}
	capture, err := interruptibly(ctx, func() (*workload.Capture, error) {
		if path == "-" {
			return workload.ReadQueries(ctx, con.in, options)
		}
		return workload.ReadQueryFile(ctx, path, options)
	})
	if err != nil {
		return nil, nil, err
	}
	if collection == "" && len(capture.Namespaces) > 1 {
		return nil, nil, fmt.Errorf("%s has queries on %s; choose one with --collection", path, strings.Join(capture.Namespaces, ", "))
	}
	if capture.Sampled() {
		notes = append(notes, fmt.Sprintf("There are %s queries. An even sample of %s stands for them.",
			humanize.Comma(capture.Total), humanize.Comma(int64(len(capture.Operations)))))
	}
	if capture.Unreadable > 0 {
		notes = append(notes, fmt.Sprintf("Queries left out because the server cut short or redacted their filters: %s.", humanize.Comma(capture.Unreadable)))
	}
	return capture.Operations, notes, nil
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

// inputs are what a command has read. All notes are in Data.Notes.
type inputs struct {
	Data    *workload.Dataset
	Queries []workload.Operation
	// QueryDoubts say why the queries are too incomplete to show that a key is good.
	QueryDoubts []string
}

// read reads the documents of a source and, unless its path is empty, a file of queries.
func (f inputFlags) read(ctx context.Context, con *console, source, queriesPath string) (inputs, error) {
	if source == "-" && queriesPath == "-" {
		return inputs{}, usagef("only one of FILE and --queries can be standard input")
	}
	data, err := f.readDocuments(ctx, con, source)
	if err != nil || queriesPath == "" {
		return inputs{Data: data}, err
	}
	queries, notes, err := readQueries(ctx, con, queriesPath, cmp.Or(data.Namespace, f.Collection))
	data.Notes = append(data.Notes, notes...)
	return inputs{Data: data, Queries: queries}, err
}
