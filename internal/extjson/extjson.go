// Package extjson reads files of Extended JSON, as mongoexport writes them.
//
// One goroutine finds where each document ends, which is cheap; all the cores
// then run the driver's parser. That parser forgives too much, so the text must
// first prove to be strict JSON that BSON can hold without loss.
package extjson

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/input"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// Read gives every document of a text to sink.
func Read(r io.Reader, sink input.Sink) error {
	scanner, pipeline := NewScanner(r), input.Pipeline{Sink: sink}
	for {
		batch, err := nextBatch(scanner)
		if !pipeline.Go(func() ([]bson.Raw, error) { return parseAll(batch) }) || errors.Is(err, io.EOF) {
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

func parseAll(batch []Piece) ([]bson.Raw, error) {
	docs := make([]bson.Raw, len(batch))
	var parser parser
	for i, piece := range batch {
		doc, err := parser.parse(piece)
		if err != nil {
			return nil, err
		}
		if err := rawbson.Validate(doc); err != nil {
			return nil, input.OnLine(piece.Line, err)
		}
		docs[i] = doc
	}
	return docs, nil
}

// Parse turns a piece into BSON. The caller checks its size and depth.
func (p Piece) Parse() (bson.Raw, error) { return new(parser).parse(p) }

// A parser keeps the driver's decoder between documents, since setting one up is dear.
type parser struct {
	text    bytes.Reader
	decoder *bson.Decoder
}

func (r *parser) decode(text []byte) (doc bson.Raw, err error) {
	r.text.Reset(text)
	if r.decoder == nil {
		values, err := bson.NewExtJSONValueReader(&r.text, false)
		if err != nil {
			return nil, err
		}
		r.decoder = bson.NewDecoder(values)
	}
	if err = r.decoder.Decode(&doc); err != nil {
		r.decoder = nil // it stopped inside the document
	}
	return doc, err
}

func (r *parser) parse(p Piece) (bson.Raw, error) {
	if offset, cause := syntaxFault(p.Text); cause != nil {
		return nil, p.refuseSyntax(offset, cause)
	}
	if err := cmp.Or(p.CheckUTF8(), p.checkLossless()); err != nil {
		return nil, err
	}
	doc, err := r.decode(p.Text)
	if err != nil && looseDate.Match(p.Text) {
		doc, err = r.decode(looseDate.ReplaceAllFunc(p.Text, strictDate))
	}
	if err != nil {
		return nil, input.Refuse(p.Line, "the document is not valid Extended JSON: %s; write values as mongoexport does, such as {\"$date\": \"2024-01-31T08:00:00Z\"}", input.Excerpt(err.Error()))
	}
	return doc, nil
}

// looseDate is a $date in ISO 8601 that may have a space for the T, or lack the zone, the seconds or the time.
var looseDate = regexp.MustCompile(`\{\s*"\$date"\s*:\s*"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?(Z|[+-]\d\d:?\d\d)?)?"`)

// strictDate completes a looseDate. Without a zone it is in UTC, as MongoDB's dates are.
func strictDate(match []byte) []byte {
	part := looseDate.FindStringSubmatch(string(match))
	return []byte(`{"$date":"` + part[1] + "T" + cmp.Or(part[2], "00:00") + cmp.Or(part[3], ":00") + cmp.Or(part[4], "Z") + `"`)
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

// checkLossless refuses valid JSON that the driver would quietly change.
func (p Piece) checkLossless() error {
	text := p.Text
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			end := closingQuote(text, i)
			if hasLoneSurrogate(text[i:end]) {
				return input.Refuse(p.lineAt(i), "%s holds half of a \\u surrogate pair, which is no character; remove it", input.Excerpt(string(text[i:end+1])))
			}
			i = end
		case c == '-' || '0' <= c && c <= '9':
			number := text[i : i+bytes.IndexAny(text[i:], ",}] \t\r\n")]
			const surelyFits = 18
			if len(number) > surelyFits && !bytes.ContainsAny(number, ".eE") {
				if _, err := strconv.ParseInt(string(number), 10, 64); err != nil {
					return input.Refuse(p.lineAt(i), "%s does not fit in 64 bits; write it as a string, as {\"$numberDecimal\": \"…\"}, or with .0 to round it", input.Excerpt(string(number)))
				}
			}
			i += len(number) - 1
		}
	}
	return nil
}

func hasLoneSurrogate(text []byte) bool {
	escaped := func(text []byte) rune {
		if !bytes.HasPrefix(text, []byte(`\u`)) {
			return 0
		}
		code, _ := strconv.ParseUint(string(text[2:6]), 16, 16) // the text is valid JSON
		return rune(code)
	}
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return false
		}
		if first := escaped(text[i:]); utf16.IsSurrogate(first) {
			if i += len(`\ud83d`); utf16.DecodeRune(first, escaped(text[i:])) == utf8.RuneError {
				return true
			}
		}
		text = text[i+2:]
	}
}
