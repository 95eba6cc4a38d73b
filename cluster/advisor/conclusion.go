package advisor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
)

// Below this many documents, the conclusion itself warns of how few they are.
const tooFewToTrust = 1000

func (a *Advice) conclude() string {
	best := a.Candidates[0]
	switch {
	case best.Grade == RuledOut && len(a.Candidates) == 1:
		return fmt.Sprintf("%s is ruled out: %s.", best.Key, best.Verdict)
	case best.Grade == RuledOut:
		return "Every key is ruled out."
	case best.Grade == Poor && len(a.Candidates) == 1:
		return fmt.Sprintf("%s is a poor shard key: %s.", best.Key, best.Verdict)
	case best.Grade == Poor:
		return fmt.Sprintf("Every key tried has a fault. The least bad is %s: %s.", best.Key, best.Verdict)
	}
	if i := slices.IndexFunc(best.Findings, func(f Finding) bool { return f.Kind == CannotTell }); i >= 0 {
		return fmt.Sprintf("No fault shows in %s, but the input cannot tell whether it is good. %s",
			best.Key, best.Findings[i].Evidence)
	}
	var care string
	if best.Grade == NeedsCare {
		care = fmt.Sprintf(" It needs care: %s.", best.Verdict)
	}
	switch o := best.Outcome; {
	case o == nil:
		return fmt.Sprintf(
			"The figures show no fault in %s; only a simulation shows its jumbo chunks and its spread.%s", best.Key,
			care)
	case a.Shards == 1:
		return fmt.Sprintf("No fault shows in %s, but one shard cannot show its spread; try several.%s", best.Key, care)
	case !showsSpread(o):
		return fmt.Sprintf("No fault shows in %s, but %s on %s is too little to show its spread; try a larger size.%s",
			best.Key, bytesize.Format(a.Size), prose.Count(a.Shards, "shard"), care)
	}
	if a.Sampled < tooFewToTrust {
		care += fmt.Sprintf(" This rests on only %s.", prose.Count(a.Sampled, "document"))
	}
	queries := "No queries were given, so this says nothing of reads."
	if a.Queries > 0 {
		queries = fmt.Sprintf("%s of the queries go to one shard.", prose.Percent(best.Outcome.Routes.SingleShard))
	}
	verb := "is the best of the keys tried"
	if len(a.Candidates) == 1 {
		verb = "shows no fault"
	} else if len(a.Ties) > 0 {
		verb += ", in a tie with " + prose.Count(len(a.Ties), "other")
	}
	return fmt.Sprintf("%s %s. At %s on %d shards, the busiest takes %s of the inserts and no value is too big to "+
		"move. %s%s",
		best.Key, verb, bytesize.Format(a.Size), a.Shards, prose.Percent(best.Score.Inserts), queries, care)
}

// why names the first key's ties, and what puts it above the key after those.
func (a *Advice) why() string {
	best, rest := a.Candidates[0], a.Candidates[1+len(a.Ties):]
	var sentences []string
	if len(a.Ties) > 0 {
		var names []string
		for _, key := range a.Ties {
			names = append(names, key.String())
		}
		tie := fmt.Sprintf("It ties with %s: nothing in the input tells them apart", prose.FirstFew(names, 3))
		if best.migrated() < a.Candidates[1].migrated() {
			tie += ", and it is first only because the balancer moves less"
		}
		sentences = append(sentences, tie+".")
	}
	if len(rest) > 0 && best.Grade != RuledOut {
		sentences = append(sentences, fmt.Sprintf("It beats %s, %s.", rest[0].Key, a.shortfall(best, rest[0])))
	}
	return strings.Join(sentences, " ")
}

// shortfall says in a clause where a key is worse than the best.
func (a *Advice) shortfall(best, next *Candidate) string {
	if slices.Equal(best.class(), next.class()) && next.meanScore()-best.meanScore() > 0 && best.Score != nil {
		b, n := best.Score, next.Score
		shards := float64(a.Shards)
		switch gap := max(n.Inserts-b.Inserts, n.Data-b.Data); {
		case n.Queries-b.Queries > gap || n.Queries > b.Queries && !next.Outcome.Uneven():
			return fmt.Sprintf("under which a query reaches %.2f shards on average, against %.2f",
				n.Queries*shards, b.Queries*shards)
		case gap == n.Inserts-b.Inserts:
			return fmt.Sprintf("under which one shard takes %s of the inserts, against %s",
				prose.Percent(n.Inserts), prose.Percent(b.Inserts))
		}
		return fmt.Sprintf("under which one shard holds %s of the data, against %s",
			prose.Percent(n.Data), prose.Percent(b.Data))
	}
	if next.Grade == NeedsCare {
		return "which needs care: " + next.Verdict
	}
	return fmt.Sprintf("which is %s: %s", next.Grade, next.Verdict)
}
