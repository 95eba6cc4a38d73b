package router

import (
	"maps"
	"slices"
	"sync/atomic"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/definition"
	"github.com/shardarium/shardarium/internal/parallel"
	"github.com/shardarium/shardarium/internal/query/update"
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
func (c *Collection) InsertMany(docs any, o InsertOptions) (InsertManyResult, error) {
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
	entries  []entry
	ordered  bool
	byShard  [][]int32          // for each shard of the route, the positions of its entries
	keyedIn  configserver.Epoch // the epoch for which the entries' keys were made
	validate definition.Check
}

func (c *Collection) insert(entries []entry, ordered bool) (InsertManyResult, error) {
	b := &batch{request: c.newRequest(Operation{Command: Insert}), entries: entries, ordered: ordered}
	parallel.Runs(len(entries), insertRun, b.check)
	err := b.serve(func() error {
		err := b.run()
		// Each document that was tried uses up a serial, so that none depends on how the batch was cut.
		b.router.nextID += uint64(len(b.attempted()))
		return err
	})
	result := InsertManyResult{Route: b.op.Route}
	for _, w := range result.Route.Work {
		result.Inserted += w.Written
	}
	return result, err
}

func (b *batch) check(from, to int) {
	for i := from; i < to; i++ {
		e := &b.entries[i]
		e.validate()
		if e.err == nil {
			e.err = checkID(e.doc)
		}
	}
}

func (b *batch) run() error {
	b.admit()
	if !slices.ContainsFunc(b.attempted(), func(e entry) bool { return e.err == nil }) {
		return b.failures()
	}
	if err := b.dispatch(true, b.byOwner); err != nil {
		return err
	}
	positions := b.positions()
	if b.shardsAreIndependent() {
		parallel.Each(len(b.conns), b.writeOn)
	} else {
		b.writeInTurn(positions)
	}
	attempted := b.attempted()
	for i := range attempted {
		if attempted[i].err == nil {
			b.conns[positions[i]].part.LogInsert(attempted[i].doc)
		}
	}
	for i, conn := range b.conns {
		if written := b.op.Route.Work[i].Written; written > 0 {
			conn.part.Activity.Inserts += int64(written)
			conn.part.Trim(b.collectionOptions().Cap)
			if err := b.router.deployment.Wrote(b.op.Namespace, conn.part); err != nil {
				b.op.Route.Work[i].Written = 0
				return err
			}
		}
	}
	return b.failures()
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
		e := &attempted[i]
		if e.err != nil {
			continue
		}
		list := lists[e.owner]
		if list == nil {
			list = new([]int32)
			lists[e.owner] = list
		}
		*list = append(*list, int32(i))
	}
	b.byShard = b.byShard[:0]
	for _, owner := range slices.SortedFunc(maps.Keys(lists), chunk.CompareShards) {
		b.op.Route.add(owner)
		b.byShard = append(b.byShard, *lists[owner])
	}
	if len(lists) == 0 {
		// No shard will check the router's version. As an error, the refusal makes dispatch check it.
		return b.failures()
	}
	return nil
}

// refusedByKey marks an entry whose refusal came of the shard key, and lapses if that has changed.
const refusedByKey chunk.ShardID = "?"

func (b *batch) locate(from, to int) {
	table := b.placement.Table
	keys := make([]byte, 0, 16*(to-from))
	for i := from; i < to; i++ {
		e := &b.entries[i]
		if e.owner == refusedByKey && b.keyedIn != b.placement.Epoch {
			e.err = nil
		}
		if e.err == nil {
			newID := func() bson.RawValue { return objectID(b.env.Now, b.router.nextID+uint64(i)) }
			e.doc, e.err = update.AsStored(e.doc, b.env, newID)
		}
		if e.err == nil { // before any is written, so that an ordered batch stops here on every shard
			e.err = b.validate.Run(nil, e.doc)
		}
		if e.err != nil {
			continue
		}
		if table == nil {
			e.key = nil
			e.owner = b.placement.Home
			continue
		}
		if b.keyedIn != b.placement.Epoch {
			grown, err := table.Pattern().AppendKey(keys, e.doc)
			if err == nil && b.router.deployment.Release.MaxKeyHasNoChunk {
				err = checkBelowMaxKey(table.Pattern(), grown[len(keys):])
			}
			if err != nil {
				e.owner = refusedByKey
				e.err = err
				continue
			}
			e.key = grown[len(keys):]
			keys = grown
		}
		e.owner = table.Owner(e.key)
	}
}

// shardsAreIndependent reports whether the shards can take their documents side by side. They cannot if an
// insert may split a chunk, or if one shard's refusal would have to stop the others, as in an ordered batch.
func (b *batch) shardsAreIndependent() bool {
	if len(b.conns) == 1 || len(b.entries) <= insertRun || b.router.deployment.Shards.OnGrowth != nil {
		return false
	}
	if !b.ordered {
		return true
	}
	var mayRefuse atomic.Bool
	parallel.Each(len(b.conns), func(position int) {
		docs := func(yield func(bson.Raw) bool) {
			for _, i := range b.byShard[position] {
				if !yield(b.entries[i].doc) {
					return
				}
			}
		}
		if conn := b.conns[position]; conn.err != nil || !conn.part.CannotRefuse(docs) {
			mayRefuse.Store(true)
		}
	})
	return !mayRefuse.Load()
}

// write inserts one entry, and reports whether it went in.
func (b *batch) write(i int32, conn shardConn) bool {
	e := &b.entries[i]
	err := conn.err
	if err == nil {
		err = conn.part.InsertUnlogged(e.doc, e.key)
	}
	if err != nil { // only then, so that cores do not write to one cache line
		e.err = b.timedOut(err)
	}
	return err == nil
}

func (b *batch) writeOn(position int) {
	written := 0
	for _, i := range b.byShard[position] {
		if b.write(i, b.conns[position]) {
			written++
		}
	}
	b.op.Route.Work[position].Written = written
}

// positions gives the place in the route of each entry's shard.
func (b *batch) positions() []int32 {
	positions := make([]int32, len(b.entries))
	for position, list := range b.byShard {
		for _, i := range list {
			positions[i] = int32(position)
		}
	}
	return positions
}

func (b *batch) writeInTurn(positions []int32) {
	for i := range b.attempted() {
		if b.entries[i].err != nil {
			continue
		}
		if b.write(int32(i), b.conns[positions[i]]) {
			b.op.Route.Work[positions[i]].Written++
		} else if b.ordered {
			return
		}
	}
}

func (b *batch) failures() error {
	var failures BatchError
	attempted := b.attempted()
	for i := range attempted {
		failures.add(i, attempted[i].err)
	}
	return failures.orNil()
}
