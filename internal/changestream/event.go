package changestream

import (
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/configserver/configdb"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/oplog"
	"github.com/shardarium/shardarium/internal/rawbson"
)

type object = rawbson.Object

func (s *Stream) header(id bson.Raw, kind oplog.Kind, at bson.Timestamp, wallMillis int64) object {
	event := object{}.Document("_id", id).Text("operationType", string(kind)).Timestamp("clusterTime", at.T, at.I)
	if s.deployment.Release.EventsHaveWallTime {
		event = event.Date("wallTime", time.UnixMilli(wallMillis))
	}
	return event
}

func (s *Stream) invalidateEvent(id bson.Raw) bson.Raw {
	return s.header(id, "invalidate", s.time, int64(s.time.T)*1000).Raw()
}

func namespaceOf(ns chunk.Namespace) object {
	o := object{}.Text("db", ns.Database())
	if ns.Collection() != "" {
		o = o.Text("coll", ns.Collection())
	}
	return o
}

// event returns an entry's event, or nil if the stream does not show its kind.
func (s *Stream) event(e *oplog.Entry, id bson.Raw) (bson.Raw, error) {
	if e.Before != nil || e.After != nil {
		return s.documentEvent(e, id)
	}
	alwaysShown := e.Kind == oplog.Drop || e.Kind == oplog.Rename || e.Kind == oplog.DropDatabase
	if !alwaysShown && !s.options.expanded {
		return nil, nil
	}
	event := s.withCollection(s.header(id, e.Kind, e.Time, e.WallMillis), e)
	if e.RenamedTo != "" {
		event = event.Object("to", namespaceOf(e.RenamedTo))
	}
	if s.options.expanded && e.Detail != nil {
		event = event.Document("operationDescription", e.Detail)
	}
	return event.Raw(), nil
}

func (s *Stream) withCollection(event object, e *oplog.Entry) object {
	if s.options.expanded && e.ID != 0 {
		event = event.Value("collectionUUID", configserver.UUID(configserver.Epoch(e.ID)).Value())
	}
	return event.Object("ns", namespaceOf(e.Namespace))
}

func (s *Stream) documentEvent(e *oplog.Entry, id bson.Raw) (_ bson.Raw, err error) {
	kind := e.Kind
	var description *description
	if kind == oplog.Update {
		if description = describe(e, s.deployment.Release); description == nil {
			kind = oplog.Replace
		}
	}
	event := s.header(id, kind, e.Time, e.WallMillis)
	if t := e.Transaction; t != nil {
		event = event.Long("txnNumber", t.Number).Object("lsid", object{}.Value("id", configdb.UUID(t.Session).Value()))
	}
	switch {
	case kind == oplog.Insert || kind == oplog.Replace:
		event = event.Document("fullDocument", e.After)
	case kind == oplog.Update && s.options.fullDocument == updateLookup:
		event = withDocumentOrNull(event, "fullDocument", s.deployment.CurrentVersion(e.Subject, e.After))
	case kind == oplog.Update:
		if event, err = withImage(event, "fullDocument", s.options.fullDocument, e, e.After); err != nil {
			return nil, err
		}
	}
	event = s.withCollection(event, e).Object("documentKey", documentKey(e))
	if description != nil {
		event = event.Object("updateDescription", description.object(s.options.expanded))
	}
	if kind != oplog.Insert {
		if event, err = withImage(event, "fullDocumentBeforeChange", s.options.beforeChange, e, e.Before); err != nil {
			return nil, err
		}
	}
	return event.Raw(), nil
}

func withDocumentOrNull(event object, name string, doc bson.Raw) object {
	if doc == nil {
		return event.Null(name)
	}
	return event.Document(name, doc)
}

// withImage adds the document as it was before or after a change, if the mode asks for it.
func withImage(event object, name, mode string, e *oplog.Entry, image bson.Raw) (object, error) {
	switch {
	case mode != whenAvailable && mode != required:
		return event, nil
	case e.KeepsImages:
		return event.Document(name, image), nil
	case mode == required:
		return nil, mongoerr.New(mongoerr.NoMatchingDocument, "the stream requires %s, and %s kept none; enable changeStreamPreAndPostImages", name, e.Namespace)
	}
	return event.Null(name), nil
}

// documentKey holds the shard key's fields as they were before the change, and then _id.
func documentKey(e *oplog.Entry) (key object) {
	doc := e.Before
	if doc == nil {
		doc = e.After
	}
	hasID := false
	for _, field := range e.Key.Fields() {
		if v := rawbson.Follow(doc, strings.Split(field.Path, ".")); !v.IsZero() {
			key = key.Value(field.Path, v)
		}
		hasID = hasID || field.Path == "_id"
	}
	if !hasID {
		key = key.Value("_id", rawbson.Lookup(doc, "_id"))
	}
	return key
}
