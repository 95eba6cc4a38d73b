// Package extjson reads files of Extended JSON, as mongoexport writes them.
//
// One goroutine finds where each document ends, which is cheap; all the cores
// then convert the documents, in one pass over each. The text must be strict
// JSON that BSON can hold without loss. The rarer wrappers, such as $binary, go
// to the driver's parser, which is too slow and too forgiving for the whole job.
package extjson

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// Read gives every document of a text to sink.
func Read(r io.Reader, sink input.Sink) error {
	scanner, pipeline := NewScanner(r), input.Pipeline{Sink: sink}
	for {
		batch, err := nextBatch(scanner)
		if !pipeline.Go(func(docs []bson.Raw) ([]bson.Raw, error) { return appendAll(docs, batch) }) || errors.Is(err, io.EOF) {
			return pipeline.Finish(nil)
		}
		if err != nil {
			return pipeline.Finish(err)
		}
	}
}

func nextBatch(scanner *Scanner) (batch []Piece, err error) {
	for size := 0; size < blockSize; {
		piece, err := scanner.Next()
		if err != nil {
			return batch, err
		}
		if !piece.IsDocument() {
			return batch, input.Refuse(piece.Line, "%q is not a document; the file may hold only {…} documents, one after another or in one array", input.Excerpt(string(piece.Text)))
		}
		batch, size = append(batch, piece), size+len(piece.Text)
	}
	return batch, nil
}

func appendAll(docs []bson.Raw, batch []Piece) ([]bson.Raw, error) {
	var c converter
	for _, piece := range batch {
		doc, err := c.parse(piece)
		if err != nil {
			return nil, err
		}
		if err := rawbson.Validate(doc); err != nil {
			return nil, input.OnLine(piece.Line, err)
		}
		docs = append(docs, doc)
	}
	return docs, nil
}

// Parse turns a piece into BSON. The caller checks its size and depth.
func (p Piece) Parse() (bson.Raw, error) { return new(converter).parse(p) }

func (c *converter) parse(p Piece) (bson.Raw, error) {
	doc, err := c.convert(p)
	if err == nil && utf8.Valid(p.Text) {
		return bytes.Clone(doc), nil
	}
	if offset, cause := syntaxFault(p.Text); cause != nil {
		return nil, p.refuseSyntax(offset, cause)
	}
	if errors.Is(err, errSyntax) {
		err = p.refuseSyntax(0, err)
	}
	return nil, cmp.Or(p.CheckUTF8(), err)
}

// syntaxFault finds the first byte that is not JSON.
func syntaxFault(text []byte) (offset int, cause error) {
	if json.Valid(text) {
		return 0, nil
	}
	cause = json.Unmarshal(text, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](cause); ok {
		offset = max(0, int(syntax.Offset)-1)
	}
	return offset, cause
}

func (p Piece) refuseSyntax(offset int, cause error) error {
	near, _, _ := bytes.Cut(p.Text[offset:min(len(p.Text), offset+30)], []byte{'\n'})
	return input.Refuse(p.lineAt(offset), "the document that starts on line %d is not JSON at %q (%v); correct it, or export the data again", p.Line, near, cause)
}

// CheckUTF8 refuses a piece in another encoding.
func (p Piece) CheckUTF8() error {
	number := p.Line
	for line := range bytes.Lines(p.Text) {
		if !utf8.Valid(line) {
			return input.NotUTF8(number)
		}
		number++
	}
	return nil
}
