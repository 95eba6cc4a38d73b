package store

import (
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/sorting"
)

// A Query asks for the documents that match a filter.
type Query struct {
	Filter *match.Filter
	Sort   *sorting.Sort // only guides the choice of an index: see Work.Sorted
	Hint   bson.RawValue // an index's name or key, or {$natural: ±1}; optional
	Limit  int           // stop after so many matches, unless they still need sorting; 0 = all
	// Min and Max, if set, are keys of the hinted index to scan from and up to.
	Min, Max bson.Raw
	// Distinct, if set, is a path for each value of which one match is enough.
	Distinct string
	// Key is the shard key that the filter fixes, as ordered bytes, if the caller has worked it out.
	Key []byte
	// Owns hides orphans; nil owns everything. It gets the document's shard key if that is at hand,
	// and must not keep it or use the Collection.
	Owns func(doc bson.Raw, shardKey []byte) bool
	// Interrupt, if set, is asked now and then whether to give up.
	Interrupt Interrupt

	through *index // the index to read, even if it is hidden or partial
}

// An Interrupt ends a long scan, by returning an error.
type Interrupt interface{ Interrupted() error }

// A scan asks its Interrupt once in so many documents.
const interruptEvery = 256

// A Match is a stored document. Its bytes are valid for ever and must not be changed.
type Match struct {
	ID  RecordID
	Doc bson.Raw
}

// Work says what a query cost, as explain does.
type Work struct {
	Index           string // "" for a collection scan; the first branch's if an $or used several
	Keys, Documents int    // examined
	Orphans         int    // matches that Owns hid
	Returned        int
	Sorted          bool // the matches are in the order of the query's sort
}

// A Scan is a query under way. It gives each match once: in the order of its index, or else of insertion.
// It remembers its place by key, so the collection may change between batches, except by Repack.
type Scan struct {
	// Owns starts as the query's, and may be changed between batches.
	Owns func(doc bson.Raw, shardKey []byte) bool

	c         *Collection
	plan      plan
	filter    *match.Filter
	exact     bool // the plan reaches only matches, while its index holds no array
	key       []byte
	interrupt Interrupt
	limit     int
	maxKeys   int // ends a trial of the plan

	branch     int                   // of an $or
	resume     bound                 // where an index scan goes on; no key before it has begun
	nextRecord int                   // where a collection scan goes on
	seen       map[RecordID]struct{} // nil unless a document can turn up twice
	done       bool
	counting   bool // every entry in range is a match, and only their number is wanted

	found      []Match
	batchEnd   int // the value of work.Returned that completes the batch
	work       Work
	branchEnds []Work // the work so far at the end of each branch
	err        error
}

// Find appends all the matches to dst.
func (c *Collection) Find(dst []Match, q Query) ([]Match, Work, error) {
	var s Scan
	if err := s.Start(c, &q); err != nil {
		return dst, Work{}, err
	}
	dst, err := s.Next(dst, math.MaxInt)
	return dst, s.work, err
}

// Start plans a query. The Scan must be new.
func (s *Scan) Start(c *Collection, q *Query) error {
	p, err := c.plan(q)
	if err == nil {
		p.countUse()
		s.begin(c, q, p)
	}
	return err
}

func (s *Scan) begin(c *Collection, q *Query, p plan) {
	*s = Scan{
		Owns: q.Owns, c: c, plan: p, filter: q.Filter, key: q.Key, interrupt: q.Interrupt,
		limit: math.MaxInt, maxKeys: math.MaxInt, work: Work{Sorted: p.sorted},
	}
	s.exact = p.isExact(q.Filter)
	if q.Limit > 0 && (q.Sort == nil || p.sorted) {
		s.limit = q.Limit
	}
	if p.index != nil {
		s.work.Index = p.index.spec.Name
	} else if p.backward {
		s.nextRecord = c.length() - 1
	}
	if p.branches != nil || p.index != nil && p.index.multikey != 0 {
		s.seen = map[RecordID]struct{}{}
	}
}

// Work returns what the scan has cost so far.
func (s *Scan) Work() Work { return s.work }

