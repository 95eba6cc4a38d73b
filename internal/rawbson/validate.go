package rawbson

import (
	"bytes"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// MongoDB's limits. The outermost document is level 1.
const (
	MaxSize         = 16 << 20
	MaxDepth        = 180              // of a stored document
	MaxCommandSize  = MaxSize + 16<<10 // room for a command around the largest document
	MaxCommandDepth = 200

	emptySize = 5
)

type limits struct{ size, depth int }

var (
	stored  = limits{MaxSize, MaxDepth}
	command = limits{MaxCommandSize, MaxCommandDepth}
)

// Validate checks that doc is exactly one well-formed document that MongoDB would store.
// Like MongoDB, it does not check that text is UTF-8.
func Validate(doc bson.Raw) error { return stored.validate(doc) }

// ValidateCommand is [Validate] with the looser limits of commands and filters.
func ValidateCommand(doc bson.Raw) error { return command.validate(doc) }

// CheckDepth is [Validate] without the limit on size, for a document on its way through a pipeline.
func CheckDepth(doc bson.Raw) error { return stored.document(doc, 1) }

func (l limits) validate(doc []byte) error {
	if len(doc) > l.size {
		return l.tooLarge()
	}
	return l.document(doc, 1)
}

func (l limits) tooLarge() error {
	return mongoerr.New(mongoerr.BSONObjectTooLarge, "the document is larger than the limit of 16 MB (%d bytes); split it into several", l.size)
}

func (l limits) tooDeep() error {
	return mongoerr.New(mongoerr.Overflow, "the document is nested more than %d levels deep, or contains itself; flatten it", l.depth)
}

func invalid(format string, args ...any) error {
	return mongoerr.New(mongoerr.InvalidBSON, "invalid BSON: "+format, args...)
}

func (l limits) document(doc []byte, level int) error {
	last := len(doc) - 1
	switch {
	case len(doc) < emptySize:
		return invalid("a document needs at least %d bytes, and this has %d", emptySize, len(doc))
	case length(doc) != len(doc):
		return invalid("a document declares %d bytes and has %d", length(doc), len(doc))
	case doc[last] != 0:
		return invalid("a document does not end with a zero byte")
	case level > l.depth && len(doc) > emptySize: // an empty document is no further level
		return l.tooDeep()
	}
	for at := 4; at < last; {
		t, start := bson.Type(doc[at]), nameEnd(doc, at+1)+1
		if start > last {
			return invalid("a field's name runs past the end of its document")
		}
		size := int(fixedSize[t]) - 1
		switch {
		case t == bson.TypeString:
			size = checkedString(doc[start:last])
		case size < 0:
			var err error
			if size, err = l.variable(t, doc[start:last], level); err != nil {
				return err
			}
		case t == bson.TypeBoolean && doc[start] > 1:
			size = malformed
		}
		if size == malformed || size > last-start {
			return invalid("field %.100q, of type %#02x, is cut short, malformed or of no known type", string(doc[at+1:start-1]), byte(t))
		}
		at = start + size
	}
	return nil
}

// malformed stands for the size of a value that has none.
const malformed = -1

// variable checks the value at the start of rest and returns its size, which may exceed len(rest).
func (l limits) variable(t bson.Type, rest []byte, level int) (int, error) {
	switch t {
	case bson.TypeString, bson.TypeSymbol, bson.TypeJavaScript:
		return checkedString(rest), nil
	case bson.TypeEmbeddedDocument, bson.TypeArray:
		if n := checkedLength(rest); n != malformed {
			return n, l.document(rest[:n], level+1)
		}
	case bson.TypeBinary:
		if n := checkedLength(rest); n != malformed {
			return n + int(uncounted[t]), nil
		}
	case bson.TypeDBPointer:
		if n := checkedString(rest); n != malformed {
			return n + len(bson.ObjectID{}), nil
		}
	case bson.TypeRegex:
		pattern := bytes.IndexByte(rest, 0) + 1
		if options := bytes.IndexByte(rest[pattern:], 0) + 1; options > 0 {
			return pattern + options, nil
		}
	case bson.TypeCodeWithScope:
		if n := checkedLength(rest); n >= 4 {
			if code := checkedString(rest[4:n]); code != malformed {
				return n, l.document(rest[4+code:n], level+1)
			}
		}
	}
	return malformed, nil
}

func checkedLength(rest []byte) int {
	if len(rest) < 4 || uint(length(rest)) > uint(len(rest)) {
		return malformed
	}
	return length(rest)
}

func checkedString(rest []byte) int {
	n := checkedLength(rest)
	if n < 1 || n+4 > len(rest) || rest[n+3] != 0 {
		return malformed
	}
	return n + 4
}
