// Package match compiles filters. A [Filter] answers two questions that must agree. Matches says whether
// one document qualifies. Bounds says where in an index, or along a shard key, the qualifying documents
// can lie; it may say too much but never too little.
package match

import (
	"iter"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A Filter is a compiled query document.
type Filter struct {
	raw  bson.Raw
	root node
}

// Compile checks and simplifies a filter. The result points into filter.
func Compile(filter bson.Raw, env *expr.Env) (*Filter, error) {
	if len(filter) == 0 {
		filter = value.EmptyDocument.Value
	}
	f := &Filter{raw: filter}
	if path, operand, ok := soleEquality(filter); ok {
		// A targeted read compiles one of these each time, and passing nodes around would double its cost.
		f.root.setComparison(opEq, path, operand)
		return f, nil
	}
	var p parser
	root, err := p.filter(filter)
	if err != nil {
		return nil, err
	}
	f.root = simplified(root)
	return f, nil
}

// soleEquality recognises {path: value} where the value stands only for itself.
func soleEquality(filter bson.Raw) (path string, operand bson.RawValue, ok bool) {
	if value.IsEmpty(filter) {
		return "", value.Missing, false
	}
	name, operand, rest := rawbson.Next(rawbson.Body(filter))
	path = value.View(name)
	isPlain := operand.Type != bson.TypeRegex && operand.Type != bson.TypeUndefined && !value.HoldsOperators(operand)
	return path, operand, isPlain && len(rest) == 0 && !value.IsOperatorName(path) && fieldpath.Check(path) == nil
}

// FilterOf compiles a user's document. A *Filter is returned as it is.
func FilterOf(filter any, env *expr.Env) (*Filter, error) {
	if compiled, ok := filter.(*Filter); ok {
		if compiled == nil {
			return Compile(nil, env)
		}
		return compiled, nil
	}
	raw, err := rawbson.FromCommand(filter)
	if err != nil {
		return nil, err
	}
	return Compile(raw, env)
}

// Matches reports whether doc satisfies the filter.
func (f *Filter) Matches(doc bson.Raw) (bool, error) { return f.root.matches(doc), nil }

// Raw returns the filter as it was written.
func (f *Filter) Raw() bson.Raw { return f.raw }

// IsEmpty reports whether the filter has no condition, and so matches everything.
func (f *Filter) IsEmpty() bool { return f.root.isAlwaysTrue() }

// AlwaysFalse reports whether the filter simplifies to nothing, as an empty $in or a condition
// beside its own negation does. It does not look for contradictions between values.
func (f *Filter) AlwaysFalse() bool { return f.root.isAlwaysFalse() }

// conjuncts calls visit with each condition that must hold for the node to hold.
func (n *node) conjuncts(visit func(*node)) {
	if n.op != opAnd {
		visit(n)
		return
	}
	for i := range n.children {
		visit(&n.children[i])
	}
}

// equalities returns the first value that an equality fixes for path, and how many do.
func (f *Filter) equalities(path string) (first bson.RawValue, count int) {
	f.root.conjuncts(func(n *node) {
		if n.op != opEq {
			return
		}
		v := n.operand
		if n.path != path {
			rest, isParent := fieldpath.Below(path, n.path)
			if !isParent {
				return
			}
			var reached bool
			if v, reached = fieldpath.Descend(v, rest); !reached || value.IsMissing(v) {
				return
			}
		}
		if count++; count == 1 {
			first = v
		}
	})
	return first, count
}

// Equality returns the value that every match has at path, by an equality on the path
// or on a document above it. The value may be an array.
func (f *Filter) Equality(path string) (bson.RawValue, bool) {
	v, count := f.equalities(path)
	return v, count > 0
}

// RepeatsEquality reports whether more than one equality fixes path.
func (f *Filter) RepeatsEquality(path string) bool {
	_, count := f.equalities(path)
	return count > 1
}

// Branches returns the alternatives of a filter that is one $or, and otherwise nil.
// A branch's Raw is that of the whole filter.
func (f *Filter) Branches() []*Filter {
	if f.root.op != opOr {
		return nil
	}
	var branches []*Filter
	for _, child := range f.root.children {
		branches = append(branches, &Filter{raw: f.raw, root: child})
	}
	return branches
}

// A Condition is a path that a filter constrains in every match.
type Condition struct {
	Path     string
	Equality bool
}

// Conditions lists each constrained path once, in the order written. It leaves out $or.
func (f *Filter) Conditions() []Condition {
	var conditions []Condition
	places := map[string]int{}
	f.root.conjuncts(func(n *node) {
		isEquality := n.op == opEq
		if n.op == opNor && len(n.children) == 1 {
			n = &n.children[0]
		}
		if n.isLogical() {
			return
		}
		place, seen := places[n.path]
		if !seen {
			place, places[n.path] = len(conditions), len(conditions)
			conditions = append(conditions, Condition{Path: strings.Clone(n.path)})
		}
		conditions[place].Equality = conditions[place].Equality || isEquality
	})
	return conditions
}

// Shape prints the filter without its values: {origin: ?, date: {$gte: ?}}.
func (f *Filter) Shape() string { return shapeOf(f.raw) }

func shapeOf(doc []byte) string {
	var fields []string
	for key, v := range rawbson.Elements(doc) {
		name, shape := value.View(key), "?"
		_, isLogical := logicalOperators[name]
		switch {
		case name == "$comment":
			continue
		case isLogical && value.IsArray(v):
			var clauses []string
			for _, clause := range slices.DeleteFunc(value.ElementsOf(v), func(v bson.RawValue) bool { return !value.IsDocument(v) }) {
				clauses = append(clauses, shapeOf(clause.Value))
			}
			shape = "[" + strings.Join(clauses, ", ") + "]"
		case value.HoldsOperators(v), name == "$elemMatch" && value.IsDocument(v):
			shape = shapeOf(v.Value)
		}
		fields = append(fields, name+": "+shape)
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

// Equalities yields each path that the filter fixes with an equality, and its value.
func (f *Filter) Equalities() iter.Seq2[string, bson.RawValue] {
	return func(yield func(string, bson.RawValue) bool) {
		more := true
		f.root.conjuncts(func(n *node) {
			if more && n.op == opEq {
				more = yield(n.path, n.operand)
			}
		})
	}
}

// CompileElement compiles the condition of a $pull, which tests one element of an array.
func CompileElement(operand bson.RawValue, env *expr.Env) (func(bson.RawValue) bool, error) {
	var p parser
	switch {
	case testsValue(operand) || operand.Type == bson.TypeRegex:
		// Each element is tested as a field would be, so one that is an array is opened.
		condition, err := p.field("", operand)
		return func(v bson.RawValue) bool { return condition.matches(value.DocumentWith("", v)) }, err
	case value.IsDocument(operand):
		filter, err := p.filter(operand.Value)
		return func(v bson.RawValue) bool { return value.IsDocument(v) && filter.matches(v.Value) }, err
	}
	return func(v bson.RawValue) bool { return value.Equal(v, operand) }, nil
}

// Select returns the documents that match, in a new slice.
func (f *Filter) Select(docs []bson.Raw) ([]bson.Raw, error) {
	var selected []bson.Raw
	for _, doc := range docs {
		matches, err := f.Matches(doc)
		if err != nil {
			return nil, err
		}
		if matches {
			selected = append(selected, doc)
		}
	}
	return selected, nil
}
