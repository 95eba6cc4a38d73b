package generate

import (
	"slices"
	"strconv"
	"strings"
)

// The paths and values of an updater's documents. "a" is an array of values, "d" a record {p, q, l: [...]},
// "r" an array of records, "m" an array of arrays, and "z" is never there.

func (u *updater) anyPath() string {
	if u.chance(60) {
		return pick(u.script, u.numberPath, u.arrayPath)()
	}
	return pick(u.script, "x", "x.y", "z", "z.y.0", "d", "d.z", "a.6", "a.z", "r.1", "r.p", "r.4.p", "n.y", "d.0")
}

func (u *updater) numberPath() string {
	switch u.IntN(10) {
	case 0, 1:
		return "a." + u.position("a", "")
	case 2, 3:
		return "r." + u.position("r", ".p") + pick(u.script, ".p", ".q", ".z")
	case 4:
		return "r." + u.position("r", ".q") + ".l." + u.position("r.l", "")
	case 5:
		return "m." + pick(u.script, "0", "$[]") + "." + u.position("m.0", "")
	}
	return pick(u.script, "n", "n", "i", "d.p", "z", "x")
}

func (u *updater) arrayPath() string {
	switch u.IntN(10) {
	case 0, 1:
		return "r." + u.position("r", ".p") + ".l"
	case 2:
		return "m." + u.position("m", ".0")
	}
	return pick(u.script, "a", "a", "a", "r", "r", "d.l", "z", "x")
}

// position names elements of an array, and adds the filter that the name needs, on that part of each element.
func (u *updater) position(array, part string) string {
	switch n := u.IntN(100); {
	case n < 15:
		return strconv.Itoa(u.IntN(3))
	case n < 40:
		return "$[]"
	case n < 70:
		name := "e" + strconv.Itoa(len(u.arrayFilters))
		if u.chance(97) {
			u.arrayFilters = append(u.arrayFilters, object(member(name+part, u.condition())))
		}
		return "$[" + name + "]"
	}
	// With conditions on two arrays, which of them gives "$" its position is not defined.
	if u.filter != nil || u.chance(5) {
		return "$"
	}
	condition := member(array+part, u.condition())
	if slices.Contains([]string{".p", ".q"}, part) && u.chance(40) {
		condition = member(array, object(member("$elemMatch", object(member(strings.TrimPrefix(part, "."), u.condition())))))
	}
	u.filter = []string{condition}
	return "$"
}

// condition holds for some small numbers.
func (u *updater) condition() string {
	switch n := u.IntN(100); {
	case n < 25:
		return u.mostly(u.small)
	case n < 75:
		return object(member(pick(u.script, "$gt", "$gte", "$gte", "$lt", "$lte", "$lte", "$ne"), u.mostly(u.small)))
	case n < 90:
		return object(member(pick(u.script, "$in", "$in", "$nin"), u.list(u.element)))
	}
	return pick(u.script, `{"$exists":true}`, `{"$type":"number"}`, `{"$not":{"$gt":1}}`, `null`, `{"$mod":[2,0]}`)
}

// mostly gives what value does, and now and then null or a value of any type.
func (u *updater) mostly(value func() string) string {
	switch n := u.IntN(100); {
	case n < 3:
		return "null"
	case n < 8:
		return u.anything()
	}
	return value()
}

func (u *updater) small() string { return strconv.Itoa(u.IntN(4)) }

func (u *updater) integer() string {
	return pick(u.script, u.small(), "12", "-1", "2147483647", "-2147483648", `{"$numberLong":"6"}`,
		`{"$numberLong":"9223372036854775807"}`, `{"$numberLong":"-9223372036854775808"}`)
}

func (u *updater) number() string {
	if u.chance(55) {
		return u.integer()
	}
	return pick(u.script, "1.0", "0.1", "-2.5", "-0.0", "1e308", `{"$numberDouble":"NaN"}`, `{"$numberDouble":"Infinity"}`,
		`{"$numberDecimal":"1.10"}`, `{"$numberDecimal":"0"}`, `{"$numberDecimal":"-3E+2"}`)
}

// element is a value that an array is likely to hold already, perhaps as another type.
func (u *updater) element() string {
	if u.chance(85) {
		return u.small()
	}
	return pick(u.script, "1.0", `{"$numberLong":"2"}`, `"a"`, "null", "[1]", `{"p":1}`)
}

func (u *updater) anything() string {
	if u.chance(25) {
		return pick(u.script, "[]", "[1,2]", `[{"p":1},null]`, "[[1]]", `{"y":1}`)
	}
	return pick(u.script, pick(u.script, ladder...)...)
}

func (u *updater) record() string {
	members := []string{member("p", u.mostly(u.small))}
	if u.chance(80) {
		members = append(members, member("q", u.element()))
	}
	if u.chance(90) {
		members = append(members, member("l", u.list(u.small)))
	}
	return object(members...)
}

func (u *updater) list(item func() string) string {
	items := make([]string, pick(u.script, 0, 1, 2, 3, 3, 4))
	for i := range items {
		items[i] = item()
	}
	return array(items...)
}
