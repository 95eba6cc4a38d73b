package pipeline

import (
	"bytes"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/sorting"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeGroupIDTwice        mongoerr.Code = 15948
	codeGroupWithoutID      mongoerr.Code = 15955
	codeInclusionInGroupKey mongoerr.Code = 17390
	codeSortByCountDocument mongoerr.Code = 40147
	codeSortByCountString   mongoerr.Code = 40148
	codeSortByCountOperand  mongoerr.Code = 40149
	codeCountNotString      mongoerr.Code = 40156
	codeCountEmpty          mongoerr.Code = 40157
	codeCountDollar         mongoerr.Code = 40158
	codeCountNUL            mongoerr.Code = 40159
	codeCountDotted         mongoerr.Code = 40160
)

// A groupStage is $group. Its groups come out in the order that they first appear.
//
// When it is split, each shard sends one document for each of its groups, with the states of the accumulators
// where their results would be. The merger groups those by _id, and combines the states.
type groupStage struct {
	operand  bson.RawValue
	key      expression
	fields   []groupField
	collator *collation.Collator
	inputs   fieldSet
	// onlyCounts is set if the key is constant, and every field is {$sum: 1}.
	onlyCounts bool

	onNewEngine bool // see afterScan
	sendsStates bool // this is the shards' part
	takesStates bool // this is the merger's part
}

// An expression computes a value from a document.
type expression func(doc bson.Raw) (bson.RawValue, error)

func (c compiler) expression(spec bson.RawValue) (expression, error) {
	compiled, err := expr.Compile(spec, c.env)
	if err != nil {
		return nil, err
	}
	if name, ok := compiled.FieldPath(); ok && name == topField(name) { // the usual case, at half the cost
		return func(doc bson.Raw) (bson.RawValue, error) {
			kind, data := rawbson.Find(doc, name)
			return bson.RawValue{Type: kind, Value: data}, nil
		}, nil
	}
	if constant, ok := compiled.Constant(); ok {
		return func(bson.Raw) (bson.RawValue, error) { return constant, nil }, nil
	}
	return compiled.Eval, nil
}

func (c compiler) group(operand bson.RawValue) ([]stage, error) {
	s, err := c.newGroup(operand)
	return []stage{s}, err
}

func (c compiler) newGroup(operand bson.RawValue) (*groupStage, error) {
	s := &groupStage{operand: operand, collator: c.env.Collator, inputs: fieldsReadBy(operand)}
	s.onlyCounts = s.inputs.isEmpty() && !isRandom(operand)
	for key, v := range rawbson.Elements(operand.Value) {
		var err error
		switch name := value.View(key); {
		case name == "_id" && s.key != nil:
			err = mongoerr.New(codeGroupIDTwice, "a group can have only one _id")
		case name == "_id":
			s.key, err = c.groupKey(v)
		default:
			var f groupField
			f, err = c.groupField(name, v)
			s.fields = append(s.fields, f)
			s.onlyCounts = s.onlyCounts && v.Equal(sumOfOnes)
		}
		if err != nil {
			return nil, err
		}
	}
	if s.key == nil {
		return nil, mongoerr.New(codeGroupWithoutID, "$group needs an _id; for one group of everything, use null")
	}
	return s, nil
}

var sumOfOnes = single("$sum", value.Int32(1))

// groupKey treats missing as null in a key of one field, as MongoDB does, though not in a key of several.
func (c compiler) groupKey(spec bson.RawValue) (expression, error) {
	hasFields := value.IsDocument(spec) && !value.HoldsOperators(spec)
	if hasFields && slices.ContainsFunc(value.ElementsOf(spec), value.IsFlag) {
		return nil, mongoerr.New(codeInclusionInGroupKey,
			`the fields of a $group _id take paths, such as "$city", not 1 or true`)
	}
	key, err := c.expression(spec)
	if err != nil || !hasFields || value.FieldCount(spec.Value) != 1 {
		return key, err
	}
	name, _ := value.FirstField(spec.Value)
	absent := single(name, value.Null)
	return func(doc bson.Raw) (bson.RawValue, error) {
		v, err := key(doc)
		if value.IsEmpty(v.Value) {
			v = absent
		}
		return v, err
	}, nil
}

