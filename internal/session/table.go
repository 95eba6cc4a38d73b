package session

import (
	"container/list"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

const (
	// Timeout is how long MongoDB keeps an idle session. Drivers stop using one before then.
	Timeout = 30 * time.Minute
	// MaxSessions bounds those that have written or run a transaction within the Timeout, and have not been ended.
	MaxSessions = 100_000
	// MaxBytes bounds the outcomes that are kept. Those of the sessions that have been idle longest make room.
	MaxBytes = 128 << 20
)

// A Table holds a cluster's sessions. The zero value is empty.
type Table struct {
	byID   map[ID]*list.Element
	recent list.List // of *Session, the latest first
	bytes  int
}

// Find returns a session, or nil.
func (t *Table) Find(id ID) *Session {
	if e := t.byID[id]; e != nil {
		return e.Value.(*Session)
	}
	return nil
}

// Use returns a session, which it begins if need be, and notes that it is in use.
func (t *Table) Use(id ID, now time.Time) (*Session, error) {
	if t.byID[id] == nil {
		if err := t.add(id, now); err != nil {
			return nil, err
		}
	}
	t.recent.MoveToFront(t.byID[id])
	s := t.Find(id)
	s.LastUsed = now
	t.trim()
	return s, nil
}

func (t *Table) add(id ID, now time.Time) error {
	if len(t.byID) == MaxSessions {
		oldest := t.recent.Back().Value.(*Session)
		if now.Sub(oldest.LastUsed) < Timeout {
			return mongoerr.New(mongoerr.TooManyLogicalSessions,
				"%d sessions are in use, which is the limit; end some", MaxSessions)
		}
		oldest.forgetAll()
		t.recent.Remove(t.byID[oldest.ID])
		delete(t.byID, oldest.ID)
	}
	if t.byID == nil {
		t.byID = map[ID]*list.Element{}
	}
	t.byID[id] = t.recent.PushFront(&Session{ID: id, table: t, latest: -1, forgotten: map[chunk.Namespace]int64{}})
	return nil
}

// trim frees a good part of the room at once, since it must pass over the sessions that hold nothing.
func (t *Table) trim() {
	if t.bytes <= MaxBytes {
		return
	}
	for e := t.recent.Back(); e != t.recent.Front() && t.bytes > MaxBytes/4*3; e = e.Prev() {
		e.Value.(*Session).forgetAll()
	}
}

// End forgets what a session's writes did, and makes it the first to give way to a new one.
func (t *Table) End(s *Session) {
	s.forgetAll()
	s.LastUsed = time.Time{}
	t.recent.MoveToBack(t.byID[s.ID])
}
