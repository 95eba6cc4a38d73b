package workload

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/dump"
	"github.com/shardarium/shardarium/internal/extjson"
	"github.com/shardarium/shardarium/internal/input"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/table"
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

func oneOption(options []ReadOptions, defaultCount int) (ReadOptions, error) {
	var o ReadOptions
	if len(options) > 0 {
		o = options[0]
	}
	if len(options) > 1 || o.MaxCount < 0 || o.MaxBytes < 0 {
		return o, mongoerr.New(mongoerr.BadValue, "give at most one ReadOptions, with no negative limit")
	}
	o.MaxCount, o.MaxBytes = cmp.Or(o.MaxCount, defaultCount), cmp.Or(o.MaxBytes, DefaultMaxBytes)
	return o, nil
}

// A Dataset is a file's documents, or a uniform sample of them.
type Dataset struct {
	Docs []bson.Raw // valid BSON, in the file's order
	// Documents and Bytes count the whole file, as BSON.
	Documents, Bytes int64
	Namespace        string   // known only for a dump
	Indexes          []Index  // known only for a dump
	Notes            []string // what a reader of CSV decided, for the user to see

	checked extent // of Docs, as a reader left them
}

// An extent tells, all but surely, whether a list of documents is still the same.
type extent struct {
	first *bson.Raw
	size  chunk.Size
}

// Validate returns an error that names the first of Docs that is not valid BSON.
// It does not check a reader's documents again, so leave their bytes as they are.
func (d *Dataset) Validate() error {
	if len(d.Docs) == 0 || d.checked == (extent{&d.Docs[0], sizeOf(d.Docs)}) {
		return nil
	}
	return checkEach(context.Background(), d.Docs, func(run []bson.Raw) (int, error) {
		for i, doc := range run {
			if err := rawbson.Validate(doc); err != nil {
				return i, err
			}
		}
		return 0, nil
	})
}

// Sampled reports whether Docs holds only some of the file's documents.
func (d *Dataset) Sampled() bool { return int64(len(d.Docs)) < d.Documents }

// An Index is one that a dumped collection had.
type Index struct {
	Name           string
	Key            bson.Raw
	Unique, Sparse bool
	PartialFilter  bson.Raw // nil if it covers every document
	Spec           bson.Raw // all of its options, as listIndexes gives them
}

// A ChoiceError lists a dump's collections when [ReadOptions].Collection does
// not settle which to read. Its fields are Wanted and Namespaces.
type ChoiceError = dump.ChoiceError

// ReadFile reads the documents of a mongoexport file (JSON in any layout, or
// CSV) or of a mongodump folder, .bson file or archive. Any may be gzipped.
func ReadFile(ctx context.Context, path string, options ...ReadOptions) (*Dataset, error) {
	o, err := oneOption(options, DefaultMaxDocuments)
	if err != nil {
		return nil, err
	}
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
	return withFile(dataPath, func(s source) (*Dataset, error) { return readDocuments(ctx, s, o, collection) })
}

// Read is [ReadFile] for a stream, such as standard input. It cannot stop while r blocks.
func Read(ctx context.Context, r io.Reader, options ...ReadOptions) (*Dataset, error) {
	o, err := oneOption(options, DefaultMaxDocuments)
	if err != nil {
		return nil, err
	}
	return readDocuments(ctx, source{Reader: r}, o, dump.Collection{})
}

// A source is a stream, and what its file's name and size add.
type source struct {
	io.Reader
	extension string // in lower case, less any .gz
	size      int64
}

func withFile[T any](path string, read func(source) (*T, error)) (*T, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	name := strings.TrimSuffix(strings.ToLower(path), ".gz")
	s := source{Reader: file, extension: filepath.Ext(name)}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		s.size = info.Size()
	}
	result, err := read(s)
	return result, input.Within(path, err)
}

func (s source) open(ctx context.Context, o ReadOptions) (*bufio.Reader, error) {
	return input.Unzip(ctx, input.Watch(ctx, s, func(read int64) {
		if o.Progress != nil {
			o.Progress(read, s.size)
		}
	}))
}

func readDocuments(ctx context.Context, s source, o ReadOptions, collection dump.Collection) (*Dataset, error) {
	content, err := s.open(ctx, o)
	if err != nil {
		return nil, err
	}
	sample := sampler[bson.Raw]{
		maxCount: int64(o.MaxCount), maxBytes: o.MaxBytes, expectedBytes: s.size,
		size:   func(doc bson.Raw) int { return len(doc) },
		detach: func(doc bson.Raw) bson.Raw { return bytes.Clone(doc) },
	}
	data := &Dataset{}
	switch head, _ := content.Peek(8); {
	case bytes.HasPrefix(head, []byte(dump.ArchiveMagic)):
		collection, err = dump.ReadArchive(content, o.Collection, sample.add)
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		err = mongoerr.Unsupported("a zip file or an Excel workbook (unpack it, or save it as CSV)")
	case s.extension == ".bson" || looksLikeBSON(head):
		err = dump.ReadBSON(content, min(s.size, o.MaxBytes, DefaultMaxBytes), sample.add)
	default:
		if text := input.Text(content); isJSON(text, s.extension) {
			err = extjson.Read(text, sample.add)
		} else {
			data.Notes, err = table.Read(ctx, text, sample.add)
		}
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	if sample.count == 0 {
		return nil, mongoerr.New(mongoerr.BadValue, "there are no documents to read; check that the export worked")
	}
	data.Docs, data.Documents, data.Bytes = sample.finish(), sample.count, sample.bytes
	data.Namespace, data.checked = collection.Namespace(), extent{&data.Docs[0], chunk.Size{Documents: int64(len(data.Docs)), Bytes: sample.keptBytes}}
	for _, spec := range collection.Indexes {
		data.Indexes = append(data.Indexes, Index{
			Name: textField(spec, "name"), Key: documentField(spec, "key"), Spec: spec,
			Unique: flagField(spec, "unique"), Sparse: flagField(spec, "sparse"),
			PartialFilter: documentField(spec, "partialFilterExpression"),
		})
	}
	return data, nil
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

func textField(doc bson.Raw, name string) string {
	text, _ := rawbson.Lookup(doc, name).StringValueOK()
	return text
}

func documentField(doc bson.Raw, name string) bson.Raw {
	inner, _ := rawbson.Lookup(doc, name).DocumentOK()
	return inner
}

func numberField(doc bson.Raw, name string) int64 {
	n, _ := rawbson.Lookup(doc, name).AsInt64OK()
	return n
}

// flagField reads an option that the server takes as a boolean or a number.
func flagField(doc bson.Raw, name string) bool {
	flag, _ := rawbson.Lookup(doc, name).BooleanOK()
	return flag || numberField(doc, name) != 0
}
