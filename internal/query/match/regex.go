package match

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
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
	source   bson.RawValue
	compiled *regexp.Regexp
}

// matches accepts strings that match, and a stored regular expression that is the same one.
func (p *pattern) matches(v bson.RawValue) bool {
	if v.Type == bson.TypeString || v.Type == bson.TypeSymbol {
		return p.compiled.Match(rawbson.Text(v))
	}
	return v.Equal(p.source)
}

func (p *parser) regex(path string, source bson.RawValue) (node, error) {
	compiled, err := p.pattern(source)
	return leaf(opRegex, path, &arguments{patterns: []*pattern{compiled}}), err
}

func (p *parser) regexOperator(path string, operand, options bson.RawValue) (node, error) {
	text, isText := operand.StringValueOK()
	flags, hasFlags := options.StringValueOK()
	if !isText && operand.Type != bson.TypeRegex || !hasFlags && !value.IsMissing(options) {
		return node{}, value.Bad("$regex takes a string or a regular expression, and $options a string")
	}
	if !isText {
		var own string
		if text, own = operand.Regex(); own != "" && flags != "" {
			return node{}, mongoerr.New(codeRegexOptionsTwice, "give flags in the regular expression or in $options, not both")
		}
		flags += own
	}
	if strings.ContainsRune(text+flags, 0) {
		return node{}, value.Bad(`a regular expression cannot hold a NUL byte; write it as \x00`)
	}
	return p.regex(path, value.Regex(text, flags))
}

func (p *parser) pattern(source bson.RawValue) (*pattern, error) {
	text, options := source.Regex()
	if len(text) > maxPatternLength {
		return nil, value.Bad("a regular expression may be at most %d bytes long", maxPatternLength)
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
		case syntax.ErrInvalidCharRange:
			if strings.Contains(cause.Expr, "-") {
				break // a range that runs backwards, rather than a class that RE2 does not know
			}
			fallthrough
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

var withoutEscapedBars = strings.NewReplacer(`\\`, "", `\|`, "")

// prefix returns the text that every match begins with, as far as MongoDB sees it:
// the plain characters after an anchor, in a pattern with no alternatives.
func (p *pattern) prefix() string {
	text, options := p.source.Regex()
	rest, anchored := strings.CutPrefix(text, `\A`)
	if !anchored && !strings.Contains(options, "m") {
		rest, anchored = strings.CutPrefix(text, "^")
	}
	if !anchored || strings.Contains(options, "i") || strings.Contains(withoutEscapedBars.Replace(rest), "|") {
		return ""
	}
	return literalStart(rest)
}

func literalStart(text string) string {
	var literal []byte
	for text != "" {
		switch {
		case text[0] == '*' || text[0] == '?' || strings.HasPrefix(text, "{0"):
			_, optional := utf8.DecodeLastRune(literal)
			return string(literal[:len(literal)-optional])
		case strings.HasPrefix(text, `\Q`):
			quoted, rest, _ := strings.Cut(text[2:], `\E`)
			literal, text = append(literal, quoted...), rest
		case strings.IndexByte("^$.[()+{", text[0]) >= 0:
			return string(literal)
		case text[0] != '\\':
			literal, text = append(literal, text[0]), text[1:]
		case unicode.IsLetter(rune(text[1])) || unicode.IsDigit(rune(text[1])):
			return string(literal)
		default:
			literal, text = append(literal, text[1]), text[2:]
		}
	}
	return string(literal)
}
