package expr

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr/convert"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// looseText reads an argument of the oldest string operators, which also take numbers, dates and null.
func (c call) looseText(i int) string { return must(convert.LooseText(c.arg(i))) }

func checkSize(bytes int) {
	if bytes > value.MaxSize {
		check(value.ErrTooLarge)
	}
}

func concat(c call) bson.RawValue {
	joined := make([]byte, 0, 128)
	for i := range c.args {
		v := c.arg(i)
		if value.IsNullish(v) {
			return null
		}
		part := c.text(v, 16702, "argument")
		checkSize(len(joined) + len(part))
		joined = append(joined, part...)
	}
	return value.String(value.View(joined))
}

// MongoDB changes the case of ASCII letters only.
func lowerASCII(text []byte) { shiftLetters(text, 'A', 'a') }
func upperASCII(text []byte) { shiftLetters(text, 'a', 'A') }

func shiftLetters(text []byte, from, to byte) {
	for i, b := range text {
		if place := b - from; place < 26 {
			text[i] = to + place
		}
	}
}

func changeCase(change func(text []byte)) function {
	return func(c call) bson.RawValue {
		copied := value.String(c.looseText(0))
		change(rawbson.Text(copied))
		return copied
	}
}

func strcasecmp(c call) bson.RawValue {
	first, second := c.arg(0), c.arg(1)
	a, b := []byte(must(convert.LooseText(first))), []byte(must(convert.LooseText(second)))
	upperASCII(a)
	upperASCII(b)
	return intValue(bytes.Compare(a, b))
}

func strLenBytes(c call) bson.RawValue { return intValue(len(c.text(c.arg(0), 34473, "argument"))) }

func strLenCP(c call) bson.RawValue {
	return intValue(utf8.RuneCountInString(c.text(c.arg(0), 34471, "argument")))
}

func substrBytes(c call) bson.RawValue {
	input, first, count := c.arg(0), c.arg(1), c.arg(2)
	text := must(convert.LooseText(input))
	c.number(first, 16034, "start")
	c.number(count, 16035, "length")
	start := min(c.atLeast(0, int(c.truncated(first, 16034, "start")), 50752, "start"), len(text))
	length := int(c.truncated(count, 16035, "length"))
	if length < 0 || length > len(text)-start {
		length = len(text) - start
	}
	if start < len(text) && !utf8.RuneStart(text[start]) {
		raise(28656, "%s would begin inside a character; use $substrCP", c.name)
	}
	end := start + length
	if end < len(text) && !utf8.RuneStart(text[end]) {
		raise(28657, "%s would end inside a character; use $substrCP", c.name)
	}
	return value.String(text[start:end])
}

func substrCP(c call) bson.RawValue {
	input, first, count := c.arg(0), c.arg(1), c.arg(2)
	text := must(convert.LooseText(input))
	start := c.integer(first, 34450, 34451, "start")
	length := c.atLeast(0, c.integer(count, 34452, 34453, "length"), 34454, "length")
	text = text[byteOffset(text, c.atLeast(0, start, 34455, "start")):]
	return value.String(text[:byteOffset(text, length)])
}

// byteOffset returns where a code point begins, or the length of a text that has too few.
func byteOffset(text string, codePoint int) int {
	for offset := range text {
		if codePoint == 0 {
			return offset
		}
		codePoint--
	}
	return len(text)
}

// searchBound evaluates the optional start or end of $indexOfBytes, $indexOfCP and $indexOfArray.
func (c call) searchBound(i int, role string, otherwise int) int {
	if !c.has(i) {
		return otherwise
	}
	return c.atLeast(0, c.integer(c.arg(i), 40096, 40096, role), 40097, role)
}

func indexOfBytes(c call) bson.RawValue {
	input := c.arg(0)
	if value.IsNullish(input) {
		return null
	}
	text, sought := c.text(input, 40091, "first argument"), c.text(c.arg(1), 40092, "second argument")
	start, end := c.searchBound(2, "start", 0), min(c.searchBound(3, "end", len(text)), len(text))
	if start <= end {
		if found := strings.Index(text[start:end], sought); found >= 0 {
			return intValue(start + found)
		}
	}
	return intValue(-1)
}

// indexOfCP differs from indexOfBytes in that the end bounds only where a match begins.
func indexOfCP(c call) bson.RawValue {
	input := c.arg(0)
	if value.IsNullish(input) {
		return null
	}
	text, sought := c.text(input, 40093, "first argument"), c.text(c.arg(1), 40094, "second argument")
	length := utf8.RuneCountInString(text)
	start, end := c.searchBound(2, "start", 0), min(c.searchBound(3, "end", length), length)
	if start == 0 && text == "" && sought == "" {
		return intValue(0)
	}
	rest := text[byteOffset(text, start):]
	if found := strings.Index(rest, sought); found >= 0 {
		if index := start + utf8.RuneCountInString(rest[:found]); index < end {
			return intValue(index)
		}
	}
	return intValue(-1)
}

func split(c call) bson.RawValue {
	first, second := c.arg(0), c.arg(1)
	if anyNullish(first, second) {
		return null
	}
	text, separator := c.text(first, 40085, "first argument"), c.text(second, 40086, "separator")
	if separator == "" {
		raise(40087, "the separator of $split cannot be empty")
	}
	var parts value.Builder
	for part := range strings.SplitSeq(text, separator) {
		parts.Push(value.String(part))
	}
	return must(parts.Array())
}

var trimForm = form{50696, 50694, []param{{"input", 50695}, {"chars", optional}}}

var whitespace = value.String("\x00 \t\n\v\f\r\u00a0\u1680" +
	"\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a")

func trim(cut func(text, chars string) string) function {
	return func(c call) bson.RawValue {
		input := c.arg(0)
		if value.IsNullish(input) {
			return null
		}
		text := c.text(input, 50699, "input")
		chars := c.argOr(1, whitespace)
		if value.IsNullish(chars) {
			return null
		}
		return value.String(cut(text, c.text(chars, 50700, "chars")))
	}
}

var replaceForm = form{51751, 51750, []param{{"input", 51749}, {"find", 51748}, {"replacement", 51747}}}

// textOrEmpty is text for an argument that may also be null.
func (s *site) textOrEmpty(v bson.RawValue, code mongoerr.Code, role string) string {
	if value.IsNullish(v) {
		return ""
	}
	return s.text(v, code, role)
}

// betweenBytes puts a filler around every byte. MongoDB finds the empty string even inside a character.
func betweenBytes(text, filler string) bson.RawValue {
	checkSize(len(text) + (len(text)+1)*len(filler))
	filled := []byte(filler)
	for i := range len(text) {
		filled = append(append(filled, text[i]), filler...)
	}
	return value.String(value.View(filled))
}

func replace(limit int) function {
	return func(c call) bson.RawValue {
		input, find, replacement := c.arg(0), c.arg(1), c.arg(2)
		text := c.textOrEmpty(input, 51746, "input")
		before := c.textOrEmpty(find, 51745, "find")
		after := c.textOrEmpty(replacement, 51744, "replacement")
		if anyNullish(input, find, replacement) {
			return null
		}
		if before == "" && limit > 1 {
			return betweenBytes(text, after)
		}
		count := min(limit, strings.Count(text, before))
		checkSize(len(text) + count*(len(after)-len(before)))
		return value.String(strings.Replace(text, before, after, count))
	}
}
