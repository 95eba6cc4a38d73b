package command

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/transaction"
	"github.com/shardarium/shardarium/router"
)

// transactionFields are what a command in a transaction carries.
type transactionFields struct {
	session router.SessionID
	number  int64
	starts  bool
}

// The commands that a transaction may hold.
var transactionCommands = strings.Fields(`find getMore killCursors aggregate distinct insert update delete
	findAndModify bulkWrite create createIndexes commitTransaction abortTransaction
	hello isMaster buildInfo connectionStatus`)

func endsTransaction(name string) bool {
	return name == "commitTransaction" || name == "abortTransaction"
}

func (r *request) readTransaction() {
	if !r.Has("autocommit") {
		if r.Has("startTransaction") {
			r.Failf(mongoerr.InvalidOptions, "startTransaction needs autocommit: false")
		}
		return
	}
	t := &transactionFields{starts: r.Flag("startTransaction")}
	switch {
	case r.Flag("autocommit"):
		r.Failf(mongoerr.InvalidOptions, "autocommit can only be false")
	case !r.Has("txnNumber"):
		r.Failf(mongoerr.InvalidOptions, "a command in a transaction needs a txnNumber")
	case r.Has("startTransaction") && !t.starts:
		r.Failf(mongoerr.InvalidOptions, "startTransaction can only be true")
	case !slices.Contains(transactionCommands, r.name):
		r.Failf(mongoerr.OperationNotSupportedInTransaction, "a transaction cannot run %s", r.Owner)
	case r.Has("writeConcern") && !endsTransaction(r.name):
		r.Failf(mongoerr.InvalidOptions, "in a transaction, only the commit or the abort takes a writeConcern")
	}
	t.session, t.number = r.readNumbered()
	r.transaction = t
}

// A readConcern says which version of the data a command reads. No member lags, so the
// levels local, majority and linearizable see the same, and every cluster time has been reached.
type readConcern struct {
	snapshot, linearizable bool
	at                     bson.Timestamp
}

func (r *request) readReadConcern(f *fields.Reader) {
	_, hasAfter := f.Take("afterClusterTime", bson.TypeTimestamp)
	at, hasAt := f.Take("atClusterTime", bson.TypeTimestamp)
	level := f.Text("level")
	f.Ignore("provenance")
	r.readConcern.snapshot = level == "snapshot"
	r.readConcern.linearizable = level == "linearizable"
	r.call.ShowOrphans = level == "available"
	r.readConcern.at.T, r.readConcern.at.I, _ = at.TimestampOK()
	t := r.transaction
	switch {
	case !slices.Contains([]string{"", "local", "majority", "snapshot", "linearizable", "available"}, level):
		f.Failf(mongoerr.FailedToParse, "%q is not a level of read concern", level)
	case hasAt && (hasAfter || level != "snapshot" || r.readConcern.at.IsZero()):
		f.Failf(mongoerr.InvalidOptions, "atClusterTime needs a time, the level snapshot, and no afterClusterTime")
	case t != nil && !t.starts && !isEmpty(f.Doc):
		f.Failf(mongoerr.InvalidOptions, "only a transaction's first command takes a readConcern")
	case t != nil && (level == "linearizable" || level == "available"):
		f.Failf(mongoerr.InvalidOptions, "a transaction's read concern is local, majority or snapshot, not %s", level)
	case t != nil && hasAt:
		f.Fail(mongoerr.Unsupported("atClusterTime in a transaction"))
	case t == nil && level == "snapshot" && !slices.Contains([]string{"find", "aggregate", "distinct"}, r.name):
		f.Failf(mongoerr.InvalidOptions, "outside a transaction, %s cannot have the read concern snapshot", r.Owner)
	}
}

// isolated runs an action in the command's transaction or at its cluster time, if it has either.
func (r *request) isolated(act action) (object, error) {
	if r.transaction != nil && !endsTransaction(r.name) {
		return r.inTransaction(act)
	}
	if !r.readConcern.snapshot {
		return act()
	}
	at := r.readConcern.at
	if at.IsZero() {
		at = r.router.KeepSnapshot()
	}
	r.call.AtClusterTime = at
	reply, err := act()
	if err != nil {
		return nil, err
	}
	stamp := object{}.Timestamp("atClusterTime", at.T, at.I)
	if name, cursor, rest := rawbson.Next(reply); string(name) == "cursor" {
		return append(object{}.Object("cursor", slices.Concat(rawbson.Body(cursor.Value), stamp)), rest...), nil
	}
	return append(reply, stamp...), nil
}

