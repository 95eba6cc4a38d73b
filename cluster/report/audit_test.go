package report_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shardarium/shardarium/cluster/audit"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
)

func TestAuditPageGivesNoVerdictThatItCannotSupport(t *testing.T) {
	finding := func(kind audit.Kind, shape string, accepted bool) audit.Finding {
		return audit.Finding{
			Kind: kind, Severity: kind.Severity(), Shape: shape, Problem: "So.", Cure: "Do.", Accepted: accepted,
			Origin: audit.Origin{Example: "a user's secret"},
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
			"one kind of operation gets slower", scene.Care,
		},
		{audit.Report{Operations: seen, Findings: []audit.Finding{
			finding(audit.KeyChange, "a", false), finding(audit.UniqueIndex, "b", false), finding(audit.Scatter, "c", false),
		}}, "2 kinds of operation fail", scene.Bad},
	} {
		html, r := pageOf(t, report.WriteAudit, &c.Report)
		assert.Contains(t, r.Headline, c.headline)
		assert.Equal(t, c.tone, r.Tone, c.headline)
		assert.NotContains(t, html, "secret", "the page quotes no values from the application")
	}
}
