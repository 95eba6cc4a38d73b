package pipeline

import (
	"maps"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeNestedTooDeep  mongoerr.Code = 232
	codeNotInUnionWith mongoerr.Code = 31441
	codeStageNotAlone  mongoerr.Code = 40323
	codeUnknownStage   mongoerr.Code = 40324
	codeNotInFacet     mongoerr.Code = 40600
	codeMustBeLast     mongoerr.Code = 40601
	codeMustBeFirst    mongoerr.Code = 40602
	codeNotInLookup    mongoerr.Code = 51047
	codeTooManyStages  mongoerr.Code = 7749501
)

// MongoDB's limits on the stages of one pipeline, and on pipelines within pipelines.
const (
	maxStages = 1000
	maxDepth  = 20
)

// A place is where in a pipeline a stage may stand.
type place int

const (
	anywhere place = iota
	onlyFirst
	onlyLast
)

// A stageKind is one row of the table of stages.
type stageKind struct {
	// compile returns the stages that do the work: $sortByCount, for one, is a $group and a $sort.
	compile func(c compiler, operand bson.RawValue) ([]stage, error)
	// notDocument is the code for an operand that is no document, if the stage takes nothing else.
	notDocument mongoerr.Code
	place       place
}

var stageKinds map[string]stageKind

// The table is filled here because stages with pipelines of their own refer back to it.
func init() {
	origin := stageKind{compile: compiler.origin, notDocument: mongoerr.FailedToParse, place: onlyFirst}
	stageKinds = map[string]stageKind{
		"$addFields":       {compile: compiler.addFields, notDocument: 40272},
		"$bucket":          {compile: compiler.bucket, notDocument: 40201},
		"$bucketAuto":      {compile: compiler.bucketAuto, notDocument: 40240},
		"$count":           {compile: compiler.count},
		"$densify":         {compile: compiler.densify, notDocument: mongoerr.FailedToParse},
		"$documents":       {compile: compiler.documents, place: onlyFirst},
		"$facet":           {compile: compiler.facet, notDocument: codeFacetOperand},
		"$fill":            {compile: compiler.fill, notDocument: mongoerr.FailedToParse},
		"$graphLookup":     {compile: compiler.graphLookup, notDocument: mongoerr.FailedToParse},
		"$group":           {compile: compiler.group, notDocument: 15947},
		"$limit":           {compile: compiler.limit},
		"$lookup":          {compile: compiler.lookup, notDocument: mongoerr.FailedToParse},
		"$match":           {compile: compiler.match, notDocument: 15959},
		"$merge":           {compile: compiler.merge, place: onlyLast},
		"$out":             {compile: compiler.out, place: onlyLast},
		"$project":         {compile: compiler.project, notDocument: 15969},
		"$redact":          {compile: compiler.redact},
		"$replaceRoot":     {compile: compiler.replaceRoot, notDocument: 40229},
		"$replaceWith":     {compile: compiler.replaceWith},
		"$sample":          {compile: compiler.sample, notDocument: 28745},
		"$set":             {compile: compiler.addFields, notDocument: 40272},
		"$setWindowFields": {compile: compiler.setWindowFields, notDocument: mongoerr.FailedToParse},
		"$skip":            {compile: compiler.skip},
		"$sort":            {compile: compiler.sort, notDocument: 15973},
		"$sortByCount":     {compile: compiler.sortByCount},
		"$unionWith":       {compile: compiler.unionWith},
		"$unset":           {compile: compiler.unset},
		"$unwind":          {compile: compiler.unwind},

		"$changeStream":            {compile: compiler.origin, place: onlyFirst}, // its reader checks the operand
		"$collStats":               origin,
		"$currentOp":               origin,
		"$indexStats":              origin,
		"$listLocalSessions":       origin,
		"$shardedDataDistribution": origin,
	}
}

// refusedStages are MongoDB's other stages. They are refused by name, where a misspelling gets MongoDB's error.
var refusedStages = []string{
	"$changeStreamSplitLargeEvent", "$geoNear", "$listCatalog", "$listClusterCatalog",
	"$listSampledQueries", "$listSearchIndexes", "$listSessions", "$planCacheStats", "$querySettings", "$queryStats",
	"$search", "$searchMeta", "$vectorSearch",
}

// newSince50 are the stages, accumulators and window operators that MongoDB 7.0 has and 5.0 does not.
var newSince50 = []string{
	"$densify", "$documents", "$fill", "$shardedDataDistribution",
	"$bottom", "$bottomN", "$firstN", "$lastN", "$maxN", "$median", "$minN", "$percentile", "$top", "$topN",
	"$linearFill", "$locf",
}

// isNewest reports whether a version in an Env is 8.0.
func isNewest(version int) bool { return version != 5 && version != 7 }

// lacks reports whether a name came after the version of MongoDB that is simulated.
func (c compiler) lacks(name string) bool {
	return c.env.Version == 5 && Since(name) > 5
}

// Since returns the first simulated major version that has a stage, an accumulator or a window operator.
func Since(name string) int {
	if slices.Contains(newSince50, name) {
		return 7
	}
	return 5
}

// StageNames returns the stages that compile, and those that are refused by name, in alphabetical order.
func StageNames() (supported, refused []string) {
	return slices.Sorted(maps.Keys(stageKinds)), slices.Clone(refusedStages)
}

// A compiler turns specifications into stages. It is passed by value, so that inner pipelines can differ.
type compiler struct {
	env    *expr.Env
	name   string   // of the stage being compiled
	within []string // the stages whose inner pipeline this is, outermost first
	// inScan is set while the stages so far are ones that MongoDB does as part of reading the collection.
	inScan bool
	// newEngine is set where MongoDB would run a group on the newer of its two engines, which differ in small ways:
	// straight after the scan of a collection, if that engine has all the accumulators.
	newEngine bool
}

