package router

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// Limits on the cursors that a router keeps for its clients.
const (
	MaxCursors = 10_000
	// CursorTimeout closes a cursor that is idle for so long by the wall clock.
	CursorTimeout = 10 * time.Minute
)

// A getMore without maxTimeMS waits so long for a change event.
const defaultAwait = time.Second

// A cursorTable holds the cursors that clients know by number. It has a lock of its own,
// which is never held together with the cluster's.
type cursorTable struct {
	mu     sync.Mutex
	byID   map[int64]*keptCursor
	lastID int64
}

type keptCursor struct {
	*Cursor
	owner   any
	ns      Namespace
	timeout time.Duration
	expiry  *time.Timer
}

// Keep gives a cursor a number, by which a client goes on with it under a namespace. It is closed once it has
// been idle for the timeout, or at once if the router has too many. Keep, GetMore and Kill take their own locks.
func (r *Router) Keep(cur *Cursor, owner any, ns Namespace, timeout time.Duration) (int64, error) {
	t := &r.cursors
	t.mu.Lock()
	if len(t.byID) == MaxCursors {
		t.mu.Unlock()
		cur.Close()
		return 0, mongoerr.New(mongoerr.ExceededMemoryLimit, "%d cursors are open, which is the limit; close some", MaxCursors)
	}
	defer t.mu.Unlock()
	if t.byID == nil {
		t.byID = map[int64]*keptCursor{}
	}
	t.lastID++
	id := t.lastID
	t.byID[id] = &keptCursor{cur, owner, ns, timeout, time.AfterFunc(timeout, func() { r.Kill(id) })}
	return id, nil
}

// GetMore returns a kept cursor's next batch, and forgets the cursor if that is its last.
func (r *Router) GetMore(ctx context.Context, id int64, ns Namespace, n int) (Batch, error) {
	r.cursors.mu.Lock()
	kept := r.cursors.byID[id]
	r.cursors.mu.Unlock()
	if kept == nil {
		return Batch{}, mongoerr.New(mongoerr.CursorNotFound,
			"there is no cursor %d: it was read to its end, killed, or left idle for %v", id, CursorTimeout)
	}
	if kept.ns != ns {
		return Batch{}, mongoerr.New(mongoerr.Unauthorized, "cursor %d belongs to %s, not to %s", id, kept.ns, ns)
	}
	kept.expiry.Reset(kept.timeout)
	if _, limited := ctx.Deadline(); !limited && kept.stream != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, defaultAwait)
		defer cancel()
	}
	batch, err := kept.Next(ctx, n)
	if batch.Last {
		r.cursors.remove(id)
	}
	return batch, err
}

// Kill closes a kept cursor, and reports whether there was one.
func (r *Router) Kill(id int64) bool {
	kept := r.cursors.remove(id)
	if kept != nil {
		kept.Close()
	}
	return kept != nil
}

// IsStream reports whether a kept cursor is a change stream's.
func (r *Router) IsStream(id int64) bool {
	r.cursors.mu.Lock()
	defer r.cursors.mu.Unlock()
	kept := r.cursors.byID[id]
	return kept != nil && kept.stream != nil
}

// OpenCursors counts the kept cursors.
func (r *Router) OpenCursors() int {
	r.cursors.mu.Lock()
	defer r.cursors.mu.Unlock()
	return len(r.cursors.byID)
}

// KillAll closes every cursor that was kept for an owner.
func (r *Router) KillAll(owner any) {
	r.cursors.mu.Lock()
	ids := slices.Sorted(maps.Keys(r.cursors.byID))
	ids = slices.DeleteFunc(ids, func(id int64) bool { return r.cursors.byID[id].owner != owner })
	r.cursors.mu.Unlock()
	for _, id := range ids {
		r.Kill(id)
	}
}

func (t *cursorTable) remove(id int64) *keptCursor {
	t.mu.Lock()
	defer t.mu.Unlock()
	kept := t.byID[id]
	if kept != nil {
		kept.expiry.Stop()
		delete(t.byID, id)
	}
	return kept
}
