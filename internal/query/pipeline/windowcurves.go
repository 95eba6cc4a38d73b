package pipeline

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// The window operators here take their input for the height of a curve, and the sort field for the distance along it.

// axis returns the one field that the documents are sorted by.
func (c windowCall) axis(code mongoerr.Code) (expression, error) {
	if len(c.by.Fields()) != 1 {
		return nil, mongoerr.New(code, "%s needs a sortBy of one field", c.name)
	}
	return c.expression(value.String("$" + c.by.Fields()[0].Path))
}

// coordinate reads a number, or a date as its milliseconds.
func coordinate(v bson.RawValue) (number.Number, bool) {
	if millis, ok := v.DateTimeOK(); ok {
		return number.Integer(millis, number.Long), true
	}
	return number.Of(v)
}

// A point is one row on a curve.
type point struct{ x, y number.Number }

func slope(a, b point) number.Number {
	return number.Divide(number.Subtract(b.y, a.y), number.Subtract(b.x, a.x))
}

func (c windowCall) linearFill() (windowFunction, error) {
	along, err := c.axis(605001)
	if err != nil {
		return nil, err
	}
	return c.whole(c.operand, func(rows []bson.Raw, values []bson.RawValue) error {
		positions, err := evalEach(along, rows)
		if err != nil {
			return err
		}
		points := make([]point, len(rows))
		known := -1 // the last row that had a value
		for i, v := range values {
			x, placed := coordinate(positions[i])
			y, isNumber := number.Of(v)
			points[i] = point{x, y}
			switch {
			case !placed || positions[i].IsNumber() != positions[0].IsNumber():
				return mongoerr.New(mongoerr.TypeMismatch, "linear filling sorts by numbers or by dates, not %s",
					describe(positions[i]))
			case !isNumber && !value.IsNullish(v):
				return mongoerr.New(mongoerr.TypeMismatch, "linear filling takes numbers, not %s", describe(v))
			case i > 0 && order.Compare(positions[i], positions[i-1]) == 0:
				return mongoerr.New(6050106, "linear filling found two documents at %s", describe(positions[i]))
			case !isNumber:
				continue
			}
			for gap := known + 1; known >= 0 && gap < i; gap++ {
				distance := number.Subtract(points[gap].x, points[known].x)
				rise := number.Multiply(slope(points[known], points[i]), distance)
				values[gap] = number.Add(points[known].y, rise).Value()
			}
			known = i
		}
		return nil
	})
}

// calculus compiles $derivative and $integral.
func (c windowCall) calculus() (windowFunction, error) {
	if !value.IsDocument(c.operand) || value.IsMissing(rawbson.Lookup(c.operand.Value, "input")) {
		return nil, badWindow("%s takes a document with input", c.name)
	}
	options, err := c.options(c.operand, mongoerr.FailedToParse, "input", "unit")
	if err != nil {
		return nil, err
	}
	curve := curve{isDerivative: c.name == "$derivative"}
	if unit := options["unit"]; !value.IsMissing(unit) {
		if curve.unit, err = unitMillis(unit); err != nil {
			return nil, err
		}
		if curve.unit == 0 {
			return nil, mongoerr.New(5490710, "the unit of %s can be a week at most", c.name)
		}
	}
	if curve.height, err = c.expression(options["input"]); err != nil {
		return nil, err
	}
	if curve.window, err = c.compiler.window(c.window, c.by); err != nil {
		return nil, err
	}
	if curve.isDerivative && value.IsMissing(c.window) {
		return nil, badWindow("$derivative needs a window")
	}
	curve.along, err = c.axis(mongoerr.FailedToParse)
	return curve.start, err
}

type curve struct {
	along, height expression
	window        window
	unit          int64 // in milliseconds, if the axis is dates
	isDerivative  bool
}

func (c curve) start(rows []bson.Raw, run *execution) (func(int) (bson.RawValue, error), error) {
	spans, err := c.window.spans(rows)
	if err != nil {
		return nil, err
	}
	points := make([]point, len(rows))
	// Each row has the area of the trapezoid between it and the row before.
	areas := slidingAccumulator{values: make([]bson.RawValue, len(rows)+1)}
	areas.field.start = func(bson.RawValue) (accumulator, error) { return &sum{}, nil }
	for i, row := range rows {
		if points[i], err = c.pointOf(row); err != nil {
			return nil, err
		}
		if i > 0 {
			a, b := points[i-1], points[i]
			doubled := number.Multiply(number.Subtract(b.x, a.x), number.Add(a.y, b.y))
			areas.values[i] = number.Divide(doubled, number.Float(2)).Value()
		}
	}
	unit := number.Integer(max(c.unit, 1), number.Int)
	return func(row int) (bson.RawValue, error) {
		w := spans[row]
		switch {
		case w.from == w.to || c.isDerivative && number.Subtract(points[w.from].x, points[w.to-1].x).IsZero():
			return value.Null, nil
		case c.isDerivative:
			return number.Multiply(slope(points[w.from], points[w.to-1]), unit).Value(), nil
		}
		area, err := areas.moveTo(span{w.from + 1, w.to}, run)
		if n, ok := number.Of(area); ok && c.unit != 0 {
			area = number.Divide(n, unit).Value()
		}
		return area, err
	}, nil
}

func (c curve) pointOf(row bson.Raw) (point, error) {
	position, err := c.along(row)
	if err != nil {
		return point{}, err
	}
	height, err := c.height(row)
	x, placed := coordinate(position)
	y, isHeight := coordinate(height)
	var code mongoerr.Code
	switch isDate := position.Type == bson.TypeDateTime; {
	case err != nil:
		return point{}, err
	case !c.isDerivative && (!height.IsNumber() || !placed):
		code = 5423900
	case !c.isDerivative && c.unit != 0 && !isDate:
		code = 5423901
	case !c.isDerivative && c.unit == 0 && isDate:
		code = 5423902
	case c.unit != 0 && !isDate:
		code = 5624900
	case c.unit == 0 && isDate:
		code = 5624901
	case !placed:
		code = 5624902
	case !isHeight:
		code = 5624903
	default:
		return point{x, y}, nil
	}
	return point{}, mongoerr.New(code,
		"$derivative and $integral take numbers, sorted by numbers or, with a unit, by dates; they met %s at %s",
		describe(height), describe(position))
}
