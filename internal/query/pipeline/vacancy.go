package pipeline

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// In MongoDB, a field that $unwind removes keeps its place, and returns to it if the next stage sets it. That is
// the usual way to give a join without matches a default. Here the place is held by a marker, which the $set removes.

// vacancy is the marker's name. No field path can read it, since it has a dot.
const vacancy = ".vacancy"

// holdPlaces returns the stages with each such $unwind and $set told of each other.
func holdPlaces(stages []stage) []stage {
	for i := 1; i < len(stages); i++ {
		set, ok := stages[i].(*projectStage)
		unwind, _ := stages[i-1].(*unwindStage)
		join, isJoin := stages[i-1].(*joinStage)
		if isJoin {
			unwind = join.unwind
		}
		if !ok || unwind == nil || !unwind.preserve || set.inclusion || set.inputs.all || !set.changed[unwind.path] {
			continue
		}
		holding, refilling := *unwind, *set
		holding.holdsPlace, refilling.refills = true, unwind.path
		stages = slices.Clone(stages)
		stages[i-1], stages[i] = &holding, &refilling
		if isJoin {
			stages[i-1] = join.unwinding(&holding)
		}
	}
	return stages
}

// emptied returns the document that is open at the stage's path, for when there is no element to put there.
func (s *unwindStage) emptied(opened *slot) bson.Raw {
	switch {
	case strings.HasPrefix(s.indexPath+".", s.path+"."): // the index takes the place
		return s.indexed(opened.fill(value.Null), noPosition)
	case !s.holdsPlace:
		return s.indexed(opened.fill(value.Missing), noPosition)
	}
	opened.name = vacancy
	return s.indexed(opened.fill(value.Null), noPosition)
}

// refilled moves a field to the marker's place, if the document has a marker.
func refilled(doc bson.Raw, name string) bson.Raw {
	if value.IsMissing(rawbson.Lookup(doc, vacancy)) {
		return doc
	}
	var fields []field
	for key, v := range rawbson.Elements(doc) {
		if key := value.View(key); key == vacancy {
			fields = append(fields, field{name, rawbson.Lookup(doc, name)})
		} else if key != name {
			fields = append(fields, field{key, v})
		}
	}
	return documentOf(fields...).Value
}
