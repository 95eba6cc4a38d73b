package expr_test

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A tally counts how our answers compare with MongoDB's.
type tally struct {
	Agree       int // the same value in the same type, or the same code
	Unsupported int // we refuse it by name
	OtherCode   int // both refuse it
	Refused     int // only we refuse it
	Wrong       int // we give a value that MongoDB does not
}

// recordings gives each file in testdata with its known disagreements. Run with -v to see them.
var recordings = map[string]tally{
	"5.0.jsonl.gz":                     {Agree: 990, Unsupported: 14, OtherCode: 2, Refused: 1, Wrong: 6},
	"7.0.jsonl.gz":                     {Agree: 999, Unsupported: 14},
	"8.0-clocks-and-decimals.jsonl.gz": {Agree: 2222, Unsupported: 63, Wrong: 1},
	"8.0-more.jsonl.gz":                {Agree: 4974, Unsupported: 23, OtherCode: 1, Wrong: 2},
	"8.0.jsonl.gz":                     {Agree: 3389, Unsupported: 23, OtherCode: 1},
}

func TestRecordedAnswers(t *testing.T) {
	if *recordFrom != "" {
		record(t, *recordFrom, *recordFile)
	}
	if *recordFile != "" {
		t.Logf("%+v", replay(t, *recordFile))
		return
	}
	for name, want := range recordings {
		t.Run(name, func(t *testing.T) { assert.Equal(t, want, replay(t, filepath.Join("testdata", name))) })
	}
}

func TestEveryOperatorIsRecorded(t *testing.T) {
	var succeeded strings.Builder
	for name := range recordings {
		for _, a := range readRecording(t, filepath.Join("testdata", name)) {
			if a.Code == 0 {
				succeeded.WriteString(rawbson.Format(a.Expression))
			}
		}
	}
	for name := range expr.Operators() {
		assert.True(t, strings.Contains(succeeded.String(), "{"+name+":"), name)
	}
}

func replay(t *testing.T, path string) (counts tally) {
	for _, a := range readRecording(t, path) {
		got, err := evaluate(a.Expression, a.Document, &expr.Env{Version: a.Version})
		want := "error " + strconv.Itoa(a.Code)
		if a.Code == 0 {
			want = exactly(a.Result.Lookup("v"))
		}
		var verdict string
		switch {
		case err == nil && exactly(got) == want, err != nil && int(mongoerr.CodeOf(err)) == a.Code:
			counts.Agree++
			continue
		case err == nil:
			counts.Wrong++
			verdict = "wrong: " + exactly(got)
		case errors.Is(err, mongoerr.CommandNotSupported):
			counts.Unsupported++
			verdict = "unsupported: " + err.Error()
		case a.Code != 0:
			counts.OtherCode++
			verdict = "other code: " + err.Error()
		default:
			counts.Refused++
			verdict = "refused: " + err.Error()
		}
		t.Logf("%s on %s: want %s; %s", rawbson.Format(a.Expression), rawbson.FormatDocument(a.Document), want, verdict)
	}
	return counts
}

// exactly prints a value with its type and all of its digits.
func exactly(v bson.RawValue) string {
	if value.IsMissing(v) {
		return "missing"
	}
	return strings.ReplaceAll(v.String(), `\ufffd`, "\ufffd") // a recording has this in place of broken UTF-8
}

func evaluate(spec bson.RawValue, doc bson.Raw, env *expr.Env) (bson.RawValue, error) {
	e, err := expr.Compile(spec, env)
	if err != nil {
		return value.Missing, err
	}
	return e.Eval(doc)
}

func parse(t testing.TB, text string) bson.Raw {
	doc, err := rawbson.ParseShell(text)
	require.NoError(t, err, text)
	return doc
}
