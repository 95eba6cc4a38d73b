package regex

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// A translation rewrites a PCRE pattern in the small part of each engine's syntax whose meaning is
// beyond doubt. Anchors, classes and the cases of letters are spelled out,
// and groups lose their names and go by number.
type translation struct {
	pattern string
	rest    string // what is still to be read
	err     error

	mode
	outer  []mode // of the groups that are open
	groups int
	names  map[string]int

	linear, backtracking strings.Builder
	unrepeatableAt       int // the length of backtracking after the last anchor, ( or change of flags
	needsBacktracking    bool
	seesFinalNewline     bool
}

// A mode is the flags in force, which end with their group.
type mode struct{ ignoreCase, multiline, dotAll, extended, lookingBehind bool }

func translate(pattern, flags string) (*translation, error) {
	t := &translation{pattern: pattern, rest: pattern}
	for _, flag := range flags {
		if flag != 'u' && !t.set(flag, true) {
			return nil, mongoerr.New(CodeInvalidFlag, "%q is not a regular expression flag; use i, m, s, u or x", flag)
		}
	}
	if !utf8.ValidString(pattern) {
		t.fail("it is not UTF-8")
	}
	// These ask for what is so anyway.
	_ = t.skip("(*UTF8)") || t.skip("(*UTF)")
	for t.rest != "" {
		t.item()
	}
	if len(t.outer) > 0 {
		t.fail("a ( is never closed")
	}
	return t, t.err
}

func (m *mode) set(flag rune, on bool) (known bool) {
	switch flag {
	case 'i':
		m.ignoreCase = on
	case 'm':
		m.multiline = on
	case 's':
		m.dotAll = on
	case 'x':
		m.extended = on
	default:
		return false
	}
	return true
}

// stop keeps the first error, and leaves nothing to read.
func (t *translation) stop(err error) {
	if t.err == nil {
		t.err = err
	}
	t.rest = ""
}

func (t *translation) fail(why string) { t.stop(invalid(t.pattern, why)) }

func (t *translation) refuse(syntax string) {
	t.stop(mongoerr.Unsupported("the regular expression syntax %s", syntax))
}

func (t *translation) write(both string) { t.writeEach(both, both) }

func (t *translation) writeEach(linear, backtracking string) {
	t.linear.WriteString(linear)
	t.backtracking.WriteString(backtracking)
}

func (t *translation) writeBacktracking(text string) {
	t.needsBacktracking = true
	t.backtracking.WriteString(text)
}

func (t *translation) next() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r
}

func (t *translation) skip(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

// take reads what an anchored pattern matches, and returns its groups joined.
func (t *translation) take(form *regexp.Regexp) (string, bool) {
	m := form.FindStringSubmatch(t.rest)
	if m == nil {
		return "", false
	}
	t.rest = t.rest[len(m[0]):]
	return strings.Join(m[1:], ""), true
}

func literal(r rune) string {
	if unicode.IsLetter(r) || unicode.IsDigit(r) {
		return string(r)
	}
	return fmt.Sprintf(`\x{%X}`, r)
}

// character writes what matches one character, in each of its cases if they are ignored.
func (t *translation) character(r rune) {
	if others := t.otherCases(r, r); others != "" {
		t.write("[" + literal(r) + others + "]")
	} else {
		t.write(literal(r))
	}
}

// otherCases returns the characters outside a range that the flag i adds to it. Left to themselves, the engines
// would also do this to sets such as \W, which holds the Kelvin sign and so would gain k.
func (t *translation) otherCases(first, last rune) string {
	if !t.ignoreCase {
		return ""
	}
	var others strings.Builder
	lastWithCases := rune(unicode.CaseRanges[len(unicode.CaseRanges)-1].Hi)
	for r := first; r <= min(last, lastWithCases); r++ {
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			if other < first || other > last {
				others.WriteString(literal(other))
			}
		}
	}
	return others.String()
}

var (
	countForm    = regexp.MustCompile(`^(\d+(?:,\d*)?)\}`)
	leadingZeros = regexp.MustCompile(`\b0+(\d)`)
)

func (t *translation) item() {
	switch r := t.next(); {
	case t.extended && strings.ContainsRune(" \t\n\v\f\r", r):
	case t.extended && r == '#':
		_, t.rest, _ = strings.Cut(t.rest, "\n")
	case r == '\\':
		t.escape()
	case r == '[':
		t.class()
	case r == '(':
		t.openGroup()
	case r == ')':
		t.closeGroup()
	case r == '|':
		t.write("|")
	case r == '*' || r == '+' || r == '?':
		t.repeat(string(r), false)
	case r == '{' && countForm.MatchString(t.rest):
		t.repeatByCount()
	case r == '.' && t.dotAll:
		t.write("(?s:.)")
	case r == '.':
		t.write(".")
	case r == '^' && t.multiline:
		// No line begins after a newline that ends the text.
		t.seesFinalNewline = true
		t.anchor("(?m:^)", `(?:\A|(?<=\n)(?!\z))`)
	case r == '^':
		t.anchor(`\A`, `\A`)
	case r == '$' && t.multiline:
		t.anchor("(?m:$)", "(?m:$)")
	case r == '$':
		t.endOfText()
	default:
		t.character(r)
	}
}

