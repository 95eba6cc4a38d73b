package generate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// An updater writes one case of the update language: a document, an update of it, and the result.
type updater struct {
	*script
	filter       []string // members of the filter, beside _id and the key
	arrayFilters []string
}

// tryUpdates writes so many cases, on documents that lie on all of three shards.
func tryUpdates(s *script, cases int) {
	spreadOverThree(s, "u")
	for id := range cases {
		s.begin("update %d", id)
		(&updater{script: s}).write(id)
	}
}

func (u *updater) write(id int) {
	identity := []string{member("_id", strconv.Itoa(id)), member("k", strconv.Itoa(id%3))}
	change := pick(u.script, u.operators, u.operators, u.operators, u.operators, u.pipeline)()
	statement := []string{member("q", object(slices.Concat(identity, u.filter)...)), member("u", change)}
	if u.arrayFilters != nil {
		statement = append(statement, member("arrayFilters", array(u.arrayFilters...)))
	}
	// An upsert copies its filter's equalities in no fixed order, so it gets none but _id and the key.
	if u.filter == nil && u.chance(8) {
		statement = append(statement, `"upsert":true`)
	} else {
		u.run(`{"insert":"u","documents":[%s]}`, object(slices.Concat(identity, u.fields(change))...))
	}
	u.run(`{"update":"u","updates":[%s]}`, object(statement...))
	u.run(`{"find":"u","filter":%s,"projection":{"_id":0,"k":0}}`, object(identity...)).Types = true
}

// fields are those of a document that change names, and a few more. Some are missing or of the wrong type.
func (u *updater) fields(change string) []string {
	shapes := []struct {
		name  string
		value func() string
	}{
		{"n", u.number},
		{"i", u.integer},
		{"x", u.anything},
		{"a", func() string { return u.list(u.element) }},
		{"d", u.record},
		{"r", func() string { return u.list(u.record) }},
		{"m", func() string { return u.list(func() string { return u.list(u.small) }) }},
	}
	var members []string
	for _, shape := range shapes {
		named := slices.ContainsFunc([]string{`"%s"`, `"%s.`, `"$%s`}, func(form string) bool {
			return strings.Contains(change+object(u.filter...), fmt.Sprintf(form, shape.name))
		})
		if named && u.chance(94) || u.chance(10) {
			members = append(members, member(shape.name, u.mostly(shape.value)))
		}
	}
	return members
}

// operators is an update of up to three operators, whose paths may conflict.
func (u *updater) operators() string {
	all := []func() (string, string){
		u.set, u.set, u.unset, u.arithmetic, u.arithmetic, u.extreme, u.bit, u.rename, u.push, u.addToSet, u.remove,
	}
	var members []string
	for _, i := range u.Perm(len(all))[:pick(u.script, 1, 1, 1, 2, 2, 3)] {
		name, argument := all[i]()
		if !slices.ContainsFunc(members, func(m string) bool { return strings.HasPrefix(m, member(name, "")) }) {
			members = append(members, member(name, object(argument)))
		}
	}
	return object(members...)
}

func (u *updater) set() (string, string) {
	return pick(u.script, "$set", "$set", "$set", "$setOnInsert"), member(u.anyPath(), u.anything())
}

func (u *updater) unset() (string, string) { return "$unset", member(u.anyPath(), u.anything()) }

func (u *updater) arithmetic() (string, string) {
	return pick(u.script, "$inc", "$mul"), member(u.numberPath(), u.mostly(u.number))
}

func (u *updater) extreme() (string, string) {
	return pick(u.script, "$min", "$max"), member(u.numberPath(), u.mostly(u.element))
}

func (u *updater) bit() (string, string) {
	var operations []string
	for _, i := range u.Perm(3)[:u.between(1, 2)] {
		operations = append(operations, member([]string{"and", "or", "xor"}[i], u.mostly(u.integer)))
	}
	path := "i"
	if u.chance(50) {
		path = u.numberPath()
	}
	return "$bit", member(path, u.mostly(func() string { return object(operations...) }))
}

