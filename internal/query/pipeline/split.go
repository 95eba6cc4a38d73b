package pipeline

import (
	"bytes"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/sorting"
)

// A Layout is what splitting must know beyond the pipeline.
type Layout struct {
	// ShardKey returns the paths in another collection's shard key, or none if it is not sharded. It may be nil.
	ShardKey func(Namespace) []string
	// AllowDiskUse is set if the command says allowDiskUse: true, which keeps blocking stages off the router.
	AllowDiskUse bool

	version int // of MongoDB, as in the pipeline's Env
}

func (l Layout) isSharded(ns Namespace) bool { return l.ShardKey != nil && len(l.ShardKey(ns)) > 0 }

// A Host is where MongoDB runs the merging part of a pipeline. A later one overrules an earlier one.
type Host int

// The hosts.
const (
	OnRouter   Host = iota
	OnAnyShard      // one of those that run the shards' part
	OnOwner         // the shard that holds the unsharded collection [Split.Owner], or would create it
	ByExchange      // each shard of a sharded $merge target merges the groups that it will store
)

// A Split is a pipeline in two parts, for documents on several shards.
type Split struct {
	Shards *Pipeline
	// Sort is the order of each shard's results, by which they are merged. It is nil if any order will do.
	Sort    *sorting.Sort
	Merger  *Pipeline
	MergeOn Host
	Owner   Namespace
}

// A divisible stage needs all the documents, but the shards can do a part of its work.
type divisible interface {
	// divide returns the two parts, and the order in which the shards' results must be merged, if any.
	divide() (shards, merger []stage, order *sorting.Sort)
}

// Split divides the pipeline at the first stage that needs to see the documents of all shards.
func (p *Pipeline) Split(layout Layout) Split {
	layout.version = p.env.Version
	at := slices.IndexFunc(p.stages, func(s stage) bool { return !runsOnEachShard(s, layout) })
	if at < 0 {
		at = len(p.stages)
	}
	var split Split
	shards, merger := slices.Clone(p.stages[:at]), p.stages[at:]
	if s, ok := first[interface {
		stage
		divisible
	}](merger); ok {
		early, late, order := s.divide()
		shards, merger = append(shards, early...), append(late, merger[1:]...)
		split.Sort = order
	}
	for split.Sort != nil && len(merger) > 0 && keepsOrder(merger[0], split.Sort, layout) {
		shards, merger = append(shards, merger[0]), merger[1:]
	}
	// Unwinding last would only make the shards send more.
	for unwind, ok := last[*unwindStage](shards); ok; unwind, ok = last[*unwindStage](shards) {
		shards, merger = shards[:len(shards)-1], append([]stage{unwind}, merger...)
	}
	_, isPartial := last[*groupStage](shards)
	if n := mostRead(merger); n > 0 && !isPartial {
		shards, _ = p.push(shards, limitStage(n)) // only moving a $match can fail
	}
	split.Merger = p.with(merger)
	split.Shards = p.with(shards)
	split.Shards.wanted = allFields
	if split.Shards.reads().all { // shards that choose their fields themselves are asked for no fewer
		split.Merger = split.Merger.onNeededPaths()
	}
	split.Shards.wanted = split.Merger.reads().union(sortFields(split.Sort))
	split.Shards.inner = p.inner || len(merger) > 0
	split.chooseHost(merger, layout)
	if split.Sort == nil && canExchange(merger, layout) {
		split.MergeOn = ByExchange
	}
	return split
}

func runsOnEachShard(s stage, layout Layout) bool {
	switch s := s.(type) {
	case *matchStage, *projectStage, *replaceStage, *redactStage, *unwindStage, *originStage:
		return true
	case *joinStage:
		_, isGraph := s.finder.(*graphSearch)
		return isGraph && layout.version != 5 || layout.isSharded(s.from)
	case *mergeStage:
		return layout.isSharded(s.into)
	}
	return false
}

// keepsOrder reports whether the shards can run a stage on what they have sorted, and leave it fit to be merged.
func keepsOrder(s stage, by *sorting.Sort, layout Layout) bool {
	if !runsOnEachShard(s, layout) {
		return false
	}
	if _, isMerge := s.(*mergeStage); isMerge {
		return true
	}
	through, ok := s.(transparent)
	return ok && !slices.ContainsFunc(by.Fields(), func(f sorting.Field) bool {
		before, unchanged := through.inputPath(f.Path)
		return !unchanged || before != f.Path
	})
}

