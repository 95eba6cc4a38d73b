package router

import (
	"cmp"
	"maps"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/definition"
	"github.com/shardarium/shardarium/internal/parallel"
	"github.com/shardarium/shardarium/internal/query/update"
	"github.com/shardarium/shardarium/internal/session"
	"github.com/shardarium/shardarium/internal/shard"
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
	// Retried lists the documents, among those counted, that an earlier try under the same [WriteID] inserted.
	Retried []int
	Route   Route
}

// InsertOne stores a copy of a document on the shard that owns its key.
func (c *Collection) InsertOne(doc any) (InsertOneResult, error) {
	entries := []entry{entryOf(doc)}
	result, err := c.insert(entries, true)
	if err != nil {
		return InsertOneResult{Route: result.Route}, soleFailure(err)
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
	return c.insert(entries, !o.Unordered)
}

// A batch is prepared in runs of this length, and a shorter one is not worth a second core.
const insertRun = 512

// A batch is the documents of one insert. However it is spread over cores,
// it ends as if they had gone in one at a time.
type batch struct {
	request
	entries   []entry
	ordered   bool
	byShard   [][]int32          // for each shard of the route, the positions of its entries
	keyedIn   configserver.Epoch // the epoch for which the entries' keys were made
	validator definition.Check
	firstID   uint64 // the serial of the first entry, if it needs an _id
}

func (c *Collection) insert(entries []entry, ordered bool) (InsertManyResult, error) {
	b := &batch{request: c.newRequest(Operation{Command: Insert}), entries: entries}
	b.ordered = ordered || c.call.Transaction != nil // the first refusal ends a transaction
	parallel.Runs(len(entries), insertRun, b.check)
	err := b.serve(func() error {
		err := b.run()
		b.noteEntries()
		return err
	})
	result := InsertManyResult{Route: b.op.Route}
	for _, w := range result.Route.Work {
		result.Inserted += w.Written
	}
	if c.call.Retry != nil {
		for i, e := range b.attempted() {
			if e.state == retried {
				result.Retried = append(result.Retried, i)
				result.Inserted++
			}
		}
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
	b.firstID = b.router.nextID
	// Each document that was tried uses up a serial, so that none depends on how the batch was cut.
	defer func() { b.useSerials(len(b.attempted())) }()
	var earlier []Work
	defer func() { b.op.Route.addWritten(earlier) }()
	for slices.ContainsFunc(b.attempted(), func(e entry) bool { return e.isDue() }) {
		earlier = append(earlier, b.op.Route.Work...)
		err := b.try()
		if busy := blockedBy(err); busy != nil {
			b.useSerials(len(b.entries)) // others insert during the wait
			b.refuseRest(b.awaitTransaction(busy))
		} else if err != nil {
			return err
		}
	}
	return b.failures()
}

func (b *batch) useSerials(n int) { b.router.nextID = max(b.router.nextID, b.firstID+uint64(n)) }

// try routes the documents that are due and inserts them, until one meets a transaction.
func (b *batch) try() error {
	if err := b.dispatch(true, b.byOwner); err != nil {
		return err
	}
	in, err := b.reachSession()
	if err != nil {
		return err
	}
	b.skipRetried(in)
	positions := b.positions()
	reached := len(b.entries)
	var blocked error
	if b.shardsAreIndependent() {
		parallel.Each(len(b.conns), b.writeOn)
	} else {
		reached, blocked = b.writeInTurn(positions)
	}
	outcome := &session.Outcome{Namespace: b.op.Namespace}
	attempted := b.attempted()
	for i := range min(reached, len(attempted)) {
		if e := &attempted[i]; e.isDue() {
			e.state = inserted
			b.conns[positions[i]].part.LogInsert(e.doc)
			b.remember(in, i, outcome)
		}
	}
	for i, conn := range b.conns {
		if written := b.op.Route.Work[i].Written; written > 0 {
			conn.part.Activity.Inserts += int64(written)
			conn.part.Trim(b.collectionOptions().Cap)
			if err := b.router.deployment.Wrote(b.op.Namespace, conn.part); err != nil {
				b.op.Route.Work[i].Written = 0
				for j := range attempted { // config takes a write whole or not at all
					attempted[j].err = cmp.Or(attempted[j].err, err)
				}
			}
		}
	}
	return blocked
}

// refuseRest gives an error, if there is one, to the documents that are still due.
func (b *batch) refuseRest(err error) {
	for i := range b.entries {
		if b.entries[i].isDue() {
			b.entries[i].err = err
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
		e := &attempted[i]
		if e.badKey && !b.isIsolated() && b.outdated() {
			return shard.ErrStale // the other documents' shards may be down, and so unable to say it
		}
		if !e.isDue() {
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

func (b *batch) locate(from, to int) {
	table := b.placement.Table
	keys := make([]byte, 0, 16*(to-from))
	for i := from; i < to; i++ {
		e := &b.entries[i]
		if e.badKey && b.keyedIn != b.placement.Epoch {
			e.err = nil
			e.badKey = false
		}
		if e.err == nil {
			newID := func() bson.RawValue { return objectID(b.env.Now, b.firstID+uint64(i)) }
			e.doc, e.err = update.AsStored(e.doc, b.env, newID)
		}
		if e.isDue() { // before any is written, so that an ordered batch stops here on every shard
			e.err = b.validator.Run(nil, e.doc)
		}
		if b.ordered && e.err == nil && i > from && b.entries[i-1].err == nil { // now, while both are in the cache
			e.rises = idRises(b.entries[i-1].doc, e.doc)
		}
		if !e.isDue() {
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
				e.badKey = true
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
// insert may split a chunk or meet a snapshot, or if one shard's refusal would have to stop the others, as in an ordered batch.
func (b *batch) shardsAreIndependent() bool {
	if len(b.conns) == 1 || len(b.entries) <= insertRun || b.router.deployment.Shards.OnGrowth != nil {
		return false
	}
	if !b.router.deployment.Transactions.Idle() || b.router.deployment.Transactions.KeepsSnapshots() {
		return false
	}
	if !b.ordered {
		return true
	}
	for position, conn := range b.conns {
		first := b.entries[b.byShard[position][0]].doc
		if conn.err != nil || !conn.part.TakesRisingIDsFrom(first) {
			return false
		}
	}
	return b.idsRise()
}

// idsRise reports whether each document's _id is above the one before, as ObjectIds and counters are.
func (b *batch) idsRise() bool {
	attempted := b.attempted()
	for i := 1; i < len(attempted); i++ {
		e := &attempted[i]
		if i%insertRun == 0 && e.err == nil { // it begins a run, so another core had the one before
			e.rises = idRises(attempted[i-1].doc, e.doc)
		}
		if e.err == nil && !e.rises {
			return false
		}
	}
	return true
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
		if b.entries[i].isDue() && b.write(i, b.conns[position]) {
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

// writeInTurn returns how many entries it has dealt with, and the transaction that it met if that is why it stopped.
func (b *batch) writeInTurn(positions []int32) (reached int, blocked error) {
	for i := range b.attempted() {
		e := &b.entries[i]
		if !e.isDue() {
			continue
		}
		if b.write(int32(i), b.conns[positions[i]]) {
			b.op.Route.Work[positions[i]].Written++
		} else if blockedBy(e.err) != nil {
			blocked, e.err = e.err, nil
			return i, blocked
		} else if b.ordered {
			break
		}
	}
	return len(b.entries), nil
}

func (b *batch) failures() error {
	var failures BatchError
	attempted := b.attempted()
	for i := range attempted {
		failures.add(i, attempted[i].err)
	}
	return failures.orNil()
}
