package expr

import (
	"cmp"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// reference compiles "$a.b", "$$variable" or "$$variable.a.b".
func (c *compiler) reference(text string) *Expr {
	if text == "$" {
		raise(16872, `"$" needs a field name after it; for the character, use $literal`)
	}
	name, path, hasPath := "CURRENT", text[1:], true
	if strings.HasPrefix(text, "$$") {
		name, path, hasPath = strings.Cut(text[2:], ".")
	}
	base := c.variable(name)
	if !hasPath {
		return base
	}
	check(CheckFieldPath(cmp.Or(path, ".")))
	if base.readsRoot {
		return rootPath(path)
	}
	return c.fold(&Expr{args: []*Expr{base}, eval: func(f *frame) bson.RawValue { return follow(base.eval(f), path) }})
}

func (c *compiler) variable(name string) *Expr {
	check(checkVariable(name))
	for slot, local := range slices.Backward(c.locals) {
		if local == name {
			return &Expr{eval: func(f *frame) bson.RawValue { return f.locals[slot] }}
		}
	}
	for v := c.env.variables; v != nil; v = v.outer {
		if v.name == name && v.known {
			return constant(v.value)
		}
		if v.name == name {
			return &Expr{eval: func(*frame) bson.RawValue { return missing }}
		}
	}
	switch name {
	case "ROOT", "CURRENT":
		return rootPath("")
	case "REMOVE":
		return constant(missing)
	case "NOW":
		return constant(value.Date(c.env.Now.UnixMilli()))
	case "CLUSTER_TIME":
		return constant(value.Timestamp(c.env.ClusterTime))
	case "USER_ROLES", "SEARCH_META":
		check(mongoerr.Unsupported("the variable $$%s", name))
	}
	panic(refusal(17276, "the variable $$%s is not defined", name))
}

func rootPath(path string) *Expr {
	return &Expr{readsRoot: true, path: path, eval: func(f *frame) bson.RawValue { return follow(f.root, path) }}
}

// follow reads a path as an expression does: through an array it gives an array, and digits are only names.
func follow(v bson.RawValue, path string) bson.RawValue {
	for path != "" && value.IsDocument(v) {
		var name string
		name, path, _ = strings.Cut(path, ".")
		v = rawbson.Lookup(v.Value, name)
	}
	if path == "" {
		return v
	}
	if !value.IsArray(v) {
		return missing
	}
	var found value.Builder
	for element := range elements(v) {
		if !value.IsDocument(element) {
			continue
		}
		if inner := follow(element, path); !value.IsMissing(inner) {
			found.Push(inner)
		}
	}
	return must(found.Array())
}

// CheckFieldPath checks a dotted path as aggregation reads it, without the leading $.
func CheckFieldPath(path string) error {
	switch {
	case path == "":
		return mongoerr.New(40352, "a field path cannot be empty")
	case strings.HasSuffix(path, "."):
		return mongoerr.New(40353, "the field path %q cannot end with a dot", path)
	case strings.Count(path, ".") >= rawbson.MaxCommandDepth:
		return mongoerr.New(mongoerr.Overflow, "a field path can have at most %d parts", rawbson.MaxCommandDepth)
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
		return mongoerr.New(15998, "a field name in a path cannot be empty")
	case name[0] == '$' && !rawbson.IsReferenceField(name):
		return mongoerr.New(16410, "the field name %q cannot begin with $; use $getField or $setField", name)
	case strings.ContainsRune(name, 0):
		return mongoerr.New(16411, "the field name %q cannot hold a NUL byte", name)
	case strings.Contains(name, "."):
		return mongoerr.New(16412, "the computed field %q cannot have a dot in its name; nest documents instead", name)
	}
	return nil
}
