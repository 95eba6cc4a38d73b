package store

import (
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/sorting"
)

// A Query asks for the documents that match a filter.
type Query struct {
	Filter *match.Filter
	Sort   *sorting.Sort // only guides the choice of an index: see Work.Sorted
	Hint   bson.RawValue // an index's name or key, or {$natural: ±1}; optional
	Limit  int           // stop after so many matches, unless they still need sorting; 0 = all
	// Key is the shard key that the filter fixes, as ordered bytes, if the caller has worked it out.
	Key []byte
	// Owns hides orphans; nil owns everything. It must not keep the bytes or use the Collection.
	Owns func(shardKey []byte) bool
}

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

// Find appends the matches to dst, each once: in the order of the index it used, or else of insertion.
func (c *Collection) Find(dst []Match, q Query) ([]Match, Work, error) {
	p, err := c.plan(q)
	if err != nil {
		return dst, Work{}, err
	}
	s := c.newSearch(q, p, math.MaxInt)
	s.found = dst
	s.run(p)
	return s.found, s.work, s.err
}

// A search is a query being carried out.
type search struct {
	c       *Collection
	filter  *match.Filter
	key     []byte
	owns    func([]byte) bool
	limit   int
	maxKeys int
	seen    map[RecordID]struct{} // nil unless a document can turn up twice
	found   []Match
	work    Work
	err     error // the filter's, which ends the search
}

func (c *Collection) newSearch(q Query, p plan, maxKeys int) search {
	s := search{c: c, filter: q.Filter, key: q.Key, limit: math.MaxInt, maxKeys: maxKeys, work: Work{Sorted: p.sorted}}
	if c.byKey != nil {
		s.owns = q.Owns
	}
	if q.Limit > 0 && (q.Sort == nil || p.sorted) {
		s.limit = q.Limit
	}
	if p.index != nil {
		s.work.Index = p.index.spec.Name
		if p.branches != nil || p.index.multikey != 0 {
			s.seen = map[RecordID]struct{}{}
		}
	}
	return s
}

func (s *search) exhausted() bool {
	return s.err != nil || s.work.Returned >= s.limit || s.work.Keys >= s.maxKeys
}

func (s *search) matches(doc bson.Raw) bool {
	matches, err := s.filter.Matches(doc)
	if s.err == nil {
		s.err = err
	}
	return matches
}

func (s *search) run(p plan) {
	switch {
	case p.branches != nil:
		for _, branch := range p.branches {
			if !s.exhausted() {
				s.run(branch)
			}
		}
	case p.index == nil:
		s.scanRecords(p.backward)
	case p.point != nil:
		s.lookUp(p.index, p.point)
	default:
		s.scanIndex(p)
	}
}

func (s *search) scanRecords(backward bool) {
	records := s.c.records
	for i := range records {
		if backward {
			i = len(records) - 1 - i
		}
		r := records[i]
		if !r.live() {
			continue
		}
		s.work.Documents++
		if doc := r.document(); s.matches(doc) {
			if s.offer(Match{RecordID(i), doc}, nil); s.exhausted() {
				return
			}
		}
	}
}

// lookUp reads the one key that the filter's equalities fix.
func (s *search) lookUp(ix *index, f *match.Filter) {
	c := s.c
	if ix == c.indexes[0] {
		value, _ := f.Equality("_id")
		if id, _, ok := c.ByID(value); ok {
			s.work.Keys++
			s.examine(id, nil)
		}
		return
	}
	key := c.scratch.point[:0]
	if ix == c.byKey && f == s.filter && s.key != nil {
		key = append(key, s.key...) // spares hashing it again
	} else {
		for _, part := range ix.fields {
			value, _ := f.Equality(part.path)
			key = part.appendValue(key, value)
		}
	}
	key = append(key, aboveAll...)
	c.scratch.point = key
	s.scanRange(ix, key[:len(key)-1], key, false)
}

// fetch examines the document of an index entry, and says whether the search goes on.
func (s *search) fetch(ix *index, pg *page, i int) bool {
	id := pg.slots[i].record
	var shardKey []byte
	if s.owns != nil && ix == s.c.byKey { // spares hashing the document's key again
		shardKey = pg.appendKey(s.c.scratch.shardKey[:0], i)
		s.c.scratch.shardKey = shardKey
	}
	s.examine(id, shardKey)
	return !s.exhausted()
}

func (s *search) examine(id RecordID, shardKey []byte) {
	if s.seen != nil {
		if _, again := s.seen[id]; again {
			return
		}
		s.seen[id] = struct{}{}
	}
	s.work.Documents++
	if doc := s.c.records[id].document(); s.matches(doc) {
		s.offer(Match{id, doc}, shardKey)
	}
}

// offer keeps a match unless it is an orphan. shardKey is nil if it is not at hand.
func (s *search) offer(m Match, shardKey []byte) {
	if s.owns != nil {
		if shardKey == nil {
			shardKey, _ = s.c.shardKeyOf(m.Doc) // every stored document has one
		}
		if !s.owns(shardKey) {
			s.work.Orphans++
			return
		}
	}
	s.found = append(s.found, m)
	s.work.Returned++
}
