package audit

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
)

// reliesOnOrder reports whether a read picks documents by their place in an order that nothing fixes.
// A limit of one is not counted, since that is how drivers ask for a document that is known to be the only one.
func reliesOnOrder(op *router.Operation) bool {
	if op.Command == router.Find {
		if isGiven(op.Sort) {
			return !rawbson.Lookup(op.Sort, "$natural").IsZero()
		}
		return op.Skip > 0 || op.Limit > 1
	}
	if op.Command != router.Aggregate || onlyCounts(op.Pipeline) {
		return false
	}
	for _, doc := range op.Pipeline {
		s := stageOf(doc)
		n, _ := s.value.AsInt64OK()
		switch {
		case slices.Contains([]string{"$sort", "$sortByCount", "$sample", "$geoNear"}, s.name):
			return false
		case s.name == "$skip" && n > 0, s.name == "$limit" && n > 1, s.name == "$group" && takesFirstOrLast(s):
			return true
		case s.name == "$group":
			return false // groups come in no order on one server either
		}
	}
	return false
}

// onlyCounts knows the pipeline of a driver's countDocuments, and one that ends in $count.
func onlyCounts(stages []bson.Raw) bool {
	if len(stages) == 0 {
		return false
	}
	last := stageOf(stages[len(stages)-1])
	addend := rawbson.Follow(last.options(), []string{"n", "$sum"})
	return last.name == "$count" || last.name == "$group" && addend.IsNumber()
}

func takesFirstOrLast(group stage) bool {
	for _, accumulator := range rawbson.Elements(group.options()) {
		if doc, ok := accumulator.DocumentOK(); ok && slices.Contains([]string{"$first", "$last"}, stageOf(doc).name) {
			return true
		}
	}
	return false
}
