package dump

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	firstBlockSize = 32 << 10
	blockSize      = 1 << 20
	terminator     = 0xffffffff // stands in place of a length, to end a part of an archive
)

var errTerminator = errors.New("terminator")

// ReadBSON gives every document of a .bson file to sink. The first so many bytes go into one
// block, since a heap that grows by small steps is collected over and over.
func ReadBSON(r io.Reader, expected int64, sink input.Sink) error {
	f, pipeline := framer{r: r, rest: make([]byte, 0, expected)}, input.Pipeline{Sink: sink}
	for {
		run, err := f.next(blockSize)
		switch {
		case errors.Is(err, io.EOF):
			return pipeline.Finish(nil)
		case errors.Is(err, errTerminator):
			return pipeline.Finish(damaged(f.offset-4, "a document claims a length of -1"))
		case err != nil || !pipeline.Go(run.appendTo):
			return pipeline.Finish(err)
		}
	}
}

func damaged(offset int64, format string, args ...any) error {
	return mongoerr.New(mongoerr.InvalidBSON,
		"byte %d: %s; the dump is damaged, so copy or make it again", offset, fmt.Sprintf(format, args...))
}

// A run is whole documents end to end, whose insides are still unchecked.
type run struct {
	data   []byte
	count  int
	offset int64
}

func (r run) appendTo(docs []bson.Raw) ([]bson.Raw, error) {
	docs = slices.Grow(docs, r.count)
	for at := 0; at < len(r.data); {
		end := at + int(binary.LittleEndian.Uint32(r.data[at:]))
		docs = append(docs, r.data[at:end:end])
		if err := rawbson.Validate(r.data[at:end]); err != nil {
			return nil, fmt.Errorf("the document at byte %d: %w", r.offset+int64(at), err)
		}
		at = end
	}
	return docs, nil
}

// A framer cuts a stream into runs by the documents' lengths.
type framer struct {
	r      io.Reader
	rest   []byte // read, and not yet returned
	offset int64  // of rest in the stream
	err    error  // what follows rest
}

// next returns at least one document, and more while they are at hand and
// within size. Otherwise it returns errTerminator, io.EOF, or a fault.
func (f *framer) next(size int) (run, error) {
	if err := f.need(4); err != nil {
		return run{}, err
	}
	length := binary.LittleEndian.Uint32(f.rest)
	if length == terminator {
		f.skip(4)
		return run{}, errTerminator
	}
	if !IsLength(length) {
		return run{}, damaged(f.offset, "a document claims a length of %d bytes, and BSON allows 5 bytes to 16MB",
			length)
	}
	if err := f.need(int(length)); err != nil {
		return run{}, err
	}
	end, count := int(length), 1
	for ; end < size && end+4 <= len(f.rest); count++ {
		length = binary.LittleEndian.Uint32(f.rest[end:])
		if !IsLength(length) || end+int(length) > len(f.rest) {
			break
		}
		end += int(length)
	}
	r := run{data: f.rest[:end], count: count, offset: f.offset}
	f.skip(end)
	return r, nil
}

// LooksLikeBSON reports whether a stream starts with a document's length. UTF-8
// text never does, as that takes a zero byte, but UTF-16's byte-order mark might.
func LooksLikeBSON(head []byte) bool {
	return len(head) > 4 && IsLength(binary.LittleEndian.Uint32(head)) &&
		!bytes.HasPrefix(head, []byte("\xff\xfe")) && !bytes.HasPrefix(head, []byte("\xfe\xff"))
}

// IsLength reports whether a document can be that long.
func IsLength(n uint32) bool { return 5 <= n && n <= rawbson.MaxSize }

func (f *framer) skip(n int) { f.rest, f.offset = f.rest[n:], f.offset+int64(n) }

// need reads until n bytes are at hand. It never reuses memory, since documents point into it.
func (f *framer) need(n int) error {
	if len(f.rest) < n && f.err == nil {
		kept, want := len(f.rest), n+int(min(firstBlockSize+f.offset, blockSize))
		if cap(f.rest) < n {
			f.rest = append(make([]byte, 0, want), f.rest...)
		}
		var read int
		read, f.err = input.Fill(f.r, f.rest[kept:min(want, cap(f.rest))])
		f.rest = f.rest[:kept+read]
	}
	switch {
	case len(f.rest) >= n:
		return nil
	case len(f.rest) > 0 && errors.Is(f.err, io.EOF):
		return damaged(f.offset, "the file is cut short, %d bytes into a document", len(f.rest))
	}
	return f.err
}
