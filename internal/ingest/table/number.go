package table

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return text != ""
}

// isCode reports digits that only text keeps whole: a postcode's leading zero, a
// telephone number's plus, an id too long for 64 bits.
func isCode(cell string) bool {
	const shortestTelephone, surelyFits = 9, 18
	switch {
	case cell[0] == '+':
		return len(cell) >= shortestTelephone && isDigits(cell[1:])
	case !isDigits(cell):
		return false
	case len(cell) > surelyFits && cell[0] != '0':
		_, err := strconv.ParseInt(cell, 10, 64)
		return err != nil
	}
	return len(cell) > 1 && cell[0] == '0'
}

// spellings finds two cells that differ only in their last zeros, as the versions 1.1 and 1.10 do.
// Neither a program nor a spreadsheet writes one number in two ways.
type spellings struct {
	seen  map[string]string // each cell, by its text without those zeros
	clash witness
	rival string // the cell that came before the clash
}

func (s *spellings) see(cell string, line int) {
	const most = 1000 // versions are few, and a column of measurements need not be held
	whole, fraction, _ := strings.Cut(cell, ".")
	significant := strings.TrimRight(fraction, "0")
	if s.clash.count > 0 || !isDigits(whole) || !isDigits(significant) {
		return
	}
	value := cell[:len(whole)+1+len(significant)]
	switch earlier, known := s.seen[value]; {
	case known && earlier != cell:
		s.clash.see(cell, line)
		s.rival = earlier
	case !known && len(s.seen) < most:
		if s.seen == nil {
			s.seen = map[string]string{}
		}
		s.seen[strings.Clone(value)] = strings.Clone(cell)
	}
}

// appendPlainNumber reads a number as programs write it: 12, -1.5, 1e+21, NaN.
func appendPlainNumber(dst []byte, cell string) ([]byte, bsoncore.Type) {
	if isDigits(strings.TrimLeft(cell, "+-")) {
		n, err := strconv.ParseInt(cell, 10, 64)
		switch {
		case err != nil:
			return dst, none
		case n == int64(int32(n)):
			return bsoncore.AppendInt32(dst, int32(n)), bsoncore.TypeInt32
		}
		return bsoncore.AppendInt64(dst, n), bsoncore.TypeInt64
	}
	switch cell {
	case "NaN", "nan", "Inf", "+Inf", "-Inf", "inf", "-inf", "Infinity", "-Infinity":
	default:
		// A code such as 12E34 is no number: programs write a point or a sign as well.
		if strings.Trim(cell, "0123456789.eE+-") != "" || !strings.ContainsAny(cell, ".+-") {
			return dst, none
		}
	}
	x, err := strconv.ParseFloat(cell, 64)
	if err != nil {
		return dst, none
	}
	return bsoncore.AppendDouble(dst, x), bsoncore.TypeDouble
}

// A numberStyle reads numbers as people write them, with a point or a comma as the decimal mark.
type numberStyle struct{ decimal byte }

// grouped matches a whole part in thousands, or in India's lakhs and crores.
var grouped = regexp.MustCompile(`^[1-9]\d{0,2}([.,'’ \x{a0}\x{202f}]\d{3})+$|^[1-9]\d?(,\d\d)+,\d{3}$`)

func (s numberStyle) append(dst []byte, cell string) ([]byte, bsoncore.Type) {
	if s.decimal == '.' || !strings.Contains(cell, ".") {
		if value, kind := appendPlainNumber(dst, cell); kind != none {
			return value, kind
		}
	}
	sign, digits := cutSign(cell)
	whole, fraction, hasMark := strings.Cut(digits, string(rune(s.decimal)))
	if whole == "" || !isDigits(whole[:1]) || hasMark && (fraction == "" || !isDigits(fraction[:1])) {
		return dst, none
	}
	if !isDigits(whole) {
		if !grouped.MatchString(whole) {
			return dst, none
		}
		whole = strings.Map(func(r rune) rune {
			if r < '0' || r > '9' {
				return -1
			}
			return r
		}, whole)
	}
	if hasMark {
		whole += "." + fraction
	}
	return appendPlainNumber(dst, sign+whole)
}

// cutSign knows the minus of typesetters (−5) and of accountants ((5), 5-).
func cutSign(cell string) (sign, digits string) {
	for _, minus := range [][2]string{{"-", ""}, {"−", ""}, {"(", ")"}, {"", "-"}} {
		if rest, ok := strings.CutPrefix(cell, minus[0]); ok && strings.HasSuffix(rest, minus[1]) {
			return "-", strings.TrimSuffix(rest, minus[1])
		}
	}
	return "", strings.TrimPrefix(cell, "+")
}

// converted makes a reading of numbers give one type, where no digit is lost.
func converted(read reading, to bsoncore.Type) reading {
	return func(dst []byte, cell string) ([]byte, bsoncore.Type) {
		written, kind := read(dst, cell)
		if kind == none || kind == to {
			return written, kind
		}
		value := bson.RawValue{Type: bson.Type(kind), Value: written[len(dst):]}
		switch x := value.AsFloat64(); {
		case to == bsoncore.TypeDouble:
			return bsoncore.AppendDouble(dst, x), to
		case x != math.Trunc(x) || math.Abs(x) > 1<<53:
		case to == bsoncore.TypeInt64:
			return bsoncore.AppendInt64(dst, int64(x)), to
		case math.MinInt32 <= x && x <= math.MaxInt32:
			return bsoncore.AppendInt32(dst, int32(x)), to
		}
		return dst, none
	}
}

// declaredNumber reads a column whose header gives its type. That settles what
// 1,234 and 1.234 mean: a thousand if the type is whole, and about one if not.
func declaredNumber(name string) reading {
	to := map[string]bsoncore.Type{
		"int32": bsoncore.TypeInt32, "int64": bsoncore.TypeInt64, "double": bsoncore.TypeDouble,
	}[name]
	return converted(func(dst []byte, cell string) ([]byte, bsoncore.Type) {
		for _, wantFraction := range []bool{to == bsoncore.TypeDouble, to != bsoncore.TypeDouble} {
			for _, style := range []numberStyle{{'.'}, {','}} {
				value, kind := style.append(dst, cell)
				if kind != none && (kind == bsoncore.TypeDouble) == wantFraction {
					return value, kind
				}
			}
		}
		return dst, none
	}, to)
}
