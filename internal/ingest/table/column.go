package table

import (
	"bytes"
	"fmt"
	"strings"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// A reading appends a cell's value as one type. If the cell is no such value it returns none.
type reading func(dst []byte, cell string) ([]byte, bsoncore.Type)

const none bsoncore.Type = 0

// The readings that a column may have. Of two that both suit it, the first wins.
const (
	asPointNumber = iota // 1,234.5
	asCommaNumber        // 1.234,5
	asMonthFirst         // 12/31/2024
	asDayFirst           // 31/12/2024
	asBoolean
	asObjectID
	asHexID // an ObjectId's digits alone, as Compass writes them
	asJSON
	readingCount
)

var readings = [readingCount]struct {
	noun string
	read reading
}{
	asPointNumber: {"number", numberStyle{decimal: '.'}.append},
	asCommaNumber: {"number", numberStyle{decimal: ','}.append},
	asMonthFirst:  {"date", dateStyle{}.append},
	asDayFirst:    {"date", dateStyle{dayFirst: true}.append},
	asBoolean:     {"boolean", appendBoolean},
	asObjectID:    {"ObjectId", appendObjectID},
	asHexID:       {"ObjectId", appendHexID},
	asJSON:        {"JSON array or document", appendJSON},
}

// A witness is the first cell to show something, and how many did.
type witness struct {
	count, line int
	cell        string
}

func (w *witness) see(cell string, line int) {
	if w.count++; w.count == 1 {
		w.line, w.cell = line, input.Excerpt(cell)
	}
}

type column struct {
	name     string
	index    int
	layout   layout
	isParent bool // other columns give its parts, in the rows where it has any

	// What the first pass saw.
	values       int                   // cells that are neither empty nor a null marker
	misfits      [readingCount]witness // cells that a reading cannot take
	twoWays      [readingCount]witness // cells that a reading and the one before it take differently
	code         witness               // digits that a number would not keep
	fraction     [readingCount]bool    // some number is not whole
	huge         bool                  // some whole number is more than a double holds
	hasHexLetter bool                  // without one, 24 digits are more likely a number
	spellings    spellings
	scratch      []byte

	declared bool
	read     reading // nil for text
}

// declare applies the type that a header gives.
func (c *column) declare(kind, argument string) error {
	c.declared = true
	switch kind {
	case "string":
	case "auto":
		c.read = appendAuto
	case "objectId":
		c.read = appendAnyID
	case "boolean":
		c.read = appendBoolean
	case "int32", "int64", "double":
		c.read = declaredNumber(kind)
	case "date", "date_go":
		c.read = declaredDate(argument)
	default:
		return mongoerr.Unsupported("the column type %s()", kind)
	}
	return nil
}

// isNull reports the marks that databases and spreadsheets put for no value.
// They count only in a column of another type: in text, NA may be Namibia.
func isNull(cell string) bool {
	switch cell {
	case "null", "NULL", "Null", "None", "NA", "N/A", "n/a", "#N/A", `\N`, "-":
		return true
	}
	return false
}

func (c *column) observe(cell string, line int) error {
	cell = strings.TrimSpace(cell)
	switch {
	case cell == "" || isNull(cell):
		return nil
	case c.name == "" && c.index == 0:
		c.values++
	case c.name == "":
		return input.Refuse(line, "%q is in column %d, which has no name; name it in the header, or remove it",
			input.Excerpt(cell), c.index+1)
	case c.declared && c.read != nil:
		if _, kind := c.read(nil, cell); kind == none {
			return input.Refuse(line, "%q does not have the type that the header gives to %s; correct one of them",
				input.Excerpt(cell), c.name)
		}
	case !c.declared:
		c.try(cell, line)
	}
	return nil
}

// try tests a cell against each reading that still has a chance.
func (c *column) try(cell string, line int) {
	c.values++
	if isCode(cell) {
		c.code.see(cell, line)
	}
	if c.misfits[asHexID].count == 0 && !isDigits(cell) {
		c.hasHexLetter = true
	}
	if c.misfits[asPointNumber].count == 0 {
		c.spellings.see(cell, line)
	}
	const hopeless = 1000
	var previous []byte
	c.scratch = c.scratch[:0]
	for i := range readings {
		start, kind := len(c.scratch), none
		if misfits := c.misfits[i].count; misfits < hopeless || 2*misfits < c.values {
			c.scratch, kind = readings[i].read(c.scratch, cell)
		}
		value := c.scratch[start:]
		switch kind {
		case none:
			c.misfits[i].see(cell, line)
			value = nil
		case bsoncore.TypeDouble:
			c.fraction[i] = true
		case bsoncore.TypeInt64:
			n, _, _ := bsoncore.ReadInt64(value)
			c.huge = c.huge || n > 1<<53 || n < -1<<53
		}
		if value != nil && previous != nil && !bytes.Equal(value, previous) {
			c.twoWays[i].see(cell, line)
		}
		previous = value
	}
}

// settle chooses the column's reading once every cell has been seen.
func (c *column) settle() (note string, err error) {
	switch {
	case c.declared || c.values == 0:
		return "", nil
	case c.name == "":
		return "The first column has no name, so it was skipped as the rows' numbers.", nil
	case c.misfits[asHexID].count == 0 && (c.hasHexLetter || c.name == "_id"):
		c.read = appendHexID
		return fmt.Sprintf("%s was read as ObjectIds, since every cell is 24 hex digits. For text, "+
			"write its header as %[1]s.string().", c.name), nil
	case c.code.count > 0 && c.misfits[asObjectID].count > 0:
		return fmt.Sprintf("%s is kept as text, since a number would change %q on line %d.",
			c.name, c.code.cell, c.code.line), nil
	}
	best := 0
	for i := range readings {
		if i != asHexID && c.misfits[i].count < c.misfits[best].count {
			best = i
		}
	}
	stray, noun := c.misfits[best], readings[best].noun
	switch {
	case stray.count == 0:
		return "", c.adopt(best)
	case stray.count*10 <= c.values || stray.count == 1 && c.values > 3:
		return "", input.Refuse(stray.line, "%q is no %s, unlike most of %s; correct it, "+
			"or write the header as %[3]s.string() for text, or as %[3]s.auto() for mixed types",
			stray.cell, noun, c.name)
	case stray.count*2 <= c.values:
		return fmt.Sprintf("%s is kept as text, since %q on line %d is no %s.",
			c.name, stray.cell, stray.line, noun), nil
	}
	return "", nil
}

// adopt takes a reading that suits every cell, unless its rival does too and disagrees.
func (c *column) adopt(best int) error {
	if clash := c.spellings.clash; best == asPointNumber && clash.count > 0 {
		return input.Refuse(clash.line, "%q and %q in %s are one number but two versions or codes; "+
			"write the header as %[3]s.string() to keep them apart, or as %[3]s.double() if they are numbers",
			c.spellings.rival, clash.cell, c.name)
	}
	if best == asPointNumber || best == asMonthFirst {
		rival := best + 1
		switch doubt := c.twoWays[rival]; {
		case c.misfits[rival].count > 0 || doubt.count == 0:
		case best == asMonthFirst:
			return input.Refuse(doubt.line, "%q in %s may have the month or the day first; write dates as 2024-01-31, "+
				"or give their layout in the header, as in %[2]s.date(1/2/2006) for month first "+
				"or %[2]s.date(2/1/2006) for day first", doubt.cell, c.name)
		// Where commas part the cells, a point is decimal.
		case c.layout.delimiter != ',' || strings.Contains(doubt.cell, ","):
			return input.Refuse(doubt.line, "%q in %s may have a decimal mark or a thousands separator; "+
				"save numbers without separators, or write the header as %[2]s.int64() if they are whole, "+
				"or as %[2]s.double() if not", doubt.cell, c.name)
		}
	}
	c.read = readings[best].read
	if c.fraction[best] && !c.huge { // mongoexport writes the double 5.0 as 5
		c.read = converted(c.read, bsoncore.TypeDouble)
	}
	return nil
}

// appendValue returns none for a cell that holds no value.
func (c *column) appendValue(dst []byte, cell string) ([]byte, bsoncore.Type) {
	trimmed := strings.TrimSpace(cell)
	switch {
	case trimmed == "":
		return dst, none
	case c.isParent && trimmed == "null":
		return dst, bsoncore.TypeNull
	case c.read == nil && c.layout.padded:
		return appendText(dst, trimmed)
	case c.read == nil:
		return appendText(dst, cell)
	case isNull(trimmed):
		return dst, bsoncore.TypeNull
	}
	return c.read(dst, trimmed)
}
