package router

import (
	"slices"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/session"
	"github.com/shardarium/shardarium/internal/transaction"
)

// A driver names its transactions by a session and a number. The methods here serve
// such a client, and take the lock. A Go program needs only [Router.StartTransaction].

// MaxSessions bounds those that have lately written or run a transaction. Past it, a new one is refused.
const MaxSessions = session.MaxSessions

// A SessionID is the UUID that a driver gives a session.
type SessionID [16]byte

func (r *Router) useSession(id SessionID) (*session.Session, error) {
	return r.deployment.Sessions.Use(id, r.deployment.DocumentTime())
}

var (
	errSuperseded    = mongoerr.New(mongoerr.Interrupted, "its session went on to a higher txnNumber")
	errSessionKilled = mongoerr.New(mongoerr.Interrupted, "its session was ended or killed")
	errRecovered     = mongoerr.New(mongoerr.Interrupted,
		"another router was asked to commit it, which can only learn the outcome")
)

// dropTransaction makes way for a session's next number.
func (r *Router) dropTransaction(s *session.Session) {
	r.abortIfOpen(s.Transaction, errSuperseded)
	s.Transaction = nil
}

func (r *Router) abortIfOpen(t *transaction.Transaction, why error) {
	if t != nil && t.Phase == transaction.Open {
		r.deployment.Transactions.Abort(t, why)
	}
}

// StartInSession opens a transaction under a session's next number, and aborts the
// session's last if that is still open.
func (r *Router) StartInSession(id SessionID, number int64, o TransactionOptions) (*Transaction, error) {
	defer r.lockToChange()()
	s, err := r.useSession(id)
	if err != nil {
		return nil, err
	}
	if err := s.Advance(number); err != nil {
		return nil, err
	}
	r.dropTransaction(s)
	t := r.deployment.Transactions.Start(o.Snapshot)
	t.Session = id
	t.Number = number
	s.Transaction = t
	s.Router = r
	return &Transaction{r, t}, t.Err
}

// ContinueInSession returns an open transaction for its next statement, which must come
// through the router that began it.
func (r *Router) ContinueInSession(id SessionID, number int64) (*Transaction, error) {
	defer r.lockToChange()()
	s, err := r.sessionAt(id, number)
	if err != nil {
		return nil, err
	}
	if s.Router != r {
		return nil, mongoerr.New(mongoerr.NoSuchTransaction, "the transaction was begun through another router")
	}
	return &Transaction{r, s.Transaction}, s.Transaction.CheckOpen()
}

// EndInSession returns a transaction that is to be committed or aborted. A router other than the one that
// began it needs the client's recovery token. It does not know the participants, so it cannot start a commit:
// it learns the outcome of one that has started, and a transaction that is still open aborts.
func (r *Router) EndInSession(id SessionID, number int64, commit, hasRecoveryToken bool) (*Transaction, error) {
	const codeNeedsRecoveryToken mongoerr.Code = 50940
	defer r.lockToChange()()
	s, err := r.sessionAt(id, number)
	if err != nil {
		return nil, err
	}
	if s.Router != r && commit {
		if !hasRecoveryToken {
			return nil, mongoerr.New(codeNeedsRecoveryToken,
				"another router began the transaction, so this one needs its recoveryToken")
		}
		r.abortIfOpen(s.Transaction, errRecovered)
	}
	return &Transaction{r, s.Transaction}, nil
}

// sessionAt returns a session whose transaction has this number.
func (r *Router) sessionAt(id SessionID, number int64) (*session.Session, error) {
	s := r.deployment.Sessions.Find(id)
	switch {
	case s != nil && number < s.Latest():
		return nil, session.TooOld(number, s.Latest())
	case s == nil || s.Transaction == nil || s.Transaction.Number != number:
		return nil, mongoerr.New(mongoerr.NoSuchTransaction, "the session has no transaction with txnNumber %d", number)
	}
	return r.useSession(id)
}

// EndSessions aborts the sessions' open transactions, and forgets their writes. A retry of one is refused.
func (r *Router) EndSessions(ids []SessionID) {
	defer r.lockToChange()()
	for _, id := range ids {
		if s := r.deployment.Sessions.Find(id); s != nil {
			r.abortIfOpen(s.Transaction, errSessionKilled)
			r.deployment.Sessions.End(s)
		}
	}
}

// KillSessions aborts the open transactions of these sessions or, given none, of all.
func (r *Router) KillSessions(ids []SessionID) {
	defer r.lockToChange()()
	for _, t := range r.deployment.Transactions.Active() {
		if len(ids) == 0 || slices.Contains(ids, t.Session) {
			r.abortIfOpen(t, errSessionKilled)
		}
	}
}

// AbandonSessions aborts the open transactions that sessions began through this router, when their clients are gone.
func (r *Router) AbandonSessions() {
	defer r.lockToChange()()
	for _, t := range r.deployment.Transactions.Active() {
		if s := r.deployment.Sessions.Find(t.Session); s != nil && s.Router == r {
			r.abortIfOpen(t, errSessionKilled)
		}
	}
}

// StateOf lets the module's other packages reach inside a transaction, under the lock.
func StateOf(t *Transaction) *transaction.Transaction { return t.state }
