package router

import (
	"context"
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/changestream"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/pipeline"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/shard"
)

// A Cursor is a read under way. It gives each document once, whatever migrates meanwhile, and may see later writes.
// Until it is read to its end or closed, shards keep the orphans of the ranges that it reads.
// Its methods take the cluster's lock.
type Cursor struct {
	request
	remotes  []remote
	source   pipeline.Source      // merges the remotes
	ahead    bson.Raw             // a document that has been read and not yet given
	stream   *changestream.Stream // in place of all that, for a change stream
	ended    chan struct{}        // closed with a change stream, to wake its reader
	runtime  *pipelineRuntime     // set if a pipeline uses other collections
	min, max bson.Raw             // a find's, read only while it opens
	partial  bool
	closed   bool

	oneRemote [1]remote
}

// A remote is the router's end of one shard's cursor.
type remote struct {
	position int // in the route
	cursor   *shard.Cursor
	buffer   []bson.Raw
}

// Next makes the remote a pipeline.Source.
func (r *remote) Next() (bson.Raw, error) {
	if len(r.buffer) == 0 {
		return r.cursor.Next()
	}
	doc := r.buffer[0]
	r.buffer = r.buffer[1:]
	return doc, nil
}

// fill asks the shard for a first batch, so that all shards can work on theirs at once.
func (r *remote) fill(n int) error {
	r.cursor.Expect(n)
	for size := 0; len(r.buffer) < n && size < maxPrefetchBytes; {
		doc, err := r.cursor.Next()
		if doc == nil {
			return err
		}
		r.buffer = append(r.buffer, doc)
		if r.cursor.Builds() {
			size += len(doc)
		}
	}
	return nil
}

const (
	// DefaultFirstBatch is MongoDB's.
	DefaultFirstBatch = 101
	// A shard stops ahead of the router once it has built so much. Stored documents cost nothing to hold.
	maxPrefetchBytes = 1 << 20
	// A document takes so much more in a reply's array than on its own.
	elementOverhead = 12
)

// openShards opens a query on each shard that can be reached. With several, each reads its first batch at once.
func (cur *Cursor) openShards(query shard.Query, firstBatch int) error {
	query.Interrupt = &cur.request
	query.Key = cur.key
	query.ShowOrphans = cur.call.ShowOrphans
	cur.remotes = cur.oneRemote[:]
	if len(cur.conns) > 1 {
		cur.remotes = make([]remote, len(cur.conns))
	}
	err := cur.eachShard(func(position int, part *shard.Collection) (err error) {
		r := &cur.remotes[position]
		r.position = position
		if r.cursor, err = part.Open(&query); err != nil || len(cur.conns) == 1 {
			return err
		}
		return r.fill(firstBatch)
	})
	cur.remotes = slices.DeleteFunc(cur.remotes, func(r remote) bool { return r.cursor == nil })
	cur.countRead()
	return err
}

func (q *request) countRead() {
	for _, conn := range q.conns {
		if conn.err == nil && !q.explain {
			conn.part.Activity.Reads++
		}
	}
}

func (cur *Cursor) sources() []pipeline.Source {
	sources := make([]pipeline.Source, len(cur.remotes))
	for i := range cur.remotes {
		sources[i] = &cur.remotes[i]
	}
	return sources
}

// concatenated gives each source's documents in turn.
func concatenated(sources []pipeline.Source) pipeline.Source {
	return pipeline.SourceFunc(func() (bson.Raw, error) {
		for ; len(sources) > 0; sources = sources[1:] {
			if doc, err := sources[0].Next(); doc != nil || err != nil {
				return doc, err
			}
		}
		return nil, nil
	})
}

// A batchLimit is the most documents, and bytes, in one batch.
type batchLimit struct{ documents, bytes int }

var everything = batchLimit{math.MaxInt, math.MaxInt}

// read returns the next batch in the shards' own bytes. It closes the cursor at its end or at an error,
// and otherwise has the shards hold their places.
func (cur *Cursor) read(limit batchLimit) (docs []bson.Raw, err error) {
	for _, r := range cur.remotes {
		r.cursor.Expect(limit.documents)
	}
	size := 0
	for {
		if cur.ahead == nil {
			if cur.ahead, err = cur.source.Next(); cur.ahead == nil {
				break
			}
		}
		size += len(cur.ahead) + elementOverhead
		if len(docs) == limit.documents || len(docs) > 0 && size > limit.bytes {
			break
		}
		docs = append(docs, cur.ahead)
		cur.ahead = nil
	}
	cur.noteRemotes()
	if cur.ahead == nil {
		cur.close()
	}
	if err != nil {
		return nil, err
	}
	cur.hold()
	return docs, nil
}

