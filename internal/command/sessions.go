package command

import (
	"go.mongodb.org/mongo-driver/v2/bson"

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

// retryable lets a write carry a txnNumber.
func retryable(write command) command {
	return func(r *request) action {
		r.isRetryable = r.Has("txnNumber")
		if !r.isRetryable {
			return write(r)
		}
		ns := r.namespace()
		number := r.Integer("txnNumber")
		id := r.sessionID(r.Document("lsid"))
		act := write(r)
		return func() (object, error) {
			return r.router.RetryableWrite(id, number, ns, func() ([]byte, bool, error) {
				reply, err := act()
				return reply, !r.wroteNothing, err
			})
		}
	}
}

func endSessions(r *request) action {
	var ids []router.SessionID
	for _, lsid := range r.Documents(r.Owner) {
		ids = append(ids, r.sessionID(lsid))
	}
	return func() (object, error) {
		r.router.EndSessions(ids)
		return nil, nil
	}
}