// Next appends up to n more matches to dst. It gives fewer only at the end.
func (s *Scan) Next(dst []Match, n int) ([]Match, error) {
	s.found = dst
	s.batchEnd = s.work.Returned + min(n, s.limit-s.work.Returned)
	for !s.done && !s.paused() {
		s.runBranch()
	}
	s.done = s.done || s.err != nil || s.work.Returned == s.limit
	s.key = nil // the caller's bytes last only for the first batch
	dst, s.found = s.found, nil
	return dst, s.err
}

// Count reads the scan to its end, and keeps no match. Work says how many there were.
func (s *Scan) Count() error {
	const batch = 512
	if p := &s.plan; p.point == s.filter && p.index != s.c.indexes[0] && !p.index.spec.Unique {
		*p = p.index.plan(Query{Filter: s.filter}) // the same entries, by bounds that may be exact
		s.exact = p.isExact(s.filter)
	}
	s.counting = s.reachesOnlyMatches() && s.Owns == nil && s.plan.branches == nil && s.plan.distinctFields == 0
	if s.counting && s.plan.index == nil {
		n := min(int(s.c.size.Documents), s.limit)
		s.work.Documents, s.work.Returned, s.done = n, n, true
	}
	var matches []Match
	for !s.done {
		matches, _ = s.Next(matches[:0], batch)
	}
	return s.err
}

// countRange counts a range's entries a page at a time. MongoDB fetches each document, to hide orphans.
func (s *Scan) countRange(p *plan, from, to bound) {
	for r := range s.c.ordered(p.index).ascendBetween(from, to) {
		n := min(r.high-r.low, s.limit-s.work.Returned)
		s.work.Keys += n
		s.work.Documents += n
		s.work.Returned += n
		if s.work.Returned == s.limit {
			return
		}
	}
}

func (s *Scan) paused() bool {
	return s.err != nil || s.work.Returned >= s.batchEnd || s.work.Keys >= s.maxKeys
}

// runBranch goes on with the plan, or with the present branch of an $or, and moves to the next if that ends.
func (s *Scan) runBranch() {
	if s.plan.branches == nil {
		s.done = s.run(&s.plan)
		return
	}
	if s.run(&s.plan.branches[s.branch]) {
		s.branchEnds = append(s.branchEnds, s.work)
		s.resume = bound{}
		s.branch++
		s.done = s.branch == len(s.plan.branches)
	}
}

// run reads until the batch is complete, and reports whether the plan ended first.
func (s *Scan) run(p *plan) (ended bool) {
	switch {
	case p.index == nil:
		return s.scanRecords(p.backward)
	case p.index.dropped:
		s.err = mongoerr.New(mongoerr.QueryPlanKilled, "the index that the cursor was reading has been dropped")
		return true
	case p.point != nil:
		return s.lookUp(p)
	}
	return s.scanIndex(p)
}

func (s *Scan) scanRecords(backward bool) (ended bool) {
	length := s.c.length()
	step := 1
	if backward {
		step = -1
	} else {
		s.nextRecord = max(s.nextRecord, s.c.firstLive)
	}
	for i := s.nextRecord; s.c.firstLive <= i && i < length; i += step {
		if s.c.record(RecordID(i)).live() {
			s.examine(RecordID(i), nil)
			if s.paused() {
				s.nextRecord = i + step
				return false
			}
		}
	}
	return true
}

// lookUp reads the one key that the filter's equalities fix.
func (s *Scan) lookUp(p *plan) (ended bool) {
	c := s.c
	if p.index == c.indexes[0] {
		value, _ := p.point.Equality("_id")
		if id, _, ok := c.ByID(value); ok {
			s.work.Keys++
			s.examine(id, nil)
		}
		return true
	}
	key := c.scratch.point[:0]
	if p.index == c.byKey && p.point == s.filter && s.key != nil {
		key = append(key, s.key...) // spares hashing it again
	} else {
		for _, part := range p.index.fields {
			value, _ := p.point.Equality(part.path)
			key = part.appendValue(key, value)
		}
	}
	key = append(key, aboveAll...)
	c.scratch.point = key
	return s.scanRange(p, bound{key: key[:len(key)-1]}, bound{key: key})
}

