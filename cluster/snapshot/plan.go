package snapshot

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/option"
	"github.com/shardarium/shardarium/internal/prose"
)

// PlanOptions apply to [Snapshot.Plan].
type PlanOptions struct {
	// MigrationRate is how many bytes one migration copies in a second. The default is the changelog's own rate.
	MigrationRate int64
	// OrphanDelay is the shards' orphanCleanupDelaySecs, which a snapshot does not hold. The default is MongoDB's 15 minutes.
	OrphanDelay time.Duration
	// Seed decides what MongoDB decides at random.
	Seed uint64
}

// Plan makes a change in a copy of the cluster, and runs the balancer over all collections until it rests.
// The data neither grows nor shrinks meanwhile. It returns MongoDB's error for a change that MongoDB would refuse.
func (s *Snapshot) Plan(ctx context.Context, change Change, options ...PlanOptions) (*Forecast, error) {
	o, err := option.One(options)
	if err != nil {
		return nil, err
	}
	if unsized := s.unsized(); len(unsized) > 0 && len(unsized) == s.countSharded() {
		return nil, refuse("a plan needs the collections' sizes, which a dump does not hold; get them with: %s",
			s.SizesCommand())
	}
	p, err := s.procedureFor(change)
	if err != nil {
		return nil, err
	}
	rates := s.ratesFor(o)
	likeliest, err := s.try(ctx, p,
		cluster.Options{MigrationRate: rates.usual, OrphanDelay: o.OrphanDelay, Seed: o.Seed}, false)
	if err != nil {
		return nil, err
	}
	f := s.forecastOf(p, likeliest)
	trials := []*trial{likeliest}
	for i := range otherTrials(s, likeliest) {
		seed := o.Seed + uint64(i) + 1
		other := cluster.Options{MigrationRate: rates.others[i%len(rates.others)], OrphanDelay: o.OrphanDelay, Seed: seed}
		t, err := s.try(ctx, p, other, true)
		if err != nil {
			return nil, err
		}
		trials = append(trials, t)
	}
	f.addRanges(trials)
	f.Assumptions = s.planAssumptions(p, rates, likeliest, len(trials))
	f.Conclusion = f.conclude(len(p.steps) == 0)
	return f, nil
}

func (s *Snapshot) countSharded() (n int) {
	for _, c := range s.Collections {
		if c.Chunks != nil && !c.isInternal() {
			n++
		}
	}
	return n
}

// otherTrials is how many more runs give the range. A large plan gets fewer, as its many chunks' errors cancel out.
func otherTrials(s *Snapshot, first *trial) int {
	const budget, most = 400_000, 15
	work := 1 + 10*first.cost.Migrations
	for _, c := range s.Collections {
		if c.Chunks != nil {
			work += c.Chunks.Len()
		}
	}
	if work > 2*budget {
		return 1
	}
	return min(max(budget/work, 2), most)
}

// forecastOf describes the likeliest trial, and lets go of its cluster.
func (s *Snapshot) forecastOf(p *procedure, t *trial) *Forecast {
	end := t.end
	t.end = nil
	f := &Forecast{
		Release: s.Release, Changes: []string{}, procedure: p,
		Before: s.layout(), After: Outcome{end.layout(), t.cost}, Timeline: t.timeline,
	}
	for _, step := range p.steps {
		f.Changes = append(f.Changes, step.text)
	}
	for i, name := range t.shards {
		f.Shards = append(f.Shards, ShardForecast{
			Name: name, Added: slices.Contains(p.added, name), Removed: slices.Contains(p.removed, name),
			Before: t.before[i], After: t.owned[i], Peak: t.peak[i],
		})
	}
	f.Obstacles = obstaclesIn(end.Inspect(), p.removed)
	if t.stalled != nil {
		f.Obstacles = append(f.Obstacles,
			Finding{Kind: FailingMigrations, Text: "The balancer never rests: " + t.stalled.Error() + "."})
	}
	f.Finishes = len(f.Obstacles) == 0
	return f
}

func (s *Snapshot) layout() Layout {
	layout := Layout{}
	for _, c := range s.Collections {
		if c.Sizes == nil {
			continue
		}
		layout[c.Namespace] = map[chunk.ShardID]int64{}
		for shard, stored := range c.Sizes {
			if stored.Owned.Bytes > 0 {
				layout[c.Namespace][shard] = stored.Owned.Bytes
			}
		}
	}
	return layout
}

