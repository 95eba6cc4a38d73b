// Package pipeline compiles and runs aggregation pipelines.
package pipeline

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/interim"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/project"
	"github.com/shardarium/shardarium/internal/query/sorting"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeCountID          mongoerr.Code = 15948
	codeLimitNotPositive mongoerr.Code = 15958
	codeEmptySortStage   mongoerr.Code = 15976
	codeCountNotString   mongoerr.Code = 40156
	codeCountEmpty       mongoerr.Code = 40157
	codeCountDollar      mongoerr.Code = 40158
	codeCountDotted      mongoerr.Code = 40160
	codeStageNotAlone    mongoerr.Code = 40323
	codeUnknownStage     mongoerr.Code = 40324
	codeEmptyProject     mongoerr.Code = 51272
	codeInvalidSkip      mongoerr.Code = 5107200
	codeInvalidLimit     mongoerr.Code = 5107201
	codeTooManyStages    mongoerr.Code = 7749501
)

// documentStages take a document, and fail with these codes if given anything else.
var documentStages = map[string]mongoerr.Code{
	"$group": 15947, "$match": 15959, "$project": 15969, "$sort": 15973, "$addFields": 40272, "$set": 40272,
}

const (
	maxStages = 1000
	// A stage may build baseAllowance bytes, and growthAllowance more for each byte that enters the pipeline.
	baseAllowance   = 100 << 20
	growthAllowance = 16
	// itemOverhead is charged for each document or value held, so that tiny ones count too.
	itemOverhead = 32
)

// A Pipeline is a compiled aggregation.
type Pipeline struct {
	filter *match.Filter
	stages []stage
}

// A stage may reorder the slice that it is given, but not write to the documents.
type stage func(docs []bson.Raw, memory *allowance) ([]bson.Raw, error)

// An allowance is the bytes that a stage may still build.
type allowance int64

func (a *allowance) spend(bytes int) error {
	if *a -= allowance(bytes); *a < 0 {
		return mongoerr.New(mongoerr.ExceededMemoryLimit,
			"a pipeline stage would build more than %d MB plus %d times the pipeline's input; drop fields or documents before it",
			baseAllowance>>20, growthAllowance)
	}
	return nil
}

// Compile checks an aggregation's stages. The result points into them.
func Compile(stages []bson.Raw, env *expr.Env) (*Pipeline, error) {
	if len(stages) > maxStages {
		return nil, mongoerr.New(codeTooManyStages, "a pipeline may have at most %d stages", maxStages)
	}
	p := &Pipeline{}
	var leading []bson.RawValue
	for _, spec := range stages {
		if value.FieldCount(spec) != 1 {
			return nil, mongoerr.New(codeStageNotAlone, "each stage of a pipeline must be a document of exactly one field")
		}
		name, operand := value.FirstField(spec)
		if code, ok := documentStages[name]; ok && !value.IsDocument(operand) {
			return nil, mongoerr.New(code, "%s takes a document, not %s", name, operand.Type)
		}
		if name == "$match" && len(p.stages) == 0 {
			leading = append(leading, operand)
			continue
		}
		s, err := compileStage(env, name, operand)
		if err != nil {
			return nil, err
		}
		p.stages = append(p.stages, s)
	}
	var err error
	if p.filter, err = compileAll(leading, env); err != nil {
		return nil, err
	}
	return p, nil
}

func compileAll(filters []bson.RawValue, env *expr.Env) (*match.Filter, error) {
	switch len(filters) {
	case 0:
		return match.Compile(nil, env)
	case 1:
		return match.Compile(filters[0].Value, env)
	}
	clauses, err := value.ArrayOf(filters)
	if err != nil {
		return nil, err
	}
	return match.Compile(value.DocumentWith("$and", clauses), env)
}

// Filter returns the leading $match stages as one filter, which decides the route.
func (p *Pipeline) Filter() *match.Filter { return p.filter }

// Run passes the documents that matched [Pipeline.Filter] through the remaining stages.
// It does not change matched, but the results may share its bytes.
func (p *Pipeline) Run(matched []bson.Raw) ([]bson.Raw, error) {
	limit := allowance(baseAllowance)
	for _, doc := range matched {
		limit += growthAllowance * allowance(len(doc)+itemOverhead)
	}
	docs := slices.Clone(matched)
	for _, run := range p.stages {
		memory := limit
		var err error
		if docs, err = run(docs, &memory); err != nil {
			return nil, err
		}
	}
	return docs, nil
}

