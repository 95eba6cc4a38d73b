package extjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/prose"
)

// An envelope is a file's only document, which has no _id and holds the real ones in an array,
// as in {"documents": […]} or {"cursor": {"firstBatch": […]}}. APIs and scripts write them.
type envelope struct {
	hasID  bool
	paths  []string // of its arrays of documents
	starts []int    // the offset of each one's opening bracket
}

// openEnvelope returns a scanner of the file's documents: those in its envelope if it has one, and then a note too.
// wanted picks among several arrays, by the name of a collection.
func openEnvelope(s *Scanner, wanted string) (_ *Scanner, note string, err error) {
	first, err := s.Next()
	whole := err == nil
	switch {
	case whole:
		second, err := s.Next()
		if !errors.Is(err, io.EOF) {
			s.unread(scanned{first, nil}, scanned{second, err})
			return s, "", nil
		}
		s.unread(scanned{first, nil})
	case len(s.rest) > input.MaxText: // too long for a document, but not for an envelope
		first = Piece{Text: s.rest, Line: s.line}
		s.unread(scanned{err: err})
	default:
		s.unread(scanned{err: err})
		return s, "", nil
	}
	var e envelope
	e.search(json.NewDecoder(bytes.NewReader(first.Text)), first.Text, "", 0)
	if e.hasID || len(e.paths) == 0 {
		return s, "", nil
	}
	at := slices.IndexFunc(e.paths, func(path string) bool {
		return wanted == path || strings.HasSuffix(wanted, "."+path)
	})
	if at < 0 && len(e.paths) > 1 {
		return nil, "", input.Refuse(first.Line, "the file is one document with several arrays of documents (%s); "+
			"name one as the collection, or save it alone", prose.FirstFew(e.paths, 10))
	}
	start := e.starts[max(at, 0)]
	inner := &Scanner{rest: first.Text[start:], line: first.lineAt(start), err: io.EOF}
	inner.atArrayEnd = func() error { return io.EOF }
	if !whole {
		inner.r, inner.err = s.r, s.err
		inner.atArrayEnd = func() error { return inner.skipEnvelopeEnd(at >= 0) }
	}
	return inner, fmt.Sprintf("The file is one document, so those in its array %q were read in its place.",
		e.paths[max(at, 0)]), nil
}

// search looks through the value that comes next. It stops quietly where the text ends or is not JSON.
func (e *envelope) search(decoder *json.Decoder, text []byte, path string, depth int) bool {
	const deepest = 4
	value := bytes.TrimLeft(text[decoder.InputOffset():], ": \t\r\n")
	if arrayOfDocuments.Match(value) {
		e.paths = append(e.paths, path)
		e.starts = append(e.starts, len(text)-len(value))
	}
	if !bytes.HasPrefix(value, []byte("{")) || depth == deepest {
		return decoder.Decode(new(json.RawMessage)) == nil
	}
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		token, _ := decoder.Token()
		name, isName := token.(string)
		e.hasID = e.hasID || depth == 0 && name == "_id"
		if !isName || e.hasID || !e.search(decoder, text, strings.TrimPrefix(path+"."+name, "."), depth+1) {
			return false
		}
	}
	_, err = decoder.Token()
	return err == nil
}

var (
	// An array of values such as {"$oid": …} is not one of documents.
	arrayOfDocuments = regexp.MustCompile(`^\[\s*\{\s*"[^$]`)
	laterArray       = regexp.MustCompile(`\[\s*\{`)
)

// skipEnvelopeEnd checks what follows the array of an envelope that was too long to search beforehand.
func (s *Scanner) skipEnvelopeEnd(wasChosen bool) error {
	for len(s.rest) <= input.MaxText && s.fill() {
		continue
	}
	switch {
	case wasChosen:
	case laterArray.Match(s.rest):
		return input.Refuse(s.line, "more arrays of documents follow the first; save the one that you want alone")
	case !errors.Is(s.err, io.EOF) && s.err != nil:
		return s.err
	case !bytes.HasSuffix(bytes.TrimSpace(s.rest), []byte("}")):
		return input.Refuse(s.line, "the document around the array never closes; the file is cut short")
	}
	return io.EOF
}
