// Package pipelines writes seeded random aggregations, ready to record on MongoDB.
//
// It never predicts an answer, but takes care that there is only one. Shards answer in any order, so a stage that
// depends on order comes after a sort without ties, and an array that is gathered from shards is sorted.
// About one pipeline in six has a wrong argument: a null, another type, an option too many or too few.
package pipelines

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/conformance"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// Collections are the names of those that pipelines read: one with a ranged key, one hashed and one unsharded.
var Collections = []string{"ranged", "hashed", "plain"}

// Steps returns a case that sets up a cluster of three shards, and then as many cases as asked for.
func Steps(r *rand.Rand, cases int) []conformance.Step {
	g := &generator{Rand: r}
	g.setUp()
	for i := range cases {
		g.steps = append(g.steps, conformance.Step{Case: fmt.Sprintf("pipeline %d", i+1)})
		if g.chance(6) {
			g.write()
		} else {
			g.read()
		}
	}
	return g.steps
}

// Stages returns one pipeline that only reads. Its results are in a fixed order.
func Stages(r *rand.Rand) []bson.Raw {
	g := &generator{Rand: r}
	p := g.pipeline()
	p.sortWhole()
	var stages []bson.Raw
	for _, text := range p.stages {
		stages = append(stages, parse(text))
	}
	return stages
}

// A generator writes commands in the shell's syntax.
type generator struct {
	*rand.Rand
	steps []conformance.Step
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// sometimes returns text, or else nothing.
func (g *generator) sometimes(percent int, text string) string {
	if g.chance(percent) {
		return text
	}
	return ""
}

func parse(text string) bson.Raw {
	doc, err := rawbson.ParseShell(text)
	if err != nil {
		panic(fmt.Sprintf("the generator wrote %s: %v", text, err))
	}
	return doc
}

func extendedJSON(doc any, canonical bool) json.RawMessage {
	text, err := bson.MarshalExtJSON(doc, canonical, false)
	if err != nil {
		panic(err)
	}
	return text
}

func (g *generator) admin(format string, args ...any) {
	g.steps = append(g.steps, conformance.Step{Admin: extendedJSON(parse(fmt.Sprintf(format, args...)), false)})
}

func (g *generator) run(format string, args ...any) {
	g.steps = append(g.steps, conformance.Step{Run: extendedJSON(parse(fmt.Sprintf(format, args...)), false)})
}

func (g *generator) insert(collection string, docs []bson.Raw) {
	command := bson.D{{Key: "insert", Value: collection}, {Key: "documents", Value: docs}}
	g.steps = append(g.steps, conformance.Step{Run: extendedJSON(command, true)}) // canonical, to keep the longs
}

func (g *generator) setUp() {
	g.steps = append(g.steps, conformance.Step{Case: "Documents of many shapes are spread over three shards"})
	for _, name := range []string{"ranged", "rangedTarget"} {
		g.admin(`{shardCollection: "t.%s", key: {k: 1}}`, name)
		for shard := 1; shard <= 2; shard++ {
			g.admin(`{split: "t.%s", middle: {k: %d}}`, name, 2*shard)
			g.admin(`{moveChunk: "t.%s", find: {k: %d}, to: "shard%d"}`, name, 2*shard, shard)
		}
	}
	g.admin(`{shardCollection: "t.hashed", key: {k: "hashed"}}`)
	for _, name := range Collections {
		g.insert(name, Documents(g.Rand, 10))
	}
}

func (g *generator) read() {
	p := g.pipeline()
	if text := strings.Join(p.stages, ""); !p.ordered && strings.Contains(text, "$sort") {
		p.sortWhole() // the player compares in order once a command sorts anywhere
	}
	g.run(`{aggregate: %q, pipeline: [%s], cursor: {}%s}`, g.pick("ranged", "ranged", "ranged", "hashed", "plain"),
		strings.Join(p.stages, ", "), g.sometimes(6, `, collation: {locale: "en", numericOrdering: true}`))
}

// write resets a collection, lets a pipeline write to it, and reads it.
func (g *generator) write() {
	target := g.pick("rangedTarget", "plainTarget")
	g.run(`{delete: %q, deletes: [{q: {}, limit: 0}]}`, target)
	var docs []string
	for id := 1; id <= 4; id++ {
		docs = append(docs, fmt.Sprintf(`{_id: %d, k: %d, z: 1, n: %d}`, 2*id, 2*id%6, id))
	}
	g.run(`{insert: %q, documents: [%s]}`, target, strings.Join(docs, ", "))
	stage := fmt.Sprintf(g.pick(`{$out: %q}`, `{$out: {db: "t", coll: %q}}`, `{$merge: %q}`), target)
	if g.chance(80) {
		stage = fmt.Sprintf(`{$merge: {into: %q%s%s}}`, target,
			g.pick(``, `, whenMatched: "replace"`, `, whenMatched: "keepExisting"`, `, whenMatched: "fail"`,
				`, whenMatched: "merge"`, `, whenMatched: [{$set: {n: {$add: ["$n", "$$new.k"]}}}]`,
				`, let: {v: "$s"}, whenMatched: [{$project: {k: 1, v: "$$v"}}]`,
				`, whenMatched: [{$replaceWith: {$mergeObjects: ["$$new", "$$ROOT"]}}]`),
			g.pick(``, ``, `, whenNotMatched: "insert"`, `, whenNotMatched: "discard"`, `, whenNotMatched: "fail"`))
	}
	mayStopHalfway := strings.Contains(stage, "fail")
	if g.chance(20) {
		stage, mayStopHalfway = g.spoiled(stage), true
	}
	g.run(`{aggregate: %q, pipeline: [{$match: %s}, {$project: {s: 1, n: 1, k: {$mod: ["$_id", 6]}}}, %s], cursor: {}}`,
		g.pick(Collections...), g.filter(), stage)
	if !mayStopHalfway {
		g.run(`{find: %q, sort: {_id: 1}}`, target)
	}
}

var wrongArguments = []any{
	nil, nil, true, int32(0), int32(-1), int32(2), 1.5, "", "x", "$n", "a.b", bson.A{}, bson.A{int32(1)}, bson.D{},
	bson.D{{Key: "x", Value: int32(1)}},
}

// spoiled changes, drops or adds one value somewhere in a stage.
func (g *generator) spoiled(stage string) string {
	var doc bson.D
	if err := bson.Unmarshal(parse(stage), &doc); err != nil {
		panic(err)
	}
	doc[0].Value = g.spoil(doc[0].Value, 12)
	return string(extendedJSON(doc, false))
}

// spoil replaces v itself with the given chance, and otherwise something inside it.
func (g *generator) spoil(v any, percent int) any {
	const inner = 65
	wrong := wrongArguments[g.IntN(len(wrongArguments))]
	if g.chance(percent) {
		return wrong
	}
	switch v := v.(type) {
	case bson.D:
		if len(v) == 0 || g.chance(8) {
			return append(v, bson.E{Key: "extra", Value: wrong})
		}
		at := g.IntN(len(v))
		if g.chance(15) {
			return append(v[:at], v[at+1:]...)
		}
		v[at].Value = g.spoil(v[at].Value, inner)
		return v
	case bson.A:
		if len(v) > 0 {
			at := g.IntN(len(v))
			v[at] = g.spoil(v[at], inner)
			return v
		}
	}
	return wrong
}
