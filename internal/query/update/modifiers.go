package update

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A modifier compiles the operand that an operator gives for one field.
type modifier func(env *expr.Env, operand bson.RawValue) (change, error)

// updateOperators lacks only $rename, which changes two fields.
var updateOperators = map[string]modifier{
	"$set":         func(_ *expr.Env, operand bson.RawValue) (change, error) { return setTo(operand), nil },
	"$unset":       compileUnset,
	"$setOnInsert": compileSetOnInsert,
	"$inc":         arithmetic("$inc", number.Add),
	"$mul":         arithmetic("$mul", number.Multiply),
	"$bit":         compileBit,
	"$min":         extreme(-1),
	"$max":         extreme(+1),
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

// compileUnset gives a change that leaves null in an array. That is a write even if null was there.
func compileUnset(*expr.Env, bson.RawValue) (change, error) {
	return change{apply: remove, rewrites: value.Null.Equal}, nil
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
func compileCurrentDate(env *expr.Env, operand bson.RawValue) (change, error) {
	var kind string
	if operand.Type == bson.TypeBoolean {
		kind = "date"
	} else if value.IsDocument(operand) && value.FieldCount(operand.Value) == 1 {
		kind, _ = rawbson.Lookup(operand.Value, "$type").StringValueOK()
	}
	if kind != "date" && kind != "timestamp" {
		return change{}, value.Bad(`$currentDate takes true, {$type: "date"} or {$type: "timestamp"}`)
	}
	return change{apply: func(bson.RawValue, *edit) (bson.RawValue, error) {
		if kind == "date" {
			return value.Date(env.Now.UnixMilli()), nil
		}
		return currentTimestamp(env), nil
	}}, nil
}

func currentTimestamp(env *expr.Env) bson.RawValue {
	if env.ClusterTime.IsZero() {
		return value.Timestamp(bson.Timestamp{T: uint32(env.Now.Unix()), I: 1})
	}
	return value.Timestamp(env.ClusterTime)
}

func renameFrom(from, to string) change {
	return change{apply: func(old bson.RawValue, e *edit) (bson.RawValue, error) {
		moved, fromArray := e.finder.At(e.original, from)
		if value.IsMissing(moved) {
			return old, nil
		}
		if _, toArray := e.finder.At(e.original, to); fromArray || toArray {
			return value.Missing, value.Bad("$rename cannot move %q into or out of an array", from)
		}
		return moved, nil
	}}
}

func arithmetic(name string, compute func(a, b number.Number) number.Number) modifier {
	return func(_ *expr.Env, operand bson.RawValue) (change, error) {
		by, ok := number.Of(operand)
		if !ok {
			return change{}, mongoerr.New(mongoerr.TypeMismatch, "%s takes a number, not %s", name, operand.Type)
		}
		return change{rewrites: isDoubleNaN, apply: func(old bson.RawValue, _ *edit) (bson.RawValue, error) {
			if value.IsMissing(old) && name == "$inc" {
				return operand, nil
			}
			isNew := value.IsMissing(old)
			if isNew {
				old = value.Zero
			}
			n, ok := number.Of(old)
			if !ok {
				return value.Missing, mongoerr.New(mongoerr.TypeMismatch,
					"%s needs a number there, not %s", name, old.Type)
			}
			result := compute(n, by)
			// An expression would go on in floating point, but an update must not lose digits.
			if n.IsInteger() && by.IsInteger() && !result.IsInteger() {
				return value.Missing, value.Bad("%s would overflow a 64-bit integer", name)
			}
			// MongoDB writes nothing if the result is equal and of the same type, as -0 and 0 are.
			if v := result.Value(); isNew || v.Type != old.Type || !value.Equal(v, old) {
				return v, nil
			}
			return old, nil
		}}, nil
	}
}

// isDoubleNaN reports the one number that MongoDB does not take to be identical to itself.
func isDoubleNaN(v bson.RawValue) bool { return v.Type == bson.TypeDouble && value.IsNaN(v) }

var bitOperations = map[string]func(a, b int64) int64{
	"and": func(a, b int64) int64 { return a & b },
	"or":  func(a, b int64) int64 { return a | b },
	"xor": func(a, b int64) int64 { return a ^ b },
}

func isInteger(v bson.RawValue) bool { return v.Type == bson.TypeInt32 || v.Type == bson.TypeInt64 }

func compileBit(_ *expr.Env, operand bson.RawValue) (change, error) {
	const usage = "$bit takes a document such as {and: 6}, with and, or or xor and an int or a long"
	if !value.IsDocument(operand) || value.IsEmpty(operand.Value) {
		return change{}, value.Bad(usage)
	}
	for name, mask := range rawbson.Elements(operand.Value) {
		if bitOperations[string(name)] == nil || !isInteger(mask) {
			return change{}, value.Bad(usage)
		}
	}
	return change{apply: func(v bson.RawValue, _ *edit) (bson.RawValue, error) {
		if value.IsMissing(v) {
			v = value.Zero
		}
		if !isInteger(v) {
			return value.Missing, value.Bad("$bit needs an int or a long there, not %s", v.Type)
		}
		for name, mask := range rawbson.Elements(operand.Value) {
			n := bitOperations[string(name)](v.AsInt64(), mask.AsInt64())
			if v.Type == bson.TypeInt32 && mask.Type == bson.TypeInt32 {
				v = value.Int32(int32(n))
			} else {
				v = value.Int64(n)
			}
		}
		return v, nil
	}}, nil
}

func extreme(direction int) modifier {
	return func(env *expr.Env, operand bson.RawValue) (change, error) {
		return change{apply: func(old bson.RawValue, _ *edit) (bson.RawValue, error) {
			if value.IsMissing(old) || env.Collator.Compare(operand, old) == direction {
				return operand, nil
			}
			return old, nil
		}}, nil
	}
}