func (r *request) inTransaction(act action) (reply object, err error) {
	t := r.transaction
	if t.starts {
		o := router.TransactionOptions{Snapshot: r.readConcern.snapshot}
		r.call.Transaction, err = r.router.StartInSession(t.session, t.number, o)
	} else {
		r.call.Transaction, err = r.router.ContinueInSession(t.session, t.number)
	}
	if err != nil {
		return nil, err
	}
	if reply, err = act(); err != nil {
		_ = r.call.Transaction.Abort() // most errors have aborted it already
		return nil, err
	}
	return withRecoveryToken(reply, r.call.Transaction.Status()), nil
}

// withRecoveryToken names a shard that would know the outcome. A transaction that has written nothing needs none.
func withRecoveryToken(reply object, status router.TransactionStatus) object {
	var token object
	if len(status.Writers) > 0 {
		token = token.Text("recoveryShardId", string(status.Writers[0]))
	}
	return reply.Object("recoveryToken", token)
}

// ending is the action of a command that commits or aborts.
func (r *request) ending(commit bool, end func(*router.Transaction) error) action {
	hasToken := r.Document("recoveryToken") != nil
	if r.transaction == nil || r.transaction.starts {
		r.Failf(mongoerr.InvalidOptions,
			"%s ends a transaction that has begun, and needs its lsid, txnNumber and autocommit: false", r.Owner)
	}
	return func() (object, error) {
		t, err := r.router.EndInSession(r.transaction.session, r.transaction.number, commit, hasToken)
		if err != nil {
			return nil, err
		}
		if err := end(t); err != nil {
			return nil, err
		}
		status := t.Status()
		r.wroteOn = status.Shards[:min(len(status.Shards), 1)] // one shard's answer is passed on
		return withRecoveryToken(nil, status), nil
	}
}

func commitTransaction(r *request) action {
	return r.ending(true, func(t *router.Transaction) error {
		_, err := t.Commit()
		return err
	})
}

func abortTransaction(r *request) action { return r.ending(false, (*router.Transaction).Abort) }

// withLabels adds to a refusal what a driver may do about it.
func (r *request) withLabels(reply object, err error) object {
	if r.Has("autocommit") {
		err = mongoerr.InTransaction(err, endsTransaction(r.name))
	}
	if labels := mongoerr.LabelsOf(err); len(labels) > 0 {
		return reply.Texts("errorLabels", labels)
	}
	return reply
}

// With no authentication, a cluster time is signed with zeros.
var unsigned = object(bsoncore.AppendBinaryElement(nil, "hash", bson.TypeBinaryGeneric, make([]byte, 20))).
	Long("keyId", 0)

// withClusterTime adds what a driver needs for causal consistency.
func (s *Service) withClusterTime(reply object) object {
	now := s.deployment.ClusterTime()
	gossip := object{}.Timestamp("clusterTime", now.T, now.I).Object("signature", unsigned)
	return reply.Object("$clusterTime", gossip).Timestamp("operationTime", now.T, now.I)
}

// transactionStatistics is a section of serverStatus. It counts over all the cluster's routers.
func (s *Service) transactionStatistics() object {
	s.deployment.LockToRead()
	counts := s.deployment.Transactions.Counts()
	s.deployment.Unlock()
	var kinds object
	for _, kind := range transaction.Kinds {
		commits := object{}.Long("initiated", counts.Initiated[kind]).Long("successful", counts.Successful[kind])
		kinds = kinds.Object(string(kind), commits)
	}
	open := counts.Started - counts.Committed - counts.Aborted
	return object{}.Long("currentOpen", open).Long("totalStarted", counts.Started).
		Long("totalCommitted", counts.Committed).Long("totalAborted", counts.Aborted).Object("commitTypes", kinds)
}