func (c compiler) sortByCount(operand bson.RawValue) ([]stage, error) {
	const advice = `$sortByCount takes a path, such as "$city", or an expression operator`
	switch text, isText := operand.StringValueOK(); {
	case isText && !strings.HasPrefix(text, "$"):
		return nil, mongoerr.New(codeSortByCountString, advice)
	case value.IsDocument(operand) && !value.HoldsOperators(operand):
		return nil, mongoerr.New(codeSortByCountDocument, advice)
	case !isText && !value.IsDocument(operand):
		return nil, mongoerr.New(codeSortByCountOperand, advice)
	}
	return c.stages([]bson.Raw{
		single("$group", documentOf(field{"_id", operand}, field{"count", sumOfOnes})).Value,
		single("$sort", single("count", value.Int32(-1))).Value,
	})
}

func (c compiler) count(operand bson.RawValue) ([]stage, error) {
	name, ok := operand.StringValueOK()
	var code mongoerr.Code
	switch {
	case !ok:
		code = codeCountNotString
	case name == "":
		code = codeCountEmpty
	case strings.HasPrefix(name, "$"):
		code = codeCountDollar
	case strings.ContainsRune(name, 0):
		code = codeCountNUL
	case strings.Contains(name, "."):
		code = codeCountDotted
	default:
		return c.stages([]bson.Raw{
			single("$group", documentOf(field{"_id", value.Null}, field{name, sumOfOnes})).Value,
			single("$project", single("_id", value.Int32(0))).Value,
		})
	}
	return nil, mongoerr.New(code, "$count takes a plain field name, with no dot and no leading $, not %s",
		describe(operand))
}

func (s *groupStage) spec() bson.Raw {
	if !s.takesStates {
		return single("$group", s.operand).Value
	}
	fields := []field{{"_id", value.String("$$ROOT._id")}}
	for _, f := range s.fields {
		fields = append(fields, field{f.name, single(f.operator, value.String("$$ROOT."+f.name))})
	}
	return single("$group", documentOf(append(fields, field{"$doingMerge", value.True})...)).Value
}

func (s *groupStage) reads(fieldSet) fieldSet { return s.inputs }

func (s *groupStage) divide() (shards, merger []stage, order *sorting.Sort) {
	early, late := *s, *s
	early.sendsStates = true
	late.takesStates, late.inputs, late.onlyCounts = true, allFields, false
	late.key = func(doc bson.Raw) (bson.RawValue, error) { return rawbson.Lookup(doc, "_id"), nil }
	return []stage{&early}, []stage{&late}, nil
}

// inputPath lets a condition on the _id be tested on the field that is grouped by.
func (s *groupStage) inputPath(path string) (string, bool) {
	key := rawbson.Lookup(s.operand.Value, "_id")
	below, ok := strings.CutPrefix(path, "_id")
	if value.IsDocument(key) && !value.HoldsOperators(key) && value.FieldCount(key.Value) == 1 {
		var name string
		name, key = value.FirstField(key.Value)
		below, ok = strings.CutPrefix(path, "_id."+name)
	}
	source, isField := plainField(key)
	return source + below, ok && isField && topField(below) == ""
}

// passes reports whether a $match may move in front of the stage.
// It may not if it tells apart what a group does not: null from missing, or one type of number from another.
func (s *groupStage) passes(m *matchStage) bool {
	return !mentions(value.Document(m.condition), "$exists", "$type", "$expr")
}

// A group is the state of a $group for one key.
type group struct {
	key          bson.RawValue
	accumulators []accumulator
}

// keyHasHoles reports whether the _id of a group's result keeps the places of its missing fields.
func (s *groupStage) keyHasHoles() bool {
	return isLiteralDocument(rawbson.Lookup(s.operand.Value, "_id")) && !s.onNewEngine && !s.takesStates && !s.sendsStates
}

func (s *groupStage) open(in Source, run *execution, _ fieldSet) Source {
	if !value.IsHole(run.gap) {
		return s.groups(in, run)
	}
	key := rawbson.Lookup(s.operand.Value, "_id")
	return mapped(s.groups(withoutHoles(in), run), func(doc bson.Raw) (bson.Raw, error) {
		return withField(doc, "_id", withHoles(key, rawbson.Lookup(doc, "_id"))), nil
	})
}

