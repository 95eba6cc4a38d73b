package shard

import (
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/distinct"
	"github.com/shardarium/shardarium/internal/query/pipeline"
	"github.com/shardarium/shardarium/internal/query/project"
	"github.com/shardarium/shardarium/internal/replicaset"
	"github.com/shardarium/shardarium/internal/store"
)

// A Query is a read, as one shard gets it. Its parts apply in the order of these fields.
type Query struct {
	store.Query
	// Skip drops the first matches. Those count towards Limit.
	Skip       int
	Projection *project.Projection
	// Rest is the part of a pipeline that the scan cannot do. CountOnly says that it reads no field.
	Rest      *pipeline.Pipeline
	CountOnly bool
	Runtime   pipeline.Runtime
	// ShowOrphans also reads the documents that the shard does not own.
	ShowOrphans bool
	// IsFind is set for the find command, which has a quicker plan for a look-up by _id.
	IsFind bool
}

// A Cursor is a read under way on one shard. It goes on from where it was, whatever has been written since.
//
// It sees the ranges that the shard owned when it was opened, and holds back their deletion until it is
// closed. So cursors that were opened together give each document once, whatever migrates meanwhile.
type Cursor struct {
	collection *Collection
	query      Query
	table      *chunk.Table
	generation int
	keyChanges int
	open       bool

	scan      store.Scan
	matches   []store.Match // from the scan, and not yet passed on
	next      int           // the first of those
	batchSize int
	room      [1]store.Match
	counted   bool

	results pipeline.Source // nil if they are the matches themselves
	sent    int
	wanted  int // how many results will have been sent when the reader pauses; 0 if that is not known
}

// A scan runs in batches, so that it need not find its place again for each document. They start
// small, so that a reader who stops early has not paid for much more.
const (
	firstScanBatch   = 16
	largestScanBatch = 512
)

// Open plans a read. A cursor that outlives the operation must be held, and then closed.
func (c *Collection) Open(q *Query) (*Cursor, error) {
	docs, err := c.Documents()
	if err != nil {
		return nil, err
	}
	cur := &Cursor{collection: c, query: *q, table: c.placement.Table, batchSize: firstScanBatch}
	if c.set == nil && c.Held().Documents == 0 {
		cur.query.Hint = bson.RawValue{} // a collection that does not exist is empty, whatever the hint
	}
	cur.generation = c.generation
	cur.keyChanges = c.keyChanges
	cur.matches = cur.room[:0]
	if err := cur.scan.Start(docs, &cur.query.Query); err != nil {
		return nil, err
	}
	cur.results = cur.stages()
	return cur, nil
}

// stages chains what follows the scan.
func (cur *Cursor) stages() pipeline.Source {
	q := &cur.query
	needsSort := q.Sort != nil && !cur.scan.Work().Sorted
	if !needsSort && q.Skip == 0 && q.Projection == nil && q.Rest == nil {
		return nil
	}
	var source pipeline.Source = pipeline.SourceFunc(cur.nextMatch)
	if q.CountOnly {
		return pipeline.Deferred(func() (pipeline.Source, error) {
			n, err := cur.Count()
			return q.Rest.Open(pipeline.Counted(n), q.Runtime), err
		})
	}
	if needsSort {
		source = pipeline.Sorted(source, q.Sort, int64(q.Limit), q.Runtime)
	}
	source = pipeline.Projected(pipeline.SkipAndLimit(source, int64(q.Skip), 0), q.Projection)
	if q.Rest != nil {
		source = q.Rest.Open(source, q.Runtime)
	}
	return source
}

// Expect says that the reader will pause after n more results. The scan then goes no further than
// it must, so that the next batch shows what is written in the pause.
func (cur *Cursor) Expect(n int) { cur.wanted = cur.sent + min(n, math.MaxInt32) }

// streams reports whether each match soon becomes a result, and no sort or later stage has to read many first.
func (cur *Cursor) streams() bool {
	return cur.query.Rest == nil && (cur.query.Sort == nil || cur.scan.Work().Sorted)
}

// Hold keeps the cursor's place and its ranges beyond the operation that opened it.
func (cur *Cursor) Hold() {
	if cur.open {
		return
	}
	cur.open = true
	c := cur.collection
	if c.cursors == nil {
		c.cursors = map[int]int{}
	}
	c.cursors[cur.generation]++
}

