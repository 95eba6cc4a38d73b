package pipeline

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/interim"
	"github.com/shardarium/shardarium/internal/query/sorting"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeUnknownAccumulator  mongoerr.Code = 15952
	codeGroupWithoutID      mongoerr.Code = 15955
	codeInclusionInGroupKey mongoerr.Code = 17390
	codeSortByCountDocument mongoerr.Code = 40147
	codeSortByCountString   mongoerr.Code = 40148
	codeSortByCountOperand  mongoerr.Code = 40149
	codeNotAnAccumulator    mongoerr.Code = 40234
	codeGroupFieldDotted    mongoerr.Code = 40235
	codeGroupFieldDollar    mongoerr.Code = 40236
	codeAccumulatorArray    mongoerr.Code = 40237
	codeSeveralAccumulators mongoerr.Code = 40238
)

// A grouping is a $group stage. Its groups come out in the order that they first appear.
type grouping struct {
	key    interim.Expression
	fields []groupField
	size   int // of an empty group, in bytes
}

type groupField struct {
	name     string
	argument interim.Expression
	start    func() accumulator
}

type group struct {
	key          bson.RawValue
	accumulators []accumulator
}

func compileGroup(spec bson.Raw) (stage, error) {
	var g grouping
	for key, v := range rawbson.Elements(spec) {
		var err error
		if name := value.View(key); name == "_id" {
			g.key, err = compileGroupKey(v)
		} else {
			err = g.addField(name, v)
		}
		if err != nil {
			return nil, err
		}
	}
	if g.key == nil {
		return nil, mongoerr.New(codeGroupWithoutID, "$group needs an _id; for one group of everything, use null")
	}
	return g.run, nil
}

// compileGroupKey treats missing as null in a key of one field, as MongoDB does, though not in a key of several.
func compileGroupKey(spec bson.RawValue) (interim.Expression, error) {
	key, err := interim.CompileExpression(spec)
	if err != nil || !value.IsDocument(spec) || value.HoldsOperators(spec) {
		return key, err
	}
	if slices.ContainsFunc(value.ElementsOf(spec), value.IsFlag) {
		return nil, mongoerr.New(codeInclusionInGroupKey, `the fields of a $group _id take paths, such as "$city", not 1 or true`)
	}
	if value.FieldCount(spec.Value) != 1 {
		return key, nil
	}
	name, _ := value.FirstField(spec.Value)
	absent := value.Document(value.DocumentWith(name, value.Null))
	return func(root bson.RawValue, room int) (bson.RawValue, error) {
		v, err := key(root, room)
		if value.IsEmpty(v.Value) {
			v = absent
		}
		return v, err
	}, nil
}

func (g *grouping) addField(name string, spec bson.RawValue) error {
	switch {
	case !value.HoldsOperators(spec):
		return mongoerr.New(codeNotAnAccumulator, "the $group field %q needs an accumulator, such as {$sum: 1}", name)
	case strings.Contains(name, "."):
		return mongoerr.New(codeGroupFieldDotted, "the $group field %q cannot have a dot in its name", name)
	case strings.HasPrefix(name, "$"):
		return mongoerr.New(codeGroupFieldDollar, "the $group field %q cannot begin with $", name)
	case value.FieldCount(spec.Value) > 1:
		return mongoerr.New(codeSeveralAccumulators, "the $group field %q can have only one accumulator", name)
	}
	op, operand := value.FirstField(spec.Value)
	switch {
	case slices.Contains(interim.UnsupportedAccumulators, op):
		return mongoerr.Unsupported("the accumulator %s", op)
	case value.IsArray(operand):
		return mongoerr.New(codeAccumulatorArray, "%s takes one expression, not an array", op)
	case op == "$count":
		if !operand.Equal(value.EmptyDocument) {
			return mongoerr.New(mongoerr.TypeMismatch, "write the $count accumulator as {$count: {}}")
		}
		op, operand = "$sum", value.Int32(1)
	case accumulators[op] == nil:
		return mongoerr.New(codeUnknownAccumulator, "%s is not an accumulator; check its spelling", op)
	}
	argument, err := interim.CompileExpression(operand)
	g.size += len(name) + itemOverhead
	g.fields = append(g.fields, groupField{name: name, argument: argument, start: accumulators[op]})
	return err
}

var mostFrequentFirst, _ = sorting.Compile(value.DocumentWith("count", value.Int32(-1)), nil)

func compileSortByCount(operand bson.RawValue) (stage, error) {
	const advice = `$sortByCount takes a path, such as "$city", or an expression operator`
	switch text, isText := operand.StringValueOK(); {
	case isText && !strings.HasPrefix(text, "$"):
		return nil, mongoerr.New(codeSortByCountString, advice)
	case value.IsDocument(operand) && !value.HoldsOperators(operand):
		return nil, mongoerr.New(codeSortByCountDocument, advice)
	case !isText && !value.IsDocument(operand):
		return nil, mongoerr.New(codeSortByCountOperand, advice)
	}
	key, err := interim.CompileExpression(operand)
	g := grouping{key: key, fields: []groupField{{name: "count", argument: interim.Constant(value.Int32(1)), start: accumulators["$sum"]}}}
	return func(docs []bson.Raw, memory *allowance) ([]bson.Raw, error) {
		groups, err := g.run(docs, memory)
		if err != nil {
			return nil, err
		}
		return groups, mostFrequentFirst.Order(groups)
	}, err
}

func (g *grouping) run(docs []bson.Raw, memory *allowance) ([]bson.Raw, error) {
	groups, err := g.gather(docs, memory)
	if err != nil {
		return nil, err
	}
	out := make([]bson.Raw, len(groups))
	for i, gathered := range groups {
		if out[i], err = g.document(gathered); err != nil {
			return nil, err
		}
	}
	return out, nil
}

func (g *grouping) gather(docs []bson.Raw, memory *allowance) ([]group, error) {
	var groups []group
	var ordered []byte
	places := map[string]int{}
	for _, doc := range docs {
		key, err := g.key(value.Document(doc), rawbson.MaxSize)
		if err != nil {
			return nil, err
		}
		ordered = order.Append(ordered[:0], key)
		place, seen := places[string(ordered)]
		if !seen {
			place, places[string(ordered)] = len(groups), len(groups)
			groups = append(groups, g.newGroup(key))
			if err := memory.spend(len(ordered) + g.size); err != nil {
				return nil, err
			}
		}
		if err := g.accumulate(groups[place], value.Document(doc), memory); err != nil {
			return nil, err
		}
	}
	return groups, nil
}

func (g *grouping) newGroup(key bson.RawValue) group {
	created := group{key: value.OrNull(key), accumulators: make([]accumulator, len(g.fields))}
	for i, field := range g.fields {
		created.accumulators[i] = field.start()
	}
	return created
}

func (g *grouping) accumulate(into group, doc bson.RawValue, memory *allowance) error {
	for i, field := range g.fields {
		v, err := field.argument(doc, rawbson.MaxSize)
		if err == nil {
			err = memory.spend(into.accumulators[i].add(v))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (g *grouping) document(gathered group) (bson.Raw, error) {
	b := value.NewDocument()
	b.Add("_id", gathered.key)
	for i, field := range g.fields {
		v, err := gathered.accumulators[i].result()
		if err != nil {
			return nil, err
		}
		b.Add(field.name, value.OrNull(v))
	}
	doc, err := b.Finish()
	if err != nil {
		return nil, err
	}
	return doc.Value, rawbson.Validate(doc.Value) // grouping can deepen a document
}
