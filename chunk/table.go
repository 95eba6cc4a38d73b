package chunk

import (
	"errors"
	"iter"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/shardkey"
)

// A Table is a collection's routing table: chunks that tile the key space.
// Look-ups and changes take O(log n). Any number of goroutines may read or
// clone a table at once, but none while it is being changed. Make one with [NewTable].
type Table struct {
	pattern shardkey.Pattern
	version Version
	movedAt time.Time // of the chunk that moved last

	byKey   *index
	byShard *marks // by shardGroup

	roster   *roster
	holdings []holding // by slot
	jumbo    int       // chunks that are flagged
	owners   int       // shards with at least one chunk

	derived      *derived
	shared       atomic.Bool // a clone also sees holdings and derived
	sharedRoster bool
}

// NewTable returns a table of the chunks, which must be in key order and cover
// the pattern's whole key space. A chunk with no version gets the next of 1|0, 1|1, …
func NewTable(p shardkey.Pattern, chunks []Chunk) (*Table, error) {
	if p.IsZero() {
		return nil, mongoerr.New(mongoerr.BadValue, "a routing table needs a shard key")
	}
	if err := checkTiling(p, chunks); err != nil {
		return nil, err
	}
	return build(p, chunks), nil
}

func build(p shardkey.Pattern, chunks []Chunk) *Table {
	t := &Table{
		pattern: p, roster: newRoster(chunks), derived: &derived{},
		byKey: newIndex(), byShard: newMarks(),
	}
	t.holdings = make([]holding, len(t.roster.ids))
	next := Version{Major: 1}
	filed := make([]*Chunk, len(chunks))
	for i, c := range chunks {
		if c.Version == (Version{}) {
			c.Version, next = next, next.nextMinor()
		}
		filed[i] = &c
	}
	// Filled from the top, a B-tree's nodes take half the memory: the half that a split leaves alone has no spare room.
	for _, c := range slices.Backward(filed) {
		t.file(c)
	}
	return t
}

func checkTiling(p shardkey.Pattern, chunks []Chunk) error {
	end := p.Min()
	for _, c := range chunks {
		switch {
		case c.Min.Compare(end) != 0:
			return mongoerr.New(mongoerr.BadValue, "chunk %s should start at %s: chunks must follow each other with no gap or overlap", c.Range, end)
		case c.IsEmpty():
			return mongoerr.New(mongoerr.BadValue, "chunk %s must end above its start", c.Range)
		case c.Shard == "":
			return mongoerr.New(mongoerr.BadValue, "chunk %s needs a shard", c.Range)
		}
		end = c.Max
	}
	if end.Compare(p.Max()) != 0 {
		return mongoerr.New(mongoerr.BadValue, "the chunks end at %s, and must reach %s", end, p.Max())
	}
	return nil
}

// Clone returns an independent copy in constant time. The two share memory until either changes.
func (t *Table) Clone() *Table {
	clone := &Table{
		pattern: t.pattern, version: t.version, movedAt: t.movedAt,
		byKey: cloneTree(t.byKey), byShard: cloneTree(t.byShard),
		roster: t.roster, holdings: t.holdings, owners: t.owners, jumbo: t.jumbo, derived: t.derived,
	}
	t.shared.Store(true)
	clone.shared.Store(true)
	return clone
}

// Pattern returns the shard key.
func (t *Table) Pattern() shardkey.Pattern { return t.pattern }

// Len returns the number of chunks.
func (t *Table) Len() int { return t.byKey.Len() }

// Version returns the collection's version: that of its newest chunk.
func (t *Table) Version() Version { return t.version }

// LastMove returns when a chunk last moved, or the zero time if none has.
func (t *Table) LastMove() time.Time { return t.movedAt }

// Find returns the chunk that holds the key. The top chunk holds MaxKey.
func (t *Table) Find(k shardkey.Key) Chunk { return *t.locate(k.Ordered()) }

// Locate is [Table.Find] for a key given as ordered bytes.
func (t *Table) Locate(ordered []byte) Chunk { return *t.locate(borrow(ordered)) }

// Owner returns the shard that holds a key given as ordered bytes. It does not allocate.
func (t *Table) Owner(ordered []byte) ShardID { return t.locate(borrow(ordered)).Shard }

// borrow views bytes as a string that must not outlive the call.
func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) } //nolint:gosec // only compared

func (t *Table) locate(ordered string) (found *Chunk) {
	t.byKey.DescendLessOrEqual(inKeyOrder(ordered, nil), func(e entry) bool {
		found = e.chunk
		return false
	})
	if found == nil { // below MinKey, as the zero Key is
		first, _ := t.byKey.Min()
		return first.chunk
	}
	return found
}

// ascend visits the chunks from the one that holds k upward.
func (t *Table) ascend(k shardkey.Key, visit func(*Chunk) bool) {
	start := t.locate(k.Ordered())
	t.byKey.AscendGreaterOrEqual(inKeyOrder(start.Min.Ordered(), nil), func(e entry) bool { return visit(e.chunk) })
}