func (s *groupStage) groups(in Source, run *execution) Source {
	return Deferred(func() (Source, error) {
		if count, ok := in.(*counted); ok && s.onlyCounts && count.left > 0 {
			return s.countAtOnce(count.left)
		}
		groups, err := s.gather(run.watched(in))
		var scratch []byte // so that each document is allocated once, at its size
		return run.watched(SourceFunc(func() (bson.Raw, error) {
			if len(groups) == 0 {
				return nil, nil
			}
			scratch = groups[0].appendDocument(scratch[:0], s.fields, s.sendsStates)
			groups[0], groups = nil, groups[1:]
			return bytes.Clone(scratch), nil
		})), err
	})
}

// countAtOnce makes the one group of n documents without going through them.
func (s *groupStage) countAtOnce(n int64) (Source, error) {
	key, err := s.key(nil)
	if err != nil {
		return nil, err
	}
	g, err := newGroup(key, s.fields)
	if err != nil {
		return nil, err
	}
	for _, a := range g.accumulators {
		a.add(number.Integer(n, number.Int).Value())
	}
	return Documents([]bson.Raw{g.appendDocument(nil, s.fields, s.sendsStates)}), nil
}

func (s *groupStage) gather(in Source) ([]*group, error) {
	var groups []*group
	var ordered []byte
	byKey := map[string]*group{}
	memory := budget{stage: "$group"}
	err := each(in, func(doc bson.Raw) error {
		key, err := s.key(doc)
		if err != nil {
			return err
		}
		ordered = s.collator.Append(ordered[:0], key)
		g := byKey[string(ordered)]
		if g == nil {
			if g, err = newGroup(key, s.fields); err != nil {
				return err
			}
			byKey[string(ordered)] = g
			groups = append(groups, g)
			memory.held += len(ordered) + len(key.Value) + 3*itemOverhead*(1+len(s.fields))
		}
		if s.takesStates {
			return g.combine(doc, &memory)
		}
		return g.accumulate(doc, s.fields, &memory)
	})
	return groups, err
}

func newGroup(key bson.RawValue, fields []groupField) (g *group, err error) {
	g = new(group)
	// A copy lets go of the document that the key is a part of.
	g.key = value.OrNull(bson.RawValue{Type: key.Type, Value: bytes.Clone(key.Value)})
	g.accumulators = make([]accumulator, len(fields))
	for i, f := range fields {
		if g.accumulators[i], err = f.start(g.key); err != nil {
			return nil, err
		}
	}
	return g, nil
}

func (g *group) accumulate(doc bson.Raw, fields []groupField, memory *budget) error {
	for i := range fields {
		v, err := fields[i].argument(doc)
		if err != nil {
			return err
		}
		if err := hold(g.accumulators[i], g.accumulators[i].add(v), memory); err != nil {
			return err
		}
	}
	return memory.hold(0)
}

// combine takes in a shard's document for the group, which has the _id and then each accumulator's state.
func (g *group) combine(doc bson.Raw, memory *budget) error {
	_, _, states := rawbson.Next(rawbson.Body(doc))
	for _, a := range g.accumulators {
		var state bson.RawValue
		_, state, states = rawbson.Next(states)
		if err := hold(a, a.merge(state), memory); err != nil {
			return err
		}
	}
	return memory.hold(0)
}

// hold accounts for an accumulator's growth.
func hold(a accumulator, grown int, memory *budget) error {
	if grown <= 0 {
		memory.held += grown
		return nil
	}
	if large, ok := a.(keepsAllValues); ok && large.size() > valueLimit {
		return mongoerr.New(mongoerr.ExceededMemoryLimit,
			"an accumulator of one group would hold more than %d MB", valueLimit>>20)
	}
	return memory.hold(grown)
}

func (g *group) appendDocument(dst []byte, fields []groupField, withStates bool) bson.Raw {
	start, doc := bsoncore.AppendDocumentStart(dst)
	doc = appendField(doc, "_id", g.key)
	for i, f := range fields {
		if withStates {
			doc = appendField(doc, f.name, value.OrNull(g.accumulators[i].state()))
		} else {
			doc = appendField(doc, f.name, value.OrNull(g.accumulators[i].result()))
		}
	}
	return rawbson.End(doc, start)
}
