package expr_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/internal/conformance/generate/expressions"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/proptest"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func TestMain(m *testing.M) { proptest.Main(m) }

func spec(t testing.TB, text string) bson.RawValue { return parse(t, "{v: "+text+"}").Lookup("v") }

func compile(t testing.TB, text string, env *expr.Env) *expr.Expr {
	e, err := expr.Compile(spec(t, text), env)
	require.NoError(t, err, text)
	return e
}

func Example() {
	spec, _ := rawbson.ValueOf(bson.M{"$multiply": bson.A{"$price", "$count"}})
	total, _ := expr.Compile(spec, nil)
	doc, _ := rawbson.From(bson.M{"price": 2.5, "count": 3})
	v, _ := total.Eval(doc)
	fmt.Println(v.Double())
	// Output: 7.5
}

func TestRoutingSeesAVariableAsAConstant(t *testing.T) {
	env, err := (&expr.Env{Now: time.UnixMilli(5)}).Let(parse(t, `{a: {$toLong: "$$NOW"}, b: {$add: ["$$a", 1]}}`))
	require.NoError(t, err)
	operator, args := compile(t, `{$eq: ["$$ROOT.key.part", {$multiply: ["$$b", 7]}]}`, env).Call()
	assert.Equal(t, "$eq", operator)
	path, _ := args[0].FieldPath()
	assert.Equal(t, "key.part", path)
	wanted, _ := args[1].Constant()
	assert.Equal(t, value.Int64(42), wanted)

	_, isConstant := compile(t, `{$add: ["$$b", 1]}`, env.Declare("b")).Constant()
	assert.False(t, isConstant)
}

func TestACommandsLetCannotReadFields(t *testing.T) {
	var env *expr.Env
	for _, let := range []string{`{a: "$x"}`, `{a: {$getField: "x"}}`, `{a: {$map: {input: [1], in: {b: "$$ROOT"}}}}`} {
		_, err := env.Let(parse(t, let))
		assert.ErrorIs(t, err, mongoerr.Code(4890500), let)
	}
}

func TestRandIsDrawnForEachDocument(t *testing.T) {
	draws := 0.0
	e := compile(t, `{$add: [1, {$rand: {}}]}`, &expr.Env{Random: func() float64 { draws++; return draws / 4 }})
	for _, want := range []float64{1.25, 1.5} {
		v, err := e.Eval(nil)
		require.NoError(t, err)
		assert.Equal(t, want, v.Double())
	}
}

func TestComparisonsFollowTheCollation(t *testing.T) {
	collator, err := collation.Parse(parse(t, `{locale: "en", strength: 2}`))
	require.NoError(t, err)
	for _, text := range []string{
		`{$eq: ["a", "A"]}`, `{$in: ["a", ["A"]]}`, `{$setEquals: [["a"], ["A"]]}`,
		`{$not: {$size: {$setDifference: [["a"], ["A"]]}}}`, `{$not: {$indexOfArray: [["A"], "a"]}}`,
	} {
		with, _ := compile(t, text, &expr.Env{Collator: collator}).Constant()
		without, _ := compile(t, text, nil).Constant()
		assert.Equal(t, []bson.RawValue{value.True, value.False}, []bson.RawValue{with, without}, text)
	}
}

func TestWhatIsLackingIsRefusedByName(t *testing.T) {
	for _, name := range expr.Unsupported() {
		_, err := expr.Compile(spec(t, "{"+name+": {}}"), nil)
		assert.ErrorIs(t, err, mongoerr.CommandNotSupported)
		assert.ErrorContains(t, err, name)
	}
}

func TestLimits(t *testing.T) {
	grow := func(turns int, start, step string) string {
		return fmt.Sprintf(`{$reduce: {input: {$range: [0, %d]}, initialValue: %s, in: %s}}`, turns, start, step)
	}
	long := `"` + strings.Repeat("x", 1<<16) + `"`
	for text, want := range map[string]mongoerr.Code{
		`{$range: [0, 2000000000]}`:                                                  mongoerr.ExceededMemoryLimit,
		grow(99, `"x"`, `{$concat: ["$$value", "$$value"]}`):                         mongoerr.ExceededMemoryLimit,
		grow(99, long, `["$$value", "$$value"]`):                                     mongoerr.ExceededMemoryLimit,
		grow(100000, `0`, `["$$value"]`):                                             mongoerr.Overflow,
		grow(1000, long, grow(1000, `"$$value"`, `"$$value"`)):                       mongoerr.ExceededMemoryLimit,
		`{$replaceAll: {input: ` + long + `, find: "x", replacement: ` + long + `}}`: mongoerr.ExceededMemoryLimit,
	} {
		_, err := evaluate(spec(t, text), nil, nil)
		assert.ErrorIs(t, err, want, "%.80s", text)
	}

	deep := value.Null
	for range 201 {
		deep, _ = value.Array(deep)
	}
	_, err := expr.Compile(deep, nil)
	assert.ErrorIs(t, err, mongoerr.Overflow)
}

// The generator gives each operator only the operands that it expects. Here any operator meets any operand.
func TestNoOperandPanics(t *testing.T) {
	names := slices.Sorted(maps.Keys(expr.Operators()))
	rapid.Check(t, func(t *rapid.T) {
		drawn := expressions.Next(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)))
		doc, err := rawbson.From(drawn.Document)
		require.NoError(t, err)
		for _, name := range names {
			call, err := rawbson.ValueOf(bson.M{name: drawn.Expression[0].Value})
			require.NoError(t, err)
			v, err := evaluate(call, doc, nil)
			if err != nil {
				require.NotEqual(t, mongoerr.UnknownError, mongoerr.CodeOf(err))
				continue
			}
			wrapped, err := value.Array(v)
			require.NoError(t, err)
			require.NoError(t, rawbson.Validate(wrapped.Value))
		}
	})
}

func BenchmarkEval(b *testing.B) {
	doc := parse(b, `{name: "Ada", price: 2.5, count: 3, at: ISODate("2024-02-29T13:05:09Z"), sizes: [1, 2, 3, 4, 5]}`)
	for _, test := range [][2]string{
		{"path", `"$price"`},
		{"condition", `{$and: [{$gt: ["$count", 2]}, {$eq: ["$name", "Ada"]}]}`},
		{"arithmetic", `{$add: [{$multiply: ["$price", "$count"]}, 1]}`},
		{"string", `{$concat: [{$toUpper: "$name"}, "!"]}`},
		{"date", `{$dateToString: {date: "$at", format: "%Y-%m-%d", timezone: "Europe/Berlin"}}`},
		{"filter", `{$filter: {input: "$sizes", cond: {$gt: ["$$this", 2]}}}`},
		{"set", `{$setDifference: ["$sizes", [2, 4, 6]]}`},
	} {
		e := compile(b, test[1], nil)
		b.Run(test[0], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := e.Eval(doc); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