func (u *updater) rename() (string, string) {
	path := func() string { return pick(u.script, "n", "x", "d", "d.p", "d.z", "z", "z.y", "b", "a.0", "r.0.p") }
	return "$rename", member(path(), u.mostly(func() string { return strconv.Quote(path()) }))
}

func (u *updater) push() (string, string) {
	path := u.arrayPath()
	if u.chance(30) {
		return "$push", member(path, u.anything())
	}
	item, orders := u.element, []string{`1`, `-1`}
	if path == "r" {
		item, orders = u.record, []string{`{"p":1}`, `{"q":-1,"p":1}`, `{"l.0":1}`, `-1`}
	}
	modifiers := []string{member("$each", u.mostly(func() string { return u.list(item) }))}
	for _, name := range []string{"$position", "$slice"} {
		if u.chance(40) {
			modifiers = append(modifiers, member(name, u.mostly(func() string { return strconv.Itoa(u.between(-4, 4)) })))
		}
	}
	if u.chance(40) {
		modifiers = append(modifiers, member("$sort", u.mostly(func() string { return pick(u.script, orders...) })))
	}
	return "$push", member(path, object(modifiers...))
}

func (u *updater) addToSet() (string, string) {
	value := u.mostly(u.element)
	if u.chance(50) {
		value = object(member("$each", u.mostly(func() string { return u.list(u.element) })))
	}
	return "$addToSet", member(u.arrayPath(), value)
}

func (u *updater) remove() (string, string) {
	path := u.arrayPath()
	switch n := u.IntN(10); {
	case n < 2:
		return "$pop", member(path, u.mostly(func() string { return pick(u.script, "1", "-1", "1.0") }))
	case n < 4:
		return "$pullAll", member(path, u.mostly(func() string { return u.list(u.element) }))
	case path == "r":
		return "$pull", member(path, object(member(pick(u.script, "p", "q", "l"), u.condition())))
	}
	return "$pull", member(path, u.condition())
}

// pipeline is an update by stages, all of which keep _id and the key.
func (u *updater) pipeline() string {
	var stages []string
	for range u.between(1, 3) {
		path := pick(u.script, "n", "x", "z", "d.p", "d.z", "r.p", "a", "z.y")
		var stage string
		switch n := u.IntN(100); {
		case n < 60:
			stage = member(pick(u.script, "$set", "$addFields"), object(member(path, u.expression())))
		case n < 75:
			stage = member("$unset", u.mostly(func() string { return strconv.Quote(path) }))
		case n < 85:
			stage = member("$project", object(`"k":1`, member(path, "1"), member("y", object(`"$ifNull":`+array(u.expression(), "0")))))
		case n < 97:
			stage = member("$replaceWith", object(member("$mergeObjects", array(pick(u.script, `"$d"`, `"$x"`, `{"z":1}`), `"$$ROOT"`))))
		default:
			stage = pick(u.script, `"$match":{}`, `"$limit":1`, `"$unwind":"$a"`)
		}
		stages = append(stages, object(stage))
	}
	return array(stages...)
}

func (u *updater) expression() string {
	switch u.IntN(8) {
	case 0:
		return pick(u.script, `"$x"`, `"$d"`, `"$r.p"`, `"$absent"`, `"$$REMOVE"`)
	case 1:
		return object(member(pick(u.script, "$add", "$multiply", "$subtract", "$max"), array(`"$n"`, u.mostly(u.number))))
	case 2:
		return object(member("$concatArrays", array(`"$a"`, u.list(u.small))))
	case 3:
		return object(member("$cond", array(`{"$gt":["$x",`+u.element()+`]}`, u.element(), `"$$REMOVE"`)))
	case 4:
		return `{"$filter":{"input":"$r","cond":{"$gte":["$$this.p",` + u.small() + `]}}}`
	case 5:
		return `{"$map":{"input":"$r","in":{"$mergeObjects":["$$this",{"q":` + u.element() + `}]}}}`
	}
	return u.anything()
}