// obstaclesIn picks, from the report on the end state, what keeps the change from finishing. Data that zones or
// the threshold leave uneven is as it should be.
func obstaclesIn(end *Report, removed []chunk.ShardID) []Finding {
	obstacles := []Finding{}
	for _, cause := range end.Causes {
		switch cause.Kind {
		case BalancerOff, CollectionDisabled, MigrationsDisallowed, Jumbo:
			obstacles = append(obstacles, cause)
		case Zone, PrimaryOfDatabase, UnshardedCollection:
			if slices.Contains(removed, cause.Shard) {
				obstacles = append(obstacles, cause)
			}
		}
	}
	return obstacles
}

func (f *Forecast) addRanges(trials []*trial) {
	spread := func(figure func(*trial) float64) (low, high float64) {
		var figures []float64
		for _, t := range trials {
			figures = append(figures, figure(t))
		}
		return likelyRange(figures)
	}
	low, high := spread(func(t *trial) float64 { return float64(t.cost.MovedBytes) })
	f.Low.MovedBytes, f.High.MovedBytes = int64(low), int64(high)
	low, high = spread(func(t *trial) float64 { return float64(t.cost.Migrations) })
	f.Low.Migrations, f.High.Migrations = int(low), int(math.Ceil(high))
	f.Low.Seconds, f.High.Seconds = spread(func(t *trial) float64 { return t.cost.Seconds })
	for i := range f.Shards {
		low, high := spread(func(t *trial) float64 { return float64(t.owned[i]) })
		f.Shards[i].Low, f.Shards[i].High = int64(low), int64(high)
	}
}

// likelyRange holds all of the figures, and all within two and a half standard deviations of their mean.
func likelyRange(figures []float64) (low, high float64) {
	low, high = slices.Min(figures), slices.Max(figures)
	if low == high {
		return low, high
	}
	var mean, variance float64
	for _, x := range figures {
		mean += x / float64(len(figures))
	}
	for _, x := range figures {
		variance += (x - mean) * (x - mean) / float64(len(figures)-1)
	}
	reach := 2.5 * math.Sqrt(variance)
	return max(min(low, mean-reach), 0), max(high, mean+reach)
}

func (s *Snapshot) planAssumptions(p *procedure, r rates, t *trial, trials int) []string {
	all := slices.Clone(s.Notes)
	assume := func(format string, args ...any) { all = append(all, fmt.Sprintf(format, args...)) }
	if unsized := s.unsized(); len(unsized) > 0 {
		assume("The sizes of %s are not known, so they count as empty.", prose.FirstFew(unsized, 5))
	}
	assume("The data neither grows nor shrinks meanwhile. Bytes are those of documents, without compression or indexes.")
	assume("%s", r.basis)
	if text := s.windowAssumption(); text != "" {
		assume("The change is made at %s, and the balancer runs from %s. %s", s.serverTime().Format("15:04"),
			s.Settings.Window, text)
	}
	assume("A range is that of %d runs, with other sizes for the chunks that were not measured, "+
		"and other choices among equal shards.", trials)
	for _, ns := range slices.Sorted(maps.Keys(t.cutBlindly)) {
		assume("New zone bounds fall inside chunks of %s that hold %s, and how much lies on either side is a guess.",
			ns, bytesize.Format(t.cutBlindly[ns]))
	}
	if t.resharded {
		assume("Resharding copies on all shards at once at that rate, and takes at least five minutes. " +
			"Building indexes is not counted.")
	}
	if len(p.removed) > 0 && !s.Complete {
		assume("A dump does not show unsharded collections. They move with their database, and are not counted.")
	}
	return all
}

func (f *Forecast) conclude(unchanged bool) string {
	var sentences []string
	cost := f.After.Cost
	switch {
	case cost.MovedBytes == 0 && cost.Migrations == 0:
		sentences = append(sentences, "Nothing moves.")
	case cost.Migrations == 0:
		sentences = append(sentences,
			fmt.Sprintf("About %s is rewritten, in about %s.", bytesize.Format(cost.MovedBytes), cost.duration()))
	default:
		sentences = append(sentences, fmt.Sprintf("About %s moves%s, in %s and about %s.", bytesize.Format(cost.MovedBytes),
			inBrackets(bytesize.Format(f.Low.MovedBytes), bytesize.Format(f.High.MovedBytes)),
			prose.Count(cost.Migrations, "migration"), cost.duration()))
	}
	if !f.Finishes {
		subject := "The change does not finish by itself."
		if unchanged {
			subject = "The balancer cannot finish its work."
		}
		sentences = append([]string{subject, f.Obstacles[0].Text}, sentences...)
	}
	return strings.Join(sentences, " ")
}

func (c Cost) duration() string {
	return prose.Roughly(time.Duration(c.Seconds * float64(time.Second)))
}

func inBrackets(low, high string) string {
	if low == high {
		return ""
	}
	return fmt.Sprintf(" (%s to %s)", low, high)
}