// Close lets go of what Hold kept.
func (cur *Cursor) Close() {
	if !cur.open {
		return
	}
	cur.open = false
	c := cur.collection
	c.cursors[cur.generation]--
	if c.cursors[cur.generation] == 0 {
		delete(c.cursors, cur.generation)
	}
	if c.installed && c.set != nil {
		c.resumeDeletion()
	}
}

// Check refuses to go on with a cursor whose collection or shard is gone.
func (cur *Cursor) Check() error {
	if c := cur.collection; !c.installed && c.branch != nil {
		return mongoerr.New(mongoerr.SnapshotTooOld, "the snapshot that the cursor reads is no longer kept")
	}
	if c := cur.collection; !c.installed {
		return mongoerr.New(mongoerr.QueryPlanKilled, "%s was dropped, moved or resharded while the cursor was open", c.ns)
	}
	return cur.collection.shard.ReplicaSet.Reach(replicaset.AnyMember)
}

// Next returns the next result, or nil at the end. The bytes must not be changed.
func (cur *Cursor) Next() (doc bson.Raw, err error) {
	if cur.results == nil {
		doc, err = cur.nextMatch()
	} else {
		doc, err = cur.results.Next()
	}
	if doc != nil {
		cur.sent++
	}
	return doc, err
}

// Work returns what the scan has cost so far. Returned counts the results that have been read.
func (cur *Cursor) Work() store.Work {
	work := cur.scan.Work()
	if !cur.counted || cur.query.Rest != nil {
		work.Returned = cur.sent
	}
	return work
}

func (cur *Cursor) nextMatch() (bson.Raw, error) {
	if cur.next == len(cur.matches) {
		if err := cur.scanBatch(); err != nil || len(cur.matches) == 0 {
			return nil, err
		}
	}
	cur.next++
	return cur.matches[cur.next-1].Doc, nil
}

// hideOrphans gives the scan its filter, which is needed only once the shard
// holds something that it did not own when the cursor was opened.
func (cur *Cursor) hideOrphans() {
	c := cur.collection
	hides := cur.table != nil && !cur.query.ShowOrphans
	if hides && cur.scan.Owns == nil && (c.mayHoldOrphans() || c.generation != cur.generation) {
		cur.scan.Owns = c.ownership(cur.table, cur.keyChanges)
	}
}

func (cur *Cursor) scanBatch() (err error) {
	cur.hideOrphans()
	cur.next = 0
	size := cur.batchSize
	if cur.wanted > 0 && cur.streams() {
		size = min(size, max(cur.wanted-cur.sent, 1))
	}
	cur.matches, err = cur.scan.Next(cur.matches[:0], size)
	cur.batchSize = min(2*cur.batchSize, largestScanBatch)
	return err
}

// ownership returns the test of whether the shard owns a document, by a routing table.
func (c *Collection) ownership(table *chunk.Table, keyChanges int) func(doc bson.Raw, shardKey []byte) bool {
	var scratch []byte
	pattern, id := table.Pattern(), c.Shard()
	return func(doc bson.Raw, shardKey []byte) bool {
		if shardKey == nil || c.keyChanges != keyChanges { // an index's key is of no use once the shard key is refined
			scratch, _ = pattern.AppendKey(scratch[:0], doc) // a stored document has a key
			shardKey = scratch
		}
		return table.Owner(shardKey) == id
	}
}

// Count reads the matches to their end without keeping them, and returns their number after Skip.
func (cur *Cursor) Count() (int64, error) {
	cur.counted = true
	cur.hideOrphans()
	if err := cur.scan.Count(); err != nil {
		return 0, err
	}
	n := cur.scan.Work().Returned
	if cur.query.Limit > 0 {
		n = min(n, cur.query.Limit) // a scan that is still to be sorted does not stop at the limit
	}
	return int64(max(n-cur.query.Skip, 0)), nil
}

// Distinct reads the matches to their end, and returns their values at the query's Distinct path.
func (cur *Cursor) Distinct(collator *collation.Collator) (*distinct.Set, error) {
	values, err := distinct.New(cur.query.Distinct, collator)
	for err == nil {
		var doc bson.Raw
		if doc, err = cur.Next(); doc == nil {
			break
		}
		err = values.Add(doc)
	}
	return values, err
}

// Builds reports whether the results are new documents, and not those that are stored.
func (cur *Cursor) Builds() bool { return cur.query.Projection != nil || cur.query.Rest != nil }
