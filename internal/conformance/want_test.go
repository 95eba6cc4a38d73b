package conformance

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
)

func layout(exact, anyShard string, docs ...int64) answer {
	return answer{exact: json.RawMessage(exact), anyShard: json.RawMessage(anyShard), spread: newSpread(docs, 8, 0)}
}

func TestAgreeKeepsTheStrictestSharedView(t *testing.T) {
	first := layout(`"a"`, `1`, 60, 40)
	for name, c := range map[string]struct {
		second  answer
		loosest string
		want    string
	}{
		"same":                {first, "", `{"exact":"a"}`},
		"same, maybe by luck": {first, "anyShard", `{"anyShard":1}`},
		"other shards":        {layout(`"b"`, `1`, 60, 40), "", `{"anyShard":1}`},
		"other counts":        {layout(`"b"`, `2`, 70, 30), "", `{"spread":{"docs":[[60,70],[30,40]],"chunks":[8,8],"jumbo":[0,0]}}`},
	} {
		assert.JSONEq(t, c.want, string(toJSON(agree([]answer{first, c.second}, c.loosest))), name)
	}
	assert.Equal(t, &want{Varies: true}, agree([]answer{{exact: toJSON(1)}, {exact: toJSON(2)}}, ""))
}

func TestASpreadAllowsOnlyItsStepsSlack(t *testing.T) {
	recorded := newSpread([]int64{60, 40}, 8, 0)
	assert.True(t, recorded.holds(recorded, Slack{}))
	assert.False(t, recorded.holds(newSpread([]int64{61, 39}, 8, 0), Slack{}))

	allowed := Slack{Docs: 10, Chunks: 2}
	assert.True(t, recorded.holds(newSpread([]int64{70, 30}, 10, 0), allowed))
	assert.False(t, recorded.holds(newSpread([]int64{71, 29}, 8, 0), allowed))
	assert.False(t, recorded.holds(newSpread([]int64{60, 40}, 11, 0), allowed))
	assert.False(t, recorded.holds(newSpread([]int64{60, 40}, 8, 1), allowed))
}

func TestAMarkExcusesOnlyItsOwnStepAndVersion(t *testing.T) {
	one, two := answer{exact: toJSON(1)}, answer{exact: toJSON(2)}
	wantOne := &want{Exact: one.exact}
	marked := PerVersion[string]{"8.0": "why"}
	steps := []*Step{
		{Case: "agrees"}, {line: 3, Want: wantOne},
		{Case: "known"}, {line: 5, Want: wantOne, Fails: marked},
		{Case: "widened"}, {line: 7, Want: wantOne, Fails: marked}, {line: 8, Want: wantOne},
		{Case: "known on another version"}, {line: 10, Want: wantOne, Fails: PerVersion[string]{"5.0": "why"}},
		{Case: "recorded on another version"}, {line: 12, Wants: PerVersion[*want]{"5.0": wantOne}},
		{Case: "broken"}, {line: 14},
	}
	answers := []answer{{}, one, {}, two, {}, two, two, {}, two, {}, one, {}, {err: errors.New("no reply")}}
	report := judge("8.0", steps, answers)
	assert.Equal(t, Tally{Cases: 6, Agreeing: 1, Known: 1}, report.Tally)
	var surprises []int
	for _, finding := range report.Findings {
		if !finding.Expected() {
			surprises = append(surprises, finding.Line)
		}
	}
	assert.Equal(t, []int{8, 10, 12, 14}, surprises)
}
