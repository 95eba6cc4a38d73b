package pipeline

import (
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeFacetOperand  mongoerr.Code = 40169
	codeFacetNotArray mongoerr.Code = 40170
	codeFacetStage    mongoerr.Code = 40171
	codeNameDotted    mongoerr.Code = 16412
	codeFacetTooLarge mongoerr.Code = 4031700
)

// A facetStage is $facet: it runs several pipelines on the same documents, and makes one document of their results.
type facetStage struct {
	written
	facets []facet
	inputs fieldSet
}

type facet struct {
	name     string
	pipeline *Pipeline
}

func (c compiler) facet(operand bson.RawValue) ([]stage, error) {
	if value.IsEmpty(operand.Value) {
		return nil, mongoerr.New(codeFacetOperand, "$facet needs at least one pipeline")
	}
	s := &facetStage{written: c.written(operand)}
	for name, array := range rawbson.Elements(operand.Value) {
		p, err := c.facetPipeline(value.View(name), array)
		if err != nil {
			return nil, err
		}
		s.facets = append(s.facets, facet{name: value.View(name), pipeline: p})
		s.inputs = s.inputs.union(p.reads())
	}
	return []stage{s}, nil
}

func (c compiler) facetPipeline(name string, array bson.RawValue) (*Pipeline, error) {
	switch {
	case name == "":
		return nil, mongoerr.New(15998, "a facet needs a name")
	case strings.Contains(name, "."):
		return nil, mongoerr.New(codeNameDotted, "the facet %q cannot have a dot in its name", name)
	case expr.CheckFieldPath(name) != nil:
		return nil, expr.CheckFieldPath(name)
	case !value.IsArray(array):
		return nil, mongoerr.New(codeFacetNotArray, "the facet %q must be an array of stages, not %s", name, array.Type)
	}
	specs, err := c.stageSpecs(array)
	if err != nil {
		return nil, mongoerr.New(codeFacetStage, "each stage of the facet %q must be a document", name)
	}
	return c.inner(specs)
}

func (s *facetStage) reads(fieldSet) fieldSet { return s.inputs }

// open keeps each document that a facet has read, for the facets after it. So a $limit in all of them ends the scan.
func (s *facetStage) open(in Source, run *execution, _ fieldSet) Source {
	return Deferred(func() (Source, error) {
		var seen []bson.Raw
		memory := budget{stage: "$facet"}
		recorded := mapped(in, func(doc bson.Raw) (bson.Raw, error) {
			doc = s.inputs.trim(doc)
			seen = append(seen, doc)
			return doc, memory.hold(len(doc) + itemOverhead)
		})
		var results []field
		for i, f := range s.facets {
			if i == len(s.facets)-1 {
				recorded = in
			}
			output := f.pipeline.Open(concatenated(Documents(seen), recorded), run.Runtime)
			array, err := collect(output, codeFacetTooLarge, "the results of a facet")
			if err != nil {
				return nil, err
			}
			if err := memory.hold(len(array.Value)); err != nil {
				return nil, err
			}
			results = append(results, field{f.name, array})
		}
		return Documents([]bson.Raw{documentOf(results...).Value}), nil
	})
}
