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

func TestSpreadAllowsATenthOfTheDocumentsAndAQuarterOfTheChunks(t *testing.T) {
	recorded := newSpread([]int64{60, 40}, 8, 0)
	assert.True(t, recorded.holds(newSpread([]int64{70, 30}, 10, 0)))
	assert.False(t, recorded.holds(newSpread([]int64{71, 29}, 8, 0)))
	assert.False(t, recorded.holds(newSpread([]int64{60, 40}, 11, 0)))
	assert.False(t, recorded.holds(newSpread([]int64{60, 40}, 8, 1)))
}

func TestACaseFailsAtItsFirstDisagreement(t *testing.T) {
	one, two := answer{exact: toJSON(1)}, answer{exact: toJSON(2)}
	wantOne := &want{Exact: one.exact}
	steps := []Step{
		{Case: "agrees"}, {line: 3, Want: wantOne},
		{Case: "differs"}, {line: 5, Want: wantOne}, {line: 6, Want: wantOne}, {line: 7, Want: wantOne},
		{Case: "unrecorded"}, {line: 9},
		{Case: "broken"}, {line: 11},
	}
	answers := []answer{{}, one, {}, two, two, one, {}, one, {}, {err: errors.New("no reply")}}
	assert.Equal(t, []Outcome{
		{Case: "agrees"},
		{"differs", 5, "want 1\n\tgot  2 "},
		{"unrecorded", 9, "the step was never recorded"},
		{"broken", 11, "no reply"},
	}, judge(steps, answers))
}
