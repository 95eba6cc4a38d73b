package pipeline

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// reorderMatch moves as much of a $match as it can in front of the stage before it.
func (p *Pipeline) reorderMatch(previous stage, next *matchStage) (moved stage, stay []stage, err error) {
	switch previous := previous.(type) {
	case *matchStage:
		moved, err = newMatch(allOf(append(clausesOf(previous.condition), clausesOf(next.condition)...)), p.env)
		return moved, nil, err
	case *sortStage:
		return next, []stage{previous}, nil
	case *redactStage:
		safe := slices.DeleteFunc(clausesOf(next.condition), mayHoldOnlyAfterRedaction)
		if len(safe) > 0 {
			moved, err = newMatch(allOf(safe), p.env)
			return moved, []stage{previous, next}, err
		}
	case *unionStage:
		other, err := previous.other.optimized(append(slices.Clip(previous.other.stages), next))
		return next, []stage{&unionStage{from: previous.from, other: other}}, err
	case *groupStage:
		if !previous.passes(next) {
			return nil, nil, nil
		}
	}
	through, ok := previous.(transparent)
	if !ok {
		return nil, nil, nil
	}
	var before, after []bson.RawValue
	for _, clause := range clausesOf(next.condition) {
		if renamed, ok := clauseBefore(through, clause); ok {
			before = append(before, renamed)
		} else {
			after = append(after, clause)
		}
	}
	if len(before) == 0 {
		return nil, nil, nil
	}
	if moved, err = newMatch(allOf(before), p.env); err != nil || len(after) == 0 {
		return moved, []stage{previous}, err
	}
	remaining, err := newMatch(allOf(after), p.env)
	return moved, []stage{previous, remaining}, err
}

// clausesOf takes a filter apart into filters of one field each, all of which must hold.
func clausesOf(filter []byte) (clauses []bson.RawValue) {
	for name, v := range rawbson.Elements(filter) {
		if value.View(name) != "$and" {
			clauses = append(clauses, single(value.View(name), v))
			continue
		}
		for _, part := range rawbson.Elements(v.Value) {
			clauses = append(clauses, clausesOf(part.Value)...)
		}
	}
	return clauses
}

func allOf(clauses []bson.RawValue) []byte {
	switch len(clauses) {
	case 0:
		return value.EmptyDocument.Value
	case 1:
		return clauses[0].Value
	}
	return single("$and", arrayOf(clauses...)).Value
}

// clauseBefore returns a filter that picks from the stage's input what the given one picks from its output.
func clauseBefore(through transparent, filter bson.RawValue) (bson.RawValue, bool) {
	var fields []field
	for key, v := range rawbson.Elements(filter.Value) {
		name, ok := value.View(key), true
		switch name {
		case "$and", "$or", "$nor":
			parts := value.ElementsOf(v)
			for i := 0; ok && i < len(parts); i++ {
				parts[i], ok = clauseBefore(through, parts[i])
			}
			v = arrayOf(parts...)
		case "$expr":
			_, whole := appendPathsRead(nil, v)
			if ok = !whole && !isRandom(v) && !mentions(v, "CURRENT"); ok {
				v, ok = expressionBefore(through, v)
			}
		case "$comment":
		default:
			name, ok = through.inputPath(name)
			ok = ok && !strings.HasPrefix(value.View(key), "$") && keepsPositions(through, value.View(key))
		}
		if !ok {
			return value.Missing, false
		}
		fields = append(fields, field{name, v})
	}
	return documentOf(fields...), true
}

// keepsPositions reports whether a condition on a path such as "a.0.b" may pass a stage. It stays behind an $unwind
// or a join that changes any part of the array a.
func keepsPositions(through transparent, path string) bool {
	switch through.(type) {
	case *unwindStage, *joinStage:
		_, ok := through.inputPath(beforePosition(path))
		return ok
	}
	return true
}

// expressionBefore is clauseBefore for an expression that does not read the whole document.
func expressionBefore(through transparent, spec bson.RawValue) (bson.RawValue, bool) {
	if spec.Type == bson.TypeString {
		paths, _ := appendPathsRead(nil, spec)
		if len(paths) == 0 {
			return spec, true
		}
		before, ok := through.inputPath(paths[0])
		return value.String("$" + before), ok
	}
	if !value.IsDocument(spec) && !value.IsArray(spec) {
		return spec, true
	}
	var parts []field
	for key, part := range rawbson.Elements(spec.Value) {
		name, ok := value.View(key), true
		if name != "$literal" && name != "$const" {
			part, ok = expressionBefore(through, part)
		}
		if !ok {
			return value.Missing, false
		}
		parts = append(parts, field{name, part})
	}
	return bson.RawValue{Type: spec.Type, Value: documentOf(parts...).Value}, true
}

// mayHoldOnlyAfterRedaction is false for a clause that compares a field with plain values. Removing parts of
// a document cannot make that true, so a copy of it can go in front of $redact.
func mayHoldOnlyAfterRedaction(clause bson.RawValue) bool {
	path, condition := value.FirstField(clause.Value)
	if strings.HasPrefix(path, "$") || strings.ContainsAny(path[len(topField(path)):], "0123456789") {
		return true // positions in an array shift
	}
	operands := []bson.RawValue{condition}
	if value.HoldsOperators(condition) {
		operands = nil
		for operator, operand := range rawbson.Elements(condition.Value) {
			switch value.View(operator) {
			case "$eq", "$gt", "$gte", "$lt", "$lte":
				operands = append(operands, operand)
			case "$in":
				operands = append(operands, value.ElementsOf(operand)...)
			default:
				return true
			}
		}
	}
	return slices.ContainsFunc(operands, func(v bson.RawValue) bool {
		isExtreme := v.Type == bson.TypeMinKey || v.Type == bson.TypeMaxKey
		return value.IsNullish(v) || value.IsDocument(v) || value.IsArray(v) || isExtreme
	})
}
