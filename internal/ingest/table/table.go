// Package table turns CSV back into documents.
//
// CSV has no types, and one cell cannot tell them: 12345 may be a postcode, and
// 01/02/2024 two different days. A whole column usually can. So the text is
// read twice: once to find the one reading that suits all the cells of each
// column, and once to apply it. A column that leaves a doubt is refused.
package table

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// Read gives a document for each row to sink. The notes say what it decided that a user might not expect.
func Read(ctx context.Context, text *bufio.Reader, sink input.Sink) (notes []string, err error) {
	head, _ := text.Peek(input.HeadSize)
	l := detectLayout(head)
	var copied spool
	defer copied.discard()
	h, notes, err := survey(l, io.TeeReader(text, &copied))
	if err != nil || h == nil {
		return nil, err
	}
	again, err := copied.reader()
	if err != nil {
		return nil, err
	}
	return notes, convert(l.rows(input.Watch(ctx, again, nil)), h, sink)
}

// survey reads the header and settles each column's reading. An empty text has no header.
func survey(l layout, text io.Reader) (h *header, notes []string, err error) {
	rows := l.rows(text)
	names, err := rows.header()
	if errors.Is(err, io.EOF) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	if h, err = parseHeader(names, l); err != nil {
		return nil, nil, input.OnLine(rows.line, err)
	}
	notes = h.notes
	if rows.title != "" {
		notes = append(notes, fmt.Sprintf("The header is on line %d. Skipped above it: %q.",
			rows.line, input.Excerpt(rows.title)))
	}
	for {
		cells, err := rows.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, nil, err
		}
		for i, c := range h.columns {
			if err := c.observe(cells[i], rows.line); err != nil {
				return nil, nil, err
			}
		}
	}
	for _, c := range h.columns {
		note, err := c.settle()
		if err != nil {
			return nil, nil, err
		}
		if note != "" {
			notes = append(notes, note)
		}
	}
	return h, notes, nil
}

func convert(rows *rows, h *header, sink input.Sink) error {
	if _, err := rows.header(); err != nil {
		return err
	}
	var scratch []byte
	var one [1]bson.Raw
	for {
		cells, err := rows.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		scratch, err = appendParts(scratch[:0], h.root.children, bsoncore.TypeEmbeddedDocument, cells)
		if err == nil {
			err = rawbson.Validate(scratch)
		}
		if err != nil {
			return input.OnLine(rows.line, err)
		}
		one[0] = bytes.Clone(scratch)
		sink(one[:])
	}
}

// A spool keeps a stream for a second pass: in memory while it is small, then in a temporary file.
type spool struct {
	memory bytes.Buffer
	file   *os.File
}

const spoolMemory = 32 << 20

func (s *spool) Write(p []byte) (n int, err error) {
	if s.file == nil && s.memory.Len() < spoolMemory {
		return s.memory.Write(p)
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "shardarium-*.csv"); err != nil {
			return 0, err
		}
	}
	return s.file.Write(p)
}

func (s *spool) reader() (io.Reader, error) {
	if s.file == nil {
		return &s.memory, nil
	}
	_, err := s.file.Seek(0, io.SeekStart)
	return io.MultiReader(&s.memory, s.file), err
}

func (s *spool) discard() {
	if s.file != nil {
		s.file.Close()
		os.Remove(s.file.Name())
	}
}
