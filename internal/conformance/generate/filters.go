package generate

import (
	"strconv"
	"strings"

	"github.com/shardarium/shardarium/internal/conformance"
)

// read asks where one filter goes, and what it finds.
func (c *collection) read(s *script) {
	filter := c.filter(s, 2)
	s.add(conformance.Step{Route: text(`{"find":%q,"filter":%s}`, c.name, filter)})
	switch s.IntN(10) {
	case 0:
		s.run(`{"count":%q,"query":%s}`, c.name, filter)
	case 1:
		s.run(`{"distinct":%q,"key":"v","query":%s}`, c.name, filter)
	case 2:
		s.run(`{"aggregate":%q,"pipeline":[{"$match":%s},{"$group":{"_id":"$v","n":{"$sum":1}}}],"cursor":{}}`, c.name, filter)
	case 3, 4:
		s.run(`{"find":%q,"filter":%s,"projection":{"_id":1},"sort":{%q:%d,"u":1},"skip":%d,"limit":%d}`,
			c.name, filter, pick(s, c.key...).path, pick(s, 1, -1), s.IntN(2), s.between(1, 6))
	default:
		s.run(`{"find":%q,"filter":%s,"projection":{"_id":1}}`, c.name, filter)
	}
}

// filter nests $and, $or and $nor to at most that depth.
func (c *collection) filter(s *script, depth int) string {
	var members []string
	logical := depth > 0 && s.chance(15*depth)
	if logical {
		var branches []string
		for range pick(s, 1, 2, 2, 2, 3) {
			branches = append(branches, c.filter(s, depth-1))
		}
		members = append(members, member(pick(s, "$or", "$or", "$or", "$and", "$and", "$nor"), array(branches...)))
	}
	for i, f := range c.key {
		switch {
		case logical && s.chance(75), !s.chance(90 - 35*min(i, 1)):
		case strings.Contains(f.path, ".") && s.chance(12):
			members = append(members, nest(f.path, f.value(s)))
		default:
			members = append(members, member(f.path, f.condition(s)))
		}
	}
	if len(members) == 0 || s.chance(12) {
		members = append(members, member("v", strconv.Itoa(s.IntN(3))))
	}
	return object(members...)
}

func (f field) condition(s *script) string {
	switch n := s.IntN(100); {
	case n < 25:
		return f.operand(s)
	case n < 40:
		low := s.IntN(rungsPerField)
		high := min(low+s.IntN(4), rungsPerField-1)
		return object(member(pick(s, "$gt", "$gte"), pick(s, f.rungs[low]...)), member(pick(s, "$lt", "$lte"), pick(s, f.rungs[high]...)))
	case n < 47:
		return object(member("$not", object(f.operator(s))))
	case n < 57:
		first, second := f.operator(s), f.operator(s)
		if name, _, _ := strings.Cut(first, ":"); !strings.HasPrefix(second, name) {
			return object(first, second)
		}
	}
	return object(f.operator(s))
}

func (f field) operator(s *script) string {
	switch n := s.IntN(100); {
	case n < 35:
		return f.comparison(s)
	case n < 48:
		return member(pick(s, "$eq", "$ne"), f.operand(s))
	case n < 75:
		values := make([]string, pick(s, 0, 1, 1, 2, 2, 2, 3, 3, 4))
		for i := range values {
			values[i] = f.operand(s)
		}
		return member(pick(s, "$in", "$in", "$in", "$in", "$nin", "$all"), array(values...))
	case n < 81:
		return member("$exists", pick(s, "true", "false"))
	case n < 89:
		return member("$type", pick(s, `"number"`, `"string"`, `"int"`, `"double"`, `"null"`, `"object"`, `"bool"`, `"date"`, `"objectId"`, `["long","string"]`))
	case n < 96:
		return member("$regex", pick(s, `"^a"`, `"^ab?"`, `"^m"`, `"b$"`, `"^[ab]"`, `"^a|^m"`, `"^"`, `"^b","$options":"i"`))
	case n < 98:
		return member("$elemMatch", object(f.comparison(s)))
	}
	return member("$size", "1")
}

func (f field) comparison(s *script) string {
	return member(pick(s, "$gt", "$gte", "$lt", "$lte"), f.operand(s))
}
