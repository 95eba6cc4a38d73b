package router

import (
	"bytes"
	"slices"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/session"
)

// A WriteID names a retryable write. Sent again under the same name, through any router, each of its
// statements that wrote is counted again and not run again. One that failed or changed nothing runs again.
type WriteID struct {
	Session SessionID
	// Number must rise from each write of the session to the next.
	Number int64
	// Statement is the number of the call's first statement, if the write is made of several calls.
	Statement int
}

// A write may have so many statements, which is ten times a driver's largest batch.
const maxStatements = 1_000_000

// reachSession brings a retryable write to the shards of its route. One that refuses its number is out of reach.
// It returns nil for a write that is not retryable.
func (q *request) reachSession() (*session.Session, error) {
	id := q.call.Retry
	if id == nil || q.explain || q.op.Command == Aggregate {
		return nil, nil
	}
	if id.Number < 0 || id.Statement < 0 || id.Statement > maxStatements {
		return nil, mongoerr.New(mongoerr.BadValue,
			"a retryable write cannot have number %d and statement %d", id.Number, id.Statement)
	}
	s, err := q.router.useSession(id.Session)
	if err != nil {
		return nil, err
	}
	if t := s.Transaction; t != nil && id.Number <= t.Number {
		return nil, mongoerr.New(mongoerr.TransactionTooOld,
			"txnNumber %d is not above that of the session's transaction", id.Number)
	}
	q.router.dropTransaction(s)
	for i := range q.conns {
		if q.conns[i].err == nil {
			q.conns[i].err = s.Reach(q.op.Route.Shards[i], id.Number, q.op.Namespace)
		}
	}
	return s, nil
}

func (q *request) outcome(s *session.Session, position int) *session.Outcome {
	if s == nil {
		return nil
	}
	return s.Outcome(q.call.Retry.Number, q.call.Retry.Statement+position, q.op.Namespace)
}

func (q *request) remember(s *session.Session, position int, o *session.Outcome) {
	if s != nil {
		s.Remember(q.call.Retry.Number, q.call.Retry.Statement+position, o)
	}
}

// replay answers a statement as it was answered before.
func (s *statement) replay(o *session.Outcome) error {
	if err := s.unreachable(); err != nil {
		return err
	}
	s.result = WriteResult{
		Matched: o.Matched, Modified: o.Modified, Deleted: o.Deleted, UpsertedID: o.UpsertedID, Retried: true,
	}
	s.result.UpsertedID.Value = bytes.Clone(o.UpsertedID.Value)
	s.before = o.Before
	s.after = o.After
	return nil
}

// rememberIfWritten keeps what a retryable statement did.
func (s *statement) rememberIfWritten(in *session.Session) {
	r := &s.result
	if in == nil || r.Modified == 0 && r.Deleted == 0 && r.UpsertedID.IsZero() {
		return
	}
	o := &session.Outcome{
		Namespace: s.op.Namespace,
		Matched:   r.Matched, Modified: r.Modified, Deleted: r.Deleted, UpsertedID: r.UpsertedID,
	}
	o.UpsertedID.Value = bytes.Clone(o.UpsertedID.Value)
	if s.op.Command == FindAndModify {
		o.Before = bytes.Clone(s.before)
		o.After = bytes.Clone(s.after)
	}
	s.remember(in, s.options.position, o)
}

// skipRetried marks the documents that an earlier try has inserted.
func (b *batch) skipRetried(in *session.Session) {
	if in == nil {
		return
	}
	for position, list := range b.byShard {
		for _, i := range list {
			if b.conns[position].err == nil && b.outcome(in, int(i)) != nil {
				b.entries[i].state = retried
			}
		}
	}
}

// addWritten adds what shards wrote for an operation before it waited and was routed again.
func (r *Route) addWritten(earlier []Work) {
	for _, w := range earlier {
		if w.Written == 0 {
			continue
		}
		position := slices.Index(r.Shards, w.Shard)
		if position < 0 {
			position = r.add(w.Shard)
		}
		r.Work[position].Written += w.Written
	}
}
