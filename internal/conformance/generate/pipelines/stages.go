package pipelines

import (
	"fmt"
	"strings"
)

// A pipeline is one being written, with what is known of its results so far.
type pipeline struct {
	*generator
	stages  []string
	depth   int  // how many pipelines this is inside of
	ordered bool // the results come in one order
	hasIDs  bool // no two results have the same _id, and none has an array
}

func (g *generator) pipeline() *pipeline {
	p := &pipeline{generator: g, hasIDs: true}
	if g.chance(17) {
		p.grow(g.IntN(2))
		p.addSpoiled()
	} else {
		p.grow(1 + g.IntN(4))
	}
	return p
}

// inner returns the stages of a pipeline within p, whose results are in a fixed order.
func (p *pipeline) inner(hasIDs bool, first ...string) string {
	inner := &pipeline{generator: p.generator, stages: first, depth: p.depth + 1, hasIDs: hasIDs}
	inner.grow(p.IntN(3))
	inner.order()
	return "[" + strings.Join(inner.stages, ", ") + "]"
}

func (p *pipeline) add(format string, args ...any) {
	p.stages = append(p.stages, fmt.Sprintf(format, args...))
}

func (p *pipeline) grow(steps int) {
	choices := []func(){
		p.match, p.match, p.match, p.sort, p.page, p.reshape, p.reshape, p.unwind, p.unwind,
		p.group, p.group, p.group, p.group, p.count, p.bucket, p.bucketAuto, p.redact, p.window, p.fill, p.densify,
	}
	if p.depth == 0 {
		choices = append(choices, p.lookup, p.lookup, p.lookupPipeline, p.graphLookup, p.unionWith, p.facet, p.sample)
	}
	for range steps {
		choices[p.IntN(len(choices))]()
	}
}

// addSpoiled adds a step with a wrong argument. It may still be valid, so then only the number of results is used.
func (p *pipeline) addSpoiled() {
	before := len(p.stages)
	p.grow(1)
	at := before + p.IntN(len(p.stages)-before)
	text := strings.Join(p.stages[before:], "")
	p.stages[at] = p.spoiled(p.stages[at])
	if strings.Contains(text, "sort") || strings.Contains(text, "$sample") {
		p.stages = p.stages[:at+1]
		p.add(`{$count: "results"}`)
	}
	p.ordered, p.hasIDs = false, false
}

// order puts the results in a fixed order, if they are not.
func (p *pipeline) order() {
	if !p.ordered {
		p.sort()
	}
}

func (p *pipeline) sort() {
	if !p.hasIDs {
		p.sortWhole()
		return
	}
	p.add(`{$sort: %s}`, p.totalOrder())
	p.ordered = true
}

// totalOrder is a sort without ties, if the results have ids.
func (p *pipeline) totalOrder() string {
	first := fmt.Sprintf("%q: %s, ", p.pick("k", "n", "s", "t", "m", "o.x", "d"), p.pick("1", "-1"))
	return "{" + p.sometimes(80, first) + "_id: " + p.pick("1", "-1") + "}"
}

// sortWhole orders any documents: those that tie are the same.
func (p *pipeline) sortWhole() {
	p.stages = append(p.stages, `{$replaceWith: {whole: "$$ROOT"}}`, `{$sort: {whole: 1}}`, `{$replaceWith: "$whole"}`)
	p.ordered = true
}

func (p *pipeline) match() { p.add(`{$match: %s}`, p.filter()) }

func (p *pipeline) page() {
	p.order()
	for range 1 + p.IntN(2) {
		p.add(`{%s: %d}`, p.pick("$skip", "$limit", "$limit"), 1+p.IntN(6))
	}
}

func (p *pipeline) reshape() {
	name := p.pick("n", "s", "m", "t", "k", "z", "o.x", "o.z")
	switch p.IntN(7) {
	case 0:
		p.add(`{$project: {k: 1, %q: 1, z: %s}}`, p.pick("n", "s", "t", "o.x"), p.expression())
	case 1:
		p.add(`{$project: {%q: 0}}`, name)
	case 2:
		p.add(`{$unset: [%q, "d"]}`, name)
	case 3:
		p.add(`{$replaceRoot: {newRoot: {_id: "$_id", k: "$k", n: %s, t: "$t"}}}`, p.expression())
	case 4:
		p.add(`{$project: {_id: 0, n: 1, s: %s, t: 1}}`, p.expression())
		p.hasIDs = false
	default:
		p.add(`{%s: {%q: %s}}`, p.pick("$set", "$addFields"), name, p.expression())
	}
}

func (p *pipeline) unwind() { p.unwindPath(p.pick("t", "t", "o", "m", "o.x")) }

func (p *pipeline) unwindPath(path string) {
	p.add(`{$unwind: {path: "$%s"%s%s}}`, path, p.sometimes(40, ", preserveNullAndEmptyArrays: true"),
		p.sometimes(30, `, includeArrayIndex: "`+p.pick("i", "i", "o.i", "d")+`"`))
	p.hasIDs = false
}

