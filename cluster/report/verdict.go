package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/report/internal/page"
	"github.com/shardarium/shardarium/internal/javascript"
)

var gradeWords = map[advisor.Grade]string{
	advisor.NeedsCare: "needs care", advisor.Poor: "is poor", advisor.RuledOut: "is ruled out",
}

// verdictOf explains the first key of a ranking, and then each thing that is wrong with it.
func verdictOf(a *advisor.Advice, what string) []page.Finding {
	best := a.Candidates[0]
	what, _, _ = strings.Cut(what, " It needs care:") // the findings that follow say so
	verdict := page.Finding{
		Tone: gradeTones[best.Grade],
		What: sentence(cmp.Or(what, fmt.Sprintf("%s: %s", brief(best.Key.String()), best.Verdict))),
		Why:  sentence(strings.TrimSpace(fmt.Sprintf("It was tried because %s. %s %s", best.Reason, a.Why, onPoorKeys(a)))),
		Do:   "Shard on it, with the command below.",
	}
	switch best.Grade {
	case advisor.Poor, advisor.RuledOut:
		verdict.Do = "Do not shard on it as it is. Apply the cures below, or try keys of your own with `--key`."
	case advisor.NeedsCare:
		verdict.Do = "See to the points below, and then shard on it with the command that follows them."
	}
	if len(a.Ties) > 0 {
		verdict.Do += " A tied key will do as well, if your future queries suit it better."
	}
	findings := []page.Finding{verdict}
	for _, f := range best.Findings {
		if f.Grade != advisor.Good && f.Kind != advisor.NoIndex {
			findings = append(findings, page.Finding{
				Tone: gradeTones[f.Grade], What: sentence(fmt.Sprintf("This key %s: %s", gradeWords[f.Grade], f.Kind)),
				Why: sentence(f.Evidence), Do: sentence(cmp.Or(f.Cure, "Weigh it against the other keys below")),
			})
		}
	}
	return findings
}

// onPoorKeys counts the faults of the keys after the first.
func onPoorKeys(a *advisor.Advice) string {
	var faults []advisor.Kind
	keys, poor := map[advisor.Kind]int{}, 0
	for _, c := range a.Candidates[1:] {
		if c.Grade != advisor.Poor {
			continue
		}
		poor++
		kind := c.Findings[0].Kind // the gravest
		if keys[kind] == 0 {
			faults = append(faults, kind)
		}
		keys[kind]++
	}
	if poor < 2 {
		return ""
	}
	var counts []string
	for _, kind := range faults {
		counts = append(counts, fmt.Sprintf("%s (%d)", kind, keys[kind]))
	}
	return fmt.Sprintf("Of the others, %d are poor: %s.", poor, strings.Join(counts, ", "))
}

// commandSections give the commands that shard a collection on the first key, unless that is a poor one.
func commandSections(a *advisor.Advice) (short, whole []page.Section) {
	best := a.Candidates[0]
	if best.Grade == advisor.Poor || best.Grade == advisor.RuledOut {
		return nil, nil
	}
	plan, lead := a.Plan(best), "For mongosh."
	if !strings.Contains(plan.Namespace, ".") {
		plan.Namespace = "DATABASE.COLLECTION"
		lead += " The input did not name the collection, so put its name in."
	}
	script, err := plan.Script()
	if err != nil {
		return []page.Section{{Title: "The command", Lead: sentence("There is none: " + err.Error())}}, nil
	}
	title := "Shard on " + brief(best.Key.String())
	command, err := shortCommand(plan)
	if err != nil || len(plan.Zones)+len(plan.Presplits) > 0 {
		return []page.Section{{Title: title, Lead: lead, Code: script}}, nil
	}
	return []page.Section{{Title: title, Lead: lead, Code: command}}, []page.Section{
		{
			Title:  "A longer script, with checks",
			Folded: true,
			Code:   script,
			Lead: "It allows for a default collation, an existing index and the chunk size. `--script` writes " +
				"it to a file.",
		},
	}
}

func shortCommand(plan advisor.Plan) (string, error) {
	database, collection, _ := strings.Cut(plan.Namespace, ".")
	names := []string{database, collection, plan.Namespace}
	for i, name := range names {
		quoted, err := javascript.String(name)
		if err != nil {
			return "", err
		}
		names[i] = quoted
	}
	key, err := javascript.Document(plan.Key.Document())
	const commands = `db.getSiblingDB(%[1]s).getCollection(%[2]s).createIndex(%[4]s)
sh.enableSharding(%[1]s)
sh.shardCollection(%[3]s, %[4]s)`
	return fmt.Sprintf(commands, names[0], names[1], names[2], key), err
}
