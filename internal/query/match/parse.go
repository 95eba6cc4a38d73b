package match

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

var (
	logicalOperators = map[string]operator{"$and": opAnd, "$or": opOr, "$nor": opNor}
	// documentOperators test a whole document, and so cannot stand inside $elemMatch or an update.
	documentOperators = []string{"$expr", "$jsonSchema", "$sampleRate", "$text", "$where"}
)

// A parser turns a filter into nodes, simplifying as it goes.
type parser struct {
	env        *expr.Env
	asWritten  bool // see [Filter.AsWritten]
	forRouting bool // see [CompileForRouting]
	inUpdate   bool // a $pull or an array filter
	inElement  bool // below an $elemMatch

	traits
	conditions  int
	patternSize int // spent so far, of maxPatternSize
}

// maxConditions keeps a filter's nodes, which outweigh their BSON many times, within reason.
// An $in is one condition, however long.
const maxConditions = 500_000

func (p *parser) countCondition() error {
	p.conditions++
	p.isLong = p.conditions > longFilter
	if p.conditions > maxConditions {
		return mongoerr.Unsupported("a filter of more than %d conditions", maxConditions)
	}
	return nil
}

func (p *parser) compile(filter bson.Raw) (*Filter, error) {
	if len(filter) == 0 {
		filter = value.EmptyDocument.Value
	}
	root, err := p.filter(filter)
	if err != nil {
		return nil, err
	}
	f := &Filter{raw: filter, env: p.env, root: root, traits: p.traits}
	if !p.asWritten {
		f.root = simplified(root)
	}
	if f.isLong {
		f.root.indexBranches()
	}
	return f, nil
}

func (p *parser) filter(doc []byte) (node, error) {
	conditions := make([]node, 0, min(value.FieldCount(doc), maxConditions))
	for key, v := range rawbson.Elements(doc) {
		err := p.countCondition()
		if err != nil {
			return node{}, err
		}
		var n node
		if name := value.View(key); value.IsOperatorName(name) {
			n, err = p.topLevel(name, v)
		} else {
			n, err = p.field(name, v)
		}
		if err != nil {
			return node{}, err
		}
		conditions = append(conditions, n)
	}
	return join(opAnd, conditions), nil
}

func (p *parser) topLevel(name string, v bson.RawValue) (node, error) {
	op, isLogical := logicalOperators[name]
	switch {
	case isLogical:
		return p.logical(op, name, v)
	case name == "$comment":
		return alwaysTrue(), nil
	case name == "$alwaysTrue" || name == "$alwaysFalse":
		if n, _ := number.WholeOf(v); n != 1 {
			return node{}, mongoerr.New(mongoerr.FailedToParse, "%s takes the number 1", name)
		}
		return constant(name == "$alwaysTrue"), nil
	case slices.Contains(documentOperators, name):
		return p.documentOperator(name, v)
	}
	return node{}, value.Bad("%s is not an operator that can begin a filter; use a field name, $and, $or or $nor", name)
}

func constant(holds bool) node {
	if holds {
		return alwaysTrue()
	}
	return alwaysFalse()
}

func (p *parser) logical(op operator, name string, clauses bson.RawValue) (node, error) {
	if !value.IsArray(clauses) || value.IsEmpty(clauses.Value) {
		return node{}, value.Bad("%s takes an array of at least one filter", name)
	}
	children := make([]node, 0, value.FieldCount(clauses.Value))
	for _, clause := range rawbson.Elements(clauses.Value) {
		if !value.IsDocument(clause) {
			return node{}, value.Bad("each clause of %s must be a document, not %s", name, clause.Type)
		}
		child, err := p.filter(clause.Value)
		if err != nil {
			return node{}, err
		}
		children = append(children, child)
	}
	joined := join(op, children)
	if p.asWritten && op == opNor && joined.isAlwaysFalse() {
		return node{op: opNor, children: children}, nil
	}
	return p.mergeEqualities(joined), nil
}

// mergeEqualities turns an $or of equalities on one path into an $in, which is searched by bisection.
func (p *parser) mergeEqualities(n node) node {
	if n.op != opOr || n.isAlwaysFalse() {
		return n
	}
	path := n.children[0].path
	var values []bson.RawValue
	for _, child := range n.children {
		if child.op != opEq || child.path != path {
			return n
		}
		values = append(values, child.writtenOperand())
	}
	return p.oneOf(path, values, nil)
}

func (p *parser) field(path string, v bson.RawValue) (node, error) {
	if err := fieldpath.Check(path); err != nil {
		return node{}, err
	}
	if isCondition(v) {
		return p.operators(path, v.Value)
	}
	return p.literal(path, v)
}

// isCondition tells {$gt: 1} from a document to compare with. That may be a DBRef, if it has both $ref and $id.
func isCondition(v bson.RawValue) bool {
	if !value.IsDocument(v) {
		return false
	}
	if name, _ := value.FirstField(v.Value); !strings.HasPrefix(name, "$") {
		return false
	}
	return value.IsMissing(rawbson.Lookup(v.Value, "$ref")) || value.IsMissing(rawbson.Lookup(v.Value, "$id"))
}

// literal is the condition that a bare value stands for.
func (p *parser) literal(path string, v bson.RawValue) (node, error) {
	if v.Type == bson.TypeRegex {
		return p.regex(path, v)
	}
	return p.comparison(opEq, path, v)
}

func (p *parser) operators(path string, doc []byte) (node, error) {
	options := rawbson.Lookup(doc, "$options")
	if !value.IsMissing(options) && value.IsMissing(rawbson.Lookup(doc, "$regex")) {
		return node{}, value.Bad("$options belongs beside a $regex")
	}
	var conditions []node
	for name, operand := range rawbson.Elements(doc) {
		if err := p.countCondition(); err != nil {
			return node{}, err
		}
		n, err := p.operator(path, value.View(name), operand, options)
		if err != nil {
			return node{}, err
		}
		conditions = append(conditions, n)
	}
	return join(opAnd, conditions), nil
}
