package clustertest

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/router"
)

// A statement is one update, replacement, delete or findAndModify.
type statement struct {
	filter, update bson.D // no update means a delete
	sort           bson.D
	hasKey         bool // the filter has an equality on the whole shard key
	multi, upsert  bool
	replaces       bool
	returns        bool // it is a findAndModify
	returnNew      bool
	retryable      bool
}

// A filterKind is the way in which a statement's filter names its documents.
type filterKind int

const (
	byKeyAndID filterKind = iota
	byKey
	byID
	byAnything
	byNewKey // most likely matches nothing
	filterKinds
)

var (
	upsertFilters = Filters() // never on _id, which an upsert would then repeat
	updatePaths   = rapid.SampledFrom(defaultPaths)

	updates = rapid.Custom(func(t *rapid.T) bson.D {
		path, value := updatePaths.Draw(t, "path"), values.Draw(t, "value")
		return choose(t, []bson.D{
			field("$inc", field("v", 1)), field("$set", field(path, value)), field("$inc", field("v", 1)),
			field("$set", field(path, value)), field("$unset", field(path, 1)), field("$inc", field(path, 1)),
			field("$addToSet", field("tags", 3)),
		})
	})
)

func (s *State) drawStatement(t *rapid.T, m *model) (w statement) {
	kind, doc, fields := filterKind(picks.Draw(t, "kind"))%filterKinds, choose(t, m.docs), documents.Draw(t, "fields")
	w.update, w.upsert, w.retryable = updates.Draw(t, "update"), rarely.Draw(t, "upsert"), !rarely.Draw(t, "not retryable")
	switch picks.Draw(t, "form") % 8 {
	case 1:
		w.update, w.upsert = nil, false
	case 2:
		// Without the key in its filter, 5.0 and 7.0 route a replacement by its own key, and may miss.
		w.update = fields
		w.replaces = true
		if s.release.SingleWritesNeedKey && (kind == byID || kind == byAnything) {
			kind = byKey
		}
	case 3:
		if paths := without(pathsOf(m.key), "_id"); kind == byKeyAndID && len(paths) > 0 {
			w.update = field("$set", field(paths[0], bson.A{1}))
		}
	}
	switch picks.Draw(t, "reach") % 4 {
	case 1:
		w.multi = !w.replaces
		w.retryable = w.retryable && !w.multi
	case 2:
		w.returns, w.sort, w.returnNew = true, drawSort(t), coin.Draw(t, "new") && w.update != nil
	}
	switch {
	case kind == byAnything && w.upsert:
		w.filter = upsertFilters.Draw(t, "filter")
	case kind == byAnything:
		w.filter = s.drawFilter(t, m)
	case kind == byNewKey || doc == nil:
		w.filter, w.hasKey = m.exactFilter(raw(s.numbered(fields))), true
	case kind == byID:
		w.filter = field("_id", valueAt(doc, "_id"))
	case kind == byKey:
		w.filter, w.hasKey = m.keyFilter(doc), true
	default:
		w.filter, w.hasKey = m.exactFilter(doc), true
	}
	return w
}

func (w statement) String() string {
	verb, reach := "update", "One"
	if w.update == nil {
		verb = "delete"
	} else if w.replaces {
		verb = "replace"
	}
	if w.multi {
		reach = "Many"
	} else if w.returns {
		reach = "AndReturn"
	}
	var parts chain
	parts.add(true, "%s%s(%v", verb, reach, w.filter).add(w.update != nil, ", %v", w.update).add(w.sort != nil, ", sort %v", w.sort)
	parts.add(w.upsert, ", upsert").add(w.returnNew, ", new").add(!w.retryable && !w.multi, ", not retryable").add(true, ")")
	return parts.String()
}

func (w statement) asWrite() cluster.Write {
	write := cluster.Write{Filter: w.filter, Delete: w.update == nil, Multi: w.multi, Upsert: w.upsert}
	if w.update != nil {
		write.Update = w.update
	}
	return write
}

func (w statement) send(to *cluster.Collection) (router.ModifyResult, error) {
	if !w.returns {
		results, err := to.BulkWrite([]cluster.Write{w.asWrite()}, cluster.BulkOptions{Retryable: w.retryable})
		return router.ModifyResult{WriteResult: results[0]}, refusalAt(err, 0)
	}
	o := cluster.ModifyOptions{Upsert: w.upsert, ReturnNew: w.returnNew, NotRetryable: !w.retryable}
	if w.sort != nil {
		o.Sort = w.sort
	}
	if w.update == nil {
		return to.FindOneAndDelete(w.filter, o)
	}
	return to.FindAndModify(w.filter, w.update, o)
}

func (s *State) write(t *rapid.T) {
	on := s.chooseTarget(t)
	w := s.drawStatement(t, on.model)
	if s.mayWriteOrphans(on, w) {
		return
	}
	s.Logf("%s.%v", on.name, w)
	result, err := w.send(on.handle)
	s.noteWrite(on, w, result, err)
}

// bulkWrite names each document exactly, so that the state between its statements is known.
func (s *State) bulkWrite(t *rapid.T) {
	on, unordered := s.chooseTarget(t), coin.Draw(t, "unordered")
	var statements []statement
	var writes []cluster.Write
	for range 2 + upToTwo.Draw(t, "more statements") {
		// Multiplying by a string is refused, which is how a batch gets an error in its middle.
		doc, update := choose(t, on.docs), choose(t, []bson.D{field("$inc", field("v", 1)), nil, field("$mul", field("tags", "x")), field("$unset", field("tags", 1))})
		if doc == nil {
			continue
		}
		w := statement{filter: on.exactFilter(doc), update: update, hasKey: true}
		if !s.mayWriteOrphans(on, w) {
			statements = append(statements, w)
			writes = append(writes, w.asWrite())
		}
	}
	if writes == nil {
		return
	}
	s.Logf("%s.bulkWrite(%v, {ordered: %t})", on.name, statements, !unordered)
	results, err := on.handle.BulkWrite(writes, cluster.BulkOptions{Unordered: unordered})
	for i, w := range statements {
		refusal := refusalAt(err, i)
		s.noteWrite(on, w, router.ModifyResult{WriteResult: results[i]}, refusal)
		if refusal != nil && !unordered {
			statements = slices.Clip(statements[:i+1])
			break
		}
	}
	if len(results) != len(statements) {
		s.failf("the batch ran %d statements, and should have run %d", len(results), len(statements))
	}
}

// mayWriteOrphans reports whether a statement may go to every shard, on a release that then writes and counts orphans too.
func (s *State) mayWriteOrphans(on target, w statement) bool {
	if !s.release.BroadcastsTouchOrphans || w.returns || !s.holdsOrphans(on.ns) {
		return false
	}
	route, err := s.cluster.NewRouter().Collection(on.ns).Target(w.filter)
	return err != nil || len(route.Shards) > 1
}
