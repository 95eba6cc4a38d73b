package match

import (
	"regexp"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// An ElementTest says whether an update applies to one element of an array.
type ElementTest func(element bson.RawValue) (bool, error)

// CompilePull compiles the operand of a $pull: a value, a condition on a value, or a filter on a document.
func CompilePull(operand bson.RawValue, env *expr.Env) (ElementTest, error) {
	p := parser{env: env, inUpdate: true}
	switch {
	case testsValue(operand) && beginsWithNot(operand):
		return nil, value.Bad("the condition of $pull cannot begin with $not; use $ne, $nin or $nor")
	case testsValue(operand) || operand.Type == bson.TypeRegex:
		f, err := p.compile(value.DocumentWith("", operand))
		return asField("", f), err
	case value.IsDocument(operand):
		f, err := p.compile(operand.Value)
		return func(element bson.RawValue) (bool, error) {
			if !value.IsDocument(element) {
				return false, nil
			}
			return f.Matches(element.Value)
		}, err
	}
	collator := collatorOf(env)
	key := collator.Key(operand)
	return func(element bson.RawValue) (bool, error) { return value.Equal(collator.Key(element), key), nil }, nil
}

func beginsWithNot(condition bson.RawValue) bool {
	name, _ := value.FirstField(condition.Value)
	return name == "$not"
}

// asField tests an element as the field of that name, so one that is itself an array is opened.
func asField(name string, f *Filter) ElementTest {
	return func(element bson.RawValue) (bool, error) { return f.Matches(value.DocumentWith(name, element)) }
}

// CompileArrayFilter compiles one of an update's arrayFilters, such as {"item.price": {$gt: 5}}.
// All its paths must begin with one identifier, which stands for the element.
func CompileArrayFilter(filter bson.Raw, env *expr.Env) (identifier string, test ElementTest, err error) {
	f, err := (&parser{env: env, inUpdate: true}).compile(filter)
	if err != nil {
		return "", nil, err
	}
	identifiers := slices.Compact(appendIdentifiers(nil, filter))
	if len(identifiers) != 1 {
		return "", nil, mongoerr.New(mongoerr.FailedToParse,
			"the paths of an array filter must all begin with one identifier, but this has %d", len(identifiers))
	}
	identifier = identifiers[0]
	if !identifierForm.MatchString(identifier) {
		return "", nil, value.Bad(
			"the identifier %q must be a lower-case letter and then letters or digits", identifier)
	}
	return identifier, asField(identifier, f), nil
}

var identifierForm = regexp.MustCompile(`^[a-z][A-Za-z0-9]*$`)

func appendIdentifiers(identifiers []string, filter []byte) []string {
	for key, v := range rawbson.Elements(filter) {
		path := value.View(key)
		if _, isLogical := logicalOperators[path]; isLogical {
			for _, clause := range rawbson.Elements(v.Value) {
				identifiers = appendIdentifiers(identifiers, clause.Value)
			}
		} else if !value.IsOperatorName(path) {
			name, _, _ := strings.Cut(path, ".")
			identifiers = append(identifiers, name)
		}
	}
	return identifiers
}