// anchor writes what matches a place and no character. The engines would let it be repeated, and PCRE does not.
func (t *translation) anchor(linear, backtracking string) {
	t.writeEach(linear, backtracking)
	t.unrepeatableAt = t.backtracking.Len()
}

// endOfText also matches just before a last newline.
func (t *translation) endOfText() {
	t.seesFinalNewline = true
	t.anchor(`\z`, `\Z`)
}

func (t *translation) repeatByCount() {
	const maxCount = 65535
	counts, _ := t.take(countForm)
	counts = leadingZeros.ReplaceAllString(counts, "$1") // Go would take {01} for plain text
	least, most, isRange := strings.Cut(counts, ",")
	for _, count := range []string{least, most} {
		if n, _ := strconv.Atoi(count); n > maxCount {
			t.fail("a repetition may count to at most 65535")
		}
	}
	t.repeat("{"+counts+"}", !isRange || least == most)
}

func (t *translation) repeat(quantifier string, isFixed bool) {
	if t.backtracking.Len() == t.unrepeatableAt {
		t.fail(quantifier + " follows nothing that can be repeated")
	}
	if t.lookingBehind && !isFixed {
		t.fail("a look-behind must have a fixed length")
	}
	t.write(quantifier)
	if t.skip("?") {
		t.write("?")
	} else if t.skip("+") {
		t.writeBacktracking("+")
	}
}

var (
	namedGroupForm     = regexp.MustCompile(`^\?(?:P?<([A-Za-z_]\w*)>|'([A-Za-z_]\w*)')`)
	namedReferenceForm = regexp.MustCompile(`^\?P=(\w+)\)`)
	conditionForm      = regexp.MustCompile(`^\?\((?:([+-]?\d+)|<(\w+)>|'(\w+)')\)`)
	assertionForm      = regexp.MustCompile(`^(\?(?:<?[=!]|>))`)
	flagsForm          = regexp.MustCompile(`^\?([imsx]*(?:-[imsx]*)?[:)])`)
	commentForm        = regexp.MustCompile(`^\?#[^)]*\)`)
	// Verbs, recursion, callouts, branch resets, other conditions and rare flags.
	unsupportedGroupForm = regexp.MustCompile(`^(\*[A-Za-z:]\w*|\?(?:[R&|C(^\d]|P>|[+-]\d|[imsx-]*[nJU]))`)
)

func (t *translation) openGroup() {
	if _, ok := t.take(commentForm); ok {
		return
	}
	if name, ok := t.take(namedReferenceForm); ok {
		t.writeReference(name)
		return
	}
	if flags, ok := t.take(flagsForm); ok {
		t.changeFlags(flags)
		return
	}
	t.outer = append(t.outer, t.mode)
	if name, ok := t.take(namedGroupForm); ok {
		t.nameNextGroup(name)
	} else if kind, ok := t.take(assertionForm); ok {
		if kind != "?>" {
			t.lookingBehind = strings.HasPrefix(kind, "?<")
		}
		t.writeBacktracking("(" + kind)
		return
	} else if group, ok := t.take(conditionForm); ok {
		t.writeBacktracking(fmt.Sprintf("(?(%d)", t.groupNumber(group)))
		return
	} else if syntax, ok := t.take(unsupportedGroupForm); ok {
		t.refuse("(" + syntax)
	} else if t.skip("?") {
		t.fail("(? begins no kind of group")
	}
	t.groups++
	t.write("(")
	t.unrepeatableAt = t.backtracking.Len()
}

func (t *translation) nameNextGroup(name string) {
	if t.names[name] != 0 {
		t.fail("two groups are named " + name)
	}
	if t.names == nil {
		t.names = map[string]int{}
	}
	t.names[name] = t.groups + 1
}

// changeFlags takes "i-s)", which lasts to the end of the open group, or "i-s:", which opens one.
func (t *translation) changeFlags(flags string) {
	if strings.HasSuffix(flags, ":") {
		t.outer = append(t.outer, t.mode)
		t.write("(?:")
	}
	t.unrepeatableAt = t.backtracking.Len()
	on := true
	for _, flag := range flags {
		on = on && flag != '-'
		t.set(flag, on)
	}
}

func (t *translation) closeGroup() {
	last := len(t.outer) - 1
	if last < 0 {
		t.fail("a ) closes nothing")
		return
	}
	t.mode, t.outer = t.outer[last], t.outer[:last]
	t.write(")")
}

// groupNumber reads a group's name, its number, or its distance from here, such as -1.
func (t *translation) groupNumber(group string) int {
	n, err := strconv.Atoi(group)
	switch {
	case err != nil:
		n = t.names[group]
	case group[0] == '-':
		n += t.groups + 1
	case group[0] == '+':
		n += t.groups
	}
	if n <= 0 {
		t.fail("there is no group " + group + " before the reference to it")
	}
	return n
}

func (t *translation) writeReference(group string) {
	reference := fmt.Sprintf(`\k<%d>`, t.groupNumber(group))
	if t.ignoreCase {
		reference = "(?i:" + reference + ")"
	}
	t.writeBacktracking(reference)
}
