package audit

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/shardarium/shardarium/internal/prose"
)

const pageWidth = 100

var headings = map[Severity]string{
	Fails:  "Fails once sharded",
	Risky:  "Gives other answers once sharded",
	Slower: "Slower once sharded",
}

type page struct{ strings.Builder }

// unbroken matches what stays on one line: a word, or a short document such as a shard key.
var unbroken = regexp.MustCompile(`(?:\{[^{}]{0,60}\}|\S)+`)

// say adds a paragraph. Its later lines are indented as far as the label reaches.
func (p *page) say(label, paragraph string) {
	words := unbroken.FindAllString(prose.Printable(paragraph), -1)
	if words == nil {
		return
	}
	line := label + words[0]
	for _, word := range words[1:] {
		if utf8.RuneCountInString(line+" "+word) > pageWidth {
			p.WriteString(line + "\n")
			line = strings.Repeat(" ", len(label)) + word
		} else {
			line += " " + word
		}
	}
	p.WriteString(line + "\n")
}

func (p *page) heading(title string) { p.WriteString("\n" + title + "\n") }

// String prints the report for a terminal.
func (r *Report) String() string {
	var p page
	p.summary(r)
	p.findings(r.Unaccepted(Slower))
	if len(r.Refused) > 0 {
		p.heading("Not supported by Shardarium, and so not judged")
	}
	for _, refusal := range r.Refused {
		p.say("  ", fmt.Sprintf("%s (%s)", refusal.Feature, prose.Count(refusal.Count, "time")))
		p.origin(refusal.Origin)
	}
	if len(r.UnusedRules) > 0 {
		p.heading("Rules that matched no collection")
		p.say("  ", strings.Join(r.UnusedRules, ", ")+". Check the names, or add tests that use them.")
	}
	if len(r.Notes) > 0 {
		p.heading("Notes")
	}
	for _, note := range r.Notes {
		p.say("  ", note)
	}
	return p.String()
}

func (p *page) summary(r *Report) {
	o := r.Operations
	if o.Total == 0 && len(r.Findings) == 0 {
		p.say("", "No operation was seen, so nothing can be told.")
		return
	}
	open := len(r.Unaccepted(Slower))
	verdict := prose.Count(open, "finding")
	switch {
	case open == 0 && o.Total == o.Unsharded:
		verdict = "No operation was on a sharded collection, so nothing can be told"
	case open == 0:
		verdict = "No findings"
	}
	if accepted := len(r.Findings) - open; accepted > 0 {
		verdict += fmt.Sprintf(", besides %d accepted", accepted)
	}
	p.say("", fmt.Sprintf("%s. MongoDB %s, %s.", verdict, r.Version, prose.Count(r.Shards, "shard")))
	p.say("", fmt.Sprintf("%s in %s: %s single-shard, %s multi-shard, %s scatter-gather, %s unsharded.",
		prose.Count(o.Total, "operation"), prose.Count(len(r.Shapes), "shape"),
		humanize.Comma(o.SingleShard), humanize.Comma(o.MultiShard),
		humanize.Comma(o.ScatterGather), humanize.Comma(o.Unsharded)))
	if t := r.Transactions; t != (Transactions{}) {
		p.say("", fmt.Sprintf("Transactions: %d single-shard, %d multi-shard.", t.SingleShard, t.MultiShard))
	}
	if r.Stir != nil {
		p.say("", fmt.Sprintf("Stirred %s, with seed %d.", prose.Count(r.Stir.Steps, "time"), r.Stir.Seed))
	}
}

func (p *page) findings(findings []Finding) {
	for i, f := range findings {
		if i == 0 || findings[i-1].Severity != f.Severity {
			p.heading(headings[f.Severity])
		} else {
			p.WriteString("\n")
		}
		facts := fmt.Sprintf("%s, %s", f.Kind, prose.Count(f.Count, "time"))
		if f.Code != 0 {
			facts += fmt.Sprintf(", error %d", f.Code)
		}
		p.WriteString(prose.Printable(fmt.Sprintf("  %s %s %s  (%s)", f.Namespace, f.Command, f.Shape, facts)) + "\n")
		p.say("    ", f.Problem)
		p.say("    Cure:    ", f.Cure)
		p.origin(f.Origin)
	}
}

func (p *page) origin(o Origin) {
	p.say("    Example: ", o.Example)
	p.say("    Sent by: ", strings.Join(o.Applications, ", "))
	p.say("    Comment: ", strings.Join(o.Comments, ", "))
	p.say("    At:      ", strings.Join(o.CallSites, ", "))
}

// String prints the seed and the latest steps.
func (s *Stir) String() string {
	var p page
	p.say("", fmt.Sprintf("The cluster was stirred %s, with seed %d. The latest steps:",
		prose.Count(s.Steps, "time"), s.Seed))
	for _, step := range s.Latest {
		p.WriteString("  " + prose.Printable(step) + "\n")
	}
	return p.String()
}
