package pipelines

import "fmt"

// settleJoin removes the order of the documents that a join found, which is that in which shards answered.
func (p *pipeline) settleJoin(as string) {
	if p.chance(40) {
		p.add(`{$unwind: {path: "$%s"%s}}`, as, p.sometimes(50, ", preserveNullAndEmptyArrays: true"))
		p.add(`{$set: {%q: ["$%[1]s._id", "$%[1]s.depth"]}}`, as)
		p.ordered, p.hasIDs = false, false
		return
	}
	found := `{$map: {input: "$` + as + `", in: ["$$this._id", "$$this.depth"]}}`
	p.add(`{$set: {%q: {$sortArray: {sortBy: 1, input: %s}}}}`, as, found)
}

func (p *pipeline) lookup() {
	as := p.pick("j", "j", "t", "n")
	p.add(`{$lookup: {from: %q, localField: %q, foreignField: %q, as: %q}}`,
		p.pick("ranged", "hashed", "plain", "absent"), p.pick(p.path(), p.path(), "t.0"), p.path(), as)
	p.settleJoin(as)
}

func (p *pipeline) lookupPipeline() {
	var first []string
	options := p.sometimes(40, fmt.Sprintf(`, localField: %q, foreignField: %q`, p.path(), p.path()))
	if p.chance(70) {
		options += `, let: {v: ` + p.expression() + `}`
		first = append(first, p.pick(
			fmt.Sprintf(`{$match: {$expr: {%s: [%s, "$$v"]}}}`, p.pick("$eq", "$eq", "$lt", "$gte"), p.field()),
			`{$set: {m: "$$v"}}`))
	}
	as := p.pick("j", "o", "o.j")
	first = append(first, `{$unset: ["d", "o", "s"]}`)
	p.add(`{$lookup: {from: %q%s, pipeline: %s, as: %q}}`, p.pick(Collections...), options, p.inner(true, first...), as)
	if p.chance(30) {
		p.unwindPath(as)
	}
}

func (p *pipeline) graphLookup() {
	p.add(`{$graphLookup: {from: %q, startWith: %s, connectFromField: %q, connectToField: %q, as: "j"%s%s%s}}`,
		p.pick(Collections...), p.field(), p.pick("n", "t", "k", "o.x", "m"), p.pick("_id", "k", "n", "t"),
		p.sometimes(50, fmt.Sprintf(", maxDepth: %d", p.IntN(3))), p.sometimes(60, `, depthField: "depth"`),
		p.sometimes(30, ", restrictSearchWithMatch: "+p.filter()))
	p.settleJoin("j")
}

func (p *pipeline) unionWith() {
	from := p.pick("ranged", "hashed", "plain", "absent")
	switch p.IntN(4) {
	case 0:
		p.add(`{$unionWith: %q}`, from)
	case 1:
		p.add(`{$unionWith: {pipeline: [{$documents: [{k: 1, n: %s}, {t: %s}]}]}}`, p.number(), p.tags())
	default:
		p.add(`{$unionWith: {coll: %q, pipeline: %s}}`, from, p.inner(true))
	}
	p.ordered, p.hasIDs = false, false
}

func (p *pipeline) facet() {
	p.add(`{$facet: {t: %s, o: %s}}`, p.inner(p.hasIDs), p.inner(p.hasIDs))
	p.ordered, p.hasIDs = true, false
}
