package report_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/cluster/audit"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
)

func TestAuditPageGivesNoVerdictThatItCannotSupport(t *testing.T) {
	finding := func(kind audit.Kind, shape string, accepted bool) audit.Finding {
		return audit.Finding{
			Kind: kind, Severity: kind.Severity(), Shape: shape, Problem: "So.", Cure: "Do.", Accepted: accepted,
		}
	}
	seen := audit.Operations{Total: 9, SingleShard: 9}
	for _, c := range []struct {
		audit.Report
		headline string
		tone     scene.Tone
	}{
		{audit.Report{}, "no operation has reached", scene.Care},
		{audit.Report{Operations: audit.Operations{Total: 9, Unsharded: 9}}, "no operation has reached", scene.Care},
		{audit.Report{Operations: seen, Refused: []audit.Refusal{{Feature: "$where"}}}, "Cannot tell", scene.Care},
		{audit.Report{Operations: seen, Findings: []audit.Finding{finding(audit.Scatter, "a", true)}}, "no harm", scene.Good},
		{
			audit.Report{Operations: seen, Findings: []audit.Finding{finding(audit.Scatter, "a", false)}},
			"1 kind of operation gets slower", scene.Care,
		},
		{audit.Report{Operations: seen, Findings: []audit.Finding{
			finding(audit.KeyChange, "a", false), finding(audit.UniqueIndex, "b", false), finding(audit.Scatter, "c", false),
		}}, "2 kinds of operation fail and 1 gets slower", scene.Bad},
	} {
		_, r := pageOf(t, report.WriteAudit, &c.Report)
		assert.Contains(t, r.Headline, c.headline)
		assert.Equal(t, c.tone, r.Tone, c.headline)
	}
}

func TestAuditPageHasOneRowForAShapeInEveryTestsDatabase(t *testing.T) {
	join := audit.Shape{Wildcard: "t*.c", Command: "aggregate", Shape: "[$lookup h]", Route: audit.SingleShard, Count: 2}
	first, second := join, join
	first.Namespace, second.Namespace = "t1.c", "t2.c"
	_, r := pageOf(t, report.WriteAudit, &audit.Report{
		Shapes: []audit.Shape{first, second},
		Findings: []audit.Finding{{
			Kind: audit.JoinAcrossShards, Severity: audit.Slower, Namespace: "t*.c", Command: join.Command, Shape: join.Shape,
			Problem: "So.", Cure: "Do.",
			Origin: audit.Origin{Example: "aggregate {$lookup: 1}", Applications: []string{"till"}, Comments: []string{"pay"}},
		}},
	})
	assert.Equal(t, "aggregate {$lookup: 1}", r.Findings[0].Example)
	assert.Equal(t, "Sent by till. Comment: pay.", r.Findings[0].Origin)
	rows := r.Sections[0].Table.Rows
	require.Len(t, rows, 1)
	var texts []string
	for _, cell := range rows[0] {
		texts = append(texts, cell.Text)
	}
	assert.Equal(t, []string{"aggregate [$lookup h]", "t*.c", "single-shard", "4", "join-across-shards"}, texts)
}
