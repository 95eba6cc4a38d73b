package pipeline

import (
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/sorting"
	"github.com/shardarium/shardarium/internal/query/value"
)

// A window says which rows of a partition belong to each row.
type window struct {
	// lower and upper are offsets from the row: in documents, or along the sort field. Missing is unbounded.
	lower, upper bson.RawValue
	// along is the sort field of a window that is a range, and nil for one that counts documents.
	along expression
	unit  bson.RawValue // of a range of dates
	env   *expr.Env
}

// window reads {documents: [lower, upper]} or {range: [lower, upper], unit}. A missing one is the whole partition.
func (c compiler) window(spec bson.RawValue, by *sorting.Sort) (window, error) {
	w := window{env: c.env}
	if value.IsMissing(spec) {
		return w, nil
	}
	if !value.IsDocument(spec) {
		return w, badWindow("a window must be a document")
	}
	options, err := c.options(spec, mongoerr.FailedToParse, "documents", "range", "unit")
	bounds, isRange := options["range"]
	w.unit = options["unit"]
	switch {
	case err != nil || len(options) == 0:
		return w, err
	case isRange && !value.IsMissing(options["documents"]):
		return w, badWindow("a window takes documents or range, not both")
	case !isRange && !value.IsMissing(w.unit):
		return w, badWindow("a window takes a unit only with range")
	case !isRange:
		bounds = options["documents"]
	}
	if !value.IsArray(bounds) || value.FieldCount(bounds.Value) != 2 {
		return w, badWindow("the bounds of a window must be an array of two")
	}
	for i, bound := range []*bson.RawValue{&w.lower, &w.upper} {
		if *bound, err = c.bound(value.ElementsOf(bounds)[i], !isRange || !value.IsMissing(w.unit)); err != nil {
			return w, err
		}
	}
	if !value.IsMissing(w.unit) {
		if _, err := unitMillis(w.unit); err != nil {
			return w, err
		}
	}
	switch fields := by.Fields(); {
	case !value.IsMissing(w.lower) && !value.IsMissing(w.upper) && order.Compare(w.lower, w.upper) > 0:
		return w, mongoerr.New(5339900, "the lower bound of a window cannot be above its upper bound")
	case !isRange && by == nil && (!value.IsMissing(w.lower) || !value.IsMissing(w.upper)):
		return w, mongoerr.New(5339901, "a window of documents needs sortBy")
	case isRange && len(fields) != 1:
		return w, mongoerr.New(5339902, "a window that is a range needs a sortBy of one field")
	case isRange && fields[0].Descending:
		return w, mongoerr.New(8947401, "a window that is a range needs an ascending sortBy")
	case isRange:
		w.along, err = c.expression(value.String("$" + fields[0].Path))
	}
	return w, err
}

func badWindow(format string, args ...any) error {
	return mongoerr.New(mongoerr.FailedToParse, format, args...)
}

func (c compiler) bound(spec bson.RawValue, mustBeWhole bool) (bson.RawValue, error) {
	switch word, isWord := spec.StringValueOK(); {
	case word == "unbounded":
		return value.Missing, nil
	case word == "current":
		return value.Int32(0), nil
	case isWord:
		return value.Missing, badWindow(`a window's bound is "unbounded", "current" or a number, not %q`, word)
	}
	v, err := c.constant(spec, mongoerr.FailedToParse, "each bound")
	n, whole := number.WholeOf(v)
	if err == nil && (!v.IsNumber() || mustBeWhole && (!whole || n != int64(int32(n)))) {
		err = badWindow("a window's bound cannot be %s", describe(v))
	}
	return v, err
}

// unitMillis returns the length of a unit of time, or 0 for those that vary.
func unitMillis(unit bson.RawValue) (int64, error) {
	lengths := map[string]time.Duration{
		"millisecond": time.Millisecond, "second": time.Second, "minute": time.Minute, "hour": time.Hour,
		"day": 24 * time.Hour, "week": 7 * 24 * time.Hour, "month": 0, "quarter": 0, "year": 0,
	}
	name, _ := unit.StringValueOK()
	length, known := lengths[name]
	if !known {
		return 0, mongoerr.New(mongoerr.FailedToParse, "%s is not a unit of time", describe(unit))
	}
	return length.Milliseconds(), nil
}

// adder returns a function that adds an amount to a number or, if there is a unit, to a date.
func adder(amount, unit bson.RawValue, env *expr.Env) (func(bson.RawValue) (bson.RawValue, error), error) {
	if value.IsMissing(unit) {
		step, _ := number.Of(amount)
		return func(v bson.RawValue) (bson.RawValue, error) {
			n, _ := number.Of(v)
			return number.Add(n, step).Value(), nil
		}, nil
	}
	call := documentOf(field{"startDate", value.String("$v")}, field{"unit", unit}, field{"amount", amount})
	dateAdd, err := expr.Compile(single("$dateAdd", call), env)
	return func(v bson.RawValue) (bson.RawValue, error) { return dateAdd.Eval(single("v", v).Value) }, err
}

