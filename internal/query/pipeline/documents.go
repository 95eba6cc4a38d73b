package pipeline

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/interim"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeNotADocument      mongoerr.Code = 40228
	codeDocumentsNotArray mongoerr.Code = 5858203
)

// EvalDocuments evaluates the operand of a $documents stage.
func EvalDocuments(array bson.RawValue) ([]bson.Raw, error) {
	evaluate, err := interim.CompileExpression(array)
	if err != nil {
		return nil, err
	}
	if array, err = evaluate(value.EmptyDocument, rawbson.MaxSize); err != nil {
		return nil, err
	}
	if !value.IsArray(array) {
		return nil, mongoerr.New(codeDocumentsNotArray, "$documents takes an array of documents")
	}
	var docs []bson.Raw
	for _, element := range rawbson.Elements(array.Value) {
		if !value.IsDocument(element) {
			return nil, mongoerr.New(codeNotADocument, "each element of $documents must be a document, not %s", element.Type)
		}
		docs = append(docs, element.Value)
	}
	return docs, nil
}
