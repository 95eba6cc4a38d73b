package wire

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A command reads its fields and returns what it will do. That is done only if
// every field was read and was of the right type, so a refusal changes nothing.
type command func(*request) action

// An action returns the fields of its reply, without "ok".
type action func() (object, error)

var commands = map[string]command{
	"hello":             hello,
	"isMaster":          hello,
	"ping":              constant(nil),
	"isdbgrid":          constant(object{}.count("isdbgrid", 1).text("hostname", hostName)),
	"buildInfo":         buildInfo,
	"connectionStatus":  connectionStatus,
	"getLog":            admin(getLog),
	"getParameter":      admin(getParameter),
	"endSessions":       endSessions,
	"refreshSessions":   constant(nil),
	"commitTransaction": transaction,
	"abortTransaction":  transaction,
	"saslStart":         authentication,
	"authenticate":      authentication,

	"find":          reading(find),
	"count":         reading(count),
	"distinct":      reading(distinct),
	"aggregate":     reading(aggregate),
	"getMore":       getMore,
	"killCursors":   killCursors,
	"insert":        retryable(insert),
	"update":        retryable(writing(update)),
	"delete":        retryable(writing(remove)),
	"findAndModify": retryable(writing(findAndModify)),
	"explain":       explain,

	"create":          create,
	"drop":            drop,
	"dropDatabase":    dropDatabase,
	"createIndexes":   createIndexes,
	"dropIndexes":     dropIndexes,
	"listIndexes":     listIndexes,
	"listCollections": listCollections,
	"listDatabases":   admin(listDatabases),
	"collStats":       collStats,
	"dbStats":         dbStats,
	"dataSize":        dataSize,

	"enableSharding":           admin(enableSharding),
	"movePrimary":              admin(movePrimary),
	"shardCollection":          admin(shardCollection),
	"refineCollectionShardKey": admin(refineCollectionShardKey),
	"reshardCollection":        admin(reshardCollection),
	"split":                    admin(split),
	"mergeChunks":              admin(mergeChunks),
	"moveChunk":                admin(moveChunk),
	"moveRange":                admin(moveRange),
	"clearJumboFlag":           admin(clearJumboFlag),
	"analyzeShardKey":          admin(analyzeShardKey),

	"listShards":                   admin(listShards),
	"addShard":                     admin(addShard),
	"removeShard":                  admin(removeShard),
	"addShardToZone":               admin(addShardToZone),
	"removeShardFromZone":          admin(removeShardFromZone),
	"updateZoneKeyRange":           admin(updateZoneKeyRange),
	"balancerStart":                admin(balancerStart),
	"balancerStop":                 admin(balancerStop),
	"balancerStatus":               admin(balancerStatus),
	"balancerCollectionStatus":     admin(balancerCollectionStatus),
	"configureCollectionBalancing": admin(configureCollectionBalancing),
	"flushRouterConfig":            admin(flushRouterConfig),
}

// lookUp also takes a name in lower case, as older tools spell many of them.
func lookUp(name string) command {
	if c := commands[name]; c != nil {
		return c
	}
	for known, c := range commands {
		if strings.ToLower(known) == name {
			return c
		}
	}
	return unknown
}

// A request is one command on its way through a server.
type request struct {
	*Server
	fields
	connection int32
	database   string
	// patience is maxTimeMS, or zero for no limit.
	patience    time.Duration
	secondaryOK bool
	// isRetryable is set for a write that carries a txnNumber, and fruitless by one that failed and wrote nothing.
	isRetryable, fruitless bool
}

// answer runs a message's command. Whatever happens, there is a reply.
func (s *Server) answer(m *message, connection int32) (reply object) {
	r := &request{Server: s, fields: fields{doc: m.body, sequences: m.sequences}, connection: connection}
	defer func() {
		if cause := recover(); cause != nil {
			reply = r.refusal(mongoerr.New(mongoerr.InternalError, "%s met a fault in Shardarium; please report it: %v", r.owner, cause))
		}
	}()
	reply, err := r.run(m)
	if err == nil && len(reply) > rawbson.MaxCommandSize {
		err = mongoerr.New(mongoerr.BSONObjectTooLarge, "the answer to %s is over the limit of 16 MB; ask for less", r.owner)
	}
	if err != nil {
		return r.refusal(err)
	}
	return reply.double("ok", 1)
}

