package query

import "github.com/shardarium/shardarium/internal/order"

// AsWritten returns the filter without the simplifications that MongoDB has gained since 5.0: an empty
// $in, and a condition beside its own negation, stay as they are. It matches the same, but has other bounds.
func (f *Filter) AsWritten() *Filter {
	if _, _, plain := soleEquality(f.raw); plain {
		return f
	}
	p := parser{asWritten: true}
	root, err := p.filter(f.raw)
	if err != nil {
		return f // it has compiled once, so this cannot be
	}
	return &Filter{raw: f.raw, root: root}
}

// contradictsItself reports whether a conjunction holds a condition and also its negation.
func (n *node) contradictsItself() bool {
	if n.op != opAnd {
		return false
	}
	var negated map[string]bool
	for i := range n.children {
		if n.children[i].op != opNor {
			continue
		}
		for j := range n.children[i].children {
			if id := n.children[i].children[j].identity(); id != "" {
				if negated == nil {
					negated = map[string]bool{}
				}
				negated[id] = true
			}
		}
	}
	for i := 0; negated != nil && i < len(n.children); i++ {
		if negated[n.children[i].identity()] {
			return true
		}
	}
	return false
}

// identity is equal for equal comparisons, $in lists and $exists, and empty for any other condition.
func (n *node) identity() string {
	id := append(append([]byte{byte(n.op)}, n.path...), 0)
	switch {
	case n.op >= opEq && n.op <= opGte:
		id = order.Append(id, n.operand)
	case n.op == opIn && len(n.patterns) == 0:
		for _, v := range n.set {
			id = order.Append(id, v)
		}
	case n.op != opExists:
		return ""
	}
	return string(id)
}
