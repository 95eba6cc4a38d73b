package regex

import (
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// sharedSyntax matches patterns that mean the same to PCRE and to Go, on a text without newlines.
var sharedSyntax = regexp.MustCompile(`^(?:[$^]|(?:[\w .é]|\\[dDwW.]|\[\^?\w(?:-\w)?\w?\])[*+?]?|[()|]|\(\?:|\)[*+?])*$`)

// FuzzTranslate holds a pattern's two translations to each other, to its prefix, and to Go's reading of it.
func FuzzTranslate(f *testing.F) {
	for _, seed := range [][3]string{
		{`^ab*(c|d)+\.e?$`, "", "abbdc."}, {`(?:[a-c]+|\d\W)*é`, "i", "B1 É"}, {`^b$`, "m", "a\nb\n"},
		{`^a b # c`, "x", "ab"}, {`\A\Qa.\E{1,2}?\Z`, "", "a..\n"}, {`a.\b\B(?i)b(?-i:c)`, "s", "a\nBc"},
		{`[^\W_][[:upper:]\-\x{e9}][\p{Greek}\s]`, "i", "kÉα"}, {`\101\o{102}\cA\h\v\N\PL`, "", "AB\x01 \nx1"},
		{`(?<n>a)(?=b)\k<n>?(?(1)b|c)(?<!x)\g{-1}*+`, "", "ab"}, {`(?>a+)(?#note)\R\X`, "u", "a\r\né"},
		{`(?<n>?)`, "", ""}, {`^a\E*`, "", "b"}, {`^a(?#)?`, "", "b"}, {`a{01,002}`, "", "a"},
		{`\p{Any}[\P{Any}a]`, "", "aa"}, {`\p{LC}\P{Cn}\p{C}?\p{Old_Italic}?`, "", "aa"},
	} {
		f.Add(seed[0], seed[1], seed[2])
	}
	f.Fuzz(func(t *testing.T, pattern, flags, text string) {
		if !utf8.ValidString(text) || len(text) > 100 || len(pattern) > 200 {
			return
		}
		quoted, err := Compile(regexp.QuoteMeta(text), "")
		require.NoError(t, err)
		whole, err := quoted.First(text)
		require.NoError(t, err)
		require.Equal(t, []int{0, len(text)}, whole)

		r, err := Compile(pattern, flags)
		if err != nil {
			require.Contains(t, []mongoerr.Code{CodeInvalid, CodeInvalidFlag, mongoerr.CommandNotSupported}, mongoerr.CodeOf(err))
			return
		}
		engine, err := r.backtracking()
		require.NoError(t, err, "only the linear engine accepts the pattern")
		engine.MatchTimeout = 200 * time.Millisecond
		all, err := r.All(text)
		if err != nil {
			require.ErrorIs(t, err, mongoerr.OperationFailed)
			return
		}
		engine.MatchTimeout = maxMatchTime
		found, err := r.Matches(text)
		require.NoError(t, err)
		require.Equal(t, len(all) > 0, found, "the engines disagree")
		if found {
			require.True(t, strings.HasPrefix(text, r.Prefix()), "the prefix is %q", r.Prefix())
		}
		if sharedSyntax.MatchString(pattern) && (flags == "" || flags == "s") && !strings.Contains(text, "\n") {
			if want, err := regexp.MatchString(pattern, text); err == nil {
				require.Equal(t, want, found, "Go disagrees")
			}
		}
	})
}
