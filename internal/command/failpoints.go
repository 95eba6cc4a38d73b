package command

import (
	"cmp"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/failpoint"
	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// failPoints are one router's.
type failPoints struct {
	command, getMore, retryableWrite, maxTime failpoint.Point[fault]
}

// A fault is the data of a fail point: what it applies to, and what goes wrong.
type fault struct {
	commands               []string
	application, namespace string

	block           time.Duration
	closeConnection bool
	code            mongoerr.Code
	details         bson.Raw
	// labels, unless nil, replace those that the error would have.
	labels []string
	// concernError is reported after the command has run.
	concernError bson.Raw
}

// failPointKinds gives each point's place, and the reader of its data.
var failPointKinds = map[string]struct {
	point func(*failPoints) *failpoint.Point[fault]
	read  func(*fault, *fields.Reader)
}{
	"failCommand": {
		func(p *failPoints) *failpoint.Point[fault] { return &p.command }, (*fault).readForCommand,
	},
	"failGetMoreAfterCursorCheckout": {
		func(p *failPoints) *failpoint.Point[fault] { return &p.getMore }, (*fault).readForGetMore,
	},
	"onPrimaryTransactionalWrite": {
		func(p *failPoints) *failpoint.Point[fault] { return &p.retryableWrite }, (*fault).readForWrite,
	},
	"maxTimeAlwaysTimeOut": {
		func(p *failPoints) *failpoint.Point[fault] { return &p.maxTime }, func(*fault, *fields.Reader) {},
	},
}

func configureFailPoint(r *request) action {
	name := r.subject()
	kind, known := failPointKinds[name]
	if !known {
		r.Failf(mongoerr.FailPointSetFailed, "Shardarium has no fail point named %q", name)
		return nil
	}
	mode := failpoint.ReadMode(&r.Reader)
	data := r.Document("data")
	if data == nil {
		data = object{}.Raw()
	}
	f := new(fault)
	r.Within(name, slices.Clone(data), func(data *fields.Reader) { kind.read(f, data) })
	return func() (object, error) {
		fired := kind.point(&r.failPoints).Set(mode, f, r.deployment.Seed())
		return object{}.Long("count", fired), nil
	}
}

func (f *fault) readForCommand(data *fields.Reader) {
	for _, name := range readTexts(data, "failCommands") {
		f.commands = append(f.commands, canonicalName(name))
	}
	f.application = data.Text("appName")
	f.namespace = data.Text("namespace")
	f.closeConnection = data.Flag("closeConnection")
	f.code = mongoerr.Code(data.Size("errorCode"))
	f.details = data.Document("errorExtraInfo")
	f.concernError = data.Document("writeConcernError")
	if data.Has("errorLabels") {
		f.labels = append([]string{}, readTexts(data, "errorLabels")...)
	}
	if block := data.Size("blockTimeMS"); data.Flag("blockConnection") {
		f.block = time.Duration(block) * time.Millisecond
		if !data.Has("blockTimeMS") {
			data.Failf(mongoerr.InvalidOptions, "blockConnection needs blockTimeMS")
		}
	}
	data.Ignore("failInternalCommands", "failLocalClients") // only clients send commands
}

func (f *fault) readForGetMore(data *fields.Reader) {
	f.namespace = data.Text("ns")
	f.code = cmp.Or(mongoerr.Code(data.Size("errorCode")), mongoerr.InternalError)
	data.Ignore("closeConnection") // the drivers' tests send it, and MongoDB does not read it
}

func (f *fault) readForWrite(data *fields.Reader) {
	f.closeConnection = data.FlagOrTrue("closeConnection")
	f.code = mongoerr.Code(data.Size("failBeforeCommitExceptionCode"))
}

func (f *fault) err(point string) error {
	err := &mongoerr.Error{Code: f.code, Message: "failed by the fail point " + point, Details: f.details}
	if f.labels != nil {
		return mongoerr.WithLabels(err, f.labels...)
	}
	return err
}

// errDropped is never sent, since its connection closes.
var errDropped = mongoerr.New(mongoerr.HostUnreachable, "a fail point closed the connection")

func always(*fault) bool { return true }

// failing runs an action as the fail points let it.
func (r *request) failing(act action) (object, error) {
	isLimited := r.call.MaxTime > 0 && r.name != "getMore" && r.name != "configureFailPoint"
	if isLimited && r.failPoints.maxTime.Fire(always) != nil {
		return nil, mongoerr.New(mongoerr.MaxTimeMSExpired, "the fail point maxTimeAlwaysTimeOut ended the command")
	}
	if r.isRetryable {
		act = r.losingReply(act)
	}
	f := r.failPoints.command.Fire(r.meets)
	if f == nil {
		return act()
	}
	if err := r.sleep(f.block); err != nil {
		return nil, err
	}
	if f.closeConnection {
		r.connection.Dropped = true
		return nil, errDropped
	}
	if f.code != 0 {
		return nil, f.err("failCommand")
	}
	reply, err := act()
	if err != nil || f.concernError == nil || !r.takesWriteConcern() {
		return reply, err
	}
	r.wroteOn = nil // no shard's own error is reported beside it
	reply = reply.Document("writeConcernError", f.concernError)
	if len(f.labels) > 0 {
		reply = reply.Texts("errorLabels", f.labels)
	}
	return reply, nil
}

// meets reports whether failCommand's data applies to the request.
func (r *request) meets(f *fault) bool {
	onlyConcern := f.block == 0 && !f.closeConnection && f.code == 0
	return r.name != "configureFailPoint" && slices.Contains(f.commands, r.name) &&
		(f.application == "" || f.application == r.connection.application) &&
		(f.namespace == "" || f.namespace == r.target()) &&
		(!onlyConcern || f.concernError != nil && r.takesWriteConcern())
}

// writeCommands wait for a write concern even if they carry none.
var writeCommands = []string{
	"insert", "update", "delete", "findAndModify", "bulkWrite", "aggregate", "commitTransaction", "abortTransaction",
	"create", "collMod", "renameCollection", "drop", "dropDatabase", "createIndexes", "dropIndexes",
}

func (r *request) takesWriteConcern() bool {
	return r.Has("writeConcern") || slices.Contains(writeCommands, r.name)
}

func (r *request) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-r.call.Context.Done():
		return mongoerr.Interruption(r.call.Context.Err())
	}
}

// losingReply lets a retryable write commit and then closes its connection, or else fails it beforehand.
// On MongoDB only a shard's primary has this point, and its clients are the routers.
func (r *request) losingReply(write action) action {
	return func() (object, error) {
		f := r.failPoints.retryableWrite.Fire(always)
		if f == nil {
			return write()
		}
		r.connection.Dropped = f.closeConnection
		if f.code != 0 {
			return nil, f.err("onPrimaryTransactionalWrite")
		}
		return write()
	}
}

// failingGetMore fails a getMore once it has found its cursor, which closes that.
func (r *request) failingGetMore(id int64, ns string) error {
	f := r.failPoints.getMore.Fire(func(f *fault) bool { return f.namespace == "" || f.namespace == ns })
	if f == nil {
		return nil
	}
	r.router.Kill(id)
	return f.err("failGetMoreAfterCursorCheckout")
}

// target is the namespace that a command acts on, or its database if it names no collection.
func (r *request) target() string {
	field := r.Owner
	if r.name == "getMore" {
		field = "collection"
	}
	if collection, ok := rawbson.Lookup(r.Doc, field).StringValueOK(); ok {
		return r.database + "." + collection
	}
	return r.database
}
