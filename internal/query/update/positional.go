package update

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/value"
)

// The parts of a path that stand for elements of an array.
const (
	matchedElement = "$"
	everyElement   = "$[]"
)

// maxResolvedChanges bounds the paths that positional operators stand for in one document.
const maxResolvedChanges = 2_000_000

// selectsElements is true of $[] and $[identifier].
func selectsElements(name string) bool {
	return strings.HasPrefix(name, "$[") && strings.HasSuffix(name, "]")
}

func isPositional(name string) bool { return name == matchedElement || selectsElements(name) }

func hasPositionalPart(path string) bool {
	return strings.Contains(path, "$") && slices.ContainsFunc(strings.Split(path, "."), isPositional)
}

func (u *Update) addArrayFilters(filters []bson.Raw) error {
	for _, filter := range filters {
		identifier, test, err := match.CompileArrayFilter(filter, u.env)
		if err != nil {
			return err
		}
		if u.arrayFilters == nil {
			u.arrayFilters = map[string]match.ElementTest{}
		}
		name := "$[" + identifier + "]"
		if u.arrayFilters[name] != nil {
			return mongoerr.New(mongoerr.FailedToParse,
				"two array filters have the identifier %q; join them in one", identifier)
		}
		u.arrayFilters[name] = test
	}
	return nil
}

func (u *Update) checkPositionalPath(path string) error {
	names := strings.Split(path, ".")
	if isPositional(names[0]) {
		return value.Bad("the path %q needs an array's name before %s", path, names[0])
	}
	for i, name := range names {
		if name == matchedElement && slices.Contains(names[:i], matchedElement) {
			return value.Bad("the path %q can have $ only once; for nested arrays, use $[identifier]", path)
		}
		if selectsElements(name) && name != everyElement && u.arrayFilters[name] == nil {
			return value.Bad("the path %q uses %s, for which there is no array filter", path, name)
		}
	}
	return nil
}

// checkPositions makes the checks that need all the paths.
func (u *Update) checkPositions() error {
	if !u.isPositional && len(u.arrayFilters) == 0 {
		return nil
	}
	unused := maps.Clone(u.arrayFilters)
	var check func(t *changeTree, path string) error
	check = func(t *changeTree, path string) error {
		for _, name := range t.Names {
			// A field is either gone through element by element, or by name.
			if selectsElements(name) != selectsElements(t.Names[0]) {
				return conflictAt(path[1:])
			}
			delete(unused, name)
			if err := check(t.Children[name], path+"."+name); err != nil {
				return err
			}
		}
		return nil
	}
	if err := check(&u.changes, ""); err != nil {
		return err
	}
	if len(unused) > 0 {
		return mongoerr.New(mongoerr.FailedToParse,
			"no path of the update uses the array filter for %s", slices.Sorted(maps.Keys(unused))[0])
	}
	return nil
}

// A resolver works out the plain paths that an update's paths stand for in one document.
type resolver struct {
	*Update
	edit     *edit
	resolved changeTree
	count    int
	matched  string // the position for $, once it is known
}

func (u *Update) resolvePositions(e *edit) (*changeTree, error) {
	r := resolver{Update: u, edit: e}
	if err := r.resolve(&u.changes, e.original, nil); err != nil {
		return nil, err
	}
	sortNames(&r.resolved)
	return &r.resolved, nil
}

// resolve adds the changes of t, given the value v that the document has at path.
func (r *resolver) resolve(t *changeTree, v bson.RawValue, path []string) error {
	if t.Leaf != nil {
		return r.add(strings.Join(path, "."), *t.Leaf)
	}
	for _, name := range t.Names {
		var err error
		if selectsElements(name) {
			err = r.resolveElements(t.Children[name], name, v, path)
		} else {
			err = r.resolveField(t.Children[name], name, v, path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *resolver) add(path string, c change) error {
	r.count++
	if r.count > maxResolvedChanges {
		return mongoerr.Unsupported("an update that changes more than %d fields of a document", maxResolvedChanges)
	}
	c.path = path
	if !r.resolved.Insert(path, c) {
		return conflictAt(path)
	}
	return nil
}

func (r *resolver) resolveField(t *changeTree, name string, parent bson.RawValue, path []string) error {
	if name == matchedElement {
		if err := r.findMatched(); err != nil {
			return err
		}
		name = r.matched
	}
	v, _ := r.edit.finder.At(parent, name)
	return r.resolve(t, v, append(path, name))
}

func (r *resolver) findMatched() error {
	if r.matched == "" && r.edit.filter != nil {
		position, err := r.edit.filter.Position(r.edit.original.Value)
		if err != nil {
			return err
		}
		if position >= 0 {
			r.matched = strconv.Itoa(position)
		}
	}
	if r.matched == "" {
		return value.Bad("the positional $ needs a filter that matched an element of an array")
	}
	return nil
}

func (r *resolver) resolveElements(t *changeTree, selector string, array bson.RawValue, path []string) error {
	if !value.IsArray(array) {
		return value.Bad("%s needs an array at %q, but the document has none there", selector, strings.Join(path, "."))
	}
	test := r.arrayFilters[selector]
	for position, element := range value.ElementsOf(array) {
		if test != nil {
			chosen, err := test(element)
			if err != nil {
				return err
			}
			if !chosen {
				continue
			}
		}
		if err := r.resolve(t, element, append(path, strconv.Itoa(position))); err != nil {
			return err
		}
	}
	return nil
}