// canExchange reports whether a group's _id decides which shard a $merge writes it to.
func canExchange(merger []stage, layout Layout) bool {
	group, grouped := first[*groupStage](merger)
	merge, merged := last[*mergeStage](merger)
	if !grouped || !merged || !group.takesStates || !layout.isSharded(merge.into) {
		return false
	}
	for _, path := range layout.ShardKey(merge.into) {
		for _, s := range slices.Backward(merger[1 : len(merger)-1]) {
			through, ok := s.(transparent)
			if ok && runsOnEachShard(s, layout) {
				path, ok = through.inputPath(path)
			} else {
				_, ok = s.(*matchStage)
			}
			if !ok {
				return false
			}
		}
		if topField(path) != "_id" {
			return false
		}
	}
	return true
}

// chooseHost moves the merging from the router to a shard if one of the stages needs that.
func (s *Split) chooseHost(stages []stage, layout Layout) {
	need := func(host Host, owner Namespace) {
		if host > s.MergeOn {
			s.MergeOn, s.Owner = host, owner
		}
	}
	for _, merging := range stages {
		switch merging := merging.(type) {
		case *joinStage:
			_, isGraph := merging.finder.(*graphSearch)
			mayRunAnywhere := isNewest(layout.version) && (isGraph || merging.from.Collection == "")
			if !mayRunAnywhere && !layout.isSharded(merging.from) {
				need(OnOwner, merging.from)
			}
		case *mergeStage:
			if layout.isSharded(merging.into) {
				need(OnAnyShard, Namespace{})
			} else {
				need(OnOwner, merging.into)
			}
		case *outStage:
			need(OnOwner, merging.into)
		case *unionStage:
			need(OnAnyShard, Namespace{})
		case *facetStage:
			for _, facet := range merging.facets {
				s.chooseHost(facet.pipeline.stages, layout)
			}
		case *groupStage, *sortStage, *bucketAutoStage, *sampleStage:
			if layout.AllowDiskUse {
				need(OnAnyShard, Namespace{})
			}
		}
	}
}

// Merge returns the pipeline's results, given those of [Split.Shards] on each shard.
func (s Split) Merge(shards []Source, rt Runtime) Source {
	if _, writes := last[*mergeStage](s.Shards.stages); writes {
		return Deferred(func() (_ Source, refusal error) {
			for _, shard := range shards { // a write that one shard is refused does not stop the others
				if _, err := shard.Next(); refusal == nil {
					refusal = err
				}
			}
			return Documents(nil), refusal
		})
	}
	if s.Sort == nil {
		return s.Merger.Open(concatenated(shards...), rt)
	}
	return s.Merger.Open(MergeSorted(shards, s.Sort), rt)
}

// MergeSorted interleaves sources that are each in order. Of equal documents, the earlier source's come first.
// It reads no further ahead than one document of each.
func MergeSorted(sources []Source, by *sorting.Sort) Source {
	m := &sortedMerge{by: by}
	for place, source := range sources {
		m.taken = append(m.taken, &mergeHead{source: source, place: place})
	}
	return m
}

type sortedMerge struct {
	by    *sorting.Sort
	heads []*mergeHead // the next document of each source, with the first in order last
	taken []*mergeHead // the sources that must be read before another document is chosen
}

type mergeHead struct {
	source Source
	place  int
	doc    bson.Raw
	key    []byte
}

func (m *sortedMerge) Next() (bson.Raw, error) {
	for _, head := range m.taken {
		if err := m.advance(head); err != nil {
			return nil, err
		}
	}
	m.taken = m.taken[:0]
	if len(m.heads) == 0 {
		return nil, nil
	}
	head := m.heads[len(m.heads)-1]
	m.heads = m.heads[:len(m.heads)-1]
	m.taken = append(m.taken, head)
	return head.doc, nil
}

func (m *sortedMerge) advance(head *mergeHead) (err error) {
	if head.doc, err = head.source.Next(); head.doc == nil || err != nil {
		return err
	}
	if head.key, err = m.by.AppendKey(head.key[:0], head.doc); err != nil {
		return err
	}
	at, _ := slices.BinarySearchFunc(m.heads, head, func(a, b *mergeHead) int {
		if c := bytes.Compare(b.key, a.key); c != 0 {
			return c
		}
		return b.place - a.place
	})
	m.heads = slices.Insert(m.heads, at, head)
	return nil
}