func (p *pipeline) redact() {
	p.add(`{$redact: {$cond: [{$gt: [%s, %s]}, %q, "$$DESCEND"]}}`,
		p.pick(`"$x"`, `"$n"`, `"$y"`, `"$$ROOT.k"`), p.number(), p.pick("$$PRUNE", "$$PRUNE", "$$KEEP"))
}

func (p *pipeline) sample() {
	p.add(`{$sample: {size: %d}}`, 1+p.IntN(14))
	p.add(`{$count: "n"}`)
}

func (p *pipeline) count() {
	if p.chance(50) {
		p.add(`{$count: "n"}`)
		return
	}
	p.add(`{$sortByCount: %s}`, p.field())
	p.ordered, p.hasIDs = false, false
}

// accumulators returns the outputs of a group, and a stage to add after it, if one is needed to fix their order.
func (p *pipeline) accumulators() (outputs string, after []string) {
	var parts []string
	for _, name := range []string{"n", "m", "t"}[:1+p.IntN(3)] {
		input, n := p.expression(), 1+p.IntN(3)
		choices := []string{
			`$sum: 1`, `$count: {}`, `$sum: ` + input, `$avg: ` + input, `$min: ` + input, `$max: ` + input,
			`$addToSet: ` + input, `$stdDevPop: "$k"`, `$stdDevSamp: "$k"`,
			fmt.Sprintf(`%s: {n: %d, input: %s}`, p.pick("$minN", "$maxN"), n, input),
			fmt.Sprintf(`%s: {input: "$n", method: "approximate"}`, "$median"),
			`$percentile: {input: "$n", p: [0, 0.3, 0.9, 1], method: "approximate"}`,
		}
		if p.hasIDs {
			choices = append(choices,
				fmt.Sprintf(`%s: {sortBy: %s, output: %s}`, p.pick("$top", "$bottom"), p.totalOrder(), input),
				fmt.Sprintf(`%s: {n: %d, sortBy: %s, output: %s}`,
					p.pick("$topN", "$bottomN"), n, p.totalOrder(), input))
		}
		if p.ordered && p.chance(70) {
			choices = []string{
				`$first: ` + input, `$last: ` + input, `$push: ` + input, `$mergeObjects: {a: ` + input + `}`,
				fmt.Sprintf(`%s: {n: %d, input: %s}`, p.pick("$firstN", "$lastN"), n, input),
			}
		}
		chosen := p.pick(choices...)
		parts = append(parts, name+": {"+chosen+"}")
		if strings.HasPrefix(chosen, "$addToSet") {
			after = append(after, fmt.Sprintf(`{$set: {%s: {$sortArray: {input: "$%[1]s", sortBy: 1}}}}`, name))
		}
		if strings.HasPrefix(chosen, "$stdDev") {
			after = append(after, fmt.Sprintf(`{$set: {%s: {$round: ["$%[1]s", 6]}}}`, name))
		}
	}
	return strings.Join(parts, ", "), after
}

func (p *pipeline) group() {
	if p.chance(40) {
		p.order()
	}
	key := p.pick(p.expression(), p.field(), `"$`+p.plainPath()+`"`, "null", `{a: `+p.field()+`}`)
	outputs, after := p.accumulators()
	p.add(`{$group: {_id: %s, %s}}`, key, outputs)
	p.stages = append(p.stages, after...)
	p.ordered, p.hasIDs = false, key[0] != '"' && !strings.HasPrefix(key, "{$")
}

func (p *pipeline) bucket() {
	outputs, after := p.accumulators()
	if p.chance(30) {
		outputs, after = "", nil
	} else {
		outputs = ", output: {" + outputs + "}"
	}
	p.add(`{$bucket: {groupBy: %s, boundaries: %s%s%s}}`, p.field(),
		p.pick("[0, 2, 5]", "[-5, 2.5, 100]", `["", "b", "z"]`, "[1, 2, 3, 4]"),
		p.sometimes(92, ", default: "+p.pick(`"~"`, "null", "-9")), outputs)
	p.stages = append(p.stages, after...)
	p.ordered, p.hasIDs = true, true
}

func (p *pipeline) bucketAuto() {
	p.ordered = false // equal values reach the accumulators in any order
	outputs, after := p.accumulators()
	groupBy := p.field()
	if p.chance(40) {
		groupBy = fmt.Sprintf(`{$cond: [{$isNumber: "$n"}, {$abs: "$n"}, 7]}, granularity: %q`, p.pick(
			"R5", "R10", "R20", "R40", "R80", "1-2-5", "E6", "E12", "E24", "E48", "E96", "E192", "POWERSOF2"))
	}
	p.add(`{$bucketAuto: {groupBy: %s, buckets: %d, output: {%s}}}`, groupBy, 1+p.IntN(5), outputs)
	p.stages = append(p.stages, after...)
	p.ordered, p.hasIDs = true, true
}
