package pipelines

import "fmt"

// numbered makes _id a number that differs in each result, which the stages that look at neighbours sort by.
func (p *pipeline) numbered() {
	if len(p.stages) == 0 && p.depth == 0 {
		return
	}
	p.sortWhole()
	p.add(`{$group: {_id: null, all: {$push: "$$ROOT"}}}`)
	p.add(`{$unwind: {path: "$all", includeArrayIndex: "place"}}`)
	p.add(`{$replaceWith: {$mergeObjects: ["$all", {_id: "$place"}]}}`)
	p.hasIDs = true
}

func (p *pipeline) partition() string {
	return p.sometimes(60, `partitionBy: `+p.pick(`"$k"`, `"$s"`, `{$gt: ["$n", 2]}`, `{a: "$s"}`)+`, `)
}

func (p *pipeline) window() {
	p.numbered()
	bounds := p.sometimes(80, fmt.Sprintf(", window: {%s: [%s, %s]}", p.pick("documents", "documents", "range"),
		p.pick(`"unbounded"`, `"current"`, "-2", "-1", "0"), p.pick(`"unbounded"`, `"current"`, "0", "1", "3")))
	input, sortBy := p.expression(), "{_id: 1}"
	output := p.pick(
		p.pick("$sum", "$avg", "$min", "$max", "$push", "$first", "$last")+": "+input+bounds,
		p.pick("$sum", "$avg", "$min", "$max", "$push", "$first", "$last")+": "+input+bounds,
		p.pick("$firstN", "$lastN", "$minN", "$maxN")+": {n: 2, input: "+input+"}"+bounds,
		p.pick("$top", "$bottom")+": {sortBy: "+p.totalOrder()+", output: "+input+"}"+bounds,
		"$count: {}"+bounds,
		"$documentNumber: {}",
		"$locf: "+input,
		fmt.Sprintf("$shift: {output: %s, by: %d%s}", input, p.IntN(5)-2, p.sometimes(50, `, default: "none"`)),
		`$expMovingAvg: {input: "$k", `+p.pick("N: 3", "alpha: 0.25")+`}`,
		p.pick("$derivative", "$integral")+`: {input: {$cond: [{$isNumber: "$n"}, "$n", 1]}}`+
			`, window: {documents: [-1, 0]}`,
	)
	switch p.IntN(8) {
	case 0:
		output, sortBy = p.pick("$rank", "$denseRank")+": {}", fmt.Sprintf("{%s: %s}", p.plainPath(), p.pick("1", "-1"))
	case 1:
		p.add(`{$match: {$expr: {$eq: [{$type: "$d"}, "date"]}}}`)
		output = fmt.Sprintf(`$sum: "$k", window: {range: [-%d, 0], unit: %q}`,
			1+p.IntN(20), p.pick("day", "week", "month"))
		sortBy = "{d: 1}"
	}
	p.add(`{$setWindowFields: {%ssortBy: %s, output: {%q: {%s}}}}`,
		p.partition(), sortBy, p.pick("w", "m", "z.w"), output)
	p.ordered = false
}

func (p *pipeline) fill() {
	p.numbered()
	p.add(`{$fill: {%ssortBy: {_id: 1}, output: {%s}}}`,
		p.pick(p.partition(), p.partition(), `partitionByFields: ["s"], `),
		p.pick(`n: {method: "locf"}`, `m: {method: "locf"}, s: {value: "none"}`, `t: {value: "$k"}`,
			`d: {method: "locf"}`, `n: {method: "linear"}`))
	p.ordered = false
}

func (p *pipeline) densify() {
	partitions := p.sometimes(50, `, partitionByFields: ["s"]`)
	if p.chance(30) {
		p.add(`{$match: {$expr: {$in: [{$type: "$d"}, ["date", "null", "missing"]]}}}`)
		p.add(`{$densify: {field: "d"%s, range: {step: %d, unit: %q, bounds: %s}}}`, partitions, 1+p.IntN(2),
			p.pick("week", "month"), p.pick(`"full"`, `"partition"`, `[ISODate("2024-01-10"), ISODate("2024-03-01")]`))
	} else {
		p.add(`{$match: {$expr: {$in: ["$k", [0, 1, 3, 5]]}}}`)
		p.add(`{$densify: {field: "k"%s, range: {step: %d, bounds: %s}}}`, partitions, 1+p.IntN(2),
			p.pick(`"full"`, `"partition"`, "[0, 4]", "[2, 8]"))
	}
	p.ordered, p.hasIDs = false, false
}
