package match

import (
	"fmt"
	"math/bits"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/order"
)

// AsWritten returns the filter without the simplifications that MongoDB has gained with 8.0: an empty
// $in, and conditions that cancel out, stay as they are. It has other bounds, but matches the same,
// except that null also matches undefined.
func (f *Filter) AsWritten() *Filter {
	if _, operand, plain := soleEquality(f.raw); plain && operand.Type != bson.TypeNull {
		return f
	}
	written, err := (&parser{env: f.env, asWritten: true, forRouting: true}).compile(f.raw)
	if err != nil {
		return f // it has compiled once, so this cannot be
	}
	return written
}

// MongoDB leaves a filter alone if it has more different conditions, or more terms when multiplied out.
const (
	maxAtoms = 64
	maxTerms = 100
)

// A term is a conjunction. It has a bit for each condition that must hold, and for each that must fail.
type term struct{ holds, fails uint64 }

func (t term) size() int               { return bits.OnesCount64(t.holds | t.fails) }
func (t term) implies(other term) bool { return other.holds&^t.holds == 0 && other.fails&^t.fails == 0 }

// A simplifier knows conditions only as equal or different, never by their values.
type simplifier struct {
	atoms    []node
	numbers  map[string]int
	tooLarge bool
}

// simplified multiplies a filter out into a disjunction of terms, drops those that contradict
// themselves or repeat another, and keeps the outcome if it is smaller. MongoDB routes by that.
func simplified(root node) node {
	if root.isPlain() {
		return root
	}
	s := simplifier{numbers: map[string]int{}}
	terms := s.termsOf(&root, false)
	if s.tooLarge {
		return root
	}
	if smaller := s.nodeOf(reduce(terms)); smaller.weight() < root.weight() {
		return smaller
	}
	return root
}

// isPlain reports whether a node is at most a conjunction of conditions that cannot repeat each other.
func (n *node) isPlain() bool {
	if n.op != opAnd || len(n.children) > maxAtoms {
		return !n.isLogical()
	}
	for i := range n.children {
		child := &n.children[i]
		isAlike := func(other node) bool { return other.op == child.op && other.path == child.path }
		if child.isLogical() || slices.ContainsFunc(n.children[:i], isAlike) {
			return false
		}
	}
	return true
}

// weight counts a filter's nodes. A plain negation counts for nothing, so a double one alone is kept.
func (n *node) weight() int {
	if n.isNegation() {
		return n.children[0].weight()
	}
	size := 1
	for i := 0; n.isLogical() && i < len(n.children); i++ {
		size += n.children[i].weight()
	}
	return size
}

func (s *simplifier) termsOf(n *node, negated bool) []term {
	if !n.isLogical() {
		if negated {
			return []term{{fails: s.bitOf(n)}}
		}
		return []term{{holds: s.bitOf(n)}}
	}
	negated = negated != (n.op == opNor)
	conjunction := (n.op == opAnd) != negated
	var terms []term
	if conjunction {
		terms = []term{{}}
	}
	for i := 0; i < len(n.children) && !s.tooLarge; i++ {
		next := s.termsOf(&n.children[i], negated)
		if conjunction {
			terms = product(terms, next)
		} else {
			terms = append(terms, next...)
		}
		s.tooLarge = s.tooLarge || len(terms) > maxTerms
	}
	return terms
}

func product(left, right []term) (terms []term) {
	for _, a := range left {
		for _, b := range right {
			if both := (term{a.holds | b.holds, a.fails | b.fails}); both.holds&both.fails == 0 {
				terms = append(terms, both)
			}
		}
	}
	return terms
}

func (s *simplifier) bitOf(n *node) uint64 {
	id := n.identity()
	number, known := s.numbers[id]
	if !known || id == "" {
		number = len(s.atoms)
		s.atoms = append(s.atoms, *n)
		s.numbers[id] = number
	}
	s.tooLarge = s.tooLarge || number >= maxAtoms
	return 1 << number
}

// identity is equal for equal conditions. It is empty for one that counts as unlike any other.
func (n *node) identity() string {
	id := append(append([]byte{byte(n.op)}, n.path...), 0)
	switch {
	case n.isComparison():
		id = order.Append(id, n.operand)
	case n.isElemMatch() || n.op == opDocument || n.op == opBits:
		return ""
	case n.arguments != nil:
		id = fmt.Append(id, n.types, n.divisor, n.remainder, n.size, len(n.set))
		for _, v := range n.set {
			id = order.Append(id, v)
		}
		for _, p := range n.patterns {
			id = order.Append(id, p.source)
		}
	}
	return string(id)
}

// reduce drops a term that implies another, and joins two that differ only in whether one condition holds.
func reduce(terms []term) []term {
	for i, a := range terms {
		for j, b := range terms {
			differ := a.holds ^ b.holds
			opposed := a.holds|a.fails == b.holds|b.fails && bits.OnesCount64(differ) == 1
			if opposed {
				terms[j] = term{b.holds &^ differ, b.fails &^ differ}
			}
			if i != j && (opposed || a.implies(b)) {
				return reduce(slices.Delete(terms, i, i+1))
			}
		}
	}
	return terms
}

// nodeOf writes the terms as a filter, with what they all share taken out in front.
func (s *simplifier) nodeOf(terms []term) node {
	if len(terms) == 0 {
		return alwaysFalse()
	}
	common := terms[0]
	for _, t := range terms {
		common = term{common.holds & t.holds, common.fails & t.fails}
	}
	var rest []node
	for _, t := range terms {
		rest = append(rest, s.conjunction(term{t.holds &^ common.holds, t.fails &^ common.fails}))
	}
	return join(opAnd, []node{s.conjunction(common), join(opOr, rest)})
}

func (s *simplifier) conjunction(t term) node {
	conditions := make([]node, 0, t.size())
	for i, atom := range s.atoms {
		if t.holds>>i&1 == 1 {
			conditions = append(conditions, atom)
		} else if t.fails>>i&1 == 1 {
			conditions = append(conditions, negate(atom))
		}
	}
	return join(opAnd, conditions)
}