// All yields the chunks in key order.
func (t *Table) All() iter.Seq[Chunk] {
	return func(yield func(Chunk) bool) {
		t.byKey.Ascend(func(e entry) bool { return yield(*e.chunk) })
	}
}

// Overlapping yields the chunks that share a key with r, in key order.
func (t *Table) Overlapping(r Range) iter.Seq[Chunk] {
	return func(yield func(Chunk) bool) {
		if !r.IsEmpty() {
			t.ascend(r.Min, func(c *Chunk) bool { return c.Overlaps(r) && yield(*c) })
		}
	}
}

// On yields a shard's chunks in key order.
func (t *Table) On(shard ShardID) iter.Seq[Chunk] {
	return func(yield func(Chunk) bool) {
		if slot, known := t.roster.slots[shard]; known {
			for c := t.firstOn(slot, shardkey.Key{}); c != nil && yield(*c); {
				c = t.firstOn(slot, c.Max)
			}
		}
	}
}

// firstOn returns a shard's lowest chunk that does not begin below a key, or nil.
func (t *Table) firstOn(slot int, from shardkey.Key) *Chunk {
	if bound, found := t.firstBound(slot, from); found {
		return t.locate(bound)
	}
	return nil
}

func (t *Table) firstBound(slot int, from shardkey.Key) (bound string, found bool) {
	bound, found = firstFrom(t.byShard, inGroup(shardGroup(slot, false), from))
	if t.holdings[slot].jumbo > 0 {
		flagged, foundFlagged := firstFrom(t.byShard, inGroup(shardGroup(slot, true), from))
		if foundFlagged && (!found || flagged < bound) {
			return flagged, true
		}
	}
	return bound, found
}

func (t *Table) holding(shard ShardID) holding {
	if slot, known := t.roster.slots[shard]; known && t.holdings[slot].chunks > 0 {
		return t.holdings[slot]
	}
	return holding{}
}

// CountOn returns the number of chunks that a shard owns.
func (t *Table) CountOn(shard ShardID) int { return t.holding(shard).chunks }

// ShardVersion returns the version of a shard's newest chunk, or zero if it has none.
func (t *Table) ShardVersion(shard ShardID) Version { return t.holding(shard).version }

// Shards returns the shards that own chunks, in the order of [CompareShards].
func (t *Table) Shards() []ShardID {
	return t.roster.list(t.owners, func(slot int) bool { return t.holdings[slot].chunks > 0 })
}

// ShardsFor returns the shards that own any key of the spans, in the order of [CompareShards].
func (t *Table) ShardsFor(spans []shardkey.Span) []ShardID {
	if len(spans) == 1 {
		if c := t.locate(spans[0].Min.Ordered()); spans[0].Max.Compare(c.Max) < 0 {
			return []ShardID{c.Shard}
		}
	}
	wanted, n := make([]bool, len(t.holdings)), 0
	for _, span := range spans {
		if n == t.owners {
			break
		}
		// Walk the span's chunks, but no more of them than it costs to ask each shard instead.
		budget := 4 * t.owners
		t.ascend(span.Min, func(c *Chunk) bool {
			if slot := t.roster.slots[c.Shard]; !wanted[slot] {
				wanted[slot] = true
				n++
			}
			budget--
			return n < t.owners && budget > 0 && c.Max.Compare(span.Max) <= 0
		})
		for slot := 0; budget == 0 && slot < len(wanted); slot++ {
			if !wanted[slot] && t.startsChunkIn(slot, span) {
				wanted[slot] = true
				n++
			}
		}
	}
	return t.roster.list(n, func(slot int) bool { return wanted[slot] })
}

func (t *Table) startsChunkIn(slot int, span shardkey.Span) bool {
	bound, found := t.firstBound(slot, span.Min)
	return found && bound <= span.Max.Ordered()
}

// Check reports every way in which the table is inconsistent, or nil.
func (t *Table) Check() error {
	chunks := t.list()
	faults := []error{checkTiling(t.pattern, chunks)}
	fault := func(format string, args ...any) {
		faults = append(faults, mongoerr.New(mongoerr.InternalError, format, args...))
	}
	fresh := build(t.pattern, chunks)
	if fresh.version != t.version {
		fault("the table is at version %s, but its newest chunk at %s", t.version, fresh.version)
	}
	if fresh.owners != t.owners || fresh.jumbo != t.jumbo || fresh.seams().Len() != t.seams().Len() || t.byShard.Len() != len(chunks) {
		fault("the table's indexes disagree with its %d chunks", len(chunks))
	}
	for _, shard := range t.roster.ids {
		if got, want := t.holding(shard), fresh.holding(shard); got != want {
			fault("%s is listed with %d chunks at %s, but has %d at %s", shard, got.chunks, got.version, want.chunks, want.version)
		}
	}
	return errors.Join(faults...)
}

func (t *Table) list() []Chunk {
	chunks := make([]Chunk, 0, t.Len())
	for c := range t.All() {
		chunks = append(chunks, c)
	}
	return chunks
}
