package pipeline

import (
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/project"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeRootNotDocument mongoerr.Code = 40228
	codeEmptyProject    mongoerr.Code = 51272
)

// A projectStage is $project, $addFields, $set or $unset.
type projectStage struct {
	written
	projection *project.Projection
	// inclusion is set if the fields that the stage does not name are dropped.
	inclusion     bool
	kept          map[string]bool   // the paths that an inclusion names
	changed       map[string]bool   // the paths that are dropped or computed
	changedWithin map[string]bool   // the paths above those
	renamed       map[string]string // the top-level fields that are copies of another, with its name
	inputs        fieldSet          // what the stage keeps by name or computes from
}

func (c compiler) project(operand bson.RawValue) ([]stage, error) {
	if value.IsEmpty(operand.Value) {
		return nil, mongoerr.New(codeEmptyProject, "$project needs at least one field")
	}
	projection, err := project.Compile(operand.Value, c.env)
	if err != nil {
		return nil, err
	}
	s := c.newProject(projection, operand)
	id := rawbson.Lookup(operand.Value, "_id")
	var named []string
	eachLeaf(operand.Value, "", func(path string, v bson.RawValue) {
		named = append(named, path)
		switch {
		case !value.IsFlag(v):
			s.compute(path, v)
			s.inclusion = true
		case expr.Truthy(v):
			s.kept[path] = true
			s.inclusion = s.inclusion || path != "_id" || value.FieldCount(operand.Value) == 1
		default:
			s.change(path)
		}
	})
	if s.inclusion {
		s.inputs = s.inputs.union(fieldsOf(append(named, "_id")...))
		s.kept["_id"] = s.kept["_id"] || value.IsMissing(id) && !fieldsOf(named...).has("_id")
	}
	return []stage{s}, nil
}

func (c compiler) addFields(operand bson.RawValue) ([]stage, error) {
	projection, err := project.CompileAddFields(operand.Value, c.env)
	if err != nil {
		return nil, err
	}
	s := c.newProject(projection, operand)
	eachLeaf(operand.Value, "", s.compute)
	return []stage{s}, nil
}

func (c compiler) unset(operand bson.RawValue) ([]stage, error) {
	projection, err := project.CompileUnset(operand, c.env)
	if err != nil {
		return nil, err
	}
	s := c.newProject(projection, operand)
	for _, path := range oneOrMany(operand) {
		s.change(path.StringValue())
	}
	return []stage{s}, nil
}

// oneOrMany returns an array's elements, or else the value alone.
func oneOrMany(v bson.RawValue) []bson.RawValue {
	if value.IsArray(v) {
		return value.ElementsOf(v)
	}
	return []bson.RawValue{v}
}

func (c compiler) newProject(projection *project.Projection, operand bson.RawValue) *projectStage {
	return &projectStage{
		written:       c.written(operand),
		projection:    projection,
		kept:          map[string]bool{},
		changed:       map[string]bool{},
		changedWithin: map[string]bool{},
		renamed:       map[string]string{},
		inputs:        fieldsReadBy(operand),
	}
}

// eachLeaf visits {a: {b: 1}} as "a.b".
func eachLeaf(spec bson.Raw, prefix string, visit func(path string, v bson.RawValue)) {
	for name, v := range rawbson.Elements(spec) {
		if path := prefix + string(name); value.IsDocument(v) && !value.IsEmpty(v.Value) && !value.HoldsOperators(v) {
			eachLeaf(v.Value, path+".", visit)
		} else {
			visit(path, v)
		}
	}
}

func (s *projectStage) change(path string) {
	s.changed[path] = true
	for parent := range parentsOf(path) {
		s.changedWithin[parent] = true
	}
}

func (s *projectStage) compute(path string, expression bson.RawValue) {
	s.change(path)
	if source, ok := plainField(expression); ok && path == topField(path) {
		s.renamed[path] = source
	}
}

// plainField returns the name in an expression that is a top-level field, such as "$city".
func plainField(expression bson.RawValue) (string, bool) {
	text, _ := expression.StringValueOK()
	name, ok := strings.CutPrefix(text, "$")
	return name, ok && !strings.ContainsAny(name, "$.")
}

func (s *projectStage) inputPath(path string) (string, bool) {
	top := topField(path)
	if source, ok := s.renamed[top]; ok {
		return source + path[len(top):], true
	}
	if s.inclusion {
		return path, s.kept[path] || hasParent(s.kept, path)
	}
	return path, !s.changed[path] && !hasParent(s.changed, path) && !s.changedWithin[path]
}

func (s *projectStage) reads(wanted fieldSet) fieldSet {
	if s.inclusion {
		return s.inputs
	}
	return wanted.union(s.inputs)
}

func (s *projectStage) open(in Source, run *execution, _ fieldSet) Source {
	if value.IsHole(run.gap) {
		return mapped(in, s.projection.ApplyLeavingHoles)
	}
	return mapped(in, s.projection.Apply)
}

// A replaceStage is $replaceRoot or $replaceWith.
type replaceStage struct {
	written
	root    bson.RawValue // as written
	newRoot expression
	inputs  fieldSet
}

func (c compiler) replaceRoot(operand bson.RawValue) ([]stage, error) {
	options, err := c.options(operand, codeUnknownOption, "newRoot")
	if err != nil {
		return nil, err
	}
	if value.IsMissing(options["newRoot"]) {
		return nil, mongoerr.New(codeMissingOption, "$replaceRoot needs newRoot")
	}
	return c.replaceWith(options["newRoot"])
}

func (c compiler) replaceWith(operand bson.RawValue) ([]stage, error) {
	newRoot, err := c.expression(operand)
	spec := single("$replaceRoot", single("newRoot", operand))
	s := &replaceStage{written: written{spec.Value}, root: operand, newRoot: newRoot, inputs: fieldsReadBy(operand)}
	return []stage{s}, err
}

func (s *replaceStage) reads(fieldSet) fieldSet { return s.inputs }

// keepsRoot reports whether the new root is the old one.
func (s *replaceStage) keepsRoot() bool {
	text, _ := s.root.StringValueOK()
	return text == "$$ROOT" || text == "$$CURRENT"
}

func (s *replaceStage) open(in Source, run *execution, _ fieldSet) Source {
	if s.keepsRoot() {
		return in
	}
	return mapped(in, func(doc bson.Raw) (bson.Raw, error) {
		root, err := s.newRoot(run.visible(doc))
		if err == nil && !value.IsDocument(root) {
			err = mongoerr.New(codeRootNotDocument, "the new root must be a document, but it is %s", describe(root))
		}
		if err == nil && value.IsHole(run.gap) {
			root = withHoles(s.root, root)
		}
		return root.Value, err
	})
}

// describe prints the start of a value for an error message.
func describe(v bson.RawValue) string {
	const longest = 100
	switch {
	case value.IsMissing(v):
		return "missing"
	case len(v.Value) > longest:
		return "a long " + v.Type.String()
	}
	return rawbson.Format(v)
}
