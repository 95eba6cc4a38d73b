package pipeline

import (
	"math"
	"sort"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/value"
)

// A series is a granularity of $bucketAuto: preferred numbers that repeat at each power of ten, or the powers of two.
// The nil series leaves numbers as they are.
type series struct {
	steps []float64 // those of one decade; none for the powers of two
}

// The Renard numbers of ISO 3. R40, R20, R10 and R5 are every 2nd, 4th, 8th and 16th of them.
var r80 = []float64{
	100, 103, 106, 109, 112, 115, 118, 122, 125, 128, 132, 136, 140, 145, 150, 155, 160, 165, 170, 175,
	180, 185, 190, 195, 200, 206, 212, 218, 224, 230, 236, 243, 250, 258, 265, 272, 280, 290, 300, 307,
	315, 325, 335, 345, 355, 365, 375, 387, 400, 412, 425, 437, 450, 462, 475, 487, 500, 515, 530, 545,
	560, 580, 600, 615, 630, 650, 670, 690, 710, 730, 750, 775, 800, 825, 850, 875, 900, 925, 950, 975,
}

// The E numbers of IEC 60063. E12 and E6 are every 2nd and 4th of them.
var e24 = []float64{
	100, 110, 120, 130, 150, 160, 180, 200, 220, 240, 270, 300,
	330, 360, 390, 430, 470, 510, 560, 620, 680, 750, 820, 910,
}

// e192 follows a formula, but for one number. E96 and E48 are every 2nd and 4th of them.
func e192() []float64 {
	steps := make([]float64, 192)
	for i := range steps {
		steps[i] = math.Round(100 * math.Pow(10, float64(i)/192))
	}
	steps[185] = 920
	return steps
}

// every picks the steps of a series, and divides them by scale. A boundary is a step times a power of ten in
// floating point, so the scale decides its last digit.
func every(nth int, all []float64, scale float64) *series {
	s := &series{}
	for i := 0; i < len(all); i += nth {
		s.steps = append(s.steps, all[i]/scale)
	}
	return s
}

var allSeries = map[string]*series{
	"R5": every(16, r80, 10), "R10": every(8, r80, 1), "R20": every(4, r80, 1),
	"R40": every(2, r80, 1),
	"R80": every(2, r80[1:], 1), // MongoDB's has only the numbers that R40 lacks
	"E6":  every(4, e24, 10), "E12": every(2, e24, 10), "E24": every(1, e24, 10),
	"E48": every(4, e192(), 1), "E96": every(2, e192(), 1), "E192": every(1, e192(), 1),
	"1-2-5":     every(1, []float64{100, 200, 500}, 10),
	"POWERSOF2": {},
}

func seriesNamed(granularity bson.RawValue) (*series, error) {
	name, ok := granularity.StringValueOK()
	switch {
	case value.IsMissing(granularity):
		return nil, nil
	case !ok:
		return nil, mongoerr.New(40261, "the granularity of $bucketAuto must be a string, not %s", granularity.Type)
	case allSeries[name] == nil:
		return nil, mongoerr.New(40257, "%q is not a granularity; try R5, E12, 1-2-5 or POWERSOF2", name)
	}
	return allSeries[name], nil
}

// check refuses a value that cannot be rounded.
func (s *series) check(v bson.RawValue) error {
	n, ok := number.Of(v)
	switch {
	case s == nil:
		return nil
	case !ok:
		return mongoerr.New(40258, "$bucketAuto with a granularity takes numbers, not %s", describe(v))
	case n.IsNaN():
		return mongoerr.New(40259, "$bucketAuto with a granularity cannot place NaN")
	case n.Sign() < 0:
		return mongoerr.New(40260, "$bucketAuto with a granularity cannot place the negative number %s", describe(v))
	case n.Kind() == number.Decimal:
		return mongoerr.Unsupported("$bucketAuto with a granularity on decimals")
	}
	return nil
}

// above returns the next number of the series above v, and below the next below it. Zero stays zero.
func (s *series) above(v bson.RawValue) bson.RawValue { return s.next(v, +1) }
func (s *series) below(v bson.RawValue) bson.RawValue { return s.next(v, -1) }

func (s *series) next(v bson.RawValue, direction int) bson.RawValue {
	n, _ := number.Of(v)
	if s == nil || n.IsZero() || !n.IsFinite() {
		return v
	}
	x := n.Float64()
	if s.steps == nil {
		exponent := math.Floor(math.Log2(x)) + 1
		if direction < 0 {
			exponent = math.Ceil(math.Log2(x)) - 1
		}
		if power := math.Exp2(exponent); exponent < 0 || exponent > 62 {
			return number.Float(power).Value()
		}
		return number.Integer(1<<int(exponent), number.Int).Value()
	}
	// The decade is the one with the answer in it.
	lowest, highest := s.steps[0], s.steps[len(s.steps)-1]
	passed := func(step float64) bool { return step < x || step == x && direction > 0 }
	decade := 1.0
	if direction > 0 {
		for passed(highest * decade) {
			decade *= 10
		}
		for !passed(highest * (decade / 10)) {
			decade /= 10
		}
	} else {
		for !passed(lowest * decade) {
			decade /= 10
		}
		if decade == 0 { // x is among the least doubles
			return value.Double(0)
		}
		for passed(lowest * (decade * 10)) {
			decade *= 10
		}
	}
	at := sort.Search(len(s.steps), func(i int) bool { return !passed(s.steps[i] * decade) })
	if direction < 0 {
		at--
	}
	return number.Float(s.steps[at] * decade).Value()
}
