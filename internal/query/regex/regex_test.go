package regex

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/proptest"
)

// What each piece of syntax matches on MongoDB is recorded in ../testdata/regex.txt.

func TestMain(m *testing.M) { proptest.Main(m) }

func TestMatchesAreByteOffsets(t *testing.T) {
	for _, test := range []struct {
		pattern, text string
		want          [][]int
	}{
		{`(?<n>é)(x)?(b)`, "aéb", [][]int{{1, 4, 1, 3, -1, -1, 3, 4}}},
		{`(?<=é)b`, "ébéb", [][]int{{2, 3}, {5, 6}}},
		{`a*`, "baab", [][]int{{0, 0}, {1, 3}, {3, 3}}},
		{`a$`, "a\n", [][]int{{0, 1}}},
		{``, "", [][]int{{0, 0}}},
	} {
		r, err := Compile(test.pattern, "")
		require.NoError(t, err)
		all, err := r.All(test.text)
		require.NoError(t, err)
		assert.Equal(t, test.want, all, test.pattern)
		first, err := r.First(test.text)
		require.NoError(t, err)
		assert.Equal(t, test.want[0], first, test.pattern)
	}
}

func TestTheEnginesAgree(t *testing.T) {
	pieces := strings.Fields(`a B é . \s \S \w \W \d \b \B ^ $ \Z [a-c] [^\s] [\W\d] [[:upper:]] \p{Lu} (a|b) (?i) (?-i)
		(?s:.) a* b+? \n? x{1,2} | \Q.\E \h \v`)
	rapid.Check(t, func(t *rapid.T) {
		pattern := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 4).Draw(t, "pattern"), "")
		r, err := Compile(pattern, rapid.SampledFrom([]string{"", "i", "m", "s"}).Draw(t, "flags"))
		require.NoError(t, err)
		require.NotNil(t, r.linear)
		for range 10 {
			text := rapid.StringOfN(rapid.RuneFrom([]rune("abBéÉx1. \n\v")), 0, 4, -1).Draw(t, "text")
			quick, err := r.First(text)
			require.NoError(t, err)
			slow, err := r.find(text, 1)
			require.NoError(t, err)
			require.Equal(t, quick, append(slow, nil)[0])
		}
	})
}

func TestEndlessBacktrackingIsStopped(t *testing.T) {
	r, err := Compile(`^(?=a)(a|aa|a?)+\1$`, "")
	require.NoError(t, err)
	engine, err := r.backtracking()
	require.NoError(t, err)
	require.Equal(t, maxMatchTime, engine.MatchTimeout)
	engine.MatchTimeout = time.Millisecond
	_, err = r.Matches(strings.Repeat("a", 100) + "!")
	assert.ErrorIs(t, err, mongoerr.OperationFailed)
}

func TestWhatNeitherEngineHasIsRefusedByName(t *testing.T) {
	for pattern, name := range map[string]string{`a\Kb`: `\K`, `(a(?1)?)`: "(?1", `(*UCP)\w`: "(*UCP", `\p{Xan}`: "Xan"} {
		_, err := Compile(pattern, "")
		assert.ErrorIs(t, err, mongoerr.CommandNotSupported)
		assert.ErrorContains(t, err, name)
	}
}
