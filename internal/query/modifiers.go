package query

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// updateOperators compile the operand given for one field. $rename, which changes two, is not here.
var updateOperators = map[string]func(p *parser, operand value) (change, error){
	"$set":         func(_ *parser, operand value) (change, error) { return setTo(operand), nil },
	"$unset":       func(*parser, value) (change, error) { return change{apply: remove}, nil },
	"$setOnInsert": compileSetOnInsert,
	"$inc":         arithmeticOperator("$inc", addition),
	"$mul":         arithmeticOperator("$mul", multiplication),
	"$min":         extremeOperator(-1),
	"$max":         extremeOperator(+1),
	"$currentDate": compileCurrentDate,
	"$push":        compilePush,
	"$addToSet":    compileAddToSet,
	"$pop":         compilePop,
	"$pull":        compilePull,
	"$pullAll":     compilePullAll,
}

func setTo(v value) change {
	return change{apply: func(value, *edit) (value, error) { return v, nil }}
}

func remove(value, *edit) (value, error) { return missing, nil }

func compileSetOnInsert(_ *parser, operand value) (change, error) {
	return change{apply: func(old value, e *edit) (value, error) {
		if e.inserting {
			return operand, nil
		}
		return old, nil
	}}, nil
}

// compileCurrentDate takes false as it takes true, like MongoDB.
func compileCurrentDate(_ *parser, operand value) (change, error) {
	kind := "date"
	if operand.Type != bson.TypeBoolean {
		kind = ""
		if isDocument(operand) && fieldCount(operand.Value) == 1 {
			kind, _ = rawbson.Lookup(operand.Value, "$type").StringValueOK()
		}
	}
	if kind != "date" && kind != "timestamp" {
		return change{}, badValue(`$currentDate takes true, {$type: "date"} or {$type: "timestamp"}`)
	}
	return change{apply: func(_ value, e *edit) (value, error) {
		if kind == "timestamp" {
			return value{Type: bson.TypeTimestamp, Value: bsoncore.AppendTimestamp(nil, uint32(e.now.Unix()), 1)}, nil
		}
		return value{Type: bson.TypeDateTime, Value: bsoncore.AppendTime(nil, e.now)}, nil
	}}, nil
}

// valueAt follows a path through documents and array positions, without opening any array.
func valueAt(v value, path string) value {
	for name := range strings.SplitSeq(path, ".") {
		if !isDocument(v) && !isArray(v) {
			return missing
		}
		v = rawbson.Lookup(v.Value, name)
	}
	return v
}

func renameFrom(from, to string) change {
	return change{apply: func(old value, e *edit) (value, error) {
		moved := valueAt(e.original, from)
		if isMissing(moved) {
			return old, nil
		}
		_, clearSource := descend(e.original, from)
		if _, clearTarget := descend(e.original, to); !clearSource || !clearTarget {
			return missing, badValue("$rename cannot move %q into or out of an array", from)
		}
		return moved, nil
	}}
}

func arithmeticOperator(name string, op arithmetic) func(*parser, value) (change, error) {
	return func(_ *parser, operand value) (change, error) {
		if !operand.IsNumber() {
			return change{}, mongoerr.New(mongoerr.TypeMismatch, "%s takes a number, not %s", name, operand.Type)
		}
		return change{apply: func(old value, _ *edit) (value, error) {
			switch {
			case isMissing(old) && name == "$inc":
				return operand, nil
			case isMissing(old):
				old = zero
			case !old.IsNumber():
				return missing, mongoerr.New(mongoerr.TypeMismatch, "%s needs a number there, not %s", name, old.Type)
			}
			result, fits := op.of(old, operand)
			if !fits {
				return missing, badValue("%s would overflow a 64-bit integer", name)
			}
			return result, nil
		}}, nil
	}
}

func extremeOperator(direction int) func(*parser, value) (change, error) {
	return func(_ *parser, operand value) (change, error) {
		return change{apply: func(old value, _ *edit) (value, error) {
			if isMissing(old) || order.Compare(operand, old)*direction > 0 {
				return operand, nil
			}
			return old, nil
		}}, nil
	}
}

// growing is a change that adds to an array, which it creates if need be.
func growing(name string, grow func(elements []value) []value) change {
	return change{apply: func(old value, _ *edit) (value, error) {
		if isMissing(old) {
			old = emptyArray
		}
		if !isArray(old) {
			return missing, badValue("%s needs an array there, not %s", name, old.Type)
		}
		return arrayOf(grow(elementsOf(old)))
	}}
}

// shrinking is a change that takes from an array, if the field is there. Other types fail with code.
func shrinking(name string, code mongoerr.Code, shrink func(elements []value) []value) change {
	return change{needsRoute: true, apply: func(old value, _ *edit) (value, error) {
		if isMissing(old) {
			return missing, nil
		}
		if !isArray(old) {
			return missing, mongoerr.New(code, "%s needs an array there, not %s", name, old.Type)
		}
		return arrayOf(shrink(elementsOf(old)))
	}}
}

func compileAddToSet(_ *parser, operand value) (change, error) {
	added := []value{operand}
	if holdsOperators(operand) {
		if name, each := firstField(operand.Value); name == "$each" {
			if !isArray(each) {
				return change{}, mongoerr.New(mongoerr.TypeMismatch, "$each takes an array, not %s", each.Type)
			}
			if fieldCount(operand.Value) > 1 {
				return change{}, badValue("$addToSet takes nothing beside $each")
			}
			added = elementsOf(each)
		}
	}
	return growing("$addToSet", func(elements []value) []value {
		present := setOf(elements)
		for _, v := range added {
			if present.add(v) {
				elements = append(elements, v)
			}
		}
		return elements
	}), nil
}

func compilePop(_ *parser, operand value) (change, error) {
	end, _ := wholeNumber(operand)
	if end != 1 && end != -1 {
		return change{}, mongoerr.New(mongoerr.FailedToParse, "$pop takes 1 for the last element or -1 for the first")
	}
	return shrinking("$pop", mongoerr.TypeMismatch, func(elements []value) []value {
		switch {
		case len(elements) == 0:
			return nil
		case end == 1:
			return elements[:len(elements)-1]
		}
		return elements[1:]
	}), nil
}

func pulling(name string, unwanted func(value) bool) change {
	return shrinking(name, mongoerr.BadValue, func(elements []value) []value { return slices.DeleteFunc(elements, unwanted) })
}

func compilePull(p *parser, operand value) (change, error) {
	switch {
	case testsValue(operand) || operand.Type == bson.TypeRegex:
		// Each element is tested as a field would be, so one that is an array is opened.
		condition, err := p.field("", operand)
		return pulling("$pull", func(v value) bool {
			return condition.matches(documentWith("", v))
		}), err
	case isDocument(operand):
		filter, err := p.filter(operand.Value)
		return pulling("$pull", func(v value) bool { return isDocument(v) && filter.matches(v.Value) }), err
	}
	return pulling("$pull", func(v value) bool { return equal(v, operand) }), nil
}

func compilePullAll(_ *parser, operand value) (change, error) {
	if !isArray(operand) {
		return change{}, badValue("$pullAll takes an array, not %s", operand.Type)
	}
	return pulling("$pullAll", setOf(elementsOf(operand)).has), nil
}
