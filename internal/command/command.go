// Package command is MongoDB's commands and their replies.
//
// It only translates. A command reads its fields, calls the router or the cluster, and writes the result in
// MongoDB's shape. Each field is acted on, harmless here, or refused by name before anything is done.
// It knows nothing of sockets.
package command

import (
	"context"
	"errors"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/release"
	"github.com/shardarium/shardarium/router"
)

// MaxMessageSize is MongoDB's limit on one message.
const MaxMessageSize = 48_000_000

// ErrLegacy refuses the old form of message, which drivers use only to open a connection.
var ErrLegacy = mongoerr.Unsupported("OP_QUERY for anything but the handshake")

// A Service answers commands as one mongos does. It is safe for concurrent use.
type Service struct {
	cluster    *cluster.Cluster // its administrative methods go through this router
	router     *router.Router
	deployment *deployment.Deployment
	release    *release.Release
	failPoints failPoints
	settings   settings
	statistics *statistics
}

// NewService returns a service that goes through a router.
func NewService(r *cluster.Router) *Service {
	d := deployment.Of(r.Cluster())
	s := &Service{cluster: r.Admin(), router: router.Of(r), deployment: d, release: d.Release, statistics: newStatistics()}
	s.settings.cursorTimeoutMillis.Store(router.CursorTimeout.Milliseconds())
	return s
}

// AbortTransactions ends those that the router's clients have left open, and so frees the commands that wait for them.
func (s *Service) AbortTransactions() { s.router.AbandonSessions() }

// Close closes the service's cursors.
func (s *Service) Close() { s.router.KillAll(s) }

// A Connection is what a service remembers of one client. It sends one command at a time.
type Connection struct {
	ID int32
	// Dropped is set when a fail point wants the connection closed, with no reply.
	Dropped bool
	// CallSite, if set, tells which line of the application sent the latest command.
	CallSite    func() string
	application string
}

// A Message is a command as it arrives. Unless it has a Refusal, its documents are valid BSON.
type Message struct {
	Body      bson.Raw
	Sequences []fields.Sequence
	// Legacy is set for OP_QUERY.
	Legacy bool
	// Refusal is why a message that is well framed cannot be run. The connection outlives it.
	Refusal error
}

// A command reads its fields and returns what it will do. That is done only if
// every field was read and was of the right type, so a refusal changes nothing.
type command func(*request) action

// An action returns the fields of its reply, without "ok".
type action func() (object, error)

type object = rawbson.Object

// Run answers a message. Whatever happens, there is a reply. A long command ends when the context does.
func (s *Service) Run(ctx context.Context, connection *Connection, m *Message) (reply rawbson.Object) {
	r := &request{Service: s, Reader: fields.Reader{Doc: m.Body, Sequences: m.Sequences}, connection: connection}
	r.call = router.CallOptions{Context: ctx, Application: connection.application, LendDocuments: true}
	if connection.CallSite != nil {
		r.call.CallSite = connection.CallSite()
	}
	defer func() {
		if cause := recover(); cause != nil {
			reply = refusal(mongoerr.New(mongoerr.InternalError, "%s met a fault in Shardarium; please report it: %v", r.Owner, cause))
		}
	}()
	reply, err := r.run(m)
	if err == nil && len(reply) > rawbson.MaxCommandSize {
		err = mongoerr.New(mongoerr.BSONObjectTooLarge, "the answer to %s is over the limit of 16 MB; ask for less", r.Owner)
	}
	if err != nil {
		r.reportFailure(err)
		return s.withClusterTime(r.withLabels(append(r.besideError, refusal(err)...), err))
	}
	return s.withClusterTime(r.acknowledge(reply).Double("ok", 1))
}

// describe returns the code, the message and the other fields that a client gets for an error.
func describe(err error) (code mongoerr.Code, message string, details object) {
	message = err.Error()
	if e, ok := errors.AsType[*mongoerr.Error](err); ok {
		message = strings.Replace(message, e.Error(), e.Message, 1) // the code has a field of its own
		if e.Details != nil {
			details = rawbson.Body(e.Details)
		}
	}
	const longest = 16 << 10 // an error may quote a value of any size
	return mongoerr.CodeOf(err), strings.ToValidUTF8(message[:min(len(message), longest)], "\ufffd"), details
}

func refusal(err error) object {
	code, message, details := describe(err)
	reply := object{}.Double("ok", 0).Text("errmsg", message)
	if !errors.As(err, &uncodedError{}) {
		reply = reply.Count("code", int(code)).Text("codeName", code.Name())
	}
	return append(reply, details...)
}

func admin(c command) command {
	return func(r *request) action {
		if r.database != "admin" {
			r.Failf(mongoerr.Unauthorized, "run %s on the admin database", r.Owner)
		}
		return c(r)
	}
}

// okOnly is the action of a command whose reply says only that it worked.
func okOnly(do func() error) action {
	return func() (object, error) { return nil, do() }
}

func replying(reply object) action {
	return func() (object, error) { return slices.Clone(reply), nil }
}

func constant(reply object) command {
	return func(*request) action { return replying(reply) }
}
