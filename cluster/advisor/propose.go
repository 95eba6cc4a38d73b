package advisor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// MaxProposals is the most keys that the advisor proposes by itself.
const MaxProposals = 20

const (
	topShapes     = 4
	topFields     = 3
	longestKey    = 3 // fields
	idPath        = "_id"
	enoughToGroup = 10 // values
)

// A shortlist holds each key once, with the first reason given for it.
type shortlist []*Candidate

func (l *shortlist) add(key shardkey.Pattern, reason string) {
	if !slices.ContainsFunc(*l, func(c *Candidate) bool { return c.Key.Equal(key) }) {
		*l = append(*l, &Candidate{Key: key, Reason: reason})
	}
}

type proposer struct {
	*survey
	list    shortlist
	leading []shardkey.Field // what the zones need every key to begin with
}

// A shape is the usable fields of some filters: those fixed by equality, then those given a range.
type shape struct {
	paths      []string
	equalities int
	weight     float64
}

// propose lists the likeliest keys first, so that the limit drops the others.
func (s *study) propose() []*Candidate {
	p := &proposer{survey: surveyFields(s.docs), leading: s.zoneFields()}
	p.offer("it always spreads evenly", hashed(idPath))
	for _, index := range s.indexes {
		if index.Unique {
			p.offer("a unique index allows it", ranged(rawbson.Names(index.Key)...)...)
			p.offer("a unique index allows it", hashed(rawbson.Names(index.Key)[0]))
		}
	}
	if shapes, queried := s.shapes(p.survey); len(queried) > 0 {
		p.fromQueries(shapes, queried)
	} else {
		p.fromGroups()
	}
	p.offer("every document has it", ranged(idPath)...)
	for _, f := range p.fields {
		p.offer("it is a field of the documents", ranged(f.path)...)
	}
	return p.list
}

func (p *proposer) fromQueries(shapes []*shape, queried []string) {
	for _, sh := range shapes[:min(len(shapes), topShapes)] {
		paths := sh.paths[:min(len(sh.paths), longestKey)]
		p.offer(filteredOn(paths), ranged(paths...)...)
		if len(paths) > 2 {
			p.offer(filteredOn(paths[:2]), ranged(paths[:2]...)...)
		}
	}
	for _, path := range queried[:min(len(queried), topFields)] {
		p.alone(filteredOn([]string{path}), path)
	}
	i := slices.IndexFunc(shapes, func(sh *shape) bool { return sh.equalities > 0 && sh.paths[0] != idPath })
	if i < 0 {
		p.fromGroups()
		return
	}
	main := shapes[i].paths
	p.refinements(filteredOn(main[:1]), main[0])
	if len(main) > 1 {
		p.offer(filteredOn(main[:2]), hashed(main[0]), shardkey.Field{Path: main[1]})
	}
	if shapes[i].equalities > 1 {
		p.offer(filteredOn(main[:2]), shardkey.Field{Path: main[0]}, hashed(main[1]))
		p.offer(filteredOn(main[:2])+", and _id splits what they cannot", ranged(main[0], main[1], idPath)...)
	}
}

// fromGroups guesses, for want of queries, that fields with many values say whose a document is.
func (p *proposer) fromGroups() {
	groups := slices.DeleteFunc(slices.Clone(p.fields), func(f *field) bool {
		return f.path == idPath || f.monotonic || f.dates > 0 || f.floats > 0 || f.distinct < enoughToGroup
	})
	// Text and ids name things, where numbers often measure them.
	slices.SortStableFunc(groups, func(a, b *field) int {
		return cmp.Or(cmp.Compare(min(a.numbers, 1), min(b.numbers, 1)), cmp.Compare(b.distinct, a.distinct))
	})
	when := slices.IndexFunc(p.fields, func(f *field) bool { return f.dates > 0 })
	for i, f := range groups[:min(len(groups), topFields)] {
		reason := f.path + " has many values"
		p.alone(reason, f.path)
		if when >= 0 {
			p.offer(reason+", and a date splits each", ranged(f.path, p.fields[when].path)...)
		}
		if i == 0 {
			p.refinements(reason, f.path)
		}
	}
}

func (p *proposer) alone(reason, path string) {
	p.offer(reason, ranged(path)...)
	if p.byPath[path].floats == 0 {
		p.offer(reason, hashed(path))
	}
}

func (p *proposer) refinements(reason, path string) {
	reason += ", and _id splits its commonest values"
	p.offer(reason, ranged(path, idPath)...)
	p.offer(reason, shardkey.Field{Path: path}, hashed(idPath))
}

// offer adds a key, unless the list is full or MongoDB would not take the pattern.
func (p *proposer) offer(reason string, fields ...shardkey.Field) {
	var pattern bson.D
	for _, f := range slices.Concat(p.leading, fields) {
		element := bson.E{Key: f.Path, Value: 1}
		if f.Hashed {
			element.Value = "hashed"
		}
		if !slices.ContainsFunc(pattern, func(e bson.E) bool { return e.Key == f.Path }) {
			pattern = append(pattern, element)
		}
	}
	if key, err := shardkey.FromDocument(pattern); err == nil && len(p.list) < MaxProposals {
		p.list.add(key, reason)
	}
}

func hashed(path string) shardkey.Field { return shardkey.Field{Path: path, Hashed: true} }

func ranged(paths ...string) (fields []shardkey.Field) {
	for _, path := range paths {
		fields = append(fields, shardkey.Field{Path: path})
	}
	return fields
}

func filteredOn(paths []string) string {
	return "queries filter on " + english.WordSeries(paths, "and")
}

// zoneFields returns the fields of the zones' longest bound.
func (s *study) zoneFields() (fields []shardkey.Field) {
	for _, zone := range s.Zones {
		if bound, err := rawbson.From(zone.Min); err == nil && len(rawbson.Names(bound)) > len(fields) {
			fields = ranged(rawbson.Names(bound)...)
		}
	}
	return fields
}

// shapes returns the queries' shapes, and the fields that they use, each the heaviest first.
// Ties go by name, so that the order of a capture's lines does not matter.
func (s *study) shapes(fields *survey) (shapes []*shape, queried []string) {
	weights, conditions := map[string]float64{}, make([][]match.Condition, len(s.statements))
	for i, statement := range s.statements {
		conditions[i] = slices.DeleteFunc(statement.Compiled.Conditions(),
			func(c match.Condition) bool { return fields.byPath[c.Path] == nil })
		for _, c := range conditions[i] {
			if weights[c.Path] == 0 {
				queried = append(queried, c.Path)
			}
			weights[c.Path] += statement.Weight
		}
	}
	heavier := func(a, b string) int { return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b)) }
	slices.SortFunc(queried, heavier)

	byName := map[string]*shape{}
	for i, statement := range s.statements {
		var equal, ranging []string
		for _, c := range conditions[i] {
			if c.Equality {
				equal = append(equal, c.Path)
			} else {
				ranging = append(ranging, c.Path)
			}
		}
		slices.SortFunc(equal, heavier)
		slices.SortFunc(ranging, heavier)
		paths := slices.Concat(equal, ranging)
		name := strings.Join(paths, "\x00")
		if byName[name] == nil {
			byName[name] = &shape{paths: paths}
			if len(paths) > 0 {
				shapes = append(shapes, byName[name])
			}
		}
		byName[name].weight += statement.Weight
		byName[name].equalities = max(byName[name].equalities, len(equal))
	}
	slices.SortFunc(shapes, func(a, b *shape) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), slices.Compare(a.paths, b.paths))
	})
	return shapes, queried
}
