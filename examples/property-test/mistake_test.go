package accounts

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/internal/proptest"
)

// This file runs the property on the faulty SignUp, and passes if it fails. You need none of it.

func TestMain(m *testing.M) { proptest.Main(m) }

func TestTheMistakeIsFoundAndShrunk(t *testing.T) {
	// Shrinking then ends when it has nothing left to try, however slow the machine.
	require.NoError(t, flag.Set("rapid.shrinktime", "10m"))
	report := &recorder{T: t}
	rapid.Check(report, namesAreUnique(Service.SignUp).Run)
	require.Contains(t, report.text.String(), "two accounts are named")

	t.Log(report.history)
	steps := strings.Split(report.history, "\n")[1:]
	require.LessOrEqual(t, len(steps), 5, "a split, a move and a few sign-ups are enough")
}

// A recorder takes rapid's report in place of the test.
type recorder struct {
	*testing.T
	text    strings.Builder
	history string
}

func (r *recorder) Errorf(format string, args ...any) { r.Logf(format, args...) }

func (r *recorder) Logf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if r.text.WriteString(text); strings.HasPrefix(text, "history") {
		r.history = text
	}
}
