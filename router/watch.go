package router

import (
	"context"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/changestream"
	"github.com/shardarium/shardarium/internal/query/pipeline"
)

// openStream makes the cursor a change stream.
func (cur *Cursor) openStream(p *pipeline.Pipeline, spec bson.RawValue) (err error) {
	cur.ended = make(chan struct{})
	cur.stream, err = changestream.Open(cur.router.deployment, cur.op.Namespace, p, spec)
	return err
}

// streamBatch returns the events that have happened. The caller holds the lock.
func (cur *Cursor) streamBatch(n int) (Batch, error) {
	events, err := cur.stream.Read(n)
	if err != nil || cur.stream.Ended() {
		cur.close()
	}
	return Batch{Docs: events, Last: cur.closed, ResumeToken: cur.stream.Token()}, err
}

// awaitEvents is Next for a change stream. It waits without the lock, and the end of the context is no error.
func (cur *Cursor) awaitEvents(ctx context.Context, n int) (Batch, error) {
	for {
		batch, grown, err := cur.pollEvents(n)
		if err != nil || batch.Last || len(batch.Docs) > 0 || n <= 0 {
			return batch, err
		}
		select {
		case <-grown:
		case <-cur.ended:
		case <-ctx.Done():
			return batch, nil
		}
	}
}

func (cur *Cursor) pollEvents(n int) (batch Batch, grown <-chan struct{}, err error) {
	d := cur.router.deployment
	d.LockToRead()
	defer d.Unlock()
	if cur.closed {
		return Batch{Last: true}, nil, nil
	}
	batch, err = cur.streamBatch(n)
	return batch, d.Shards.Oplog.Grown(), err
}