// A span is the rows from one up to, but not including, another.
type span struct{ from, to int }

// spans returns each row's window. Neither end ever moves back.
func (w window) spans(rows []bson.Raw) ([]span, error) {
	positions, err := w.positions(rows)
	if err != nil {
		return nil, err
	}
	spans := make([]span, len(rows))
	for i := range spans {
		spans[i].to = len(rows)
	}
	// sweep finds, for each row, the first that is at or beyond the bound.
	sweep := func(bound bson.RawValue, beyond int, set func(s *span, at int)) error {
		if value.IsMissing(bound) {
			return nil
		}
		add, err := adder(bound, w.unit, w.env)
		for row, at := 0, 0; err == nil && row < len(rows); row++ {
			var edge bson.RawValue
			edge, err = add(positions[row])
			for at < len(rows) && order.Compare(positions[at], edge) < beyond {
				at++
			}
			set(&spans[row], at)
		}
		return err
	}
	if err := sweep(w.lower, 0, func(s *span, at int) { s.from = at }); err != nil {
		return nil, err
	}
	return spans, sweep(w.upper, 1, func(s *span, at int) { s.to = max(at, s.from) })
}

// positions returns where each row stands, in the measure of the bounds.
func (w window) positions(rows []bson.Raw) ([]bson.RawValue, error) {
	positions := make([]bson.RawValue, len(rows))
	for i, row := range rows {
		if w.along == nil {
			positions[i] = value.Int64(int64(i))
			continue
		}
		v, err := w.along(row)
		switch {
		case err != nil:
			return nil, err
		case value.IsMissing(w.unit) && !v.IsNumber():
			return nil, mongoerr.New(5429414, "a range without a unit needs numbers to sort by, not %s", describe(v))
		case !value.IsMissing(w.unit) && v.Type != bson.TypeDateTime:
			return nil, mongoerr.New(5429513, "a range with a unit needs dates to sort by, not %s", describe(v))
		}
		positions[i] = v
	}
	return positions, nil
}

// A slidingAccumulator accumulates a window that moves forward, though an accumulator cannot forget a value.
//
// It has the state of each tail of the window's older part, and one accumulator for the newer part. When the older
// part runs out, the newer takes its place. So each value is added twice, however wide the window is.
type slidingAccumulator struct {
	field  groupField
	values []bson.RawValue // the argument for each row
	tails  []bson.RawValue // tails[i] is the state of the i+1 rows before split
	split  int
	newer  accumulator // of the rows from split up to end
	end    int
}

func (s *slidingAccumulator) moveTo(w span, run *execution) (result bson.RawValue, err error) {
	if s.newer == nil || w.from > s.split {
		if err := s.restart(w, run); err != nil {
			return value.Missing, err
		}
	}
	memory := budget{stage: "a window"}
	for ; s.end < w.to; s.end++ {
		if err := hold(s.newer, s.newer.add(s.values[s.end]), &memory); err != nil {
			return value.Missing, err
		}
	}
	if w.from == s.split {
		return s.newer.result(), run.Interrupted()
	}
	both, err := s.field.start(value.Missing)
	if err != nil {
		return value.Missing, err
	}
	both.merge(s.tails[s.split-w.from-1])
	if s.end > s.split {
		both.merge(value.OrNull(s.newer.state()))
	}
	return both.result(), nil
}

// restart makes all of the window the older part. An accumulator that keeps every value just starts again.
func (s *slidingAccumulator) restart(w span, run *execution) (err error) {
	if s.newer, err = s.field.start(value.Missing); err != nil {
		return err
	}
	s.tails, s.split, s.end = s.tails[:0], w.from, w.from
	if _, keepsAll := s.newer.(keepsAllValues); keepsAll || w.from == 0 {
		return nil
	}
	s.split, s.end = w.to, w.to
	memory := budget{stage: "a window"}
	for row := w.to - 1; row >= w.from; row-- {
		tail, _ := s.field.start(value.Missing)
		tail.add(s.values[row])
		if len(s.tails) > 0 {
			tail.merge(s.tails[len(s.tails)-1])
		}
		state := value.OrNull(tail.state())
		s.tails = append(s.tails, state)
		if err := memory.hold(len(state.Value)); err != nil {
			return err
		}
		if err := run.step(); err != nil {
			return err
		}
	}
	return nil
}