// scanIndex visits the documents whose keys lie in the plan's bounds.
func (s *Scan) scanIndex(p *plan) (ended bool) {
	if p.to != nil {
		return s.scanRange(p, bound{key: p.from}, bound{key: p.to})
	}
	if p.box == nil {
		b, ok := boxOf(p)
		if !ok {
			return true
		}
		p.box = b
		p.gaps = !b.contiguous()
	}
	first := p.box[0]
	from := p.box.appendStart(nil, 0, first[0])
	to := p.box.appendEnd(nil, 0, first[len(first)-1])
	// Like MongoDB, a scan with gaps reads and counts a key outside the bounds to learn where to seek next.
	if p.gaps && p.backward {
		from = nil
	} else if p.gaps {
		to = aboveAll
	}
	return s.scanRange(p, bound{key: from}, bound{key: to})
}

func (s *Scan) scanRange(p *plan, from, to bound) (ended bool) {
	for !s.paused() {
		if s.resume.key != nil && p.backward {
			to = s.resume
		} else if s.resume.key != nil {
			from = s.resume
		}
		s.resume = bound{}
		if s.counting && !p.gaps {
			s.countRange(p, from, to)
			return true
		}
		s.c.ordered(p.index).walk(from, to, p.backward, func(pg *page, i int) bool { return s.visit(p, pg, i) })
		if s.resume.key == nil {
			return true
		}
	}
	return false
}

// visit handles one index entry, and reports whether to go straight on to the next. If not, it
// leaves in resume where the scan goes on, or nothing if it is over.
func (s *Scan) visit(p *plan, pg *page, i int) bool {
	s.work.Keys++
	id := pg.slots[i].record
	var key []byte
	if p.gaps || s.Owns != nil && p.index == s.c.byKey {
		key = pg.appendKey(s.c.scratch.shardKey[:0], i)
		s.c.scratch.shardKey = key
	}
	if p.gaps {
		if inside, seek := p.box.check(p, key, s.c.record(id)); !inside {
			s.resume = bound{key: seek}
			return false
		}
	}
	if p.index != s.c.byKey {
		key = nil
	}
	if s.examine(id, key) && p.distinctFields > 0 {
		if past := keyPastValue(p, s.c.Document(id)); past != nil {
			s.resume = bound{key: past}
			return false
		}
	}
	if !s.paused() {
		return true
	}
	if s.work.Returned < s.limit {
		s.resume = bound{pg.appendKey(nil, i), id}
		if !p.backward {
			s.resume.record++
		}
	}
	return false
}

// keyPastValue returns a key above all that share a document's distinct value. It returns nil if the
// document lacks the field, since one with an explicit null may follow under the same key.
func keyPastValue(p *plan, doc bson.Raw) []byte {
	fields := p.index.fields[:p.distinctFields]
	if _, _, v := firstArray(doc, fields[len(fields)-1].path); v.Type == 0 {
		return nil
	}
	var key []byte
	for _, f := range fields {
		key = f.appendValue(key, columnOf(doc, f.path).only)
	}
	return append(key, aboveAll...)
}

// examine keeps a document if it matches and is no orphan. shardKey is nil if it is not at hand.
func (s *Scan) examine(id RecordID, shardKey []byte) (kept bool) {
	if s.seen != nil {
		if _, again := s.seen[id]; again {
			return false
		}
		s.seen[id] = struct{}{}
	}
	s.work.Documents++
	if s.work.Documents%interruptEvery == 0 && s.interrupt != nil {
		if s.err = s.interrupt.Interrupted(); s.err != nil {
			return false
		}
	}
	doc := s.c.Document(id)
	if !s.reachesOnlyMatches() {
		if matches, err := s.filter.Matches(doc); !matches {
			s.err = err
			return false
		}
	}
	if s.Owns != nil && !s.Owns(doc, shardKey) {
		s.work.Orphans++
		return false
	}
	s.found = append(s.found, Match{id, doc})
	s.work.Returned++
	return true
}

func (s *Scan) reachesOnlyMatches() bool {
	return s.exact && (s.plan.index == nil || s.plan.index.multikey == 0)
}
