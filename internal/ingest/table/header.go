package table

import (
	"fmt"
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
	notes   []string
}

// typedName is mongoimport's way to give a column's type: zip.string(), day.date(02/01/2006).
var typedName = regexp.MustCompile(`^(.+?)\.([a-z][a-z_0-9]*)\((.*)\)$`)

// flattenedWrapper ends the name of a column that was made by flattening Extended JSON, as in _id.$oid.
var flattenedWrapper = regexp.MustCompile(`\.\$(?:oid|date|number(?:Int|Long|Double|Decimal))$`)

var year = regexp.MustCompile(`^(19|20)\d\d$`)

func parseHeader(names []string, l layout) (*header, error) {
	if len(names) > maxColumns {
		return nil, mongoerr.New(mongoerr.FailedToParse,
			"the header has %d columns, and the limit is %d", len(names), maxColumns)
	}
	h := &header{}
	for i, name := range names {
		c, err := parseColumn(strings.TrimSpace(name), i, l)
		if err != nil {
			return nil, err
		}
		h.columns = append(h.columns, c)
		if c.name == "" {
			continue
		}
		path := splitPath(c.name)
		if len(path) == 1 && strings.Contains(c.name, ".") {
			h.notes = append(h.notes, fmt.Sprintf("The column %q was read as one field, with a dot in its name.",
				c.name))
		}
		if err := h.root.add(path, c); err != nil {
			return nil, err
		}
	}
	h.root.findArrays(h, "")
	return h, nil
}

func parseColumn(name string, index int, l layout) (*column, error) {
	c := &column{name: name, index: index, layout: l}
	if index == 0 && name == "Unnamed: 0" { // pandas' index, after it was read back and saved again
		c.name = ""
	}
	c.name = flattenedWrapper.ReplaceAllString(c.name, "")
	if parts := typedName.FindStringSubmatch(c.name); parts != nil {
		c.name = parts[1]
		if err := c.declare(parts[2], parts[3]); err != nil {
			return nil, err
		}
	}
	if _, kind := appendAuto(nil, c.name); kind != bsoncore.TypeString && !year.MatchString(c.name) {
		return nil, mongoerr.New(mongoerr.FailedToParse,
			"%q is a value, not a field's name; add a header line that names the columns", input.Excerpt(c.name))
	}
	if strings.ContainsRune(c.name, 0) {
		return nil, mongoerr.New(mongoerr.FailedToParse,
			"the file is not JSON, BSON or CSV in UTF-8; if it is text, save it as UTF-8")
	}
	return c, nil
}

var (
	// proseDot matches a dot that is punctuation: at an end, doubled, beside a space, or inside parentheses.
	proseDot = regexp.MustCompile(`^\.|\.$|\.\.|\s\.|\.\s|\([^)]*\.`)
	// decimalPoint matches the dot of pm2.5, but not that of line1.0.sku or grid.0.1, which come before a position.
	decimalPoint = regexp.MustCompile(`^[^.]*\d\.\d[^.]*$`)
	position     = regexp.MustCompile(`^\[(\d{1,6})\]`)
)

// splitPath cuts a column's name into steps. A position in an array, as in Compass's items[0].sku, is the step "[0]".
func splitPath(name string) (path []string) {
	if proseDot.MatchString(name) || decimalPoint.MatchString(name) {
		return []string{name}
	}
	for step := range strings.SplitSeq(name, ".") {
		at := strings.IndexByte(step, '[')
		if at <= 0 {
			path = append(path, step)
			continue
		}
		steps, rest := []string{step[:at]}, step[at:]
		for position.MatchString(rest) {
			next := position.FindString(rest)
			steps, rest = append(steps, next), rest[len(next):]
		}
		if rest != "" { // such as "Weight [kg]"
			steps = []string{step}
		}
		path = append(path, steps...)
	}
	if len(path) > rawbson.MaxDepth {
		return []string{name}
	}
	return path
}
