package generate_test

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/internal/conformance"
	"github.com/shardarium/shardarium/internal/conformance/generate"
)

// question is a step as written in a file, without its answer.
func question(t *testing.T, step conformance.Step) string {
	step.Want, step.Wants, step.Fails = nil, nil, nil
	text, err := json.Marshal(step)
	require.NoError(t, err)
	return string(text)
}

func TestRecordingsAreOfSeedOne(t *testing.T) {
	for name, generated := range generate.Suite(1, generate.KeptCases) {
		recorded, err := conformance.Read(filepath.Join("..", "testdata", "generated", name))
		require.NoError(t, err)
		require.Equal(t, generated.Header, recorded.Header, name)
		require.Equal(t, len(generated.Steps), len(recorded.Steps), name)
		for i, step := range recorded.Steps {
			require.Equal(t, question(t, generated.Steps[i]), question(t, step), "%s:%d", name, i+2)
			answers, err := json.Marshal([]any{step.Want, step.Wants})
			require.NoError(t, err)
			assert.NotContains(t, string(answers), `{"varies":true}`, "%s:%d: MongoDB's answer is not determined", name, i+2)
		}
	}
}

func TestOtherSeedsGiveOtherValidSteps(t *testing.T) {
	first := generate.Suite(1, generate.KeptCases)
	for name, other := range generate.Suite(2, generate.KeptCases) {
		assert.NotEqual(t, first[name].Steps, other.Steps, name)
		_, err := json.Marshal(other.Steps)
		assert.NoError(t, err, name)
	}
}
