package conformance_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/internal/conformance"
)

func parse(t *testing.T, text string) *conformance.Transcript {
	path := filepath.Join(t.TempDir(), "transcript.jsonl")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	transcript, err := conformance.Read(path)
	require.NoError(t, err)
	return transcript
}

func written(t *testing.T, transcript *conformance.Transcript) string {
	path := filepath.Join(t.TempDir(), "transcript.jsonl")
	require.NoError(t, transcript.Write(path))
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func check(t *testing.T, transcript *conformance.Transcript) conformance.Report {
	report, err := conformance.Check(t.Context(), transcript, simulator(t, transcript.Header, "8.0"))
	require.NoError(t, err)
	return report
}

func TestARecordingStatesASharedAnswerOnce(t *testing.T) {
	transcript := parse(t, `{"versions":["8.0"],"shards":1}
{"case":"count"}
{"run":{"count":"c"}}
{"run":{"insert":"c","documents":[{}]},"only":["5.0"]}
{"run":{"count":"c"}}`)
	for _, version := range []string{"8.0", "5.0"} {
		server := simulator(t, transcript.Header, version)
		require.NoError(t, conformance.NewRecording(transcript).Run(t.Context(), server))
	}
	assert.Equal(t, `{"versions":["8.0","5.0"],"shards":1}
{"case":"count"}
{"run":{"count":"c"},"want":{"exact":{"n":0,"ok":1}}}
{"run":{"insert":"c","documents":[{}]},"only":["5.0"],"want":{"exact":{"n":1,"ok":1}}}
{"run":{"count":"c"},"wants":{"8.0":{"exact":{"n":0,"ok":1}},"5.0":{"exact":{"n":1,"ok":1}}}}
`, written(t, transcript))
}

func TestMarksFollowTheSimulator(t *testing.T) {
	transcript := parse(t, `{"versions":["8.0","7.0","5.0"],"shards":1}
{"case":"healed"}
{"run":{"count":"c"},"want":{"exact":{"n":0,"ok":1}},"fails":{"8.0 7.0 5.0":"old"}}
{"case":"broken"}
{"run":{"count":"c"},"want":{"exact":{"n":3,"ok":1}}}`)
	report := check(t, transcript)
	assert.Equal(t, conformance.Tally{Cases: 2, Agreeing: 1}, report.Tally)
	require.Len(t, report.Findings, 2)
	assert.False(t, report.Findings[0].Expected())
	assert.False(t, report.Findings[1].Expected())
	assert.Contains(t, report.Findings[1].Difference, `got  {"n":0,"ok":1}`)

	report.ClearMarks()
	report.AddMarks("new")
	assert.Equal(t, `{"versions":["8.0","7.0","5.0"],"shards":1}
{"case":"healed"}
{"run":{"count":"c"},"want":{"exact":{"n":0,"ok":1}},"fails":{"7.0 5.0":"old"}}
{"case":"broken"}
{"run":{"count":"c"},"want":{"exact":{"n":3,"ok":1}},"fails":{"8.0":"new"}}
`, written(t, transcript))
	assert.Equal(t, conformance.Tally{Cases: 2, Agreeing: 1, Known: 1}, check(t, transcript).Tally)
}
