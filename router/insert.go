package router

import (
	"maps"
	"runtime"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/option"
	"github.com/shardarium/shardarium/internal/parallel"
)

// InsertOptions apply to InsertMany.
type InsertOptions struct {
	// Unordered goes on after a refused document. Otherwise the batch stops there.
	Unordered bool
}

// An InsertOneResult holds the document's _id, which is generated if it had none.
type InsertOneResult struct {
	InsertedID bson.RawValue
	Route      Route
}

// An InsertManyResult counts the documents that went in. Route.Work says how many each shard took.
type InsertManyResult struct {
	Inserted int
	Route    Route
}

// InsertOne stores a copy of a document on the shard that owns its key.
func (c *Collection) InsertOne(doc any) (InsertOneResult, error) {
	entries := []entry{entryOf(doc)}
	result, err := c.insert(entries, true)
	if err != nil {
		return InsertOneResult{Route: result.Route}, alone(err)
	}
	return InsertOneResult{InsertedID: idOf(entries[0].doc), Route: result.Route}, nil
}

// InsertMany stores a slice of documents. If some are refused, the error is a [*BatchError],
// and the result counts the others.
func (c *Collection) InsertMany(docs any, options ...InsertOptions) (InsertManyResult, error) {
	o, err := option.One(options)
	if err != nil {
		return InsertManyResult{}, err
	}
	entries, err := entriesOf(docs)
	if err != nil {
		return InsertManyResult{}, err
	}
	defer recycle(entries)
	return c.insert(entries, !o.Unordered)
}

// A batch is prepared in runs of this length, and a shorter one is not worth a second core.
const insertRun = 512

// A batch is the documents of one insert. However it is spread over cores,
// it ends as if they had gone in one at a time.
type batch struct {
	request
	entries []entry
	ordered bool
	lists   [][]int32 // for each leg, the positions of its entries
	keyedIn Epoch     // the epoch for which the entries' keys were made
}

func (c *Collection) insert(entries []entry, ordered bool) (InsertManyResult, error) {
	b := &batch{request: request{Collection: c}, entries: entries, ordered: ordered}
	parallel.Runs(len(entries), insertRun, b.check)
	c.router.cluster.Lock()
	defer c.router.cluster.Unlock()
	result, err := b.run()
	// Each document that was tried uses up a serial, so that none depends on how the batch was cut.
	if err == nil {
		c.router.nextID += uint64(len(entries))
	} else {
		c.router.nextID += uint64(len(b.attempted()))
	}
	return result, err
}

func (b *batch) run() (InsertManyResult, error) {
	if !b.anyToWrite() {
		return InsertManyResult{}, b.failures()
	}
	if err := b.dispatch(true, b.byOwner); err != nil {
		return InsertManyResult{}, err
	}
	if len(b.legs) > 1 && len(b.entries) > insertRun && !b.router.rules.InsertsSplitChunks {
		b.writeByShard()
	} else {
		b.writeInTurn()
	}
	result := InsertManyResult{Route: b.route}
	for _, w := range b.route.Work {
		result.Inserted += w.Written
	}
	b.served(Insert, nil)
	if result.Inserted == len(b.entries) {
		return result, nil
	}
	return result, b.failures()
}

func (b *batch) anyToWrite() bool {
	for i := range b.entries {
		if b.entries[i].err == nil || b.ordered {
			return b.entries[i].err == nil
		}
	}
	return false
}

func (b *batch) check(from, to int) {
	for i := from; i < to; i++ {
		e := &b.entries[i]
		if e.validate(); e.err == nil {
			e.err = checkID(e.doc)
		}
	}
}

// attempted leaves out the entries that an ordered batch does not reach.
func (b *batch) attempted() []entry {
	if b.ordered {
		for i := range b.entries {
			if b.entries[i].err != nil {
				return b.entries[:i+1]
			}
		}
	}
	return b.entries
}

