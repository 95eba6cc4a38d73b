package wire

import (
	"container/list"
	"slices"
	"sync"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// Past either limit, a server forgets the session that has gone longest without a retryable write.
const (
	MaxSessions = 100_000
	// MaxSessionBytes bounds the answers that are kept for retries.
	MaxSessionBytes = 64 << 20
)

type sessionID [16]byte

// A session remembers its latest retryable write.
type session struct {
	id   sessionID
	size int // what the table has charged for it; under the table's lock

	mu       sync.Mutex // held during a write, so that its retry waits for the answer
	ns       string
	number   int64
	answered bool
	answer   object
}

type sessionTable struct {
	mu     sync.Mutex
	byID   map[sessionID]*list.Element
	recent list.List // of *session, the latest first
	bytes  int
}

func (t *sessionTable) use(id sessionID) *session {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID == nil {
		t.byID = map[sessionID]*list.Element{}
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

func (t *sessionTable) end(ids []sessionID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range ids {
		if e := t.byID[id]; e != nil {
			t.forget(e)
		}
	}
}

func (r *request) sessionID(lsid bson.Raw) (id sessionID) {
	if lsid != nil {
		if _, data, _ := rawbson.Lookup(lsid, "id").BinaryOK(); len(data) == len(id) {
			return sessionID(data)
		}
	}
	r.failf(mongoerr.InvalidOptions, "%s needs a session, as {id: UUID}", r.owner)
	return id
}

// retryable lets a write carry a txnNumber. Sent again under the same number, it gets its first answer and writes nothing.
func retryable(write command) command {
	return func(r *request) action {
		if r.isRetryable = r.has("txnNumber"); !r.isRetryable {
			return write(r)
		}
		ns, number, id, act := r.namespace(), r.integer("txnNumber"), r.sessionID(r.document("lsid")), write(r)
		return func() (object, error) {
			s := r.sessions.use(id)
			s.mu.Lock()
			defer s.mu.Unlock()
			defer func() { r.sessions.charge(s, len(s.ns)+len(s.answer)) }()
			switch {
			case ns != s.ns: // no retry; and MongoDB compares numbers only within a shard, which this may not share
			case number < s.number:
				return nil, mongoerr.New(mongoerr.TransactionTooOld, "txnNumber %d is below the session's latest, %d", number, s.number)
			case number == s.number && s.answered:
				return slices.Clone(s.answer), nil
			}
			reply, err := act()
			s.ns, s.number, s.answered, s.answer = ns, number, err == nil && !r.fruitless, append(object(nil), reply...)
			return reply, err
		}
	}
}

func endSessions(r *request) action {
	var ids []sessionID
	for _, lsid := range r.documents(r.owner) {
		ids = append(ids, r.sessionID(lsid))
	}
	return func() (object, error) {
		r.sessions.end(ids)
		return nil, nil
	}
}
