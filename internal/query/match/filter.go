// Package match compiles filters. A [Filter] answers two questions that must agree. Matches says whether
// one document qualifies. Bounds says where in an index, or along a shard key, the qualifying documents
// can lie; it may say too much but never too little.
package match

import (
	"errors"
	"iter"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A Filter is a compiled query document.
type Filter struct {
	raw  bson.Raw
	env  *expr.Env
	root node
	traits
}

// traits are what parsing learns of a filter as a whole.
type traits struct {
	isLong  bool
	hasExpr bool
	// hasText is set by $text. A router has no text index to plan with, and so derives no bounds at all.
	hasText bool
}

// Compile checks and simplifies a filter. The result points into filter.
func Compile(filter bson.Raw, env *expr.Env) (*Filter, error) {
	if path, operand, ok := soleEquality(filter); ok {
		// A targeted read compiles one of these each time, and passing nodes around would double its cost.
		f := &Filter{raw: filter, env: env}
		f.root.setComparison(opEq, path, operand, f.Collator())
		return f, nil
	}
	return (&parser{env: env}).compile(filter)
}

// CompileForRouting is [FilterOf] for a filter that is only asked where it would go. It accepts the text,
// geospatial and JavaScript operators that cannot be run here.
func CompileForRouting(filter any, env *expr.Env) (*Filter, error) {
	f, err := FilterOf(filter, env)
	if !errors.Is(err, mongoerr.CommandNotSupported) {
		return f, err
	}
	raw, err := rawbson.FromCommand(filter)
	if err != nil {
		return nil, err
	}
	return (&parser{env: env, forRouting: true}).compile(raw)
}

// soleEquality recognises {path: value} where the value stands only for itself.
func soleEquality(filter bson.Raw) (path string, operand bson.RawValue, ok bool) {
	if value.IsEmpty(filter) {
		return "", value.Missing, false
	}
	name, operand, rest := rawbson.Next(rawbson.Body(filter))
	path = value.View(name)
	isPlain := operand.Type != bson.TypeRegex && operand.Type != bson.TypeUndefined && !isCondition(operand)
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

// Matches reports whether doc satisfies the filter. Only an expression or a regular expression can fail.
func (f *Filter) Matches(doc bson.Raw) (bool, error) {
	m := f.newMatcher(doc)
	matches := m.matches(&f.root, doc)
	return matches && m.err == nil, m.err
}

func (f *Filter) newMatcher(doc bson.Raw) matcher {
	if f.isLong && len(doc) > fieldpath.SmallDocument {
		return matcher{finder: &fieldpath.Finder{}, values: map[pathIn]value.Set{}}
	}
	return matcher{}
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

// Raw returns the filter as it was written.
func (f *Filter) Raw() bson.Raw { return f.raw }

// Collator returns the collation that the filter compares strings by.
func (f *Filter) Collator() *collation.Collator { return collatorOf(f.env) }

func collatorOf(env *expr.Env) *collation.Collator {
	if env == nil {
		return nil
	}
	return env.Collator
}

// IsEmpty reports whether the filter has no condition, and so matches everything.
func (f *Filter) IsEmpty() bool { return f.root.isAlwaysTrue() }

// AlwaysFalse reports whether the filter simplifies to nothing, as an empty $in or a condition
// beside its own negation does. It does not look for contradictions between values.
func (f *Filter) AlwaysFalse() bool { return f.root.isAlwaysFalse() }

// HasExpr reports whether the filter was written with $expr, which an upsert or a partial index may not use.
func (f *Filter) HasExpr() bool { return f.hasExpr }

// Equalities yields each path that the filter has an equality on, and its value as it was written.
func (f *Filter) Equalities() iter.Seq2[string, bson.RawValue] {
	return func(yield func(string, bson.RawValue) bool) {
		for n := range f.root.conjuncts {
			if n.op == opEq && !yield(n.path, n.writtenOperand()) {
				return
			}
		}
	}
}

// equalities returns the first value that an equality fixes for path, and how many do.
func (f *Filter) equalities(path string) (first bson.RawValue, count int) {
	for n := range f.root.conjuncts {
		if n.op != opEq {
			continue
		}
		v := n.writtenOperand()
		if n.path != path {
			rest, isParent := fieldpath.Below(path, n.path)
			if !isParent {
				continue
			}
			var reached bool
			v, reached = fieldpath.Descend(v, rest)
			if !reached || value.IsMissing(v) {
				continue
			}
		}
		if count == 0 {
			first = v
		}
		count++
	}
	return first, count
}

// Equality returns the value that every match has at path, by an equality on the path or on a document
// above it. The value may be an array. Under a collation, a string fixes nothing: others may equal it.
func (f *Filter) Equality(path string) (bson.RawValue, bool) {
	v, count := f.equalities(path)
	return v, count > 0 && !f.Collator().Affects(v)
}

// RepeatsEquality reports whether more than one equality fixes path.
func (f *Filter) RepeatsEquality(path string) bool {
	_, count := f.equalities(path)
	return count > 1
}

// Alternatives returns the branches of each $or that every match must satisfy: the filter itself,
// or one that stands beside other conditions. A branch's Raw is that of the whole filter.
func (f *Filter) Alternatives() [][]*Filter {
	var alternatives [][]*Filter
	for n := range f.root.conjuncts {
		if n.op == opOr && !n.isAlwaysFalse() {
			alternatives = append(alternatives, f.branchesOf(n))
		}
	}
	return alternatives
}

func (f *Filter) branchesOf(or *node) []*Filter {
	var branches []*Filter
	for _, child := range or.children {
		branches = append(branches, &Filter{raw: f.raw, env: f.env, root: child, traits: traits{hasExpr: f.hasExpr}})
	}
	return branches
}

// A Condition is a path that a filter constrains in every match.
type Condition struct {
	Path     string
	Equality bool
}

// Conditions lists each constrained path once, in the order written, and then those of $expr. It leaves out $or.
func (f *Filter) Conditions() []Condition {
	var conditions []Condition
	places := map[string]int{}
	var add func(n *node) bool
	add = func(n *node) bool {
		isEquality := n.op == opEq
		if n.op == opDocument && n.implied != nil {
			n.implied.conjuncts(add)
		}
		if n.isNegation() {
			n = &n.children[0]
		}
		if n.isLogical() || n.op == opDocument {
			return true
		}
		place, seen := places[n.path]
		if !seen {
			place = len(conditions)
			places[n.path] = place
			conditions = append(conditions, Condition{Path: strings.Clone(n.path)})
		}
		conditions[place].Equality = conditions[place].Equality || isEquality
		return true
	}
	f.root.conjuncts(add)
	return conditions
}
