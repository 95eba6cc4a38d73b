package update

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/value"
)

// growing is a change that adds to an array, which it creates if need be.
func growing(name string, grow func(elements []bson.RawValue) []bson.RawValue) change {
	return change{apply: func(old bson.RawValue, _ *edit) (bson.RawValue, error) {
		if value.IsMissing(old) {
			old = value.EmptyArray
		}
		if !value.IsArray(old) {
			return value.Missing, value.Bad("%s needs an array there, not %s", name, old.Type)
		}
		return value.StorableArray(grow(value.ElementsOf(old)))
	}}
}

// shrinking is a change that takes from an array, if the field is there. Other types fail with code.
func shrinking(name string, code mongoerr.Code, shrink func([]bson.RawValue) ([]bson.RawValue, error)) change {
	return change{needsRoute: true, apply: func(old bson.RawValue, _ *edit) (bson.RawValue, error) {
		if value.IsMissing(old) {
			return value.Missing, nil
		}
		if !value.IsArray(old) {
			return value.Missing, mongoerr.New(code, "%s needs an array there, not %s", name, old.Type)
		}
		kept, err := shrink(value.ElementsOf(old))
		if err != nil {
			return value.Missing, err
		}
		return value.StorableArray(kept)
	}}
}

// keysOf returns the set of the values under a collation.
func keysOf(values []bson.RawValue, collator *collation.Collator) value.Set {
	keys := make(value.Set, len(values))
	for _, v := range values {
		keys.Add(collator.Key(v))
	}
	return keys
}

func compileAddToSet(env *expr.Env, operand bson.RawValue) (change, error) {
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
		present := keysOf(elements, env.Collator)
		for _, v := range added {
			if present.Add(env.Collator.Key(v)) {
				elements = append(elements, v)
			}
		}
		return elements
	}), nil
}

func compilePop(_ *expr.Env, operand bson.RawValue) (change, error) {
	end, _ := number.WholeOf(operand)
	if end != 1 && end != -1 {
		return change{}, mongoerr.New(mongoerr.FailedToParse, "$pop takes 1 for the last element or -1 for the first")
	}
	return shrinking("$pop", mongoerr.TypeMismatch, func(elements []bson.RawValue) ([]bson.RawValue, error) {
		switch {
		case len(elements) == 0:
			return nil, nil
		case end == 1:
			return elements[:len(elements)-1], nil
		}
		return elements[1:], nil
	}), nil
}

func pulling(name string, isUnwanted match.ElementTest) change {
	return shrinking(name, mongoerr.BadValue, func(elements []bson.RawValue) ([]bson.RawValue, error) {
		kept := elements[:0]
		for _, element := range elements {
			unwanted, err := isUnwanted(element)
			if err != nil {
				return nil, err
			}
			if !unwanted {
				kept = append(kept, element)
			}
		}
		return kept, nil
	})
}

func compilePull(env *expr.Env, operand bson.RawValue) (change, error) {
	isUnwanted, err := match.CompilePull(operand, env)
	return pulling("$pull", isUnwanted), err
}

func compilePullAll(env *expr.Env, operand bson.RawValue) (change, error) {
	if !value.IsArray(operand) {
		return change{}, value.Bad("$pullAll takes an array, not %s", operand.Type)
	}
	unwanted := keysOf(value.ElementsOf(operand), env.Collator)
	return pulling("$pullAll", func(v bson.RawValue) (bool, error) {
		return unwanted.Has(env.Collator.Key(v)), nil
	}), nil
}