func compileStage(env *expr.Env, name string, operand bson.RawValue) (stage, error) {
	switch name {
	case "$match":
		filter, err := match.Compile(operand.Value, env)
		return func(docs []bson.Raw, _ *allowance) ([]bson.Raw, error) { return filter.Select(docs) }, err
	case "$sort":
		if value.IsEmpty(operand.Value) {
			return nil, mongoerr.New(codeEmptySortStage, "$sort needs at least one field")
		}
		s, err := sorting.Compile(operand.Value, env)
		return func(docs []bson.Raw, _ *allowance) ([]bson.Raw, error) { return docs, s.Order(docs) }, err
	case "$skip":
		n, err := countOperand(name, operand, codeInvalidSkip)
		return selecting(func(docs []bson.Raw) []bson.Raw { return docs[min(n, int64(len(docs))):] }), err
	case "$limit":
		n, err := countOperand(name, operand, codeInvalidLimit)
		if err == nil && n == 0 {
			err = mongoerr.New(codeLimitNotPositive, "$limit must be at least 1; for no limit, leave the stage out")
		}
		return selecting(func(docs []bson.Raw) []bson.Raw { return docs[:min(n, int64(len(docs)))] }), err
	case "$project":
		if value.IsEmpty(operand.Value) {
			return nil, mongoerr.New(codeEmptyProject, "$project needs at least one field")
		}
		return projecting(project.Compile(operand.Value, env))
	case "$addFields", "$set":
		return projecting(project.CompileAddFields(operand.Value, env))
	case "$unset":
		return projecting(project.CompileUnset(operand, env))
	case "$count":
		return compileCount(operand)
	case "$group":
		return compileGroup(operand.Value)
	case "$sortByCount":
		return compileSortByCount(operand)
	case "$unwind":
		return compileUnwind(operand)
	}
	if slices.Contains(unsupportedStages, name) {
		return nil, mongoerr.Unsupported("the pipeline stage %s", name)
	}
	return nil, mongoerr.New(codeUnknownStage, "%s is not a pipeline stage; check its spelling", name)
}

func countOperand(name string, operand bson.RawValue, code mongoerr.Code) (int64, error) {
	n, ok := value.WholeNumber(operand)
	if !ok || n < 0 {
		return 0, mongoerr.New(code, "%s takes a whole number that is not negative, not %s", name, rawbson.Format(operand))
	}
	return n, nil
}

// selecting is a stage that only picks or reorders documents.
func selecting(pick func([]bson.Raw) []bson.Raw) stage {
	return func(docs []bson.Raw, _ *allowance) ([]bson.Raw, error) { return pick(docs), nil }
}

func projecting(p *project.Projection, err error) (stage, error) {
	return func(docs []bson.Raw, memory *allowance) ([]bson.Raw, error) {
		for i, doc := range docs {
			projected, err := p.Apply(doc)
			if err == nil {
				err = memory.spend(len(projected) + itemOverhead)
			}
			if err != nil {
				return nil, err
			}
			docs[i] = projected
		}
		return docs, nil
	}, err
}

func compileCount(operand bson.RawValue) (stage, error) {
	name, ok := operand.StringValueOK()
	var code mongoerr.Code
	switch {
	case !ok:
		code = codeCountNotString
	case name == "_id":
		code = codeCountID
	case name == "":
		code = codeCountEmpty
	case strings.HasPrefix(name, "$"):
		code = codeCountDollar
	case strings.ContainsAny(name, ".\x00"):
		code = codeCountDotted
	default:
		return selecting(func(docs []bson.Raw) []bson.Raw {
			if len(docs) == 0 {
				return nil
			}
			return []bson.Raw{value.DocumentWith(name, interim.IntegerValue(int64(len(docs)), bson.TypeInt32))}
		}), nil
	}
	return nil, mongoerr.New(code, "$count takes a plain field name, with no dot and no leading $, other than _id, not %s", rawbson.Format(operand))
}
