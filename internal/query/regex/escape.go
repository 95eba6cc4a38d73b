package regex

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	wordCharacter = `[0-9A-Za-z_]`
	wordBefore    = `(?<=` + wordCharacter + `)`
	wordAfter     = `(?=` + wordCharacter + `)`
	noWordBefore  = `(?<!` + wordCharacter + `)`
	noWordAfter   = `(?!` + wordCharacter + `)`
)

var (
	referenceForm = regexp.MustCompile(`^(?:g([+-]?\d+)|g\{([+-]?\w+)\}|k<(\w+)>|k'(\w+)'|k\{(\w+)\})`)
	numberForm    = regexp.MustCompile(`^[1-9]\d*`)
)

// escape reads what follows a backslash outside a class.
func (t *translation) escape() {
	if group, ok := t.take(referenceForm); ok {
		t.writeReference(group)
		return
	}
	// A number above 9 is a character in octal, unless there are that many groups.
	digits := numberForm.FindString(t.rest)
	if n, err := strconv.Atoi(digits); err == nil && (n < 10 || n <= t.groups) {
		t.skip(digits)
		t.writeReference(digits)
		return
	}
	if members, ok := t.namedSet(); ok {
		t.write("[" + members + "]")
		return
	}
	switch {
	case t.skip("Q"):
		t.unquote()
	case t.skip("E"):
	case t.skip("A"):
		t.anchor(`\A`, `\A`)
	case t.skip("z"):
		t.anchor(`\z`, `\z`)
	case t.skip("Z"):
		t.endOfText()
	case t.skip("b"):
		t.anchor(`\b`, "(?:"+wordBefore+noWordAfter+"|"+noWordBefore+wordAfter+")")
	case t.skip("B"):
		t.anchor(`\B`, "(?:"+wordBefore+wordAfter+"|"+noWordBefore+noWordAfter+")")
	case t.skip("N"):
		t.write(".")
	case t.skip("R"):
		t.writeBacktracking(`\R`)
	case t.skip("X"):
		t.writeBacktracking(`\X`)
	case t.skip("G"):
		t.needsBacktracking = true
		t.anchor("", `\G`)
	case t.rest != "" && strings.ContainsRune("KCg", rune(t.rest[0])):
		t.refuse(`\` + t.rest[:1])
	default:
		t.character(t.escapedCharacter())
	}
}

// unquote replaces the text up to \E by an escape for each character, which is then read as any other.
func (t *translation) unquote() {
	text, rest, _ := strings.Cut(t.rest, `\E`)
	var escapes strings.Builder
	for _, r := range text {
		fmt.Fprintf(&escapes, `\x{%X}`, r)
	}
	t.rest = escapes.String() + rest
}

var (
	hexForm     = regexp.MustCompile(`^x(?:\{([[:xdigit:]]+)\}|([[:xdigit:]]{0,2}))`)
	octalForm   = regexp.MustCompile(`^(?:o\{([0-7]+)\}|([0-7]{1,3}))`)
	controlForm = regexp.MustCompile(`^c([ -~])`)
	controls    = map[rune]rune{'a': '\a', 'b': '\b', 'e': 0x1B, 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}
)

// escapedCharacter reads an escape that stands for one character.
func (t *translation) escapedCharacter() rune {
	if digits, ok := t.take(hexForm); ok {
		return t.codePoint(digits, 16)
	}
	if digits, ok := t.take(octalForm); ok {
		return t.codePoint(digits, 8)
	}
	if letter, ok := t.take(controlForm); ok {
		return unicode.ToUpper(rune(letter[0])) ^ 0x40
	}
	if t.rest == "" {
		t.fail("it ends in a backslash")
	}
	r := t.next()
	if control, ok := controls[r]; ok {
		return control
	}
	if r < utf8.RuneSelf && unicode.IsLetter(r) {
		t.fail(`\` + string(r) + ` is no escape here; write a character by its number as \x{20AC}`)
	}
	return r
}

func (t *translation) codePoint(digits string, base int) rune {
	n, err := strconv.ParseInt("0"+digits, base, 32)
	if err != nil || !utf8.ValidRune(rune(n)) {
		t.fail("no character has the number " + digits)
	}
	return rune(n)
}

// A set is characters, written as the first and the last of each range, in order.
type set string

var (
	escapedSets = map[rune]set{
		'd': "09", 'w': "09AZ__az", 's': "\t\r  ", 'v': "\n\r\u0085\u0085\u2028\u2029",
		'h': "\t\t  \u00a0\u00a0\u1680\u1680\u180e\u180e\u2000\u200a\u202f\u202f\u205f\u205f\u3000\u3000",
	}
	posixSets = map[string]set{
		"alnum": "09AZaz", "alpha": "AZaz", "ascii": "\x00\x7f", "blank": "\t\t  ", "cntrl": "\x00\x1f\x7f\x7f",
		"digit": "09", "graph": "!~", "lower": "az", "print": " ~", "punct": "!/:@[`{~", "space": "\t\r  ",
		"upper": "AZ", "word": "09AZ__az", "xdigit": "09AFaf",
	}
)

// members writes the set, or all that is outside it, as the inside of a class.
func (s set) members(negated bool) string {
	var text string
	ends := []rune(string(s))
	if negated {
		outside := []rune{0}
		for i := 0; i < len(ends); i += 2 {
			outside = append(outside, ends[i]-1, ends[i+1]+1)
		}
		ends = append(outside, unicode.MaxRune)
	}
	for i := 0; i < len(ends); i += 2 {
		if ends[i] <= ends[i+1] {
			text += literal(ends[i]) + "-" + literal(ends[i+1])
		}
	}
	return text
}

var propertyForm = regexp.MustCompile(`^([pP])(?:\{([^}]+)\}|([A-Za-z]))`)

// namedSet reads an escape such as \d or \p{Greek}, and returns it as the inside of a class.
func (t *translation) namedSet() (members string, ok bool) {
	if property, ok := t.take(propertyForm); ok {
		name, inverted := strings.CutPrefix(property[1:], "^")
		if unicode.Categories[name] == nil && unicode.Scripts[name] == nil && name != "Any" {
			t.refuse(`\p{` + name + "}")
		}
		if inverted != (property[0] == 'P') {
			return `\P{` + name + "}", true
		}
		return `\p{` + name + "}", true
	}
	letter, _ := utf8.DecodeRuneInString(t.rest)
	named, ok := escapedSets[unicode.ToLower(letter)]
	if !ok {
		return "", false
	}
	t.next()
	return named.members(unicode.IsUpper(letter)), true
}

var (
	posixForm   = regexp.MustCompile(`^\[:(\^?[a-z]+):\]`)
	bareSetForm = regexp.MustCompile(`^:\^?[a-z]+:\]`)
)

// class reads what follows a [.
func (t *translation) class() {
	switch {
	case t.skip("[:<:]]"): // the start of a word
		t.rest = `\b(?=\w)` + t.rest
		return
	case t.skip("[:>:]]"):
		t.rest = `\b(?<=\w)` + t.rest
		return
	case bareSetForm.MatchString(t.rest):
		t.fail("a set such as [:alpha:] belongs inside a class, as in [[:alpha:]]")
	}
	t.write("[")
	if t.skip("^") {
		t.write("^")
	}
	// A ] that comes first is a member.
	for first := true; t.peekInClass() != ']' || first; first = false {
		if t.rest == "" {
			t.fail("a [ is never closed")
			return
		}
		t.classItem()
	}
	t.write(string(t.next()))
}

// peekInClass returns the next character that is not part of a \Q or an \E.
func (t *translation) peekInClass() rune {
	for {
		if t.skip(`\Q`) {
			t.unquote()
		} else if !t.skip(`\E`) {
			r, _ := utf8.DecodeRuneInString(t.rest)
			return r
		}
	}
}

// classItem reads a character, a range or a set.
func (t *translation) classItem() {
	first, members := t.classMember()
	last := first
	if t.peekInClass() == '-' && len(t.rest) > 1 && t.rest[1] != ']' {
		t.next()
		var lastMembers string
		last, lastMembers = t.classMember()
		if members+lastMembers != "" {
			t.fail(`a range cannot begin or end with a set such as \w; put the - last`)
		}
	}
	if members == "" {
		members = literal(first) + "-" + literal(last) + t.otherCases(first, last)
	}
	t.write(members)
}

// classMember reads a character, or else a set, which it returns as the inside of a class.
func (t *translation) classMember() (character rune, members string) {
	t.peekInClass()
	if name, ok := t.take(posixForm); ok {
		name, negated := strings.CutPrefix(name, "^")
		if t.ignoreCase && (name == "lower" || name == "upper") {
			name = "alpha"
		}
		if posixSets[name] == "" {
			t.fail("there is no class [:" + name + ":]")
		}
		return 0, posixSets[name].members(negated)
	}
	if !t.skip(`\`) {
		return t.next(), ""
	}
	if members, ok := t.namedSet(); ok {
		return 0, members
	}
	return t.escapedCharacter(), ""
}
