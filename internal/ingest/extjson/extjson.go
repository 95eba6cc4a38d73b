// Package extjson reads files of Extended JSON, as mongoexport writes them.
//
// One goroutine finds where each document ends, which is cheap; all the cores then convert the
// documents, in one pass over each. The rarer wrappers, such as $binary, go to the driver's parser, which
// is too slow and too forgiving for the whole job. A document that is not JSON is read as the shell prints it.
package extjson

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// Read gives every document of a text to sink. wanted is the name of a collection, if the user gave one.
// The notes say what it decided that a user might not expect.
func Read(r io.Reader, wanted string, sink input.Sink) (notes []string, err error) {
	scanner, note, err := openEnvelope(NewScanner(r), wanted)
	if err != nil {
		return nil, err
	}
	if note != "" {
		notes = append(notes, note)
	}
	return notes, readAll(scanner, sink)
}

func readAll(scanner *Scanner, sink input.Sink) error {
	pipeline := input.Pipeline{Sink: sink}
	for {
		batch, err := nextBatch(scanner)
		convert := func(docs []bson.Raw) ([]bson.Raw, error) { return appendAll(docs, batch) }
		if !pipeline.Go(convert) || errors.Is(err, io.EOF) {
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
			return batch, input.Refuse(piece.Line, "%q is not a document; the file may hold only {…} documents, "+
				"one after another or in one array", input.Excerpt(string(piece.Text)))
		}
		batch, size = append(batch, piece), size+len(piece.Text)
	}
	return batch, nil
}

// appendAll puts the documents end to end in one block, which is cheaper to keep than an allocation for each.
func appendAll(docs []bson.Raw, batch []Piece) ([]bson.Raw, error) {
	var c converter
	block, ends := make([]byte, 0, blockSize), make([]int, 0, len(batch))
	for _, piece := range batch {
		doc, err := c.parse(piece)
		if err != nil {
			return nil, err
		}
		if err := rawbson.Validate(doc); err != nil {
			return nil, input.OnLine(piece.Line, err)
		}
		block = append(block, doc...)
		ends = append(ends, len(block))
	}
	block = bytes.Clone(block) // without its spare room
	start := 0
	for _, end := range ends {
		docs = append(docs, block[start:end:end])
		start = end
	}
	return docs, nil
}

// Parse turns a piece into BSON. The caller checks its size and depth.
func (p Piece) Parse() (bson.Raw, error) { return new(converter).parse(p) }

// ParseRecord is [Piece.Parse] for what a server logged. A log shows a client's {$oid: "123"} as it was sent,
// so a wrapper that is not valid Extended JSON stays the document that it was.
func (p Piece) ParseRecord() (bson.Raw, error) { return (&converter{keepsBadWrappers: true}).parse(p) }

// ParseShell is [Piece.Parse] for the shell's syntax alone.
func (p Piece) ParseShell() (bson.Raw, error) {
	if err := p.CheckUTF8(); err != nil {
		return nil, err
	}
	doc, err := rawbson.ParseShell(string(p.Text))
	return doc, input.OnLine(p.Line, err)
}

// parse returns bytes that are valid until the next call.
func (c *converter) parse(p Piece) (bson.Raw, error) {
	doc, err := c.convert(p)
	if err == nil && utf8.Valid(p.Text) {
		return doc, nil
	}
	if offset, cause := syntaxFault(p.Text); cause != nil {
		if isShellSyntax(p.Text, offset) {
			return p.ParseShell()
		}
		return nil, p.refuseSyntax(offset, cause)
	}
	if errors.Is(err, errSyntax) {
		err = p.refuseSyntax(0, err)
	}
	return nil, cmp.Or(p.CheckUTF8(), err)
}

// isShellSyntax reports whether JSON's first fault is where the shell's syntax differs:
// at a name, a constructor, a quote, a pattern, a sign or a point, or after a last comma.
func isShellSyntax(text []byte, fault int) bool {
	next, _ := utf8.DecodeRune(text[fault:])
	before := bytes.TrimSpace(text[:fault])
	startsName := bytes.HasSuffix(before, []byte(",")) || bytes.HasSuffix(before, []byte("{"))
	return unicode.IsLetter(next) || strings.ContainsRune("'`/+.", next) || startsName && next != '{'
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
	return input.Refuse(p.lineAt(offset),
		"the document that starts on line %d is not JSON at %q (%v); correct it, or export the data again",
		p.Line, near, cause)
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
