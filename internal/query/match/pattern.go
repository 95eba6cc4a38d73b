package match

import (
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/regex"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const codeRegexOptionsTwice mongoerr.Code = 51075

// maxPatternSize bounds the regular expressions of one filter together, with counted
// repetitions written out, since each step takes memory.
const maxPatternSize = 1 << 20

// A pattern is a compiled BSON regular expression.
type pattern struct {
	source   bson.RawValue
	compiled *regex.Regex
}

// matches accepts strings that match, and a stored regular expression that is the same one.
func (p pattern) matches(v bson.RawValue) (bool, error) {
	if v.Type == bson.TypeString || v.Type == bson.TypeSymbol {
		return p.compiled.Matches(value.View(rawbson.Text(v)))
	}
	return v.Equal(p.source), nil
}

func (p *parser) regex(path string, source bson.RawValue) (node, error) {
	compiled, err := p.pattern(source)
	if err != nil {
		return p.onlyForRouting(err)
	}
	return leaf(opRegex, path, &arguments{patterns: []pattern{compiled}}), nil
}

func (p *parser) regexOperator(path string, operand, options bson.RawValue) (node, error) {
	text, isText := operand.StringValueOK()
	flags, hasFlags := options.StringValueOK()
	if !isText && operand.Type != bson.TypeRegex || !hasFlags && !value.IsMissing(options) {
		return node{}, value.Bad("$regex takes a string or a regular expression, and $options a string")
	}
	if !isText {
		var own string
		text, own = operand.Regex()
		if own != "" && flags != "" {
			return node{}, mongoerr.New(codeRegexOptionsTwice,
				"give flags in the regular expression or in $options, not both")
		}
		flags += own
	}
	if strings.ContainsRune(text+flags, 0) {
		return node{}, value.Bad(`a regular expression cannot hold a NUL byte; write it as \x00`)
	}
	return p.regex(path, value.Regex(text, flags))
}

func (p *parser) pattern(source bson.RawValue) (pattern, error) {
	if p.patternSize > maxPatternSize {
		return pattern{}, mongoerr.Unsupported(
			"a filter whose regular expressions expand to over %d steps", maxPatternSize)
	}
	compiled, err := regex.Compile(source.Regex())
	if err != nil {
		return pattern{}, err
	}
	p.patternSize += compiled.Size()
	return pattern{source: source, compiled: compiled}, nil
}
