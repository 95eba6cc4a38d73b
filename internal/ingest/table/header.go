package table

import (
	"regexp"
	"strings"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// maxColumns is far above any export's, and bounds what a file that is no table costs.
const maxColumns = 100_000

type header struct {
	columns []*column
	root    field
}

// A field is one name of a dotted header: a column, or a document of further fields.
type field struct {
	name     string
	column   *column
	index    int // of the column
	children []*field
	byName   map[string]*field
}

// typedName is mongoimport's way to give a column's type: zip.string(), day.date(02/01/2006).
var typedName = regexp.MustCompile(`^(.+?)\.([a-z][a-z_0-9]*)\((.*)\)$`)

var year = regexp.MustCompile(`^(19|20)\d\d$`)

func parseHeader(names []string, l layout) (*header, error) {
	if len(names) > maxColumns {
		return nil, mongoerr.New(mongoerr.FailedToParse, "the header has %d columns, and the limit is %d", len(names), maxColumns)
	}
	h := &header{}
	for i, name := range names {
		c := newColumn(strings.TrimSpace(name), i, l)
		h.columns = append(h.columns, c)
		if parts := typedName.FindStringSubmatch(c.name); parts != nil {
			c.name = parts[1]
			if err := c.declare(parts[2], parts[3]); err != nil {
				return nil, err
			}
		}
		if _, kind := appendAuto(nil, c.name); kind != bsoncore.TypeString && !year.MatchString(c.name) {
			return nil, mongoerr.New(mongoerr.FailedToParse, "%q is a value, not a field's name; add a header line that names the columns", input.Excerpt(c.name))
		}
		if c.name != "" {
			if err := h.root.add(c, i); err != nil {
				return nil, err
			}
		}
	}
	return h, nil
}

func (f *field) add(c *column, index int) error {
	if strings.ContainsRune(c.name, 0) {
		return mongoerr.New(mongoerr.FailedToParse, "the file is not JSON, BSON or CSV in UTF-8; if it is text, save it as UTF-8")
	}
	path := strings.Split(c.name, ".")
	if strings.Contains("."+c.name+".", "..") || len(path) > rawbson.MaxDepth {
		path = []string{c.name} // "No." is a name, not a path
	}
	for i, name := range path {
		child := f.byName[name]
		if child != nil && (child.column != nil || i == len(path)-1) {
			return mongoerr.New(mongoerr.FailedToParse, "two columns give the field %q; rename or remove one", input.Excerpt(strings.Join(path[:i+1], ".")))
		}
		if child == nil {
			child = &field{name: name}
			if f.byName == nil {
				f.byName = map[string]*field{}
			}
			f.children, f.byName[name] = append(f.children, child), child
		}
		f = child
	}
	f.column, f.index = c, index
	return nil
}

// appendDocument leaves out empty cells, and documents that have nothing else.
func (f *field) appendDocument(dst []byte, cells []string) []byte {
	start, dst := bsoncore.AppendDocumentStart(dst)
	for _, child := range f.children {
		mark := len(dst)
		dst = bsoncore.AppendHeader(dst, 0, child.name)
		var kind bsoncore.Type
		if child.column != nil {
			dst, kind = child.column.appendValue(dst, cells[child.index])
		} else {
			const emptyDocument = 5
			before := len(dst)
			if dst = child.appendDocument(dst, cells); len(dst)-before > emptyDocument {
				kind = bsoncore.TypeEmbeddedDocument
			}
		}
		if dst[mark] = byte(kind); kind == none {
			dst = dst[:mark]
		}
	}
	dst, _ = bsoncore.AppendDocumentEnd(dst, start)
	return dst
}
