package update

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/interim"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// updateOperators compile the operand given for one field. $rename, which changes two, is not here.
var updateOperators = map[string]func(p *expr.Env, operand bson.RawValue) (change, error){
	"$set":         func(_ *expr.Env, operand bson.RawValue) (change, error) { return setTo(operand), nil },
	"$unset":       func(*expr.Env, bson.RawValue) (change, error) { return change{apply: remove}, nil },
	"$setOnInsert": compileSetOnInsert,
	"$inc":         arithmeticOperator("$inc", interim.Addition),
	"$mul":         arithmeticOperator("$mul", interim.Multiplication),
	"$min":         extremeOperator(-1),
	"$max":         extremeOperator(+1),
	"$currentDate": compileCurrentDate,
	"$push":        compilePush,
	"$addToSet":    compileAddToSet,
	"$pop":         compilePop,
	"$pull":        compilePull,
	"$pullAll":     compilePullAll,
}

func setTo(v bson.RawValue) change {
	return change{apply: func(bson.RawValue, *edit) (bson.RawValue, error) { return v, nil }}
}

func remove(bson.RawValue, *edit) (bson.RawValue, error) { return value.Missing, nil }

func compileSetOnInsert(_ *expr.Env, operand bson.RawValue) (change, error) {
	return change{apply: func(old bson.RawValue, e *edit) (bson.RawValue, error) {
		if e.inserting {
			return operand, nil
		}
		return old, nil
	}}, nil
}

// compileCurrentDate takes false as it takes true, like MongoDB.
func compileCurrentDate(_ *expr.Env, operand bson.RawValue) (change, error) {
	kind := "date"
	if operand.Type != bson.TypeBoolean {
		kind = ""
		if value.IsDocument(operand) && value.FieldCount(operand.Value) == 1 {
			kind, _ = rawbson.Lookup(operand.Value, "$type").StringValueOK()
		}
	}
	if kind != "date" && kind != "timestamp" {
		return change{}, value.Bad(`$currentDate takes true, {$type: "date"} or {$type: "timestamp"}`)
	}
	return change{apply: func(_ bson.RawValue, e *edit) (bson.RawValue, error) {
		if kind == "timestamp" {
			return bson.RawValue{Type: bson.TypeTimestamp, Value: bsoncore.AppendTimestamp(nil, uint32(e.now.Unix()), 1)}, nil
		}
		return bson.RawValue{Type: bson.TypeDateTime, Value: bsoncore.AppendTime(nil, e.now)}, nil
	}}, nil
}

// valueAt follows a path through documents and array positions, without opening any array.
func valueAt(v bson.RawValue, path string) bson.RawValue {
	for name := range strings.SplitSeq(path, ".") {
		if !value.IsDocument(v) && !value.IsArray(v) {
			return value.Missing
		}
		v = rawbson.Lookup(v.Value, name)
	}
	return v
}

func renameFrom(from, to string) change {
	return change{apply: func(old bson.RawValue, e *edit) (bson.RawValue, error) {
		moved := valueAt(e.original, from)
		if value.IsMissing(moved) {
			return old, nil
		}
		_, clearSource := fieldpath.Descend(e.original, from)
		if _, clearTarget := fieldpath.Descend(e.original, to); !clearSource || !clearTarget {
			return value.Missing, value.Bad("$rename cannot move %q into or out of an array", from)
		}
		return moved, nil
	}}
}

func arithmeticOperator(name string, op interim.Arithmetic) func(*expr.Env, bson.RawValue) (change, error) {
	return func(_ *expr.Env, operand bson.RawValue) (change, error) {
		if !operand.IsNumber() {
			return change{}, mongoerr.New(mongoerr.TypeMismatch, "%s takes a number, not %s", name, operand.Type)
		}
		return change{apply: func(old bson.RawValue, _ *edit) (bson.RawValue, error) {
			switch {
			case value.IsMissing(old) && name == "$inc":
				return operand, nil
			case value.IsMissing(old):
				old = value.Zero
			case !old.IsNumber():
				return value.Missing, mongoerr.New(mongoerr.TypeMismatch, "%s needs a number there, not %s", name, old.Type)
			}
			result, fits := op.Of(old, operand)
			if !fits {
				return value.Missing, value.Bad("%s would overflow a 64-bit integer", name)
			}
			return result, nil
		}}, nil
	}
}

