package extjson

import (
	"bytes"
	"errors"
	"io"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const blockSize = 256 << 10

// maxNesting allows for the levels that wrappers such as {"$date": {"$numberLong": …}} add.
const maxNesting = rawbson.MaxCommandDepth + 3

const tooDeep = "the document is nested deeper than MongoDB allows"

// A Piece is one outermost {…} of a text, or a word that stands between two.
type Piece struct {
	Text []byte // stays valid
	Line int    // where it starts, from 1
}

// IsDocument tells a document from a word.
func (p Piece) IsDocument() bool { return p.Text[0] == '{' }

// LastLine is where the piece ends.
func (p Piece) LastLine() int { return p.lineAt(len(p.Text)) }

func (p Piece) lineAt(offset int) int { return p.Line + bytes.Count(p.Text[:offset], []byte{'\n'}) }

// A Scanner cuts text into documents without parsing them. They may stand one after another or in an array,
// on one line each or on many, and may have the shell's comments, single quotes and /patterns/.
type Scanner struct {
	// Statements makes one piece of a shell statement, such as db.orders.find({…}).limit(1) or "use shop".
	Statements bool

	r          io.Reader
	rest       []byte // read, and not yet returned
	err        error  // what follows rest
	line       int
	arrayLine  int          // where the enclosing array opened, or 0
	atArrayEnd func() error // if set, the text ends with its array, and this says how
	ahead      []scanned    // put back, to be returned again
}

type scanned struct {
	piece Piece
	err   error
}

func (s *Scanner) unread(results ...scanned) { s.ahead = results }

// NewScanner returns a scanner of UTF-8 text.
func NewScanner(r io.Reader) *Scanner { return &Scanner{r: r, line: 1} }

// Next returns the next piece, or io.EOF.
func (s *Scanner) Next() (Piece, error) {
	if len(s.ahead) > 0 {
		next := s.ahead[0]
		s.ahead = s.ahead[1:]
		return next.piece, next.err
	}
	for {
		if len(s.rest) == 0 && !s.fill() {
			if errors.Is(s.err, io.EOF) && s.arrayLine > 0 {
				return Piece{}, input.Refuse(s.line,
					"the array that opens on line %d never closes; the file is cut short", s.arrayLine)
			}
			return Piece{}, s.err
		}
		switch c := s.rest[0]; {
		case c == '\n':
			s.line++
		case c == ' ' || c == '\t' || c == '\r' || c == ',' || c == ';':
		case c == '[' && s.arrayLine == 0:
			s.arrayLine = s.line
		case c == ']' && s.arrayLine > 0:
			s.arrayLine = 0
			if s.atArrayEnd != nil {
				return Piece{}, s.atArrayEnd()
			}
		default:
			piece, isComment, err := s.take()
			if !isComment {
				return piece, err
			}
			continue
		}
		s.rest = s.rest[1:]
	}
}

// take cuts off the document, comment or word at the front.
func (s *Scanner) take() (piece Piece, isComment bool, err error) {
	for {
		n, comment, fault := s.measure(s.rest)
		if n < 0 && len(s.rest) <= input.MaxText && s.fill() {
			continue
		}
		piece = Piece{Text: s.rest, Line: s.line}
		switch {
		case fault != "":
			return Piece{}, false, s.refuse(piece, n, fault)
		case n > input.MaxText || len(s.rest) > input.MaxText && n < 0:
			return Piece{}, false, s.refuse(piece, 0,
				"this document is still open after 64MB of text; MongoDB's limit is 16MB")
		case n < 0 && !errors.Is(s.err, io.EOF):
			return Piece{}, false, s.err
		case n < 0 && (piece.IsDocument() || comment && bytes.HasPrefix(s.rest, []byte("/*"))):
			return Piece{}, false, s.refuse(piece, 0, "what opens here never closes; the file is cut short")
		case n < 0:
			n = len(s.rest)
		}
		piece.Text, s.rest = s.rest[:n], s.rest[n:]
		s.line = piece.LastLine()
		return piece, comment, nil
	}
}

// refuse reports a fault at an offset, unless an earlier slip in the JSON led to it.
func (s *Scanner) refuse(p Piece, offset int, fault string) error {
	if p.IsDocument() {
		early := Piece{Text: p.Text[:min(len(p.Text), blockSize)], Line: p.Line}
		at, cause := syntaxFault(early.Text)
		isEarlier := at < len(early.Text)-1 && (offset == 0 || at < offset)
		if cause != nil && isEarlier && !isShellSyntax(early.Text, at) {
			return early.refuseSyntax(at, cause)
		}
	}
	return input.Refuse(p.lineAt(offset), "%s", fault)
}

// fill reads more. It takes a new block, since pieces point into the old one,
// and doubles it for a long document, so that measuring that again stays linear.
func (s *Scanner) fill() bool {
	if s.err != nil {
		return false
	}
	block := make([]byte, min(max(blockSize, 2*len(s.rest)), input.MaxText+blockSize))
	kept := copy(block, s.rest)
	var n int
	n, s.err = input.Fill(s.r, block[kept:])
	s.rest = block[:kept+n]
	return n > 0
}

// measure returns the length of what text starts with, or -1 if its end is not
// in sight. With a fault, n is where that lies.
func (s *Scanner) measure(text []byte) (n int, isComment bool, fault string) {
	if text[0] == '{' {
		n, fault = measureBrackets(text)
		return n, false, fault
	}
	if n, isComment = measureComment(text); isComment {
		return n, true, ""
	}
	if s.Statements && (Piece{Text: text}).IsStatement() {
		n, fault = measureStatement(text)
		return n, false, fault
	}
	const longestWord = 256
	if n = bytes.IndexAny(text[1:min(len(text), longestWord)], " \t\r\n{"); n >= 0 {
		return n + 1, false, ""
	}
	if len(text) >= longestWord {
		return longestWord, false, ""
	}
	return -1, false, ""
}

// measureBrackets measures up to the bracket that closes the first one.
func measureBrackets(text []byte) (n int, fault string) {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; c {
		case '{', '[', '(':
			if depth++; depth > maxNesting {
				return i, tooDeep
			}
		case '}', ']', ')':
			if depth--; depth == 0 {
				return i + 1, ""
			}
		case '"', '\'', '`', '/', '#':
			if length, isComment := measureComment(text[i:]); isComment {
				if length < 0 {
					return -1, ""
				}
				blank(text[i : i+length])
				continue
			}
			if i = closingQuote(text, i); i < len(text) && text[i] != c {
				return i, "a quotation mark is not closed on its line"
			}
		}
	}
	return -1, ""
}

// closingQuote finds where a string or /pattern/ ends, or else where its line or the text does.
func closingQuote(text []byte, open int) int {
	quote, inClass := text[open], false
	for i := open + 1; i < len(text); i++ {
		switch c := text[i]; {
		case c == quote && !inClass, c == '\n':
			return i
		case c == '\\':
			i++
		case quote == '/' && (c == '[' || c == ']'):
			inClass = c == '['
		}
	}
	return len(text)
}

// blank erases a comment for the parser, and keeps its lines.
func blank(comment []byte) {
	for i, c := range comment {
		if c != '\n' {
			comment[i] = ' '
		}
	}
}

func measureComment(text []byte) (n int, isComment bool) {
	switch {
	case text[0] == '#', text[0] == '/' && bytes.HasPrefix(text, []byte("//")):
		return bytes.IndexByte(text, '\n'), true
	case text[0] == '`' && bytes.HasPrefix(text, []byte("```")): // Markdown's fence, around text that was pasted
		return bytes.IndexByte(text, '\n'), true
	case text[0] == '/' && bytes.HasPrefix(text, []byte("/*")):
		if n = bytes.Index(text[2:], []byte("*/")); n >= 0 {
			n += len("/**/")
		}
		return n, true
	}
	return 0, false
}
