package pipeline

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// In MongoDB, a field that a stage removes keeps its place, and returns to it if a later stage sets it again. That
// happens, for one, when a $lookup without matches is unwound and then given a default. It lasts as long as stages
// only edit the document, so here such a run of stages ends by putting the fields back in the order that they had.

// edits returns the top-level fields that a stage may remove or set, if all it does is edit or drop each document.
func edits(s stage) (removes, sets []string, ok bool) {
	switch s := s.(type) {
	case *projectStage:
		changed := slices.Collect(maps.Keys(s.changed))
		return changed, changed, !s.inclusion && !s.inScan
	case *unwindStage:
		if s.preserve {
			removes = []string{s.path}
		}
		return removes, []string{topField(s.indexPath)}, true
	case *joinStage:
		if s.unwind != nil {
			removes, sets, _ = edits(s.unwind)
		}
		return removes, append(sets, topField(s.as)), true
	case *matchStage, limitStage, skipStage:
		return nil, nil, true
	}
	return nil, nil, false
}

// refills returns the runs of editing stages in which a field may be removed and then set.
func refills(stages []stage) (runs []span) {
	var removed map[string]bool
	start := 0
	for i, s := range stages {
		removes, sets, ok := edits(s)
		if !ok {
			start, removed = i+1, nil
			continue
		}
		if slices.ContainsFunc(sets, func(name string) bool { return removed[name] }) {
			if len(runs) == 0 || runs[len(runs)-1].from != start {
				runs = append(runs, span{from: start})
			}
			runs[len(runs)-1].to = i + 1
		}
		for _, name := range removes {
			if removed == nil {
				removed = map[string]bool{}
			}
			removed[name] = true
		}
	}
	return runs
}

// A placeKeeper stands at both ends of a run. What leaves it was made of the document that entered last.
type placeKeeper struct{ entered bson.Raw }

func (k *placeKeeper) enter(doc bson.Raw) (bson.Raw, error) {
	k.entered = doc
	return doc, nil
}

func (k *placeKeeper) leave(doc bson.Raw) (bson.Raw, error) {
	places := map[string]int{}
	for name := range rawbson.Elements(k.entered) {
		places[value.View(name)] = len(places) + 1
	}
	var fields []field
	for name, v := range rawbson.Elements(doc) {
		fields = append(fields, field{value.View(name), v})
	}
	placeOf := func(f field) int { return cmp.Or(places[f.name], math.MaxInt) } // new fields stay last
	slices.SortStableFunc(fields, func(a, b field) int { return cmp.Compare(placeOf(a), placeOf(b)) })
	return documentOf(fields...).Value, nil
}
