package pipelines

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// Documents returns n documents for [Stages] to work on. Each has an _id and a shard key k, from 0 to 5. It may have
// a number n, a string s, a date d, an array t, subdocuments o, and m of any type.
func Documents(r *rand.Rand, n int) []bson.Raw {
	g := &generator{Rand: r}
	docs := make([]bson.Raw, n)
	for i := range docs {
		text := fmt.Sprintf("{_id: %d, k: %d", i+1, g.IntN(6))
		for _, f := range []struct{ name, value string }{
			{"n", g.number()}, {"s", g.text()}, {"d", g.date()},
			{"t", g.tags()}, {"o", g.nested()}, {"m", g.anything()},
		} {
			if g.chance(8) {
				f.value = "null"
			}
			text += g.sometimes(88, ", "+f.name+": "+f.value)
		}
		docs[i] = parse(text + "}")
	}
	return docs
}

// number never gives one value in two types, since a group or a set may keep either. All add up without rounding.
func (g *generator) number() string {
	return g.pick("0", "1", "2", "3", "4", "5", "-3", "2147483647",
		"NumberLong(6)", "NumberLong(70)", "8.0", "2.5", "-0.25")
}

func (g *generator) text() string { return g.pick(`"a"`, `"B"`, `"c"`, `"é"`, `"10"`, `"9"`, `""`) }

func (g *generator) date() string {
	return fmt.Sprintf(`ISODate("2024-0%d-%s")`, 1+g.IntN(3), g.pick("01", "02", "15", "28T12:00:00Z"))
}

func (g *generator) scalar() string {
	return g.pick(g.number(), g.number(), g.number(), g.text(), g.text(), "null")
}

func (g *generator) several(most int, one func() string) string {
	parts := make([]string, g.IntN(most+1))
	for i := range parts {
		parts[i] = one()
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func (g *generator) tags() string {
	return g.pick(g.several(4, g.scalar), g.several(3, g.number), g.several(3, g.text),
		g.several(4, g.scalar), g.scalar())
}

func (g *generator) subdocument() string {
	return "{" + g.pick("x: "+g.number(), "y: "+g.text(), "x: "+g.number()+", y: "+g.text(), "x: "+g.tags()) + "}"
}

func (g *generator) nested() string {
	return g.pick(g.subdocument(), g.subdocument(), g.several(3, g.subdocument))
}

func (g *generator) anything() string {
	return g.pick(g.scalar(), g.scalar(), g.date(), g.tags(), g.nested(),
		"true", "[[1, 2], 3]", `NumberDecimal("9.75")`)
}

// path names a field, and plainPath one that holds no array in the stored documents.
func (g *generator) path() string {
	return g.pick("k", "n", "s", "t", "m", "o", "o.x", "o.y", "d", "_id", "n", "s", "t")
}

func (g *generator) plainPath() string { return g.pick("k", "n", "s", "d") }

func (g *generator) field() string { return `"$` + g.path() + `"` }

// expression gives one that cannot fail, so that no answer depends on which shard fails first.
func (g *generator) expression() string {
	if g.chance(70) {
		return g.field()
	}
	return g.pick(
		`{$ifNull: [`+g.field()+`, `+g.scalar()+`]}`,
		`{$gt: [`+g.field()+`, `+g.scalar()+`]}`,
		`{$type: `+g.field()+`}`,
		`{$cond: [`+g.field()+`, `+g.field()+`, "$$REMOVE"]}`,
		`{a: `+g.field()+`}`,
		`{a: `+g.field()+`, b: `+g.field()+`}`,
		`{$literal: `+g.scalar()+`}`,
	)
}

func (g *generator) filter() string {
	condition := func() string {
		return fmt.Sprintf("%q: %s", g.path(), g.pick(g.scalar(), "{$gte: "+g.number()+"}", "{$lt: "+g.number()+"}",
			"{$ne: "+g.scalar()+"}", "{$ne: "+g.scalar()+"}", "{$nin: "+g.several(3, g.scalar)+"}",
			"{$gt: "+g.text()+"}", "{$exists: true}", "{$exists: false}", `{$type: "number"}`, "null", "{$not: {$size: 1}}"))
	}
	return g.pick(
		"{"+condition()+"}",
		"{"+condition()+"}",
		fmt.Sprintf("{k: {%s: %d}}", g.pick("$lt", "$gte", "$ne", "$eq"), 1+g.IntN(4)),
		"{$and: [{k: {$ne: 3}}, {"+condition()+"}]}",
		"{$or: [{"+condition()+"}, {"+condition()+"}]}",
		"{$expr: {$gte: ["+g.field()+", "+g.field()+"]}}",
	)
}
