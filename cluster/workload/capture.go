package workload

import (
	"context"
	"io"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/ingest/querylog"
)

// A Capture is the operations that a file or a server records, or a uniform sample of them.
type Capture struct {
	// Operations are in the file's order. A sample's weights are raised to stand for the rest.
	Operations []Operation
	// Total is how many there were before sampling.
	Total int64
	// Unreadable counts the entries left out because they are damaged, or because
	// the server cut their filter short, redacted it or did not record it.
	Unreadable int64
	// Namespaces lists, sorted, the collections that the file has operations on,
	// whether or not [ReadOptions].Collection picked them.
	Namespaces []string
	// Notes say what was left out or assumed. Show them to the user.
	Notes []string
	// Doubts say why the operations are too incomplete to show that a key is good.
	Doubts []string
}

// Sampled reports whether Operations holds only some of the file's.
func (c *Capture) Sampled() bool { return int64(len(c.Operations)) < c.Total }

// ReadQueryFile reads the operations in a mongod or mongos log, an export of system.profile,
// $listSampledQueries or $queryStats, or a file of commands, shell calls or filters.
// Any may be gzipped. Each statement is one operation, however often the file
// shows it. getMore, administration and the server's own collections are left out.
func ReadQueryFile(ctx context.Context, path string, options ...ReadOptions) (*Capture, error) {
	return readCapture(options, func(o input.Options) (*querylog.Capture, error) {
		return input.WithFile(path, func(s input.Source) (*querylog.Capture, error) { return querylog.Read(ctx, s, o) })
	})
}

// ReadQueries is [ReadQueryFile] for a stream. It cannot stop while r blocks.
func ReadQueries(ctx context.Context, r io.Reader, options ...ReadOptions) (*Capture, error) {
	return readCapture(options, func(o input.Options) (*querylog.Capture, error) {
		return querylog.Read(ctx, input.Stream(r), o)
	})
}

func readCapture(options []ReadOptions, read func(input.Options) (*querylog.Capture, error)) (*Capture, error) {
	o, err := readOptions(options, DefaultMaxOperations)
	if err != nil {
		return nil, err
	}
	log, err := read(o)
	if err != nil {
		return nil, err
	}
	c := &Capture{
		Total: log.Total, Unreadable: log.Unreadable, Namespaces: log.Namespaces, Notes: log.Notes, Doubts: log.Doubts,
		Operations: make([]Operation, len(log.Operations)),
	}
	for i, op := range log.Operations {
		c.Operations[i] = Operation{
			Kind: Kind(op.Kind), Command: op.Command, Namespace: op.Namespace,
			Document: op.Document, Filter: op.Filter, Update: op.Update, Pipeline: op.Pipeline,
			Sort: op.Sort, Collation: op.Collation, Let: op.Let, Limit: op.Limit, Multi: op.Multi, Upsert: op.Upsert,
			Skip: op.Skip, Placeholders: op.Placeholders, Weight: op.Weight, Line: op.Line,
		}
	}
	return c, nil
}