// byOwner routes each document to the owner of its key, and lists each shard's entries.
func (b *batch) byOwner() error {
	parallel.Runs(len(b.entries), insertRun, b.locate)
	b.keyedIn = b.placement.Epoch
	lists := map[chunk.ShardID]*[]int32{}
	attempted := b.attempted()
	for i := range attempted {
		if e := &attempted[i]; e.err == nil {
			list := lists[e.owner]
			if list == nil {
				list = new([]int32)
				lists[e.owner] = list
			}
			*list = append(*list, int32(i))
		}
	}
	owners := slices.SortedFunc(maps.Keys(lists), chunk.CompareShards)
	b.lists = b.lists[:0]
	for _, owner := range owners {
		b.route.add(owner)
		b.lists = append(b.lists, *lists[owner])
	}
	if len(owners) == 0 {
		return b.failures() // no shard will vouch for the key that refused them, so dispatch must
	}
	return nil
}

// refusedByKey marks an entry whose refusal came of the shard key, and lapses if that has changed.
const refusedByKey chunk.ShardID = "?"

func (b *batch) locate(from, to int) {
	table, now := b.placement.Table, b.router.cluster.Now()
	keys := make([]byte, 0, 16*(to-from))
	for i := from; i < to; i++ {
		e := &b.entries[i]
		if e.owner == refusedByKey && b.keyedIn != b.placement.Epoch {
			e.err = nil
		}
		if e.err == nil {
			e.doc, e.err = withIDFirst(e.doc, now, b.router.nextID+uint64(i))
		}
		if e.err != nil {
			continue
		}
		if table == nil {
			e.key, e.owner = nil, b.placement.Primary
			continue
		}
		if b.keyedIn != b.placement.Epoch {
			grown, err := table.Pattern().AppendKey(keys, e.doc)
			if err != nil {
				e.owner, e.err = refusedByKey, err
				continue
			}
			e.key, keys = grown[len(keys):], grown
		}
		e.owner = table.Owner(e.key)
	}
}

// write inserts one entry, and reports whether the batch goes on.
func (b *batch) write(e *entry, l leg) bool {
	if e.err = l.err; e.err == nil {
		e.err = l.shard.Insert(e.doc, e.key)
	}
	return e.err == nil || !b.ordered
}

func (b *batch) writeInTurn() {
	legOf := make([]int32, len(b.entries))
	for leg, list := range b.lists {
		for _, i := range list {
			legOf[i] = int32(leg)
		}
	}
	for i := range b.attempted() {
		e := &b.entries[i]
		if e.err != nil {
			continue
		}
		if !b.write(e, b.legs[legOf[i]]) {
			return
		}
		if e.err == nil {
			b.route.Work[legOf[i]].Written++
		}
	}
}

// writeByShard lets the shards work side by side. If an ordered batch meets a refusal,
// what other shards took beyond that point is taken back.
func (b *batch) writeByShard() {
	parallel.Each(len(b.legs), func(leg int) {
		written := 0
		const ahead = 16
		for n, i := range b.lists[leg] {
			if rest := b.lists[leg][n:]; n%ahead == 0 {
				b.warm(rest[:min(ahead, len(rest))])
			}
			e := b.entries[i] // a copy, so that cores do not write to one cache line
			goOn := b.write(&e, b.legs[leg])
			if e.err == nil {
				written++
			} else if b.entries[i].err = e.err; !goOn {
				break
			}
		}
		b.route.Work[leg].Written = written
	})
	end := len(b.attempted())
	if end == len(b.entries) {
		return
	}
	for leg, list := range b.lists {
		for _, i := range list {
			if b.entries[i].err != nil {
				break
			}
			if int(i) >= end {
				b.legs[leg].shard.Delete(b.entries[i].doc)
				b.route.Work[leg].Written--
			}
		}
	}
}

// warm starts to bring in some entries' bytes, which another core has prepared, so that the cache misses overlap.
func (b *batch) warm(positions []int32) {
	var sum byte
	for _, i := range positions {
		e := &b.entries[i]
		sum += e.doc[0] + e.doc[len(e.doc)-1]
		if len(e.key) > 0 {
			sum += e.key[0]
		}
	}
	runtime.KeepAlive(sum)
}

func (b *batch) failures() error {
	var failures BatchError
	for i, e := range b.attempted() {
		failures.add(i, e.err)
	}
	return failures.orNil()
}
