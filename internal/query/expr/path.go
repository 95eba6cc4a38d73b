package expr

import (
	"slices"
	"strings"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr/val"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// reference compiles "$a.b", "$$variable" or "$$variable.a.b".
func (c *compiler) reference(text string) (*Expr, error) {
	if text == "$" {
		return nil, fail(16872, `"$" needs a field name after it; for the character, use $literal`)
	}
	name, path, hasPath := "CURRENT", text[1:], true
	if strings.HasPrefix(text, "$$") {
		name, path, hasPath = strings.Cut(text[2:], ".")
	}
	base, err := c.variable(name)
	if err != nil || !hasPath {
		return base, err
	}
	if err := CheckFieldPath(path); err != nil {
		return nil, err
	}
	if base.readsRoot {
		return rootPath(path), nil
	}
	return c.fold(&Expr{args: []*Expr{base}, eval: func(f *frame) (value, error) {
		v, err := base.eval(f)
		if err != nil {
			return missing, err
		}
		return follow(v, path)
	}}), nil
}

func (c *compiler) variable(name string) (*Expr, error) {
	if err := checkVariable(name); err != nil {
		return nil, err
	}
	for slot, local := range slices.Backward(c.locals) {
		if local == name {
			return &Expr{eval: func(f *frame) (value, error) { return f.locals[slot], nil }}, nil
		}
	}
	for v := c.env.variables; v != nil; v = v.outer {
		if v.name != name {
			continue
		}
		e := constant(v.value)
		e.isConstant = v.known
		return e, nil
	}
	switch name {
	case "ROOT", "CURRENT":
		return rootPath(""), nil
	case "REMOVE":
		return constant(missing), nil
	case "NOW":
		return constant(val.Date(c.env.Now.UnixMilli())), nil
	case "CLUSTER_TIME":
		return constant(val.Timestamp(c.env.ClusterTime)), nil
	case "USER_ROLES", "SEARCH_META":
		return nil, mongoerr.Unsupported("the variable $$%s", name)
	}
	return nil, fail(17276, "the variable $$%s is not defined", name)
}

func rootPath(path string) *Expr {
	return &Expr{readsRoot: true, path: path, eval: func(f *frame) (value, error) { return follow(f.root, path) }}
}

// follow reads a path as an expression does: through an array it gives an array, and digits are only names.
func follow(v value, path string) (value, error) {
	for path != "" && val.IsDocument(v) {
		var name string
		name, path, _ = strings.Cut(path, ".")
		v = rawbson.Lookup(v.Value, name)
	}
	if path == "" {
		return v, nil
	}
	if !val.IsArray(v) {
		return missing, nil
	}
	var found val.Builder
	for _, element := range rawbson.Elements(v.Value) {
		if !val.IsDocument(element) {
			continue
		}
		inner, err := follow(element, path)
		if err != nil {
			return missing, err
		}
		if !val.IsMissing(inner) {
			found.Push(inner)
		}
	}
	return found.Array()
}

// CheckFieldPath checks a dotted path as aggregation reads it, without the leading $.
func CheckFieldPath(path string) error {
	switch {
	case path == "":
		return fail(40352, "a field path cannot be empty")
	case strings.HasSuffix(path, "."):
		return fail(40353, "the field path %q cannot end with a dot", path)
	case strings.Count(path, ".") >= rawbson.MaxCommandDepth:
		return fail(mongoerr.Overflow, "a field path can have at most %d parts", rawbson.MaxCommandDepth)
	}
	for name := range strings.SplitSeq(path, ".") {
		if err := checkFieldName(name); err != nil {
			return err
		}
	}
	return nil
}

func checkFieldName(name string) error {
	switch {
	case name == "":
		return fail(15998, "a field name in a path cannot be empty")
	case name[0] == '$' && !rawbson.IsReferenceField(name):
		return fail(16410, "the field name %q cannot begin with $; use $getField or $setField for such a name", name)
	case strings.ContainsRune(name, 0):
		return fail(16411, "the field name %q cannot hold a NUL byte", name)
	case strings.Contains(name, "."):
		return fail(16412, "the computed field %q cannot have a dot in its name; nest documents instead", name)
	}
	return nil
}
