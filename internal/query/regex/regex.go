// Package regex runs MongoDB's regular expressions, which are PCRE's, with UTF-8 on and with
// \d, \w, \s and \b knowing only ASCII.
//
// A pattern is translated for two engines. Go's own runs in linear time, and serves wherever it gives
// PCRE's answer. A backtracking one serves the rest: look-around, back-references, atomic groups and
// conditions. What neither has, such as recursion, is refused by name.
package regex

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// The codes that a filter gives. Expressions have their own for the first.
const (
	CodeInvalid     mongoerr.Code = 51091
	CodeInvalidFlag mongoerr.Code = 51108
)

const (
	// maxLength is MongoDB's limit on a pattern, in bytes.
	maxLength = 32764
	// maxStackSlots bounds the memory of one backtracking match.
	maxStackSlots = 1 << 24
	// maxMatchTime ends a match that backtracks without end. The engine cannot count its steps, so
	// this is wall time. It can only turn an answer into an error, never into another answer.
	maxMatchTime = 5 * time.Second
)

// A Regex is a compiled pattern. It is safe for concurrent use.
type Regex struct {
	pattern, flags string
	size           int

	linear *regexp.Regexp // nil if the pattern needs backtracking
	// seesFinalNewline says that linear is wrong about a text that ends in a newline.
	seesFinalNewline bool
	// repeatsNothing says that linear may be wrong about where a match and its groups lie. It skips
	// a last, empty turn of a loop such as (a*)*, which PCRE takes.
	repeatsNothing bool
	backtracking   func() (*regexp2.Regexp, error)
}

// Compile reads a pattern with any of the flags i, m, s, u and x.
func Compile(pattern, flags string) (*Regex, error) {
	if len(pattern) > maxLength {
		return nil, mongoerr.New(mongoerr.BadValue, "a regular expression may be at most %d bytes long", maxLength)
	}
	t, err := translate(pattern, flags)
	if err != nil {
		return nil, err
	}
	r := &Regex{pattern: pattern, flags: flags, size: len(pattern), seesFinalNewline: t.seesFinalNewline}
	forBacktracking := t.backtracking.String()
	r.backtracking = sync.OnceValues(func() (*regexp2.Regexp, error) {
		compiled, err := regexp2.Compile(forBacktracking, regexp2.OptionMaxBacktrackingStackSize(maxStackSlots))
		if err != nil {
			return nil, invalid(pattern, "its groups, ranges or repetitions do not fit together")
		}
		compiled.MatchTimeout = maxMatchTime
		return compiled, nil
	})
	if !t.needsBacktracking {
		r.compileLinear(t.linear.String())
	}
	if r.linear == nil {
		if _, err := r.backtracking(); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// compileLinear leaves the pattern to the other engine if writing out its repetitions would make it huge.
func (r *Regex) compileLinear(pattern string) {
	const maxSize = 1 << 17
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return
	}
	if size := expandedSize(tree); size <= maxSize {
		r.size = size
		r.repeatsNothing = repeatsNothing(tree)
		r.linear, _ = regexp.Compile(pattern)
	}
}

func expandedSize(tree *syntax.Regexp) int {
	size := 1 + len(tree.Rune)
	for _, sub := range tree.Sub {
		size += expandedSize(sub)
	}
	return size * max(1, tree.Min, tree.Max)
}

func repeatsNothing(tree *syntax.Regexp) bool {
	isLoop := tree.Op == syntax.OpStar || tree.Op == syntax.OpPlus || tree.Op == syntax.OpRepeat
	return isLoop && mayBeEmpty(tree.Sub[0]) || slices.ContainsFunc(tree.Sub, repeatsNothing)
}

func mayBeEmpty(tree *syntax.Regexp) bool {
	switch tree.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return false
	case syntax.OpStar, syntax.OpQuest:
		return true
	case syntax.OpRepeat:
		return tree.Min == 0 || mayBeEmpty(tree.Sub[0])
	case syntax.OpAlternate:
		return slices.ContainsFunc(tree.Sub, mayBeEmpty)
	}
	return !slices.ContainsFunc(tree.Sub, func(sub *syntax.Regexp) bool { return !mayBeEmpty(sub) })
}

func invalid(pattern, why string) error {
	return mongoerr.New(CodeInvalid, "the regular expression /%s/ is malformed: %s", pattern, why)
}

// Size measures the memory that the compiled pattern takes, in steps of its program.
func (r *Regex) Size() int { return r.size }

func (r *Regex) isLinearOn(text string) bool {
	return r.linear != nil && (!r.seesFinalNewline || !strings.HasSuffix(text, "\n"))
}

// Matches reports whether the pattern occurs in text. It fails if finding out takes too much work.
func (r *Regex) Matches(text string) (bool, error) {
	if r.isLinearOn(text) {
		return r.linear.MatchString(text), nil
	}
	engine, err := r.backtracking()
	if err != nil {
		return false, err
	}
	found, err := engine.MatchString(text)
	if err != nil {
		return false, r.tooMuchWork()
	}
	return found, nil
}

// tooMuchWork replaces the engine's error, which may quote the text.
func (r *Regex) tooMuchWork() error {
	return mongoerr.New(mongoerr.OperationFailed,
		"the regular expression /%s/ backtracks too much; avoid a repetition inside a repetition", r.pattern)
}

// First returns the first match, or nil. As in the regexp package, a match is pairs of byte offsets:
// one for the whole, and one for each group, which is -1, -1 if the group took no part.
func (r *Regex) First(text string) ([]int, error) {
	if r.isLinearOn(text) && !r.repeatsNothing {
		return r.linear.FindStringSubmatchIndex(text), nil
	}
	matches, err := r.find(text, 1)
	if len(matches) == 0 {
		return nil, err
	}
	return matches[0], nil
}

// All returns the matches that $regexFindAll does. Each search begins where the last match ended, or
// one character later if that was empty, and none but the first begins at the end of the text.
func (r *Regex) All(text string) ([][]int, error) { return r.find(text, len(text)+1) }

func (r *Regex) find(text string, limit int) ([][]int, error) {
	engine, err := r.backtracking()
	if err != nil {
		return nil, err
	}
	runes := []rune(text)
	offsets := make([]int, 0, utf8.RuneCountInString(text)+1)
	for offset := range text {
		offsets = append(offsets, offset)
	}
	offsets = append(offsets, len(text))

	var matches [][]int
	for start := 0; len(matches) < limit && (start == 0 || start < len(runes)); {
		m, err := engine.FindRunesMatchStartingAt(runes, start)
		if err != nil {
			return nil, r.tooMuchWork()
		}
		if m == nil {
			break
		}
		var pairs []int
		for _, group := range m.Groups() {
			if len(group.Captures) == 0 {
				pairs = append(pairs, -1, -1)
			} else {
				pairs = append(pairs, offsets[group.RuneIndex], offsets[group.RuneIndex+group.RuneLength])
			}
		}
		matches = append(matches, pairs)
		start = m.RuneIndex + max(m.RuneLength, 1)
	}
	return matches, nil
}
