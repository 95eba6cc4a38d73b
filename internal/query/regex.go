package query

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

const (
	codeRegexOptionsTwice mongoerr.Code = 51075
	codeInvalidRegex      mongoerr.Code = 51091
	codeInvalidRegexFlag  mongoerr.Code = 51108
)

const (
	// maxPatternLength is MongoDB's limit on one regular expression, in bytes.
	maxPatternLength = 32764
	// maxPatternSize bounds the regular expressions of one filter together, with counted
	// repetitions written out, since each step takes memory.
	maxPatternSize = 1 << 20
)

// A pattern is a compiled BSON regular expression.
type pattern struct {
	source   value
	compiled *regexp.Regexp
}

// matches accepts strings that match, and a stored regular expression that is the same one.
func (p *pattern) matches(v value) bool {
	if v.Type == bson.TypeString || v.Type == bson.TypeSymbol {
		return p.compiled.Match(v.Value[4 : len(v.Value)-1])
	}
	return v.Equal(p.source)
}

func regexValue(text, options string) value {
	return value{Type: bson.TypeRegex, Value: bsoncore.AppendRegex(nil, text, options)}
}

func (p *parser) regex(path string, source value) (node, error) {
	compiled, err := p.pattern(source)
	return leaf(opRegex, path, &arguments{patterns: []*pattern{compiled}}), err
}

func (p *parser) regexOperator(path string, operand, options value) (node, error) {
	text, isText := operand.StringValueOK()
	flags, hasFlags := options.StringValueOK()
	if !isText && operand.Type != bson.TypeRegex || !hasFlags && !isMissing(options) {
		return node{}, badValue("$regex takes a string or a regular expression, and $options a string")
	}
	if !isText {
		var own string
		if text, own = operand.Regex(); own != "" && flags != "" {
			return node{}, mongoerr.New(codeRegexOptionsTwice, "give flags in the regular expression or in $options, not both")
		}
		flags += own
	}
	if strings.ContainsRune(text+flags, 0) {
		return node{}, badValue(`a regular expression cannot hold a NUL byte; write it as \x00`)
	}
	return p.regex(path, regexValue(text, flags))
}

func (p *parser) pattern(source value) (*pattern, error) {
	text, options := source.Regex()
	if len(text) > maxPatternLength {
		return nil, badValue("a regular expression may be at most %d bytes long", maxPatternLength)
	}
	flags, err := syntaxFlags(options)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(text, flags)
	if err != nil {
		return nil, patternError(text, err)
	}
	if p.patternSize += expandedSize(tree); p.patternSize > maxPatternSize {
		return nil, mongoerr.Unsupported("a filter whose regular expressions expand to over %d steps", maxPatternSize)
	}
	allowFinalNewline(tree)
	compiled, err := regexp.Compile(tree.String())
	if err != nil {
		return nil, patternError(text, err)
	}
	return &pattern{source: source, compiled: compiled}, nil
}

func syntaxFlags(options string) (syntax.Flags, error) {
	flags := syntax.Perl
	for _, option := range options {
		switch option {
		case 'i':
			flags |= syntax.FoldCase
		case 'm':
			flags &^= syntax.OneLine
		case 's':
			flags |= syntax.DotNL
		case 'u': // patterns are always UTF-8
		case 'x':
			return 0, mongoerr.Unsupported("the regular expression flag x")
		default:
			return 0, mongoerr.New(codeInvalidRegexFlag, "%q is not a regular expression flag; use i, m, s or u", option)
		}
	}
	return flags, nil
}

// patternError tells a malformed pattern from one that needs more of PCRE than RE2 has.
func patternError(text string, err error) error {
	if cause, ok := errors.AsType[*syntax.Error](err); ok {
		switch cause.Code {
		case syntax.ErrMissingBracket, syntax.ErrMissingParen, syntax.ErrUnexpectedParen,
			syntax.ErrTrailingBackslash, syntax.ErrMissingRepeatArgument, syntax.ErrInvalidUTF8:
		default:
			return mongoerr.Unsupported("the regular expression syntax `%s`, which RE2 lacks,", cause.Expr)
		}
	}
	return mongoerr.New(codeInvalidRegex, "/%s/ is malformed: %v", text, err)
}

func expandedSize(tree *syntax.Regexp) int {
	size := 1 + len(tree.Rune)
	for _, sub := range tree.Sub {
		size += expandedSize(sub)
	}
	return min(size*max(1, tree.Min, tree.Max), maxPatternSize+1)
}

// allowFinalNewline gives $ its meaning in PCRE: the end, or just before a last newline.
func allowFinalNewline(tree *syntax.Regexp) {
	for _, sub := range tree.Sub {
		allowFinalNewline(sub)
	}
	if tree.Op == syntax.OpEndText && tree.Flags&syntax.WasDollar != 0 {
		newline := &syntax.Regexp{Op: syntax.OpLiteral, Rune: []rune{'\n'}}
		*tree = syntax.Regexp{Op: syntax.OpConcat, Sub: []*syntax.Regexp{
			{Op: syntax.OpQuest, Sub: []*syntax.Regexp{newline}}, {Op: syntax.OpEndText},
		}}
	}
}

// prefix returns the text that every match begins with, as far as MongoDB sees it:
// the plain characters after an anchor, in a pattern with no alternatives.
func (p *pattern) prefix() string {
	text, options := p.source.Regex()
	rest, anchored := strings.CutPrefix(text, `\A`)
	if !anchored && !strings.Contains(options, "m") {
		rest, anchored = strings.CutPrefix(text, "^")
	}
	unescaped := strings.NewReplacer(`\\`, "", `\|`, "").Replace(rest)
	if !anchored || strings.Contains(options, "i") || strings.Contains(unescaped, "|") {
		return ""
	}
	var prefix []rune
	for chars := []rune(rest); len(chars) > 0; chars = chars[1:] {
		next := string(chars[:min(2, len(chars))])
		switch c := chars[0]; {
		case c == '*' || c == '?' || next == "{0" || next == "(?" || next == `\Q`:
			// The last character may be optional, even across a flag group or an empty quotation.
			return string(prefix[:max(0, len(prefix)-1)])
		case strings.ContainsRune("^$.[()+{", c):
			return string(prefix)
		case c == '\\':
			if chars = chars[1:]; unicode.IsLetter(chars[0]) || unicode.IsDigit(chars[0]) {
				return string(prefix)
			}
		}
		prefix = append(prefix, chars[0])
	}
	return string(prefix)
}
