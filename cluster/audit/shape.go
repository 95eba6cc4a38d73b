package audit

import (
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
)

// Lists of accepted shapes hold these texts, so a change to them fails users' builds.

// shapeOf prints what decides an operation's route, without its values.
func shapeOf(op *router.Operation) string {
	switch {
	case op.Command == router.Insert:
		return "{}"
	case op.Command == router.Aggregate && op.Pipeline != nil:
		return pipelineShape(op.Pipeline)
	}
	shape := match.SortedShape(op.Filter)
	if isGiven(op.Sort) {
		shape += " sort " + rawbson.FormatDocument(op.Sort)
	}
	return shape + flagsOf(op)
}

func flagsOf(op *router.Operation) (flags string) {
	if op.Multi {
		flags += " multi"
	}
	if op.Upsert {
		flags += " upsert"
	}
	return flags
}

func isGiven(doc bson.Raw) bool { return doc != nil && len(rawbson.Body(doc)) > 0 }

// pipelineShape keeps each stage's name, a $match's shape, and the collection that a stage reads.
func pipelineShape(stages []bson.Raw) string {
	parts := make([]string, len(stages))
	for i, doc := range stages {
		s := stageOf(doc)
		parts[i] = s.name
		if s.name == "$match" {
			parts[i] += " " + match.SortedShape(s.options())
		} else if other := s.collection(); other != "" {
			parts[i] += " " + other
		}
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

// exampleOf prints an operation with its values.
func exampleOf(op *router.Operation) string {
	parts := []string{string(op.Command)}
	docs := slices.Concat([]bson.Raw{op.Filter, op.Update}, op.Pipeline)
	switch {
	case op.Command == router.Insert:
		docs = op.Documents[:min(len(op.Documents), 1)]
	case op.Command == router.Aggregate && op.Pipeline != nil:
		docs = op.Pipeline
	}
	for _, doc := range docs {
		if doc != nil {
			parts = append(parts, rawbson.FormatDocument(doc))
		}
	}
	if isGiven(op.Sort) {
		parts = append(parts, "sort", rawbson.FormatDocument(op.Sort))
	}
	if op.Skip != 0 {
		parts = append(parts, fmt.Sprint("skip ", op.Skip))
	}
	if op.Limit != 0 {
		parts = append(parts, fmt.Sprint("limit ", op.Limit))
	}
	return strings.Join(parts, " ") + flagsOf(op)
}

// A stage is one of a pipeline. It may be malformed, since refused operations are seen too.
type stage struct {
	name  string
	value bson.RawValue
}

func stageOf(doc bson.Raw) stage {
	for name, value := range rawbson.Elements(doc) {
		return stage{string(name), value}
	}
	return stage{}
}

var emptyDocument = rawbson.Object{}.Raw()

func (s stage) options() bson.Raw {
	if doc, ok := s.value.DocumentOK(); ok {
		return doc
	}
	return emptyDocument
}

func (s stage) text(option string) string {
	text, _ := rawbson.Lookup(s.options(), option).StringValueOK()
	return text
}

// collection returns the other collection that a stage reads or replaces, or "".
func (s stage) collection() string {
	switch s.name {
	case "$lookup", "$graphLookup":
		return s.text("from")
	case "$unionWith", "$out":
		if name, ok := s.value.StringValueOK(); ok {
			return name
		}
		return s.text("coll")
	}
	return ""
}

// documentsOf returns the documents in an array, and nothing for any other value.
func documentsOf(array bson.RawValue) (docs []bson.Raw) {
	if array.Type != bson.TypeArray {
		return nil
	}
	for _, v := range rawbson.Elements(array.Value) {
		if doc, ok := v.DocumentOK(); ok {
			docs = append(docs, doc)
		}
	}
	return docs
}

// These first stages read no documents of the application, so no shard key could target them.
var clusterStages = []string{"$changeStream", "$collStats", "$indexStats", "$planCacheStats"}

func isAboutTheCluster(op *router.Operation) bool {
	return op.Namespace.Collection() == "" ||
		op.Command == router.Aggregate && len(op.Pipeline) > 0 && slices.Contains(clusterStages, stageOf(op.Pipeline[0]).name)
}
