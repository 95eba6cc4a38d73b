package pipeline

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeNotADocument      mongoerr.Code = 40228
	codeDocumentsNotArray mongoerr.Code = 5858203
)

// Origin returns the first stage if it makes documents of its own, and otherwise no name.
//
// For $documents, [Pipeline.Open] ignores its source. For the others, such as $collStats or $changeStream,
// the caller checks the options, makes the stage's documents and opens the pipeline on them.
func (p *Pipeline) Origin() (name string, options bson.RawValue) {
	if len(p.stages) > 0 {
		switch s := p.stages[0].(type) {
		case *originStage, *documentsStage:
			return value.FirstField(s.spec())
		}
	}
	return "", value.Missing
}

// An originStage marks the place of a stage that the caller runs.
type originStage struct{ written }

func (c compiler) origin(operand bson.RawValue) ([]stage, error) {
	return []stage{&originStage{c.written(operand)}}, nil
}

func (*originStage) reads(fieldSet) fieldSet                         { return allFields }
func (*originStage) open(in Source, _ *execution, _ fieldSet) Source { return in }

// A documentsStage is $documents.
type documentsStage struct {
	written
	array expression
}

func (c compiler) documents(operand bson.RawValue) ([]stage, error) {
	array, err := c.expression(operand)
	return []stage{&documentsStage{written: c.written(operand), array: array}}, err
}

func (*documentsStage) reads(fieldSet) fieldSet { return fieldSet{} }

func (s *documentsStage) open(_ Source, run *execution, _ fieldSet) Source {
	return Deferred(func() (Source, error) {
		array, err := s.array(value.EmptyDocument.Value)
		if err != nil {
			return nil, err
		}
		if !value.IsArray(array) {
			return nil, mongoerr.New(codeDocumentsNotArray, "$documents takes an array of documents")
		}
		var docs []bson.Raw
		for _, element := range rawbson.Elements(array.Value) {
			if !value.IsDocument(element) {
				return nil, mongoerr.New(codeNotADocument, "$documents takes documents, not %s", describe(element))
			}
			docs = append(docs, element.Value)
		}
		return run.watched(Documents(docs)), nil
	})
}
