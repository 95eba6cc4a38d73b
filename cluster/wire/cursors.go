package wire

import (
	"cmp"
	"math"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// Limits on a server's cursors. One that would go past them is refused.
const (
	MaxCursors = 10_000
	// MaxCursorBytes is how much the open cursors may hold before another opens.
	MaxCursorBytes = 1 << 30
	// CursorTimeout closes a cursor that is idle for so long by the wall clock.
	// One with noCursorTimeout lasts as long as an idle session does on MongoDB, which is 30 minutes.
	CursorTimeout = 10 * time.Minute
)

const defaultFirstBatch = 101

// A cursor holds the rest of a result that was complete when its command ran.
// It therefore gives each document once, whatever migrates meanwhile.
type cursor struct {
	ns      string
	rest    []bson.Raw
	partial bool
	bytes   int
	timeout time.Duration
	expiry  *time.Timer
}

type cursorTable struct {
	mu     sync.Mutex
	byID   map[int64]*cursor
	lastID int64
	bytes  int64
}

// batching is how a command asks for its first batch.
type batching struct {
	size            int
	single, patient bool
}

func (f *fields) firstBatchSize() int {
	if size := f.size("batchSize"); f.has("batchSize") {
		return size
	}
	return defaultFirstBatch
}

// cursorOption reads the "cursor" field of the commands that have one.
func (f *fields) cursorOption() batching {
	b := batching{size: defaultFirstBatch}
	f.within(f.owner+".cursor", f.document("cursor"), func(f *fields) { b.size = f.firstBatchSize() })
	return b
}

// cut takes the next batch: so many documents, or as many as fit in 16 MB.
func (c *cursor) cut(most int) (batch []bson.Raw, bytes int) {
	const elementOverhead = 12
	n := 0
	for ; n < min(most, len(c.rest)); n++ {
		size := len(c.rest[n]) + elementOverhead
		if n > 0 && bytes+size > rawbson.MaxSize {
			break
		}
		bytes += size
	}
	batch, c.rest = c.rest[:n], c.rest[n:]
	return batch, bytes
}

func (c *cursor) reply(id int64, field string, batch []bson.Raw, bytes int) object {
	const framing = 128
	start, reply := bsoncore.AppendDocumentElementStart(make([]byte, 0, bytes+len(c.ns)+framing), "cursor")
	o := object(reply).documents(field, batch).long("id", id).text("ns", c.ns)
	if c.partial {
		o = o.flag("partialResultsReturned", true)
	}
	return rawbson.End(o, start)
}

// open replies with the first batch, and keeps the cursor if there is more.
func (t *cursorTable) open(c *cursor, b batching) (object, error) {
	for _, doc := range c.rest {
		c.bytes += len(doc)
	}
	batch, bytes := c.cut(b.size)
	if len(c.rest) == 0 || b.single {
		return c.reply(0, "firstBatch", batch, bytes), nil
	}
	if c.timeout = CursorTimeout; b.patient {
		c.timeout = sessionTimeoutMinutes * time.Minute
	}
	id, err := t.keep(c)
	return c.reply(id, "firstBatch", batch, bytes), err
}

func (t *cursorTable) keep(c *cursor) (int64, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.byID) == MaxCursors || t.bytes >= MaxCursorBytes {
		return 0, mongoerr.New(mongoerr.ExceededMemoryLimit, "%d cursors are open and hold %d MB, and the limits are %d and %d MB; close some",
			len(t.byID), t.bytes>>20, MaxCursors, MaxCursorBytes>>20)
	}
	if t.byID == nil {
		t.byID = map[int64]*cursor{}
	}
	t.lastID++
	id := t.lastID
	t.byID[id], t.bytes = c, t.bytes+int64(c.bytes)
	c.expiry = time.AfterFunc(c.timeout, func() { t.kill(id) })
	return id, nil
}

func (t *cursorTable) more(id int64, ns string, most int) (object, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.byID[id]
	switch {
	case c == nil:
		return nil, mongoerr.New(mongoerr.CursorNotFound, "there is no cursor %d: it was read to its end, killed, or left idle for %v", id, CursorTimeout)
	case c.ns != ns:
		return nil, mongoerr.New(mongoerr.Unauthorized, "cursor %d belongs to %s, not to %s", id, c.ns, ns)
	}
	batch, bytes := c.cut(most)
	if c.expiry.Reset(c.timeout); len(c.rest) == 0 {
		t.forget(id)
		id = 0
	}
	return c.reply(id, "nextBatch", batch, bytes), nil
}

func (t *cursorTable) forget(id int64) (found bool) {
	c, found := t.byID[id]
	if found {
		c.expiry.Stop()
		t.bytes -= int64(c.bytes)
		delete(t.byID, id)
	}
	return found
}

func (t *cursorTable) kill(id int64) (found bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.forget(id)
}

func (t *cursorTable) killAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id := range t.byID {
		t.forget(id)
	}
}

func getMore(r *request) action {
	r.require("collection")
	id, ns, most := r.integer(r.owner), r.database+"."+r.text("collection"), r.size("batchSize")
	return func() (object, error) { return r.cursors.more(id, ns, cmp.Or(most, math.MaxInt32)) }
}

func killCursors(r *request) action {
	r.require("cursors")
	ids := r.array("cursors", bson.TypeInt64, bson.TypeInt32)
	return func() (object, error) {
		var killed, missing []int64
		for _, v := range ids {
			if id := v.AsInt64(); r.cursors.kill(id) {
				killed = append(killed, id)
			} else {
				missing = append(missing, id)
			}
		}
		return object{}.longs("cursorsKilled", killed).longs("cursorsNotFound", missing).longs("cursorsAlive", nil).longs("cursorsUnknown", nil), nil
	}
}
