package expr

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/regex"
	"github.com/shardarium/shardarium/internal/query/value"
)

var regexForm = form{51103, 31024, []param{{"input", 31022}, {"regex", 31023}, {"options", optional}}}

// regexSyntax compiles a constant pattern only once. If the input or the pattern is null, the result is onNull.
func regexSyntax(search func(re *regex.Regex, text string) bson.RawValue, onNull bson.RawValue) syntax {
	return func(c *compiler, s *site, operand bson.RawValue) {
		regexForm.named(c, s, operand)
		var fixed *regex.Regex
		if !slices.ContainsFunc(s.args[1:], varies) {
			c.precompute(func() { fixed = call{site: s}.pattern() })
		}
		s.apply = func(c call) bson.RawValue {
			input := c.arg(0)
			text := c.textOrEmpty(input, 51104, "input")
			re := fixed
			if re == nil {
				re = c.pattern()
			}
			if re == nil || value.IsNullish(input) {
				return onNull
			}
			return search(re, text)
		}
	}
}

// pattern evaluates and compiles the regex and its options. It returns nil if the regex is null.
func (c call) pattern() *regex.Regex {
	spec, extra := c.arg(1), c.arg(2)
	pattern, flags, isRegex := spec.RegexOK()
	if !isRegex {
		pattern = c.textOrEmpty(spec, 51105, "regex, if it is no regular expression,")
	}
	if !value.IsNullish(extra) {
		given := c.text(extra, 51106, "options")
		if flags != "" {
			raise(51107, "%s has options both in its regex and beside it", c.name)
		}
		flags = given
	}
	switch {
	case strings.ContainsRune(pattern, 0):
		raise(51109, "the regex of %s cannot hold a NUL byte", c.name)
	case strings.ContainsRune(flags, 0):
		raise(51110, "the options of %s cannot hold a NUL byte", c.name)
	}
	if value.IsNullish(spec) {
		return nil
	}
	re, err := regex.Compile(pattern, flags)
	if invalid, ok := errors.AsType[*mongoerr.Error](err); ok && invalid.Code == regex.CodeInvalid {
		raise(51111, "%s", invalid.Message)
	}
	return must(re, err)
}

func regexMatch(re *regex.Regex, text string) bson.RawValue {
	return value.Bool(must(re.Matches(text)))
}

func regexFind(re *regex.Regex, text string) bson.RawValue {
	match := must(re.First(text))
	if match == nil {
		return null
	}
	return describeMatch(text, match, utf8.RuneCountInString(text[:match[0]]))
}

func regexFindAll(re *regex.Regex, text string) bson.RawValue {
	var found value.Builder
	offset, codePoints := 0, 0
	for _, match := range must(re.All(text)) {
		codePoints += utf8.RuneCountInString(text[offset:match[0]])
		offset = match[0]
		if found.Push(describeMatch(text, match, codePoints)); found.Full() {
			break
		}
	}
	return must(found.Array())
}

// describeMatch takes pairs of byte offsets, and the code point at which the match begins.
func describeMatch(text string, match []int, index int) bson.RawValue {
	var captures, doc value.Builder
	for group := range slices.Chunk(match[2:], 2) {
		if group[0] < 0 {
			captures.Push(null)
		} else {
			captures.Push(value.String(text[group[0]:group[1]]))
		}
	}
	doc.Field("match", value.String(text[match[0]:match[1]]))
	doc.Field("idx", intValue(index))
	doc.Field("captures", must(captures.Array()))
	return must(doc.Document())
}
