package regex

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// mayMakeOptional matches a quantifier that allows none of the character before it, and what could hide one.
var mayMakeOptional = regexp.MustCompile(`^(?:[*?]|\{0|\\E|\(\?#)`)

var withoutEscapedBars = strings.NewReplacer(`\\`, "", `\|`, "")

// Prefix returns the text that every match begins with, as far as MongoDB sees it:
// the plain characters after an anchor, in a pattern with no alternatives.
func (r *Regex) Prefix() string {
	rest, anchored := strings.CutPrefix(r.pattern, `\A`)
	if !anchored && !strings.Contains(r.flags, "m") {
		rest, anchored = strings.CutPrefix(r.pattern, "^")
	}
	if !anchored || strings.Contains(r.flags, "i") || strings.Contains(withoutEscapedBars.Replace(rest), "|") {
		return ""
	}
	return literalStart(rest, strings.Contains(r.flags, "x"))
}

func literalStart(text string, extended bool) string {
	var start []byte
	for text != "" {
		switch {
		case mayMakeOptional.MatchString(text):
			_, optional := utf8.DecodeLastRune(start)
			return string(start[:len(start)-optional])
		case extended && strings.IndexByte(" \t\n\v\f\r", text[0]) >= 0:
			text = text[1:]
		case extended && text[0] == '#':
			_, text, _ = strings.Cut(text, "\n")
		case strings.HasPrefix(text, `\Q`):
			var quoted string
			quoted, text, _ = strings.Cut(text[2:], `\E`)
			start = append(start, quoted...)
		case strings.IndexByte("^$.[()+{", text[0]) >= 0:
			return string(start)
		case text[0] != '\\':
			start, text = append(start, text[0]), text[1:]
		case unicode.IsLetter(rune(text[1])) || unicode.IsDigit(rune(text[1])):
			return string(start)
		default:
			start, text = append(start, text[1]), text[2:]
		}
	}
	return string(start)
}
