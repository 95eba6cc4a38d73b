// Package input is the plumbing under every file reader: it unzips, decodes
// text, stops when asked, and spreads parsing over the cores without letting
// their number change the result.
package input

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// MaxText is the most text that one document or row may take. JSON spends
// several bytes on each byte of BSON, so it is well above 16MB.
const MaxText = 64 << 20

// HeadSize is how far a reader from this package can peek.
const HeadSize = 64 << 10

// Refuse returns the error for a fault on a line of text.
func Refuse(line int, format string, args ...any) error {
	return OnLine(line, mongoerr.New(mongoerr.FailedToParse, format, args...))
}

// OnLine adds a line number to an error, if there is one.
func OnLine(line int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("line %d: %w", line, err)
}

// NotUTF8 refuses a line in another encoding.
func NotUTF8(line int) error {
	return Refuse(line, "the text is not UTF-8; save the file as UTF-8")
}

// Within says where an error arose, unless the place has no name.
func Within(place string, err error) error {
	if err == nil || place == "" {
		return err
	}
	return fmt.Errorf("%s: %w", place, err)
}

// Excerpt shortens users' text for a message.
func Excerpt(text string) string {
	const most = 60
	if len(text) > most {
		return string(bytes.ToValidUTF8([]byte(text[:most]), nil)) + "…"
	}
	return text
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// Watch returns a reader that fails once ctx is done, and otherwise tells
// progress, if there is one, how many bytes have passed.
func Watch(ctx context.Context, r io.Reader, progress func(bytes int64)) io.Reader {
	var total int64
	return readerFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		n, err := r.Read(p)
		if total += int64(n); n > 0 && progress != nil {
			progress(total)
		}
		return n, err
	})
}

// Buffer returns a reader that can peek. Unlike a bare bufio.Reader, it does not
// forget an error that a peek ran into.
func Buffer(r io.Reader) *bufio.Reader {
	var failure error
	return bufio.NewReaderSize(readerFunc(func(p []byte) (n int, _ error) {
		if failure == nil {
			n, failure = r.Read(p)
		}
		return n, failure
	}), HeadSize)
}

// Unzip returns r's content, decompressed if it is gzip.
func Unzip(ctx context.Context, r io.Reader) (*bufio.Reader, error) {
	plain := Buffer(r)
	if head, _ := plain.Peek(3); string(head) != "\x1f\x8b\x08" {
		return plain, nil
	}
	var offset int64
	explain := func(err error) error {
		if err == nil || errors.Is(err, io.EOF) || ctx.Err() != nil {
			return err
		}
		return mongoerr.New(mongoerr.FailedToParse,
			"the gzip data is cut short or damaged after %d unpacked bytes (%v); copy the file again", offset, err)
	}
	zipped, err := gzip.NewReader(plain)
	if err != nil {
		return nil, explain(err)
	}
	return Buffer(Watch(ctx, readerFunc(func(p []byte) (int, error) {
		n, err := zipped.Read(p)
		offset += int64(n)
		return n, explain(err)
	}), nil)), nil
}

// Text returns r as UTF-8, following its byte-order mark if it has one.
// Where lines end in a carriage return alone, as Excel for Mac may save them, each becomes a line feed.
func Text(r io.Reader) *bufio.Reader {
	text := Buffer(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if head, _ := text.Peek(HeadSize); bytes.ContainsRune(head, '\n') || !bytes.ContainsRune(head, '\r') {
		return text
	}
	return Buffer(readerFunc(func(p []byte) (int, error) {
		n, err := text.Read(p)
		copy(p, bytes.ReplaceAll(p[:n], []byte{'\r'}, []byte{'\n'}))
		return n, err
	}))
}

// Fill reads until p is full or the input ends. It returns io.EOF only at a clean end.
func Fill(r io.Reader, p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = r.Read(p[n:])
		n += more
	}
	return n, err
}
