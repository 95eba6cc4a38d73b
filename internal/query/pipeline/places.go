package pipeline

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// In MongoDB, a field that a stage removes, or computes as missing, keeps its place, and returns to it if a later
// stage sets it. That happens, for one, when a $lookup without matches is unwound and then given a default. It lasts
// until the document is rebuilt or sent to another server.
//
// Here such a field is a [value.Hole]. Holes cost time, so they exist only within the runs of stages where one may be
// filled, and the last stage of a run is followed by their removal.

// edits returns the top-level fields in which a stage may leave a hole, and those in which it may fill one.
// It reports false for a stage that does not pass holes on.
func edits(s stage) (empties, fills []string, ok bool) {
	switch s := s.(type) {
	case *projectStage:
		var changed []string
		for path := range s.changed {
			changed = append(changed, topField(path))
		}
		for path := range s.kept {
			if path != topField(path) {
				changed = append(changed, topField(path))
			}
		}
		return changed, changed, true
	case *unwindStage:
		if s.preserve {
			empties = []string{topField(s.path)}
		}
		return empties, []string{topField(s.indexPath)}, true
	case *joinStage:
		if s.unwind != nil {
			empties, fills, _ = edits(s.unwind)
		}
		return empties, append(fills, topField(s.as)), true
	case *replaceStage:
		if isLiteralDocument(s.root) {
			empties = rawbson.Names(s.root.Value)
		}
		return empties, nil, true
	case *groupStage:
		if s.keyHasHoles() {
			return []string{"_id"}, nil, true
		}
	case *matchStage, *sortStage, limitStage, skipStage:
		return nil, nil, true
	}
	return nil, nil, false
}

// leavesBytes reports whether a stage that is given documents as plain BSON passes them on so. MongoDB has a short
// cut for projections of such documents, which leaves no holes.
func leavesBytes(s stage, version int) bool {
	switch s := s.(type) {
	case *projectStage:
		return !s.projection.Computes() && (s.inclusion || version != 5)
	case *replaceStage:
		return s.keepsRoot()
	case *matchStage, *sortStage, limitStage, skipStage:
		return true
	}
	return false
}

// refills returns the runs of stages in which a hole may be left and then filled.
func (p *Pipeline) refills() (runs []span) {
	emptied := map[string]bool{}
	start, plain := 0, true
	for i, s := range p.stages {
		empties, fills, ok := edits(s)
		plain = plain && leavesBytes(s, p.env.Version)
		if !ok || plain {
			start = i + 1
			clear(emptied)
			continue
		}
		if slices.ContainsFunc(fills, func(name string) bool { return emptied[name] }) {
			if len(runs) == 0 || runs[len(runs)-1].from != start {
				runs = append(runs, span{from: start})
			}
			runs[len(runs)-1].to = i + 1
		}
		for _, name := range empties {
			emptied[name] = true
		}
	}
	return runs
}

// visible returns a document as filters and expressions see it.
func (e *execution) visible(doc bson.Raw) bson.Raw {
	if !value.IsHole(e.gap) {
		return doc
	}
	return value.WithoutHoles(value.Document(doc)).Value
}

func withoutHoles(source Source) Source {
	return mapped(source, func(doc bson.Raw) (bson.Raw, error) {
		return value.WithoutHoles(value.Document(doc)).Value, nil
	})
}

// isLiteralDocument tells an expression such as {a: "$b"} from an operator.
func isLiteralDocument(spec bson.RawValue) bool {
	return value.IsDocument(spec) && !value.HoldsOperators(spec)
}

// withHoles returns the value of an expression with a hole for each field that it spells out but found missing.
func withHoles(spec, v bson.RawValue) bson.RawValue {
	switch {
	case value.IsMissing(v):
		return value.Hole
	case !isLiteralDocument(spec):
		return v
	}
	var fields []field
	for key, part := range rawbson.Elements(spec.Value) {
		name := value.View(key)
		fields = append(fields, field{name, withHoles(part, rawbson.Lookup(v.Value, name))})
	}
	return documentOf(fields...)
}
