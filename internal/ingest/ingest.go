// Package ingest reads a collection's documents from whatever people have: an export, a dump or a spreadsheet.
//
// It tells the format from a file's first bytes, hands the file to that format's package, and keeps a
// uniform sample of what comes back. Where a file could mean two things, it is refused or a note says
// which was taken. Package querylog does the same for queries, and package live reads a running server.
package ingest

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"os"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/dump"
	"github.com/shardarium/shardarium/internal/ingest/extjson"
	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/ingest/table"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/reservoir"
)

// A Sample is a collection's documents, or a uniform sample of them.
type Sample struct {
	dump.Collection // the zero value, unless the source describes the collection

	Docs             []bson.Raw // valid BSON
	Documents, Bytes int64      // of the whole source
	Notes            []string   // what the reader decided, for the user to see
}

// ReadFile reads a file, or a dump's folder.
func ReadFile(ctx context.Context, path string, o input.Options) (*Sample, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	var collection dump.Collection
	dataPath := path
	if info.IsDir() {
		collection, dataPath, err = dump.Find(ctx, path, o.Collection)
	} else {
		collection, err = dump.Beside(ctx, path)
	}
	if err != nil {
		return nil, input.Within(path, err)
	}
	return input.WithFile(dataPath, func(s input.Source) (*Sample, error) { return read(ctx, s, o, collection) })
}

// Read reads a stream.
func Read(ctx context.Context, s input.Source, o input.Options) (*Sample, error) {
	return read(ctx, s, o, dump.Collection{})
}

func read(ctx context.Context, s input.Source, o input.Options, collection dump.Collection) (*Sample, error) {
	content, err := s.Open(ctx, o.Progress)
	if err != nil {
		return nil, err
	}
	kept := newSampler(o, s.Size)
	sample := &Sample{Collection: collection}
	switch head, _ := content.Peek(8); {
	case bytes.HasPrefix(head, []byte(dump.ArchiveMagic)):
		sample.Collection, err = dump.ReadArchive(content, o.Collection, kept.Add)
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		err = mongoerr.Unsupported("a zip file or an Excel workbook (unpack it, or save it as CSV)")
	case s.Extension == ".bson" || looksLikeBSON(head):
		err = dump.ReadBSON(content, min(s.Size, o.MaxBytes, largestFirstBlock), kept.Add)
	default:
		if text := input.Text(content); isJSON(text, s.Extension) {
			err = extjson.Read(text, kept.Add)
		} else {
			sample.Notes, err = table.Read(ctx, text, kept.Add)
		}
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	if kept.Count == 0 {
		return nil, mongoerr.New(mongoerr.BadValue, "there are no documents to read; check that the export worked")
	}
	sample.Docs, sample.Documents, sample.Bytes = kept.Finish(), kept.Count, kept.Bytes
	return sample, nil
}

// largestFirstBlock bounds the memory that is set aside for a .bson file before it is read.
const largestFirstBlock = 256 << 20

func newSampler(o input.Options, expectedBytes int64) *reservoir.Sampler[bson.Raw] {
	return &reservoir.Sampler[bson.Raw]{
		MaxCount: int64(o.MaxCount), MaxBytes: o.MaxBytes, ExpectedBytes: expectedBytes,
		Size:   func(doc bson.Raw) int { return len(doc) },
		Detach: func(doc bson.Raw) bson.Raw { return bytes.Clone(doc) },
	}
}

// looksLikeBSON reports whether a stream starts with a document's length. UTF-8
// text never does, as that takes a zero byte, but UTF-16's byte-order mark might.
func looksLikeBSON(head []byte) bool {
	return len(head) > 4 && dump.IsLength(binary.LittleEndian.Uint32(head)) &&
		!bytes.HasPrefix(head, []byte("\xff\xfe")) && !bytes.HasPrefix(head, []byte("\xfe\xff"))
}

func isJSON(text *bufio.Reader, extension string) bool {
	switch extension {
	case ".json", ".jsonl", ".ndjson":
		return true
	case ".csv", ".tsv":
		return false
	}
	head, _ := text.Peek(input.HeadSize)
	head = bytes.TrimSpace(head)
	return len(head) == 0 || head[0] == '{' || head[0] == '['
}
