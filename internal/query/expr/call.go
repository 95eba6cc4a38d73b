package expr

import (
	"iter"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A site is one use of an operator in an expression.
type site struct {
	name     string
	args     []*Expr // nil for one that was left out
	apply    function
	collator *collation.Collator
	version  int

	replacement *Expr // what stands for the whole call, if the syntax alone settles that
}

func (s *site) expr() *Expr {
	return &Expr{operator: s.name, args: s.args, eval: func(f *frame) bson.RawValue { return s.apply(call{s, f}) }}
}

// A call is one evaluation of a site. Its methods evaluate arguments, and check their types.
type call struct {
	*site
	*frame
}

// A function computes an operator. It evaluates only the arguments that it needs.
type function func(c call) bson.RawValue

// has reports whether an optional argument was given.
func (s *site) has(i int) bool { return i < len(s.args) && s.args[i] != nil }

// arg evaluates an argument. One that was left out is missing.
func (c call) arg(i int) bson.RawValue {
	if !c.has(i) {
		return missing
	}
	return c.args[i].eval(c.frame)
}

// argOr evaluates an optional argument that has a default.
func (c call) argOr(i int, otherwise bson.RawValue) bson.RawValue {
	if !c.has(i) {
		return otherwise
	}
	return c.arg(i)
}

func (s *site) compare(a, b bson.RawValue) int { return Compare(s.collator, a, b) }

// expect raises code unless v has the type. The role says which argument v is.
func (s *site) expect(v bson.RawValue, kind bson.Type, code mongoerr.Code, role string) bson.RawValue {
	if v.Type != kind {
		panic(s.wrongType(v, code, role, "of type "+value.TypeName(kind)))
	}
	return v
}

func (s *site) wrongType(v bson.RawValue, code mongoerr.Code, role, wanted string) failure {
	return refusal(code, "the %s of %s must be %s, but its type is %s", role, s.name, wanted, value.TypeName(v.Type))
}

func (s *site) array(v bson.RawValue, code mongoerr.Code, role string) bson.RawValue {
	return s.expect(v, bson.TypeArray, code, role)
}

func (s *site) document(v bson.RawValue, code mongoerr.Code, role string) bson.RawValue {
	return s.expect(v, bson.TypeEmbeddedDocument, code, role)
}

func (s *site) text(v bson.RawValue, code mongoerr.Code, role string) string {
	return value.Text(s.expect(v, bson.TypeString, code, role))
}

func (s *site) number(v bson.RawValue, code mongoerr.Code, role string) number.Number {
	n, ok := number.Of(v)
	if !ok {
		panic(s.wrongType(v, code, role, "a number"))
	}
	return n
}

// long returns a number of any type that is exactly a 64-bit integer.
func (s *site) long(v bson.RawValue, code mongoerr.Code, role string) int64 {
	n, ok := s.number(v, code, role).Whole()
	if !ok {
		raise(code, "the %s of %s must be a 64-bit whole number, not %s", role, s.name, rawbson.Format(v))
	}
	return n
}

// integer returns a number of any type that is exactly a 32-bit integer.
func (s *site) integer(v bson.RawValue, typeCode, valueCode mongoerr.Code, role string) int {
	n, ok := s.number(v, typeCode, role).Whole()
	if !ok || n != int64(int32(n)) {
		raise(valueCode, "the %s of %s must be a 32-bit whole number, not %s", role, s.name, rawbson.Format(v))
	}
	return int(n)
}

// truncated returns a number without its fraction.
func (s *site) truncated(v bson.RawValue, code mongoerr.Code, role string) int64 {
	n, ok := s.number(v, code, role).Truncated()
	if !ok {
		raise(31109, "the %s of %s must fit 64 bits, and %s does not", role, s.name, rawbson.Format(v))
	}
	return n
}

// atLeast raises code if n is below least.
func (s *site) atLeast(least, n int, code mongoerr.Code, role string) int {
	if n < least {
		raise(code, "the %s of %s must be at least %d, not %d", role, s.name, least, n)
	}
	return n
}

// was returns the code that an error had in MongoDB 5.0, if that is the version, and else today's.
func (s *site) was(old, current mongoerr.Code) mongoerr.Code {
	if s.version == oldestVersion {
		return old
	}
	return current
}

func anyNullish(values ...bson.RawValue) bool { return slices.ContainsFunc(values, value.IsNullish) }

func intValue(n int) bson.RawValue { return value.Int32(int32(n)) }

// elements yields the values of an array.
func elements(array bson.RawValue) iter.Seq[bson.RawValue] {
	return func(yield func(bson.RawValue) bool) {
		for body := rawbson.Body(array.Value); len(body) > 0; {
			var element bson.RawValue
			if _, element, body = rawbson.Next(body); !yield(element) {
				return
			}
		}
	}
}

func arrayOf(values []bson.RawValue) bson.RawValue { return must(value.Array(values...)) }