func extremeOperator(direction int) func(*expr.Env, bson.RawValue) (change, error) {
	return func(_ *expr.Env, operand bson.RawValue) (change, error) {
		return change{apply: func(old bson.RawValue, _ *edit) (bson.RawValue, error) {
			if value.IsMissing(old) || order.Compare(operand, old)*direction > 0 {
				return operand, nil
			}
			return old, nil
		}}, nil
	}
}

// growing is a change that adds to an array, which it creates if need be.
func growing(name string, grow func(elements []bson.RawValue) []bson.RawValue) change {
	return change{apply: func(old bson.RawValue, _ *edit) (bson.RawValue, error) {
		if value.IsMissing(old) {
			old = value.EmptyArray
		}
		if !value.IsArray(old) {
			return value.Missing, value.Bad("%s needs an array there, not %s", name, old.Type)
		}
		return value.ArrayOf(grow(value.ElementsOf(old)))
	}}
}

// shrinking is a change that takes from an array, if the field is there. Other types fail with code.
func shrinking(name string, code mongoerr.Code, shrink func(elements []bson.RawValue) []bson.RawValue) change {
	return change{needsRoute: true, apply: func(old bson.RawValue, _ *edit) (bson.RawValue, error) {
		if value.IsMissing(old) {
			return value.Missing, nil
		}
		if !value.IsArray(old) {
			return value.Missing, mongoerr.New(code, "%s needs an array there, not %s", name, old.Type)
		}
		return value.ArrayOf(shrink(value.ElementsOf(old)))
	}}
}

func compileAddToSet(_ *expr.Env, operand bson.RawValue) (change, error) {
	added := []bson.RawValue{operand}
	if value.HoldsOperators(operand) {
		if name, each := value.FirstField(operand.Value); name == "$each" {
			if !value.IsArray(each) {
				return change{}, mongoerr.New(mongoerr.TypeMismatch, "$each takes an array, not %s", each.Type)
			}
			if value.FieldCount(operand.Value) > 1 {
				return change{}, value.Bad("$addToSet takes nothing beside $each")
			}
			added = value.ElementsOf(each)
		}
	}
	return growing("$addToSet", func(elements []bson.RawValue) []bson.RawValue {
		present := value.SetOf(elements)
		for _, v := range added {
			if present.Add(v) {
				elements = append(elements, v)
			}
		}
		return elements
	}), nil
}

func compilePop(_ *expr.Env, operand bson.RawValue) (change, error) {
	end, _ := value.WholeNumber(operand)
	if end != 1 && end != -1 {
		return change{}, mongoerr.New(mongoerr.FailedToParse, "$pop takes 1 for the last element or -1 for the first")
	}
	return shrinking("$pop", mongoerr.TypeMismatch, func(elements []bson.RawValue) []bson.RawValue {
		switch {
		case len(elements) == 0:
			return nil
		case end == 1:
			return elements[:len(elements)-1]
		}
		return elements[1:]
	}), nil
}

func pulling(name string, unwanted func(bson.RawValue) bool) change {
	return shrinking(name, mongoerr.BadValue, func(elements []bson.RawValue) []bson.RawValue { return slices.DeleteFunc(elements, unwanted) })
}

func compilePull(p *expr.Env, operand bson.RawValue) (change, error) {
	unwanted, err := match.CompileElement(operand, p)
	return pulling("$pull", unwanted), err
}

func compilePullAll(_ *expr.Env, operand bson.RawValue) (change, error) {
	if !value.IsArray(operand) {
		return change{}, value.Bad("$pullAll takes an array, not %s", operand.Type)
	}
	return pulling("$pullAll", value.SetOf(value.ElementsOf(operand)).Has), nil
}
