package pipeline

import (
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// maxDensified is MongoDB's limit on the documents that one $densify adds.
const maxDensified = 500_000

// A densifyStage is $densify, after a $sort by its field and, unless the range is full, first by its partitions.
// It adds a document for each step of a range at which a partition has none.
type densifyStage struct {
	written
	path       string
	partitions []string
	next       func(bson.RawValue) (bson.RawValue, error) // adds a step
	ofDates    bool
	// bounds is "full", "partition", or empty for the range from lower up to, but not including, upper.
	bounds       string
	lower, upper bson.RawValue
	collator     *collation.Collator
	newest       bool // the version is 8.0, in which the stage was rewritten
}

func (c compiler) densify(operand bson.RawValue) ([]stage, error) {
	options, err := c.options(operand, codeUnknownOption, "field", "partitionByFields", "range")
	path, isText := options["field"].StringValueOK()
	switch {
	case err != nil:
		return nil, err
	case !isText && !value.IsNullish(options["field"]),
		!value.IsDocument(options["range"]) && !value.IsNullish(options["range"]):
		return nil, mongoerr.New(mongoerr.TypeMismatch, "$densify takes a name as field, and a document as range")
	case !isText || value.IsNullish(options["range"]):
		return nil, mongoerr.New(codeMissingOption, "$densify needs field and range")
	}
	s := &densifyStage{path: path, collator: c.env.Collator, newest: isNewest(c.env.Version)}
	s.raw = single("$_internalDensify", operand).Value
	if err := s.setRange(c, options["range"]); err != nil {
		return nil, err
	}
	if s.partitions, err = c.partitionPaths(options["partitionByFields"]); err != nil {
		return nil, err
	}
	if s.bounds == "partition" && len(s.partitions) == 0 {
		return nil, mongoerr.New(5733408, `$densify needs partitionByFields for the bounds "partition"`)
	}
	var pattern []field
	for _, partition := range s.partitions {
		if overlaps(path, partition) {
			return nil, mongoerr.New(8993000, "$densify cannot both fill in and partition by %q", path)
		}
		if s.bounds != "full" {
			pattern = append(pattern, field{partition, value.Int32(1)})
		}
	}
	sort, err := c.newSort(documentOf(append(pattern, field{path, value.Int32(1)})...))
	return []stage{sort, s}, err
}

func (s *densifyStage) setRange(c compiler, spec bson.RawValue) error {
	options, err := c.options(spec, codeUnknownOption, "step", "unit", "bounds")
	step, unit, bounds := options["step"], options["unit"], options["bounds"]
	size, isNumber := number.Of(step)
	_, isWhole := size.Whole()
	s.ofDates = !value.IsNullish(unit)
	switch {
	case err != nil:
		return err
	case !isNumber && !value.IsNullish(step) || s.ofDates && unit.Type != bson.TypeString:
		return mongoerr.New(mongoerr.TypeMismatch, "the range of $densify takes a number as step, and a string as unit")
	case value.IsNullish(step) || value.IsMissing(bounds):
		return mongoerr.New(codeMissingOption, "the range of $densify needs step and bounds")
	case size.Sign() <= 0:
		return mongoerr.New(5733401, "the step of $densify must be above 0")
	case s.ofDates && !isWhole:
		return mongoerr.New(6586400, "with a unit, the step of $densify must be a whole number")
	case !s.ofDates:
		unit = value.Missing
	}
	if s.next, err = adder(step, unit, c.env); err != nil {
		return err
	}
	switch s.bounds, _ = bounds.StringValueOK(); {
	case s.bounds == "full" || s.bounds == "partition":
		return nil
	case bounds.Type == bson.TypeString:
		return mongoerr.New(5946802, `the bounds of $densify are "full", "partition" or an array, not %q`, s.bounds)
	case !value.IsArray(bounds):
		return mongoerr.New(5733404, `the bounds of $densify are "full", "partition" or an array`)
	case value.FieldCount(bounds.Value) != 2:
		return mongoerr.New(5733403, "the bounds of $densify must be an array of two")
	}
	s.lower, s.upper = value.ElementsOf(bounds)[0], value.ElementsOf(bounds)[1]
	return s.checkBounds(step)
}

func (s *densifyStage) checkBounds(step bson.RawValue) error {
	var code mongoerr.Code
	switch isDate := s.lower.Type == bson.TypeDateTime; {
	case order.Compare(s.lower, s.upper) > 0:
		code = 5733402
	case s.lower.IsNumber() && s.ofDates:
		code = 5733409
	case s.lower.IsNumber() && !s.upper.IsNumber():
		code = 5733406
	case s.lower.IsNumber() && (s.lower.Type != step.Type || s.upper.Type != step.Type):
		code = 5876900
	case isDate && s.upper.Type != bson.TypeDateTime:
		code = 5733405
	case isDate && !s.ofDates:
		code = 5733410
	case !isDate && !s.lower.IsNumber():
		code = 5946800
	default:
		return nil
	}
	return mongoerr.New(code,
		"the bounds of $densify must rise, and be numbers of the step's type or, with a unit, dates")
}

func (s *densifyStage) reads(wanted fieldSet) fieldSet {
	return wanted.union(fieldsOf(s.partitions...)).union(fieldsOf(s.path))
}

// includesEnd reports whether the range holds its upper bound. Before 8.0, one from n to n holds n.
func (s *densifyStage) includesEnd() bool {
	return s.bounds == "full" || s.bounds == "" && !s.newest && order.Compare(s.lower, s.upper) == 0
}

// position returns where a document stands in the range. It is missing for one that takes no part.
func (s *densifyStage) position(doc bson.Raw) (bson.RawValue, error) {
	v, reached := fieldpath.Descend(value.Document(doc), s.path)
	switch isDate := v.Type == bson.TypeDateTime; {
	case !reached || value.IsNullish(v):
		return value.Missing, nil
	case !isDate && !v.IsNumber():
		return value.Missing, mongoerr.New(5733201, "$densify takes numbers or dates, not %s", describe(v))
	case isDate != s.ofDates:
		return value.Missing, mongoerr.New(6053600, "$densify takes dates with a unit, and numbers without")
	}
	return v, nil
}

// partitionOf returns a document's partition fields, which each document added for it starts from.
func (s *densifyStage) partitionOf(doc bson.Raw) bson.Raw {
	fields := bson.Raw(value.EmptyDocument.Value)
	for _, path := range s.partitions {
		if v := rawbson.Follow(doc, strings.Split(path, ".")); !value.IsMissing(v) {
			fields = withField(fields, path, v)
		}
	}
	return fields
}

// A densePartition is the part of a range that a partition has still to fill.
type densePartition struct {
	fields  bson.Raw
	at      bson.RawValue
	isBelow bool // all its documents so far are below the given bounds
}

func (s *densifyStage) open(in Source, run *execution, _ fieldSet) Source {
	return Deferred(func() (Source, error) {
		d := densifier{densifyStage: s, run: run, lowest: s.lower, highest: s.upper}
		docs, err := ReadAll(in) // the sort before has held them all, within the limit
		if err != nil {
			return nil, err
		}
		if err := d.survey(docs); err != nil {
			return nil, err
		}
		for _, doc := range docs {
			if err := d.add(doc); err != nil {
				return nil, err
			}
		}
		// A range is filled even if there is nothing in it. Before 8.0, that is so with partitions too.
		if s.bounds == "" && len(d.started) == 0 && (len(s.partitions) == 0 || !s.newest) {
			d.partition(value.EmptyDocument.Value, value.Missing)
		}
		for _, p := range d.started {
			if p.isBelow && !s.newest && len(s.partitions) > 0 && (len(d.started) > 1 || s.includesEnd()) {
				// Whether 7.0 fills it, and from where, follows no rule that we found.
				return nil, mongoerr.Unsupported("on 7.0, a $densify in which a partition lies wholly below the bounds")
			}
			if err := d.fillUpTo(p, d.highest, s.includesEnd()); err != nil {
				return nil, err
			}
		}
		return run.watched(Documents(d.out)), nil
	})
}

// A densifier is one run of a $densify.
type densifier struct {
	*densifyStage
	run             *execution
	lowest, highest bson.RawValue // missing if each partition has its own
	byKey           map[string]*densePartition
	started         []*densePartition
	out             []bson.Raw
	added           int
}

// survey finds the range, if that is the full one.
func (d *densifier) survey(docs []bson.Raw) error {
	d.byKey = map[string]*densePartition{}
	for _, doc := range docs {
		v, err := d.position(doc)
		if err != nil {
			return err
		}
		if d.bounds != "full" || value.IsMissing(v) {
			continue
		}
		if value.IsMissing(d.lowest) || order.Compare(v, d.lowest) < 0 {
			d.lowest = v
		}
		if value.IsMissing(d.highest) || order.Compare(v, d.highest) > 0 {
			d.highest = v
		}
	}
	return nil
}

func (d *densifier) partition(doc bson.Raw, position bson.RawValue) *densePartition {
	fields := d.partitionOf(doc)
	key := string(d.collator.Append(nil, value.Document(fields)))
	if d.byKey[key] == nil {
		d.byKey[key] = &densePartition{fields: fields, at: d.lowest}
		if d.bounds == "partition" {
			d.byKey[key].at = position
		} else {
			d.started = append(d.started, d.byKey[key])
		}
	}
	return d.byKey[key]
}

// overlooks reports whether MongoDB passes on the first document of a partition without noting it, and so later
// adds another at its position. 8.0 does that within one step above the start of a full range.
func (d *densifier) overlooks(first bson.RawValue) bool {
	if !d.newest || d.bounds != "full" || order.Compare(first, d.lowest) == 0 {
		return false
	}
	second, err := d.next(d.lowest)
	return err == nil && order.Compare(first, second) <= 0
}

func (d *densifier) add(doc bson.Raw) (err error) {
	if v, _ := d.position(doc); !value.IsMissing(v) {
		known := len(d.byKey)
		p, limit := d.partition(doc, v), v
		if len(d.byKey) > known && d.overlooks(v) {
			d.out = append(d.out, doc)
			return nil
		}
		p.isBelow = d.bounds == "" && order.Compare(v, d.lower) < 0
		isAbove := d.bounds == "" && order.Compare(v, d.upper) > 0
		if isAbove {
			limit = d.upper
		}
		if err = d.fillUpTo(p, limit, isAbove && d.includesEnd()); err == nil && order.Compare(p.at, v) == 0 {
			p.at, err = d.next(p.at)
		}
	}
	d.out = append(d.out, doc)
	return err
}

func (d *densifier) fillUpTo(p *densePartition, limit bson.RawValue, inclusive bool) (err error) {
	for c := order.Compare(p.at, limit); c < 0 || c == 0 && inclusive; c = order.Compare(p.at, limit) {
		if d.added++; d.added > maxDensified {
			return mongoerr.New(5897900, "$densify would add over %d documents; take a longer step", maxDensified)
		}
		d.out = append(d.out, withField(p.fields, d.path, p.at))
		if p.at, err = d.next(p.at); err != nil {
			return err
		}
		if err := d.run.step(); err != nil {
			return err
		}
	}
	return nil
}
