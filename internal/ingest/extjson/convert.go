package extjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/ingest/input"
)

// errSyntax stands for any departure from JSON. The standard library then finds the words for it.
var errSyntax = errors.New("a document must start with {")

// A converter writes BSON as it reads JSON. It can be used for one piece after another.
type converter struct {
	Piece
	at     int
	out    []byte
	driver driver

	keepsBadWrappers bool
}

// convert returns bytes that are valid until the next call.
func (c *converter) convert(p Piece) ([]byte, error) {
	c.Piece, c.at, c.out = p, 0, c.out[:0]
	if !c.accept('{') {
		return nil, errSyntax
	}
	err := c.elements('}', 1)
	if c.skipSpace(); err == nil && c.at < len(c.Text) {
		err = errSyntax
	}
	return c.out, err
}

// skipSpace returns the byte that follows, or 0 at the end.
func (c *converter) skipSpace() byte {
	for ; c.at < len(c.Text); c.at++ {
		if b := c.Text[c.at]; b > ' ' || b != ' ' && b != '\n' && b != '\t' && b != '\r' {
			return b
		}
	}
	return 0
}

func (c *converter) accept(b byte) bool {
	if c.skipSpace() != b {
		return false
	}
	c.at++
	return true
}

// elements converts an object or an array that has just opened.
func (c *converter) elements(closer byte, depth int) error {
	if depth > maxNesting {
		return input.Refuse(c.lineAt(c.at), tooDeep)
	}
	var start int32
	start, c.out = bsoncore.ReserveLength(c.out)
	for i := int64(0); !c.accept(closer); i++ {
		if i > 0 && !c.accept(',') {
			return errSyntax
		}
		header := len(c.out)
		if c.out = append(c.out, 0); closer == ']' {
			c.out = strconv.AppendInt(c.out, i, 10)
		} else if err := c.name(); err != nil {
			return err
		}
		c.out = append(c.out, 0)
		kind, err := c.value(depth)
		if err != nil {
			return err
		}
		c.out[header] = byte(kind)
	}
	c.out = bsoncore.UpdateLength(append(c.out, 0), start, int32(len(c.out)+1)-start)
	return nil
}

func (c *converter) name() error {
	name, err := c.quoted()
	switch {
	case err != nil:
		return err
	case !c.accept(':'):
		return errSyntax
	case bytes.IndexByte(name, 0) >= 0:
		return input.Refuse(c.lineAt(c.at), "the field name %q holds a zero byte, which BSON does not allow; rename it",
			input.Excerpt(string(name)))
	}
	c.out = append(c.out, name...)
	return nil
}

func (c *converter) value(depth int) (bsoncore.Type, error) {
	switch first := c.skipSpace(); first {
	case '"':
		text, err := c.quoted()
		c.out = append(append(bsoncore.AppendInt32(c.out, int32(len(text)+1)), text...), 0)
		return bsoncore.TypeString, err
	case '[':
		c.at++
		return bsoncore.TypeArray, c.elements(']', depth+1)
	case '{':
		from, start := c.at, len(c.out)
		c.at++
		if err := c.elements('}', depth+1); err != nil {
			return 0, err
		}
		return c.unwrap(c.Text[from:c.at], start)
	}
	return c.word()
}

// quoted reads a string, and returns it without its escapes.
func (c *converter) quoted() ([]byte, error) {
	if !c.accept('"') {
		return nil, errSyntax
	}
	open := c.at - 1
	for i, b := range c.Text[c.at:] {
		if b == '"' {
			c.at += i + 1
			return c.Text[open+1 : c.at-1], nil
		}
		if b < ' ' || b == '\\' {
			break
		}
	}
	c.at = min(closingQuote(c.Text, open)+1, len(c.Text))
	var text string
	switch token := c.Text[open:c.at]; {
	case json.Unmarshal(token, &text) != nil:
		return nil, errSyntax
	case hasLoneSurrogate(token):
		return nil, input.Refuse(c.lineAt(open),
			"%s holds half of a \\u surrogate pair, which is no character; remove it",
			input.Excerpt(string(token)))
	}
	return []byte(text), nil
}

// word converts a number, true, false or null.
func (c *converter) word() (bsoncore.Type, error) {
	from, digits := c.at, 0
	for _, b := range c.Text[from:] {
		if b <= ' ' || b == ',' || b == '}' || b == ']' {
			break
		}
		if c.at++; '0' <= b && b <= '9' {
			digits++
		}
	}
	word := c.Text[from:c.at]
	switch unsigned := bytes.TrimPrefix(word, []byte("-")); {
	case digits == len(unsigned) && (digits == 1 || digits > 1 && unsigned[0] != '0'):
		n, err := strconv.ParseInt(string(word), 10, 64)
		if err != nil {
			break // Extended JSON makes a double of an integer beyond 64 bits
		}
		if n == int64(int32(n)) {
			c.out = bsoncore.AppendInt32(c.out, int32(n))
			return bsoncore.TypeInt32, nil
		}
		c.out = bsoncore.AppendInt64(c.out, n)
		return bsoncore.TypeInt64, nil
	case string(word) == "true", string(word) == "false":
		c.out = bsoncore.AppendBoolean(c.out, word[0] == 't')
		return bsoncore.TypeBoolean, nil
	case string(word) == "null":
		return bsoncore.TypeNull, nil
	// As Python and old exports write them.
	case string(word) == "NaN", string(bytes.TrimLeft(word, "+-")) == "Infinity":
	case !json.Valid(word):
		return 0, errSyntax
	}
	x, err := strconv.ParseFloat(string(word), 64)
	if err != nil {
		return 0, input.Refuse(c.lineAt(from),
			`%s is too large for a double; write it as a string, or as {"$numberDecimal": "…"}`,
			input.Excerpt(string(word)))
	}
	c.out = bsoncore.AppendDouble(c.out, x)
	return bsoncore.TypeDouble, nil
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
