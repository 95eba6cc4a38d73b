package snapshot

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/parallel"
	"github.com/shardarium/shardarium/internal/prose"
)

// Inspect says where the data is, each reason that it stays uneven or a drain stuck, and what will hurt later.
func (s *Snapshot) Inspect() *Report {
	exams := make([]*exam, len(s.Collections))
	parallel.Each(len(exams), func(i int) { exams[i] = s.examine(s.Collections[i]) })

	r := &Report{
		Release:     s.Release,
		Taken:       s.Taken,
		Assumptions: slices.Concat([]string{}, s.Notes),
		Collections: []CollectionSummary{},
	}
	var all findings
	s.checkSwitches(&all, exams)
	s.checkPrimaries(&all)
	for _, e := range exams {
		r.Collections = append(r.Collections, e.summary)
		all.causes, all.warnings = append(all.causes, e.causes...), append(all.warnings, e.warnings...)
	}
	slices.SortStableFunc(r.Collections, func(a, b CollectionSummary) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Chunks, a.Chunks))
	})
	r.Shards = s.summarizeShards(r.Collections)
	s.checkUnsharded(&all, r.Shards)
	r.Causes, r.Warnings = byGravity(all.causes), byGravity(all.warnings)
	s.stateAssumptions(r)
	r.Conclusion = conclude(r)
	return r
}

// findings gathers causes and warnings.
type findings struct{ causes, warnings []Finding }

// add records a cause if it matters now, and otherwise a warning. Of several about one thing, the first stands.
func (f *findings) add(mattersNow bool, finding Finding) {
	list := &f.warnings
	if mattersNow {
		list = &f.causes
	}
	if n := len(*list); n > 0 {
		if last := (*list)[n-1]; last.Kind == finding.Kind && last.Namespace == finding.Namespace &&
			last.Shard == finding.Shard {
			return
		}
	}
	*list = append(*list, finding)
}

func (f *findings) hasCause(kinds ...Kind) bool {
	return slices.ContainsFunc(f.causes, func(cause Finding) bool { return slices.Contains(kinds, cause.Kind) })
}

func byGravity(list []Finding) []Finding {
	slices.SortStableFunc(list, func(a, b Finding) int {
		return slices.Index(kindsByGravity, a.Kind) - slices.Index(kindsByGravity, b.Kind)
	})
	return append([]Finding{}, list...) // JSON shows none as [], not null
}

func (s *Snapshot) summarizeShards(collections []CollectionSummary) []ShardSummary {
	shards, byName := make([]ShardSummary, len(s.Shards)), map[chunk.ShardID]*ShardSummary{}
	for i, shard := range s.Shards {
		shards[i] = ShardSummary{Name: shard.Name, Zones: shard.Zones, Draining: shard.Draining}
		byName[shard.Name] = &shards[i]
	}
	for _, c := range collections {
		for _, holding := range c.Shards {
			total := byName[holding.Shard]
			total.Chunks += holding.Chunks
			total.Bytes += holding.Bytes
			total.OrphanBytes += holding.OrphanBytes
		}
	}
	return shards
}

// unsized lists the users' sharded collections whose sizes are not known.
func (s *Snapshot) unsized() (namespaces []string) {
	for _, c := range s.Collections {
		if c.Sizes == nil && c.Chunks != nil && !c.isInternal() {
			namespaces = append(namespaces, string(c.Namespace))
		}
	}
	return namespaces
}

func (s *Snapshot) stateAssumptions(r *Report) {
	assume := func(format string, args ...any) { r.Assumptions = append(r.Assumptions, fmt.Sprintf(format, args...)) }
	if unsized := s.unsized(); len(unsized) > 0 {
		r.SizesCommand = s.SizesCommand()
		assume("The sizes of %s are not known, and the number of chunks says little about them.", prose.FirstFew(unsized, 5))
	}
	if !s.Complete {
		assume("A dump does not show the size of an unsharded collection, or that it exists. A router's URI does.")
	}
	if text := s.windowAssumption(); text != "" {
		assume("%s", text)
	}
	if !s.weighsBytes() {
		assume("MongoDB %s does not report orphans, so any that there are count as data.", s.Release)
	}
}

func (s *Snapshot) windowAssumption() string {
	if s.Settings.Window.IsZero() {
		return ""
	}
	return fmt.Sprintf("The balancing window follows the config server's clock, which is taken to be %s.",
		s.serverTime().Format("UTC-07:00"))
}

func conclude(r *Report) string {
	counts := map[State]int{}
	for _, c := range r.Collections {
		if c.Namespace.Database() != "config" {
			counts[c.State]++
		}
	}
	var sentences, states []string
	for _, shard := range r.Shards {
		if shard.Draining {
			sentences = append(sentences, concludeDrain(r, shard))
		}
	}
	for _, state := range []State{Held, Balancing, Uneven, Even, CannotTell} {
		if n := counts[state]; n > 0 {
			states = append(states, fmt.Sprintf("%d %s", n, stateInWords[state]))
		}
	}
	if len(states) == 0 {
		return strings.Join(append(sentences, "No collection is sharded."), " ")
	}
	sentences = append(sentences, "Sharded collections: "+strings.Join(states, ", ")+".")
	if len(r.Causes) > 0 && len(sentences) == 1 {
		sentences = append(sentences, r.Causes[0].Text)
	}
	return strings.Join(sentences, " ")
}

var stateInWords = map[State]string{
	Held: "held up", Balancing: "being balanced", Uneven: "uneven and at rest", Even: "even", CannotTell: "of unknown size",
}

func concludeDrain(r *Report, shard ShardSummary) string {
	if obstacles := drainObstacles(r, shard.Name); len(obstacles) > 0 {
		return fmt.Sprintf("The drain of %s cannot finish as things stand. %s", shard.Name, obstacles[0].Text)
	}
	if shard.Chunks == 0 {
		return fmt.Sprintf("%s is drained; run removeShard again to finish.", shard.Name)
	}
	return fmt.Sprintf("%s is draining, with %s to go.", shard.Name, prose.Count(shard.Chunks, "chunk"))
}

// drainObstacles returns the causes that keep a draining shard from ever being empty.
func drainObstacles(r *Report, shard chunk.ShardID) (obstacles []Finding) {
	left := map[string]bool{} // the collections that have chunks on it
	for _, c := range r.Collections {
		if c.Table != nil && c.Table.CountOn(shard) > 0 {
			left[string(c.Namespace)] = true
		}
	}
	for _, cause := range r.Causes {
		blocks := false
		switch cause.Kind {
		case BalancerOff:
			blocks = len(left) > 0
		case CollectionDisabled, MigrationsDisallowed:
			blocks = left[cause.Namespace]
		case Jumbo, Zone, PrimaryOfDatabase, UnshardedCollection:
			blocks = cause.Shard == shard
		}
		if blocks {
			obstacles = append(obstacles, cause)
		}
	}
	return obstacles
}
