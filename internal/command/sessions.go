package command

import (
	"crypto/rand"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
)

func (r *request) sessionID(lsid bson.Raw) (id router.SessionID) {
	if lsid != nil {
		if _, data, _ := rawbson.Lookup(lsid, "id").BinaryOK(); len(data) == len(id) {
			return router.SessionID(data)
		}
	}
	r.Failf(mongoerr.InvalidOptions, "%s needs a session, as {id: UUID}", r.Owner)
	return id
}

// readNumbered reads the session and the txnNumber of a retryable write or a transaction.
func (r *request) readNumbered() (router.SessionID, int64) {
	number := r.Integer("txnNumber")
	if number < 0 {
		r.Failf(mongoerr.BadValue, "txnNumber cannot be negative, and is %d", number)
	}
	return r.sessionID(r.Document("lsid")), number
}

// retryable lets a write carry a txnNumber outside a transaction.
func retryable(write command) command {
	return func(r *request) action {
		r.isRetryable = r.Has("txnNumber") && r.transaction == nil
		if r.isRetryable {
			id, number := r.readNumbered()
			r.call.Retry = &router.WriteID{Session: id, Number: number}
		}
		return write(r)
	}
}

// withRetried adds the statements that an earlier try had run to a write's reply.
func (r *request) withRetried(reply object, positions []int) object {
	if positions == nil || r.release.OmitsRetriedStatements {
		return reply
	}
	return rawbson.AppendArray(reply, "retriedStmtIds", positions, object.Count)
}

func (r *request) sessionIDs() (ids []router.SessionID) {
	for _, lsid := range r.Documents(r.Owner) {
		ids = append(ids, r.sessionID(lsid))
	}
	return ids
}

func startSession(*request) action {
	return func() (object, error) {
		id := make([]byte, len(router.SessionID{}))
		rand.Read(id)
		id[6] = id[6]&0x0f | 0x40 // version 4
		id[8] = id[8]&0x3f | 0x80
		lsid := bsoncore.AppendBinaryElement(nil, "id", bson.TypeBinaryUUID, id)
		return object{}.Object("id", lsid).Count("timeoutMinutes", sessionTimeoutMinutes), nil
	}
}

// refreshSessions has nothing to do, since a session is forgotten only to make room.
func refreshSessions(r *request) action {
	r.sessionIDs()
	return replying(nil)
}

func endSessions(r *request) action {
	ids := r.sessionIDs()
	return func() (object, error) {
		r.router.EndSessions(ids)
		return nil, nil
	}
}

func killSessions(r *request) action { return r.killing(r.sessionIDs()) }

// killAllSessions takes a list of users. No session belongs to one, so only the empty
// list, which means all, kills any.
func killAllSessions(r *request) action {
	if len(r.Documents(r.Owner)) > 0 {
		return replying(nil)
	}
	return r.killing(nil)
}

func killAllSessionsByPattern(r *request) action {
	patterns := r.Documents(r.Owner)
	var ids []router.SessionID
	for _, pattern := range patterns {
		if isEmpty(pattern) {
			return r.killing(nil)
		}
		if lsid, ok := rawbson.Lookup(pattern, "lsid").DocumentOK(); ok {
			ids = append(ids, r.sessionID(lsid))
		}
	}
	if len(patterns) > 0 && ids == nil {
		return replying(nil)
	}
	return r.killing(ids)
}

func (r *request) killing(ids []router.SessionID) action {
	return func() (object, error) {
		r.router.KillSessions(ids)
		return nil, nil
	}
}
