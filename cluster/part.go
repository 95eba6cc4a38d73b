package cluster

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/sorting"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/router"
)

// A part is one shard's share of one collection. It is the [router.Shard] that routers talk to.
type part struct {
	col   *collection
	shard *shard
	docs  *store.Collection

	unowned chunk.Size    // what docs holds outside the shard's chunks: orphans, and a range on its way in
	orphans []orphanRange // oldest first
	sampled chunk.Size    // the shard's share of a scaled collection
	counts  Activity
	matches []store.Match // reused by Find
}

// Activity counts what one shard has done for one collection.
type Activity struct {
	// Inserts counts documents, and Reads the operations that reached the shard.
	Inserts int64 `json:"inserts"`
	Reads   int64 `json:"reads"`
	// Writes counts the updates, deletes and findAndModifys that reached it.
	Writes int64 `json:"writes"`
	// Received and Donated are the bytes that migrations carried.
	Received int64 `json:"receivedBytes"`
	Donated  int64 `json:"donatedBytes"`
}

// part returns a shard's part, which is made on first use.
func (col *collection) part(id ShardID) *part {
	p := col.parts[id]
	if p == nil {
		p = col.emptyPart(id)
		col.parts[id] = p
	}
	return p
}

func (col *collection) emptyPart(id ShardID) *part {
	docs := store.New()
	// Neither call can fail on a store without documents.
	for _, index := range col.indexes[1:] {
		_ = docs.CreateIndex(index)
	}
	if col.table != nil {
		_ = docs.SetShardKey(col.table.Pattern())
	}
	return &part{col: col, shard: col.cluster.shardByID[id], docs: docs}
}

// contents answers the balancer's and the split rules' questions.
type contents interface {
	chunk.Contents
	SizeOf(chunk.Range) chunk.Size
}

func (p *part) contents() contents {
	if p.col.sample != nil {
		return p.col.sample
	}
	return p.docs
}

// held is all that the shard stores, and owned is that without orphans.
func (p *part) held() chunk.Size  { return p.docs.Size().Add(p.sampled) }
func (p *part) owned() chunk.Size { return p.held().Sub(p.unowned) }

func (p *part) Stored() int64 { return p.held().Documents }

// holdsDocuments refuses what a scaled collection cannot do.
func (col *collection) holdsDocuments() error {
	if col.sample == nil {
		return nil
	}
	return mongoerr.New(mongoerr.IllegalOperation, "%s stands for a larger collection and holds no documents; use Grow and Target", col.ns)
}

func (p *part) Find(dst []bson.Raw, q router.Query) ([]bson.Raw, router.Work, error) {
	if err := p.col.holdsDocuments(); err != nil {
		return nil, router.Work{}, err
	}
	ask := store.Query{Filter: q.Filter, Sort: q.Sort, Hint: q.Hint, Limit: q.Limit, Key: q.Key}
	if p.unowned.Documents > 0 {
		ask.Owns = func(key []byte) bool { return p.col.table.Owner(key) == p.shard.name }
	}
	matches, did, err := p.docs.Find(p.matches[:0], ask)
	dst = slices.Grow(dst, len(matches))
	for _, m := range matches {
		dst = append(dst, m.Doc)
	}
	if clear(matches); cap(matches) <= 64 {
		p.matches = matches
	} else {
		clear(p.matches[:cap(p.matches)])
	}
	work := router.Work{Index: did.Index, Keys: did.Keys, Documents: did.Documents, Orphans: did.Orphans, Returned: len(matches), Sorted: did.Sorted}
	if q.Plan && err == nil {
		work.Plan = p.plan(ask, did.Sorted)
	}
	return dst, work, err
}

func (p *part) plan(ask store.Query, sorted bool) *router.Plan {
	index, bounds, indexed := p.docs.Bounds(ask)
	if !indexed {
		return nil
	}
	plan := &router.Plan{Key: append(bson.Raw(nil), index.Key...), Bounds: make([][]string, len(bounds))}
	// Explain lists intervals in the order of reading. The scan runs backward if it gives a sort
	// that opposes the index, on a field that has more than one value.
	var descending []bool
	backward := false
	for path, direction := range rawbson.Elements(index.Key) {
		intervals, down := bounds[len(descending)], order.Compare(direction, bson.RawValue{Type: bson.TypeInt32, Value: make([]byte, 4)}) < 0
		descending = append(descending, down)
		fixed := len(intervals) == 1 && intervals[0].Low.Equal(intervals[0].High)
		backward = backward || sorted && !fixed && slices.Contains(ask.Sort.Fields(), sorting.Field{Path: string(path), Descending: !down})
	}
	for i, intervals := range bounds {
		for j, interval := range intervals {
			text := interval.String()
			if descending[i] != backward {
				text = intervals[len(intervals)-1-j].Backward()
			}
			plan.Bounds[i] = append(plan.Bounds[i], text)
		}
	}
	return plan
}

func (p *part) Insert(doc bson.Raw, key []byte) error {
	if err := p.col.holdsDocuments(); err != nil {
		return err
	}
	if _, err := p.docs.Insert(doc, key); err != nil {
		return err
	}
	p.noteWrite(doc)
	p.col.countTowardsSplit(key, int64(len(doc)))
	return nil
}

func (p *part) Replace(old, doc bson.Raw) error {
	id, _, _ := p.docs.ByID(rawbson.Lookup(old, "_id"))
	if err := p.docs.Replace(id, doc); err != nil {
		return err
	}
	p.col.discarded += int64(len(old))
	p.noteWrite(doc)
	if p.col.autoSplits() {
		key, _ := p.col.table.Pattern().AppendKey(nil, doc) // the router has checked the key
		p.col.countTowardsSplit(key, int64(len(doc)))
	}
	return nil
}

func (p *part) Delete(doc bson.Raw) {
	p.remove(rawbson.Lookup(doc, "_id"))
	p.noteWrite(doc)
}

func (p *part) remove(id bson.RawValue) {
	if record, doc, found := p.docs.ByID(id); found {
		p.docs.Delete(record)
		p.col.discarded += int64(len(doc))
	}
}
