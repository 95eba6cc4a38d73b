package table

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// A field is one step of the header's paths. It may have both a column and further fields:
// Compass gives addr a column of its own for the rows in which it is not a document.
type field struct {
	name     string
	column   *column
	children []*field // of the document that it may be
	elements []*field // of the array that it may be, in order
	byName   map[string]*field
}

func (f *field) add(path []string, c *column) error {
	for _, name := range path {
		child := f.byName[name]
		if child == nil {
			child = &field{name: name}
			if f.byName == nil {
				f.byName = map[string]*field{}
			}
			f.byName[name] = child
			f.children = append(f.children, child)
		}
		f = child
	}
	if f.column != nil {
		return mongoerr.New(mongoerr.FailedToParse,
			"two columns give the field %q; rename or remove one", input.Excerpt(c.name))
	}
	f.column = c
	return nil
}

// position returns the index in an array that a step such as "[2]" or "2" would be, or -1.
func (f *field) position() int {
	if digits := strings.TrimSuffix(strings.TrimPrefix(f.name, "["), "]"); isDigits(digits) {
		return atoi(digits)
	}
	return -1
}

func (f *field) isBracketed() bool { return f.name[0] == '[' && f.position() >= 0 }

// findArrays marks the fields whose children are [0], [1]…, or are named 0, 1… as mongoexport names elements.
func (f *field) findArrays(h *header, path string) {
	if f.column != nil && len(f.children) > 0 {
		f.column.isParent = true
	}
	if path != "" {
		f.separateElements(h, path)
	}
	for _, child := range f.children {
		child.findArrays(h, strings.TrimPrefix(path+"."+child.name, "."))
	}
}

func (f *field) separateElements(h *header, path string) {
	elements := slices.DeleteFunc(slices.Clone(f.children), func(child *field) bool { return child.position() < 0 })
	slices.SortFunc(elements, func(a, b *field) int { return cmp.Compare(a.position(), b.position()) })
	switch {
	case slices.ContainsFunc(elements, (*field).isBracketed):
	case len(elements) == len(f.children) && len(elements) > 0 && elements[0].position() == 0:
		h.notes = append(h.notes, fmt.Sprintf("%s was read as an array, since its columns are numbered from 0.", path))
	default:
		return
	}
	f.elements = elements
	f.children = slices.DeleteFunc(f.children, func(child *field) bool { return child.position() >= 0 })
	for _, element := range elements {
		element.findArrays(h, path+"."+strconv.Itoa(element.position()))
	}
}

// appendValue appends whichever a row gives for the field: a value, a document or an array. It may give none.
func (f *field) appendValue(dst []byte, cells []string) (_ []byte, kind bsoncore.Type, err error) {
	start := len(dst)
	if f.column != nil {
		dst, kind = f.column.appendValue(dst, cells[f.column.index])
	}
	for _, shape := range [...]struct {
		parts []*field
		kind  bsoncore.Type
	}{{f.children, bsoncore.TypeEmbeddedDocument}, {f.elements, bsoncore.TypeArray}} {
		if len(shape.parts) == 0 {
			continue
		}
		const emptyDocument = 5
		before := len(dst)
		dst, err = appendParts(dst, shape.parts, shape.kind, cells)
		switch {
		case err != nil:
			return nil, none, err
		case len(dst)-before == emptyDocument:
			dst = dst[:before]
		case kind == none || kind == bsoncore.TypeNull:
			kind = shape.kind
		default:
			return dst[:start], none, mongoerr.New(mongoerr.FailedToParse,
				"two columns give the field %q in this row, one as a whole and one in part; remove one", f.name)
		}
	}
	return dst, kind, nil
}

// appendParts appends a document or an array. It leaves out the parts for which the row has only empty cells.
func appendParts(dst []byte, parts []*field, container bsoncore.Type, cells []string) (_ []byte, err error) {
	start, dst := bsoncore.AppendDocumentStart(dst)
	count := 0
	for _, part := range parts {
		name, header := part.name, len(dst)
		if container == bsoncore.TypeArray {
			name = strconv.Itoa(count)
		}
		var kind bsoncore.Type
		if dst, kind, err = part.appendValue(bsoncore.AppendHeader(dst, none, name), cells); err != nil {
			return nil, err
		}
		if kind == none {
			dst = dst[:header]
			continue
		}
		dst[header] = byte(kind)
		count++
	}
	return bsoncore.AppendDocumentEnd(dst, start)
}
