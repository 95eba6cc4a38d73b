package router

import (
	"container/list"
	"slices"
	"sync"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// Past either limit, a cluster forgets the session that has gone longest without a retryable write.
const (
	MaxSessions = 100_000
	// MaxSessionBytes bounds the answers that are kept for retries.
	MaxSessionBytes = 64 << 20
)

// A SessionID is the UUID that a driver gives a session.
type SessionID [16]byte

// A session remembers its latest retryable write.
type session struct {
	id   SessionID
	size int // what the table has charged for it; under the table's lock

	mu       sync.Mutex // held during a write, so that its retry waits for the answer
	ns       Namespace
	number   int64
	answered bool
	answer   []byte
}

type sessionTable struct {
	mu     sync.Mutex
	byID   map[SessionID]*list.Element
	recent list.List // of *session, the latest first
	bytes  int
}

func (t *sessionTable) use(id SessionID) *session {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID == nil {
		t.byID = map[SessionID]*list.Element{}
	}
	if t.byID[id] == nil {
		t.byID[id] = t.recent.PushFront(&session{id: id})
	}
	t.recent.MoveToFront(t.byID[id])
	return t.byID[id].Value.(*session)
}

// charge notes how much a session now holds, and makes room.
func (t *sessionTable) charge(s *session, size int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.byID[s.id]; e != nil && e.Value == s {
		t.bytes, s.size = t.bytes+size-s.size, size
	}
	for t.recent.Len() > MaxSessions || t.bytes > MaxSessionBytes {
		t.forget(t.recent.Back())
	}
}

func (t *sessionTable) forget(e *list.Element) {
	s := t.recent.Remove(e).(*session)
	t.bytes -= s.size
	delete(t.byID, s.id)
}

func (t *sessionTable) end(ids []SessionID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range ids {
		if e := t.byID[id]; e != nil {
			t.forget(e)
		}
	}
}

// RetryableWrite runs a write under a session's number. Sent again under that number, through any router,
// it gets its first answer and writes nothing. A write whose answer is not final, because it failed
// before it wrote, is run again. It takes its own locks.
func (r *Router) RetryableWrite(id SessionID, number int64, ns Namespace, write func() (answer []byte, final bool, err error)) ([]byte, error) {
	table := &r.shared.sessions
	s := table.use(id)
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() { table.charge(s, len(s.ns)+len(s.answer)) }()
	switch {
	case ns != s.ns: // no retry; and MongoDB compares numbers only within a shard, which this may not share
	case number < s.number:
		return nil, mongoerr.New(mongoerr.TransactionTooOld, "txnNumber %d is below the session's latest, %d", number, s.number)
	case number == s.number && s.answered:
		return slices.Clone(s.answer), nil
	}
	answer, final, err := write()
	s.ns = ns
	s.number = number
	s.answered = err == nil && final
	s.answer = slices.Clone(answer)
	return answer, err
}

// EndSessions forgets sessions. It takes its own lock.
func (r *Router) EndSessions(ids []SessionID) { r.shared.sessions.end(ids) }