func (r *request) run(m *message) (object, error) {
	if m.refusal != nil {
		return nil, m.refusal
	}
	r.readName()
	if !m.legacy {
		r.require("$db")
	} else if !isHandshake(r.owner) {
		return nil, errLegacy
	}
	r.readGenericFields()
	act := lookUp(r.owner)(r)
	if r.refuseRest(); r.err != nil {
		return nil, r.err
	}
	return act()
}

// readName takes the command's name from its first field.
func (r *request) readName() {
	for name := range rawbson.Elements(r.doc) {
		r.owner, r.read = string(name), 1
		break
	}
}

// readGenericFields reads what any command may carry.
func (r *request) readGenericFields() {
	if r.has("autocommit") || r.has("startTransaction") {
		r.fail(errTransaction)
	}
	r.database = r.text("$db")
	r.patience = time.Duration(r.size("maxTimeMS")) * time.Millisecond
	r.ignore("lsid", "$clusterTime", "comment", "writeConcern", "apiVersion", "apiDeprecationErrors")
	r.refuseIfSet("apiStrict")
	if preference := r.document("$readPreference"); preference != nil {
		mode, _ := rawbson.Lookup(preference, "mode").StringValueOK()
		r.secondaryOK = mode != "primary"
	}
	r.within("readConcern", r.document("readConcern"), func(f *fields) {
		f.ignore("afterClusterTime")
		// With no replication lag, these levels see the same. "available" would show orphans.
		if level := f.text("level"); !slices.Contains([]string{"", "local", "majority", "linearizable"}, level) {
			f.fail(mongoerr.Unsupported("the read concern %q", level))
		}
	})
}

// subject is the text in the command's first field: a name of a collection, a database or a shard.
func (r *request) subject() string {
	r.require(r.owner)
	return r.text(r.owner)
}

// namespace is the collection that the command's first field names, in the command's database.
func (r *request) namespace() string {
	if strings.Contains(r.database, ".") {
		r.failf(mongoerr.InvalidNamespace, "the name of a database cannot hold a dot, and %q does", r.database)
	}
	return r.database + "." + r.subject()
}

func (r *request) collection() *cluster.Collection { return r.router.Collection(r.namespace()) }

// mongos looks so long for a replica set's primary before it gives up.
const primarySearch = 15 * time.Second

// describe returns the code and the words that a client gets for an error.
func (r *request) describe(err error) (mongoerr.Code, string) {
	code, words := mongoerr.CodeOf(err), err.Error()
	if e, ok := errors.AsType[*mongoerr.Error](err); ok {
		words = strings.Replace(words, e.Error(), e.Message, 1) // the code has a field of its own
	}
	const longest = 16 << 10 // an error may quote a value of any size
	words = strings.ToValidUTF8(words[:min(len(words), longest)], "\ufffd")
	if code == mongoerr.FailedToSatisfyReadPreference && r.patience > 0 && r.patience < primarySearch {
		return mongoerr.MaxTimeMSExpired, "maxTimeMS ran out: " + words
	}
	return code, words
}

func (r *request) refusal(err error) object {
	code, words := r.describe(err)
	return object{}.double("ok", 0).text("errmsg", words).count("code", int(code)).text("codeName", code.Name())
}

func admin(c command) command {
	return func(r *request) action {
		if r.database != "admin" {
			r.failf(mongoerr.Unauthorized, "run %s on the admin database", r.owner)
		}
		return c(r)
	}
}

// quietly is the action of a command whose reply says only that it worked.
func quietly(do func() error) action {
	return func() (object, error) { return nil, do() }
}

func replying(reply object) action {
	return func() (object, error) { return slices.Clone(reply), nil }
}

func constant(reply object) command {
	return func(*request) action { return replying(reply) }
}

func unknown(r *request) action {
	r.err = mongoerr.New(mongoerr.CommandNotFound, "the command %q is not supported by Shardarium", r.owner)
	return nil
}

var errTransaction = mongoerr.Unsupported("a transaction")

func transaction(r *request) action {
	r.fail(errTransaction)
	return nil
}

func authentication(r *request) action {
	r.fail(mongoerr.Unsupported("authentication"))
	return nil
}
