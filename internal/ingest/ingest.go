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
	"os"
	"regexp"
	"strings"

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
	ServerVersion    string     // such as "7.0.34"; empty unless the source is a server
}

// ReadFile reads a file, or a dump's folder.
func ReadFile(ctx context.Context, path string, o input.Options) (*Sample, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if dump.IsMetadata(path) {
		return nil, mongoerr.New(mongoerr.BadValue,
			"%s only describes a collection; give the .bson file beside it", path)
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
	// The database's name is only that of the folder, and a lone file may have been copied anywhere.
	if database, name, _ := strings.Cut(o.Collection, "."); !info.IsDir() && name == collection.Name && name != "" {
		collection.Database = database
	}
	sample, err := input.WithFile(dataPath, func(s input.Source) (*Sample, error) { return Read(ctx, s, o) })
	if err == nil && collection.Name != "" {
		sample.Collection = collection
	}
	return sample, err
}

// Read reads a stream.
func Read(ctx context.Context, s input.Source, o input.Options) (*Sample, error) {
	content, err := s.Open(ctx, o.Progress)
	if err != nil {
		return nil, err
	}
	if input.IsBundle(content) {
		return readBundle(ctx, content, s, o)
	}
	return readContent(ctx, content, s, o)
}

func readContent(ctx context.Context, content *bufio.Reader, s input.Source, o input.Options) (_ *Sample, err error) {
	kept := newSampler(o, s.Size)
	sample := &Sample{}
	switch head, _ := content.Peek(8); {
	case bytes.HasPrefix(head, []byte(dump.ArchiveMagic)):
		sample.Collection, err = dump.ReadArchive(content, o.Collection, kept.Add)
	case s.Extension == ".bson" || dump.LooksLikeBSON(head):
		err = dump.ReadBSON(content, min(s.Size, o.MaxBytes, largestFirstBlock), kept.Add)
	default:
		if text := input.Text(content); isJSON(text, s.Extension) {
			sample.Notes, err = extjson.Read(text, o.Collection, kept.Add)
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
	return sample, checkNotPages(sample.Docs[0])
}

// checkNotPages refuses what is surely not a document but a page of them, from an API or a cursor.
func checkNotPages(first bson.Raw) error {
	if !input.Field(first, "_id").IsZero() {
		return nil
	}
	for _, path := range []string{"documents", "data", "results", "cursor.firstBatch", "cursor.nextBatch"} {
		if !first.Lookup(strings.Split(path+".0._id", ".")...).IsZero() {
			return mongoerr.New(mongoerr.BadValue,
				"the file's documents have no _id, but those in their %q arrays do; "+
					"if these are pages of results, save the documents in them one after another", path)
		}
	}
	return nil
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

// jsonStart matches a document, an array, or a comment such as Robo 3T puts before each document.
var jsonStart = regexp.MustCompile(`^\s*(?:[{[]|/[/*]|\x60{3}js|$)`)

func isJSON(text *bufio.Reader, extension string) bool {
	switch extension {
	case ".json", ".jsonl", ".ndjson":
		return true
	case ".csv", ".tsv":
		return false
	}
	head, _ := text.Peek(input.HeadSize)
	return jsonStart.Match(head)
}