// byEngine returns the code of the engine that would run the current stage.
func (c compiler) byEngine(older, newer mongoerr.Code) mongoerr.Code {
	if c.newEngine {
		return newer
	}
	return older
}

// written returns the current stage's specification.
func (c compiler) written(operand bson.RawValue) written {
	return written{single(c.name, operand).Value}
}

func (c compiler) stages(specs []bson.Raw) ([]stage, error) {
	if len(specs) > maxStages {
		return nil, mongoerr.New(codeTooManyStages, "a pipeline may have at most %d stages", maxStages)
	}
	var stages []stage
	c.inScan = c.name != "$facet" && c.env.Version != 5
	for _, spec := range specs {
		compiled, err := c.stage(spec)
		if err != nil {
			return nil, err
		}
		stages = append(stages, compiled...)
		c.inScan = c.inScan && !slices.ContainsFunc(compiled, leavesScan)
	}
	for i, spec := range specs {
		name, _ := value.FirstField(spec)
		if err := c.checkPlace(name, i == 0, i == len(specs)-1); err != nil {
			return nil, err
		}
	}
	return stages, nil
}

func leavesScan(s stage) bool {
	name, _ := value.FirstField(s.spec())
	return name != "$match" && name != "$project" && name != "$unset"
}

func (c compiler) stage(spec bson.Raw) ([]stage, error) {
	if value.FieldCount(spec) != 1 {
		return nil, mongoerr.New(codeStageNotAlone, "each stage of a pipeline must be a document of exactly one field")
	}
	name, operand := value.FirstField(spec)
	kind, known := stageKinds[name]
	switch {
	case slices.Contains(refusedStages, name):
		return nil, mongoerr.Unsupported("the pipeline stage %s", name)
	case name == "$documents" && c.lacks(name):
		return nil, mongoerr.New(5491300, "$documents came after MongoDB 5.0")
	case !known || c.lacks(name):
		return nil, mongoerr.New(codeUnknownStage,
			"%s is not a pipeline stage of this version of MongoDB; check its spelling", name)
	case kind.notDocument != 0 && !value.IsDocument(operand):
		return nil, mongoerr.New(kind.notDocument, "%s takes a document, not %s", name, operand.Type)
	}
	c.name = name
	c.newEngine = c.inScan && len(c.within) == 0 &&
		name != "$bucketAuto" && name != "$setWindowFields" && !mentions(operand, "$median", "$percentile")
	return kind.compile(c, operand)
}

func (c compiler) checkPlace(name string, isFirst, isLast bool) error {
	place := stageKinds[name].place
	var outer string
	if len(c.within) > 0 {
		outer = c.within[len(c.within)-1]
	}
	neverInner := place == onlyLast || name == "$changeStream"
	switch {
	case slices.Contains(c.within, "$facet") && (place != anywhere || name == "$facet"):
		return mongoerr.New(codeNotInFacet, "%s cannot be used inside $facet", name)
	case outer == "$lookup" && neverInner:
		return mongoerr.New(codeNotInLookup, "%s cannot be used inside $lookup", name)
	case outer == "$unionWith" && neverInner:
		return mongoerr.New(codeNotInUnionWith, "%s cannot be used inside $unionWith", name)
	case place == onlyFirst && !isFirst:
		return mongoerr.New(codeMustBeFirst, "%s must be the first stage of its pipeline", name)
	case place == onlyLast && !isLast:
		return mongoerr.New(codeMustBeLast, "%s must be the last stage of its pipeline", name)
	}
	return nil
}

// inner compiles a pipeline that belongs to the current stage.
func (c compiler) inner(specs []bson.Raw) (*Pipeline, error) {
	if len(c.within) == maxDepth {
		return nil, mongoerr.New(codeNestedTooDeep, "pipelines may be nested at most %d deep", maxDepth)
	}
	c.within = append(slices.Clip(c.within), c.name)
	stages, err := c.stages(specs)
	if err != nil {
		return nil, err
	}
	p := &Pipeline{env: c.env, wanted: allFields, inner: true}
	return p.optimized(stages)
}

// stageSpecs reads an array of stages.
func (c compiler) stageSpecs(array bson.RawValue) ([]bson.Raw, error) {
	if !value.IsArray(array) {
		return nil, mongoerr.New(mongoerr.TypeMismatch,
			"the pipeline of %s must be an array, not %s", c.name, array.Type)
	}
	var specs []bson.Raw
	for _, v := range rawbson.Elements(array.Value) {
		if !value.IsDocument(v) {
			return nil, mongoerr.New(mongoerr.TypeMismatch,
				"each stage in %s must be a document, not %s", c.name, v.Type)
		}
		specs = append(specs, v.Value)
	}
	return specs, nil
}

// options returns the fields of a stage's operand by name. One that is not known fails with the given code.
func (c compiler) options(
	operand bson.RawValue, unknown mongoerr.Code, known ...string,
) (map[string]bson.RawValue, error) {
	options := map[string]bson.RawValue{}
	for name, v := range rawbson.Elements(operand.Value) {
		if !slices.Contains(known, value.View(name)) {
			return nil, mongoerr.New(unknown, "%s has no option %q", c.name, name)
		}
		options[value.View(name)] = v
	}
	return options, nil
}

// The codes of the many options that MongoDB checks against a declared shape.
const (
	codeMissingOption mongoerr.Code = 40414
	codeUnknownOption mongoerr.Code = 40415
)
