package workload

import (
	"context"

	"github.com/shardarium/shardarium/internal/ingest"
	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/ingest/querylog"
)

// DefaultServerDocuments is how many documents [ReadServer] draws, unless [ReadOptions].MaxCount says otherwise.
const DefaultServerDocuments = 100_000

// ReadServer draws a uniform sample from a running deployment, with the collection's true size, indexes and options.
// The collection is named by [ReadOptions].Collection, or by the URI's path. Only reads are sent, each with a
// time limit, and no error or note shows a credential.
func ReadServer(ctx context.Context, uri string, options ...ReadOptions) (*Dataset, error) {
	data, err := readDataset(options, DefaultServerDocuments, func(o input.Options) (*ingest.Sample, error) {
		return ingest.ReadServer(ctx, uri, o)
	})
	if err != nil {
		return nil, err
	}
	data.Live = true
	return data, nil
}

// ReadServerQueries reads the operations on a collection from a running deployment's profiler or $queryStats.
// If neither has any, the capture has only a note.
func ReadServerQueries(ctx context.Context, uri string, options ...ReadOptions) (*Capture, error) {
	return readCapture(options, func(o input.Options) (*querylog.Capture, error) {
		return ingest.ReadServerQueries(ctx, uri, o)
	})
}
