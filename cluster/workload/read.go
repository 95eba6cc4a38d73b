package workload

import (
	"cmp"
	"context"
	"io"

	"github.com/shardarium/shardarium/internal/ingest"
	"github.com/shardarium/shardarium/internal/ingest/dump"
	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/option"
)

// Past these limits, a reader keeps a sample.
const (
	DefaultMaxDocuments  = 2_000_000
	DefaultMaxOperations = 100_000
	DefaultMaxBytes      = 256 << 20
)

// ReadOptions adjusts the readers of documents and of queries. The zero value works.
type ReadOptions struct {
	// Collection picks one collection of a dump or of a capture of queries, as
	// "shop.orders" or "orders". Files that name no collection ignore it.
	Collection string
	// MaxCount and MaxBytes bound what is kept: documents or operations, and their BSON.
	MaxCount int
	MaxBytes int64
	// Progress is called, on the caller's goroutine, with the bytes read so far
	// and the size of the file, which is 0 if unknown.
	Progress func(read, total int64)
}

// readOptions checks the options that a reader was given, and fills in the defaults.
func readOptions(options []ReadOptions, defaultCount int) (input.Options, error) {
	given, err := option.One(options)
	o := input.Options(given)
	if err != nil {
		return o, err
	}
	if o.MaxCount < 0 || o.MaxBytes < 0 {
		return o, mongoerr.New(mongoerr.BadValue, "the limits of ReadOptions cannot be negative")
	}
	o.MaxCount = cmp.Or(o.MaxCount, defaultCount)
	o.MaxBytes = cmp.Or(o.MaxBytes, DefaultMaxBytes)
	return o, nil
}

// A ChoiceError lists a dump's collections when [ReadOptions].Collection does
// not settle which to read. Its fields are Wanted and Namespaces.
type ChoiceError = dump.ChoiceError

// ReadFile reads the documents of a mongoexport file (JSON in any layout, or
// CSV) or of a mongodump folder, .bson file or archive. Any may be gzipped.
func ReadFile(ctx context.Context, path string, options ...ReadOptions) (*Dataset, error) {
	return readDataset(options, DefaultMaxDocuments, func(o input.Options) (*ingest.Sample, error) {
		return ingest.ReadFile(ctx, path, o)
	})
}

// Read is [ReadFile] for a stream, such as standard input. It cannot stop while r blocks.
func Read(ctx context.Context, r io.Reader, options ...ReadOptions) (*Dataset, error) {
	return readDataset(options, DefaultMaxDocuments, func(o input.Options) (*ingest.Sample, error) {
		return ingest.Read(ctx, input.Stream(r), o)
	})
}

func readDataset(options []ReadOptions, count int, read func(input.Options) (*ingest.Sample, error)) (*Dataset, error) {
	o, err := readOptions(options, count)
	if err != nil {
		return nil, err
	}
	sample, err := read(o)
	if err != nil {
		return nil, err
	}
	return newDataset(sample), nil
}
