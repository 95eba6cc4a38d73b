package changestream

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/oplog"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/release"
)

// A description says how an update changed a document. It names what the update's operators named:
// setting a whole subdocument shows all of it, and setting one of its fields shows only that.
type description struct {
	release   *release.Release
	updated   object
	removed   []string
	truncated []object
	ambiguous object // the parts of each path that a dot or a number makes unclear
}

// A target is a part of a path that an update names.
type target struct {
	operator string // set where a path ends
	children map[string]*target
}

// anyElement stands for $, $[] and $[identifier].
const anyElement = "$"

// everything is the target of a pipeline, which is compared field by field at any depth.
var everything = &target{}

func targetsOf(operators bson.Raw) *target {
	root := &target{}
	for operator, paths := range rawbson.Elements(operators) {
		for path, operand := range rawbson.Elements(paths.Value) {
			root.add(string(path), string(operator))
			if string(operator) == "$rename" {
				root.add(operand.StringValue(), "$set")
			}
		}
	}
	return root
}

func (t *target) add(path, operator string) {
	for part := range strings.SplitSeq(path, ".") {
		if part == "$" || strings.HasPrefix(part, "$[") {
			part = anyElement
		}
		if t.children == nil {
			t.children = map[string]*target{}
		}
		if t.children[part] == nil {
			t.children[part] = &target{}
		}
		t = t.children[part]
	}
	t.operator = operator
}

func (t *target) child(name string) *target {
	if t == everything {
		return t
	}
	return cmp.Or(t.children[name], t.children[anyElement])
}

// describe returns nil if MongoDB logs the update as a replacement: a pipeline whose changes are no smaller than its result.
func describe(e *oplog.Entry, r *release.Release) *description {
	d := &description{release: r}
	if e.Detail != nil {
		d.compare(nil, e.Before, e.After, false, targetsOf(e.Detail))
		return d
	}
	d.compare(nil, e.Before, e.After, false, everything)
	const framing = 28 // of the entry in MongoDB's oplog that would hold the changes
	if len(d.updated)+len(strings.Join(d.removed, "   "))+framing >= len(e.After) {
		return nil
	}
	return d
}

// A step is a field's name, or an array's position.
type step struct {
	name    string
	inArray bool
}

// compare notes the differences between two documents, or two arrays, at a path.
func (d *description) compare(path []step, before, after bson.Raw, isArray bool, named *target) {
	old := map[string]bson.RawValue{}
	for name, v := range rawbson.Elements(before) {
		old[string(name)] = v
	}
	length := 0
	for key, v := range rawbson.Elements(after) {
		name := string(key)
		was := old[name]
		delete(old, name)
		length++
		// The nulls that pad an array up to a new element are not named, and not shown.
		if child := named.child(name); child != nil && !was.Equal(v) {
			d.compareValues(append(path, step{name, isArray}), was, v, child)
		}
	}
	if isArray && len(old) > 0 {
		d.truncated = append(d.truncated, object{}.Text("field", d.name(path)).Count("newSize", length))
		return
	}
	for name := range rawbson.Elements(before) {
		if _, gone := old[string(name)]; gone {
			d.removed = append(d.removed, d.name(append(path, step{name: string(name)})))
		}
	}
}

func (d *description) compareValues(path []step, was, now bson.RawValue, named *target) {
	isArray := now.Type == bson.TypeArray
	nests := was.Type == now.Type && (isArray || now.Type == bson.TypeEmbeddedDocument)
	appends := named.operator == "$push" || named.operator == "$addToSet" && d.release.LogsSetAdditions
	switch {
	case nests && named.children[anyElement] != nil && changedElements(was.Value, now.Value) > 1:
		d.updated = d.updated.Value(d.name(path), now)
	case nests && named.operator == "":
		d.compare(path, was.Value, now.Value, isArray, named)
	case nests && appends && onlyAppends(was.Value, now.Value):
		d.compare(path, was.Value, now.Value, true, everything)
	default:
		d.updated = d.updated.Value(d.name(path), now)
	}
}

// changedElements counts the positions at which an array differs. If $[] changes more than one, the whole array is shown.
func changedElements(before, after bson.Raw) int {
	old, _ := before.Values() // stored documents are well formed
	now, _ := after.Values()
	changed := 0
	for i := range min(len(old), len(now)) {
		if !old[i].Equal(now[i]) {
			changed++
		}
	}
	return changed
}

func onlyAppends(before, after bson.Raw) bool {
	elements := rawbson.Body(before)
	return len(elements) > 0 && bytes.HasPrefix(rawbson.Body(after), elements)
}

// name joins a path with dots, and notes its parts if that loses them.
func (d *description) name(path []step) string {
	var names []string
	var parts bson.A
	unclear := false
	for i, s := range path {
		names = append(names, s.name)
		position, err := strconv.Atoi(s.name)
		if s.inArray {
			parts = append(parts, int32(position))
			continue
		}
		parts = append(parts, s.name)
		unclear = unclear || i > 0 && err == nil || strings.Contains(s.name, ".")
	}
	name := strings.Join(names, ".")
	if unclear {
		list, _ := rawbson.ValueOf(parts) // strings and numbers always encode
		d.ambiguous = d.ambiguous.Value(name, list)
	}
	return name
}

func (d *description) object(expanded bool) object {
	o := object{}.Object("updatedFields", d.updated).Texts("removedFields", d.removed).Objects("truncatedArrays", d.truncated)
	if expanded {
		o = o.Object("disambiguatedPaths", d.ambiguous)
	}
	return o
}
