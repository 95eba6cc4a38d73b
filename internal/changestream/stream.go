// Package changestream reads the oplog as MongoDB's change events.
//
// A [Stream] is a position in the log and a scope: a collection, a database or the cluster. Each event
// carries a token, from which another stream can go on for as long as the log keeps what follows it.
package changestream

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/oplog"
	"github.com/shardarium/shardarium/internal/query/pipeline"
	"github.com/shardarium/shardarium/internal/rawbson"
)

var errHistoryLost = mongoerr.New(mongoerr.ChangeStreamHistoryLost, "the change stream cannot resume: the history no longer reaches back so far")

// elementOverhead is the most that an event's type and index add to a batch's array.
const elementOverhead = len("\x03100000\x00")

// allowedStages keep one event for each that they get, or none.
var allowedStages = []string{"$match", "$project", "$addFields", "$set", "$unset", "$replaceRoot", "$replaceWith", "$redact"}

// A Stream is a reader of changes. The caller holds the cluster's lock.
type Stream struct {
	deployment *deployment.Deployment
	log        *oplog.Log
	scope      chunk.Namespace // a collection, a database, or "" for the cluster
	options    options
	stages     *pipeline.Pipeline

	position oplog.Position
	time     bson.Timestamp // of the place that it has reached
	// invalidates is set once it has passed a drop or a rename of what it watches, so its next event is invalidate.
	// ended is set once it has given that event.
	invalidates, ended bool
}

// Open starts a stream on a collection or a database. The pipeline begins with a $changeStream of these options.
func Open(d *deployment.Deployment, scope chunk.Namespace, p *pipeline.Pipeline, spec bson.RawValue) (*Stream, error) {
	s := &Stream{deployment: d, log: d.Shards.Oplog, scope: scope, stages: p}
	if err := s.options.read(spec, d.Release); err != nil {
		return nil, err
	}
	switch internal := configserver.IsInternal(scope.Database()); {
	case s.options.wholeCluster && scope != "admin":
		return nil, mongoerr.New(mongoerr.InvalidOptions, "allChangesForCluster needs {aggregate: 1} on the admin database")
	case s.options.wholeCluster:
		s.scope = ""
	case internal:
		return nil, mongoerr.New(mongoerr.InvalidNamespace, "the %s database cannot be watched", scope.Database())
	}
	for _, stage := range p.Stages() {
		if name := rawbson.Names(stage)[0]; name != "$changeStream" && !slices.Contains(allowedStages, name) {
			return nil, mongoerr.New(mongoerr.IllegalOperation, "%s cannot follow $changeStream", name)
		}
	}
	if err := s.seek(); err != nil {
		return nil, err
	}
	s.log.Watch()
	return s, nil
}

func (s *Stream) seek() error {
	s.position = s.log.End()
	s.time = s.log.Now()
	if start := s.options.startAt; start != nil {
		var kept bool
		if s.position, kept = s.log.Since(*start); !kept {
			return errHistoryLost
		}
		s.time = *start
	}
	if s.options.resumeFrom == nil {
		return nil
	}
	t, err := parseToken(s.options.resumeFrom)
	switch {
	case err != nil:
		return err
	case t.kind == afterInvalidate && !s.options.mayFollowInvalidate:
		return mongoerr.New(mongoerr.InvalidResumeToken, "resumeAfter cannot follow an invalidate event; use startAfter")
	case t.position > s.log.End():
		return mongoerr.New(mongoerr.ChangeStreamFatalError, "the resume token is not from this cluster's history")
	case t.position < s.log.End() && s.log.At(t.position) == nil:
		return errHistoryLost
	}
	s.position = t.position
	s.time = t.time
	if t.kind == afterEvent && t.position > 0 {
		last := s.log.At(t.position - 1)
		if last != nil && last.Time != t.time {
			return mongoerr.New(mongoerr.ChangeStreamFatalError, "the resume token is not from this cluster's history")
		}
		s.invalidates = last != nil && s.isEndedBy(last)
	}
	return nil
}

// Ended reports whether the stream has given its invalidate event.
func (s *Stream) Ended() bool { return s.ended }

// Token returns the token from which a stream would go on where this one is.
func (s *Stream) Token() bson.Raw {
	t := token{s.time, s.position, betweenEvents}
	if s.ended {
		t.kind = afterInvalidate
	} else if s.invalidates {
		t.kind = afterEvent
	}
	return t.document()
}

// Read returns up to n events that have happened, or as many as fit in 16 MB. The caller owns them.
func (s *Stream) Read(n int) (events []bson.Raw, err error) {
	size := 0
	for len(events) < n && !s.ended && (s.invalidates || s.position < s.log.End()) {
		before := *s
		event, err := s.next()
		size += len(event) + elementOverhead
		if len(events) > 0 && (err != nil || size > rawbson.MaxSize) {
			*s = before // the next batch begins with it
			break
		}
		if err != nil {
			return nil, err
		}
		if event != nil {
			events = append(events, event)
		}
	}
	return events, nil
}

// next passes one entry, and returns its event, or nil if the stream does not show it.
func (s *Stream) next() (bson.Raw, error) {
	if s.invalidates {
		s.ended = true
		return s.throughStages(s.invalidateEvent(s.Token()))
	}
	e := s.log.At(s.position)
	if e == nil {
		return nil, errHistoryLost
	}
	s.position++
	if start := s.options.startAt; start != nil && e.Time.Before(*start) {
		return nil, nil
	}
	s.time = e.Time
	if !s.covers(e.Namespace) && (e.RenamedTo == "" || !s.covers(e.RenamedTo)) {
		return nil, nil
	}
	s.invalidates = s.isEndedBy(e)
	event, err := s.event(e, token{e.Time, s.position, afterEvent}.document())
	if event == nil {
		return nil, err
	}
	return s.throughStages(event)
}

func (s *Stream) covers(ns chunk.Namespace) bool {
	if s.scope.Collection() != "" {
		return ns == s.scope
	}
	return !strings.HasPrefix(ns.Collection(), "system.") && (s.scope == "" || ns.Database() == string(s.scope))
}

// isEndedBy reports whether an entry takes away what the stream watches.
func (s *Stream) isEndedBy(e *oplog.Entry) bool {
	removes := e.Kind == oplog.Drop || e.Kind == oplog.Rename || e.Kind == oplog.DropDatabase
	return removes && s.scope != "" && (e.Namespace == s.scope || e.RenamedTo == s.scope)
}

func (s *Stream) throughStages(event bson.Raw) (bson.Raw, error) {
	result, err := s.stages.Open(pipeline.Documents([]bson.Raw{event}), pipeline.Isolated{}).Next()
	switch {
	case result == nil:
		return nil, err
	case !rawbson.Lookup(result, "_id").Equal(rawbson.Lookup(event, "_id")):
		return nil, mongoerr.New(mongoerr.ChangeStreamFatalError, "the pipeline changed an event's _id, which is the token that the stream resumes from")
	case len(result) > rawbson.MaxSize:
		return nil, mongoerr.New(mongoerr.BSONObjectTooLarge, "a change event is over the limit of 16 MB; project some of it away")
	}
	return result, nil
}
