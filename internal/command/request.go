package command

import (
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
)

// A request is one command on its way through a service. Its Owner is the command's name.
type request struct {
	*Service
	fields.Reader
	connection *Connection
	name       string // the command's, as the table spells it
	database   string
	call       router.CallOptions
	concern    writeConcern

	readConcern readConcern
	transaction *transactionFields // nil outside one
	// isRetryable is set for a write that carries a txnNumber outside a transaction.
	isRetryable bool
	// statements is the size of a batch of writes.
	statements int
	// wroteOn lists the shards that must acknowledge the command.
	wroteOn []cluster.ShardID
	// besideError holds fields that the reply has even if the command fails.
	besideError object
}

func (r *request) run(m *Message) (object, error) {
	if m.Refusal != nil {
		return nil, m.Refusal
	}
	r.readName()
	if !m.Legacy {
		r.Require("$db")
	} else if !isHandshake(r.Owner) {
		return nil, ErrLegacy
	}
	if err := r.release.CheckCommand(r.Owner); err != nil {
		return nil, err
	}
	r.readGenericFields()
	act := lookUp(r.name)(r)
	r.RefuseRest()
	if r.Err != nil {
		return nil, r.Err
	}
	r.announce()
	return r.perform(func() (object, error) { return r.isolated(act) })
}

// readName takes the command's name from its first field.
func (r *request) readName() {
	for name := range rawbson.Elements(r.Doc) {
		r.Owner = string(name)
		r.name = canonicalName(r.Owner)
		r.Ignore(r.Owner)
		break
	}
}

// readGenericFields reads what any command may carry.
func (r *request) readGenericFields() {
	r.readTransaction()
	r.database = r.Text("$db")
	r.call.MaxTime = time.Duration(r.Size("maxTimeMS")) * time.Millisecond
	r.Ignore("lsid", "$clusterTime")
	r.readAPIVersion()
	if comment, given := r.Take("comment"); comment.Type == bson.TypeString {
		r.call.Comment = comment.StringValue()
	} else if given {
		r.call.Comment = rawbson.Format(comment)
	}
	if preference := r.Document("$readPreference"); preference != nil {
		mode, _ := rawbson.Lookup(preference, "mode").StringValueOK()
		r.call.ReadPreference = router.ReadPreference(mode)
	}
	r.Within("writeConcern", r.Document("writeConcern"), r.readWriteConcern)
	r.Within("readConcern", r.Document("readConcern"), r.readReadConcern)
}

// subject is the text in the command's first field: a name of a collection, a database or a shard.
func (r *request) subject() string {
	r.Require(r.Owner)
	return r.Text(r.Owner)
}

// namespace is the collection that the command's first field names, in the command's database.
func (r *request) namespace() cluster.Namespace {
	if strings.Contains(r.database, ".") {
		r.Failf(mongoerr.InvalidNamespace, "the name of a database cannot hold a dot, and %q does", r.database)
	}
	return cluster.Namespace(r.database + "." + r.subject())
}

// routed is a handle for reads and writes. Take it inside an action, when the command's context is known.
func (r *request) routed(ns cluster.Namespace) *router.Collection {
	return r.router.Collection(ns, r.call)
}

// underLock reads the deployment itself. While a replica set that read needs has no primary, it waits and tries again.
func (r *request) underLock(read func() error) error {
	r.deployment.LockToRead()
	defer r.deployment.Unlock()
	return r.deployment.Retry(r.call.Context, read)
}

// locked makes an action run as underLock's function does.
func (r *request) locked(act action) action {
	return func() (reply object, err error) {
		err = r.underLock(func() error {
			reply, err = act()
			return err
		})
		return reply, err
	}
}