// shardCursors yields the open cursors of the read, and of the inner reads of its pipeline.
func (cur *Cursor) shardCursors(yield func(*shard.Cursor) bool) {
	for _, read := range append([]*Cursor{cur}, cur.runtime.reads()...) {
		for _, r := range read.remotes {
			if !yield(r.cursor) {
				return
			}
		}
	}
}

func (cur *Cursor) hold() {
	for open := range cur.shardCursors {
		open.Hold()
	}
}

func (cur *Cursor) noteRemotes() {
	for _, r := range cur.remotes {
		var plan *shard.Plan
		if cur.explain {
			plan = r.cursor.Plan()
		}
		cur.noteWork(r.position, r.cursor.Work(), plan)
	}
}

func (cur *Cursor) close() {
	cur.runtime.endReads()
	for _, r := range cur.remotes {
		r.cursor.Close()
	}
	if cur.ended != nil && !cur.closed {
		close(cur.ended)
	}
	cur.closed = true
	cur.remotes = nil
	cur.source = nil
	cur.ahead = nil
}

// A Batch is some of a cursor's documents, which the caller owns.
type Batch struct {
	Docs []bson.Raw
	// Last is set if the cursor has ended, and so is closed.
	Last bool
	// Partial is set if AllowPartialResults left a shard out.
	Partial bool
	// ResumeToken is set by a change stream. Another that starts from it goes on after this batch.
	ResumeToken bson.Raw
}

func (cur *Cursor) batch(n int) (Batch, error) {
	if cur.stream != nil {
		return cur.streamBatch(n)
	}
	docs, err := cur.read(batchLimit{n, rawbson.MaxSize})
	if !cur.call.LendDocuments {
		detach(docs)
	}
	return Batch{Docs: docs, Last: cur.closed, Partial: cur.partial}, err
}

// Next returns up to n more documents, or as many as fit in 16 MB. An error closes the cursor.
// A change stream waits for an event until the context ends, and then gives an empty batch.
func (cur *Cursor) Next(ctx context.Context, n int) (Batch, error) {
	if cur.stream != nil {
		return cur.awaitEvents(ctx, n)
	}
	d := cur.router.deployment
	if err := cur.lock(ctx); err != nil {
		return Batch{}, err
	}
	defer d.Unlock()
	if cur.closed {
		return Batch{Last: true, Partial: cur.partial}, nil
	}
	cur.call.Context = ctx
	for _, inner := range cur.runtime.reads() {
		inner.call.Context = ctx // that of the batch which opened it may have ended
	}
	batch, err := cur.nextBatch(n)
	return batch, cur.abortOn(err)
}

func (cur *Cursor) nextBatch(n int) (Batch, error) {
	if t := cur.transaction(); t != nil && t.CheckOpen() != nil {
		cur.close()
		return Batch{Last: true}, t.CheckOpen()
	}
	for open := range cur.shardCursors {
		if err := open.Check(); err != nil {
			cur.close()
			return Batch{Last: true}, err
		}
	}
	return cur.batch(max(n, 0))
}

// Route returns where the read went, and what it has cost so far.
func (cur *Cursor) Route() Route {
	cur.router.deployment.LockToRead()
	defer cur.router.deployment.Unlock()
	return cur.op.Route.Clone()
}

// Close ends the read. It may be called more than once.
func (cur *Cursor) Close() {
	cur.router.deployment.LockToRead()
	defer cur.router.deployment.Unlock()
	cur.close()
}

// first serves a read up to its first batch. open must set the cursor's source.
func (cur *Cursor) first(n int, open func(firstBatch int) error) (*Cursor, Batch, error) {
	var batch Batch
	err := cur.serve(func() (err error) {
		if err := open(max(n, 1)); err != nil {
			return err
		}
		batch, err = cur.batch(max(n, 0))
		return err
	})
	if err != nil {
		return nil, Batch{}, err
	}
	return cur, batch, nil
}

// all serves a read to its end.
func (cur *Cursor) all(open func(firstBatch int) error) (FindResult, error) {
	var docs []bson.Raw
	err := cur.serve(func() (err error) {
		if err := open(math.MaxInt); err != nil {
			return err
		}
		if cur.stream != nil {
			return mongoerr.New(mongoerr.IllegalOperation, "a change stream has no end to read to; call Watch")
		}
		docs, err = cur.read(everything)
		return err
	})
	detach(docs) // stored bytes never change, so this needs no lock
	return FindResult{Docs: docs, Route: cur.op.Route, Partial: cur.partial}, err
}

// CursorOver returns a cursor of documents that the caller has made, as for listCollections, with its first batch.
// It needs no lock.
func (c *Collection) CursorOver(docs []bson.Raw, firstBatch int) (*Cursor, Batch, error) {
	cur := &Cursor{request: c.newRequest(Operation{Command: Find}), source: pipeline.Documents(docs)}
	batch, err := cur.batch(firstBatch)
	return cur, batch, err
}
