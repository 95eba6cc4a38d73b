package clustertest

import (
	"bytes"
	"errors"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/update"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
)

const keyChangeNeedsKey cluster.Code = 31025

// An effect is what a statement does to one document, unless it is refused.
type effect struct {
	old, doc bson.Raw // an upsert has no old one, and a delete no new one
	refusals []allowedError
	modifies bool // MongoDB counts it as modified, as it does a replacement that only lacks the _id
}

func (e effect) changes() bool { return !bytes.Equal(e.old, e.doc) }

func refusedWith(old bson.Raw, code cluster.Code) effect {
	return effect{old: old, doc: old, refusals: []allowedError{shall(code, true)}}
}

// noteWrite checks the outcome of a statement, and makes the same change in the model.
func (s *State) noteWrite(on target, w statement, result router.ModifyResult, err error) {
	on.unread = true
	s.noteRefusal(err)
	outage := s.outage(on, result.Route, w.upsert)
	s.follow()
	var change *update.Update
	if w.update != nil {
		var invalid error
		if change, invalid = update.Compile(bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: raw(w.update)}, update.Options{}, nil); invalid != nil {
			s.expect(err, shall(mongoerr.CodeOf(invalid), true))
			return
		}
	}
	if err != nil && len(result.Route.Shards) == 0 {
		s.expect(err, append(s.routingRefusals(on, w), outage)...)
		return
	}
	matches := sorted(on.matching(w.filter), w.sort)
	s.checkTargeting(on, result.Route, matches)
	if w.sort != nil {
		matches = matches[:min(len(matches), 1)]
	}
	effects := make([]effect, len(matches))
	for i, doc := range matches {
		effects[i] = s.effectOn(on, w, change, doc)
	}
	switch {
	case len(matches) == 0 && w.upsert:
		s.noteSingle(on, w, []effect{s.upserted(on, w, change, result.UpsertedID)}, result, err, outage)
	case w.multi || len(matches) == 0:
		s.noteMulti(on, effects, result.WriteResult, err, outage)
	default:
		s.noteSingle(on, w, effects, result, err, outage)
	}
}

// routingRefusals are those of a statement that lacks the shard key, which reaches no shard.
func (s *State) routingRefusals(on target, w statement) []allowedError {
	lacksKey := !w.hasKey && !on.key.IsZero()
	strict := s.release.SingleWritesNeedKey
	if s.view.configDown() {
		lacksKey = true // by the key that a stale router believes in
	}
	return []allowedError{
		may(cluster.ErrShardKeyNotFound, lacksKey && (w.multi && w.upsert || strict && !w.multi)),
		may(cluster.ErrInvalidOptions, lacksKey && strict && !w.multi),
	}
}

func (s *State) effectOn(on target, w statement, change *update.Update, old bson.Raw) effect {
	if change == nil {
		return effect{old: old}
	}
	doc, err := change.Apply(old, nil)
	if err != nil {
		return refusedWith(old, mongoerr.CodeOf(err))
	}
	if on.arrayInKey(doc) {
		return refusedWith(old, mongoerr.NotSingleValueField)
	}
	e := effect{old, doc, []allowedError{shall(cluster.ErrDuplicateKey, on.clashes(old, doc))}, change.Modifies(old, doc)}
	if on.changesKey(old, doc) {
		moves := s.view.owner(on.model, old) != s.view.owner(on.model, doc)
		e.refusals = append(e.refusals,
			may(keyChangeNeedsKey, !w.hasKey && s.release.KeyChangeNeedsKey),
			shall(cluster.ErrInvalidOptions, w.multi),
			shall(cluster.ErrIllegalOperation, !w.multi && !w.retryable),
			may(cluster.ErrDuplicateKey, moves && s.holdsOrphans(on.ns))) // its own orphan may hold its _id there
	}
	return e
}

func (s *State) upserted(on target, w statement, change *update.Update, id bson.RawValue) effect {
	filter := s.simplified(w.filter)
	doc, err := change.Upsert(filter)
	if err != nil {
		return refusedWith(nil, mongoerr.CodeOf(err))
	}
	if on.arrayInKey(doc) {
		return refusedWith(nil, mongoerr.NotSingleValueField)
	}
	stored := field("_id", "unused")
	if !id.IsZero() {
		stored[0].Value = id
	}
	for name, value := range rawbson.Elements(doc) {
		stored = with(stored, string(name), value)
	}
	doc = raw(stored)
	leavesItsFilter := !must(filter.Matches(doc))
	return effect{doc: doc, refusals: []allowedError{
		shall(cluster.ErrDuplicateKey, on.clashes(nil, doc)),
		may(cluster.ErrIllegalOperation, !w.retryable && leavesItsFilter),
	}}
}

// noteSingle handles a write of one document. Where several match, MongoDB may take any.
func (s *State) noteSingle(on target, w statement, effects []effect, result router.ModifyResult, err error, outage allowedError) {
	outage.required = outage.allowed
	if err != nil {
		allowed := []allowedError{outage}
		for _, e := range effects {
			allowed = append(allowed, e.refusals...)
		}
		s.expect(err, allowed...)
		// A write by _id goes to every shard, so it may take effect on one and fail on another.
		if result.Modified+result.Deleted == 0 || !errors.Is(err, cluster.ErrNoPrimary) || len(effects) > 1 {
			return
		}
		outage = allowedError{}
	}
	e := s.effectTaken(on, effects, result)
	s.expect(nil, append(e.refusals, outage)...)
	s.checkCounts(result.WriteResult, []effect{e})
	want := e.old
	if w.returnNew {
		want = e.doc
	}
	if w.returns && !bytes.Equal(result.Doc, want) {
		s.failf("findAndModify returns %v, and should return %v", result.Doc, want)
	}
	on.put(e.old, e.doc)
}

// effectTaken finds out which match the cluster chose. Reading back then shows whether it touched another.
func (s *State) effectTaken(on target, effects []effect, result router.ModifyResult) effect {
	if len(effects) == 1 {
		return effects[0]
	}
	now := s.visible(on.ns)
	for _, e := range effects {
		if e.changes() && indexOf(now, e.old) < 0 {
			return e
		}
	}
	for _, e := range effects {
		// Adding to NaN changes no byte, and still counts as modifying.
		fitsResult := e.modifies == (result.Modified > 0) && (result.Doc == nil || bytes.Equal(result.Doc, e.old))
		if !e.changes() && explains(e.refusals, nil) && fitsResult {
			return e
		}
	}
	s.failf("the write was acknowledged, and none of its %d matches changed", len(effects))
	return effect{}
}

// noteMulti handles a write of every match. Each shard that is up does its part, and one that meets an error stops there.
func (s *State) noteMulti(on target, effects []effect, result router.WriteResult, err error, outage allowedError) {
	effects = slices.DeleteFunc(effects, func(e effect) bool { return !s.reached(on, result.Route, e.old) })
	outage.required = outage.allowed
	allowed, refusable := []allowedError{outage}, map[cluster.ShardID]bool{}
	for _, e := range effects {
		// Under a unique index the order decides which documents clash, so only the end state is held to it.
		if len(on.unique) > 0 && e.changes() && e.doc != nil {
			e.refusals[0] = may(cluster.ErrDuplicateKey, true)
		}
		allowed = append(allowed, e.refusals...)
		if slices.ContainsFunc(e.refusals, func(r allowedError) bool { return r.allowed }) {
			refusable[s.view.owner(on.model, e.old)] = true
		}
	}
	if s.expect(err, allowed...) {
		s.checkCounts(result, effects)
	} else if len(refusable) > 0 {
		now := s.visible(on.ns)
		effects = slices.DeleteFunc(effects, func(e effect) bool {
			return refusable[s.view.owner(on.model, e.old)] && (indexOf(now, e.old) >= 0 || !explains(e.refusals, nil))
		})
	}
	for _, e := range effects {
		on.put(e.old, e.doc)
	}
	for _, e := range effects {
		if e.doc != nil && on.clashes(e.doc, e.doc) {
			s.failf("%v repeats a value of a unique index", e.doc)
		}
	}
}

func (s *State) checkCounts(got router.WriteResult, effects []effect) {
	var want router.WriteResult
	upserts := false
	for _, e := range effects {
		switch {
		case e.old == nil:
			upserts = true
		case e.doc == nil:
			want.Deleted++
		case e.modifies:
			want.Modified++
			fallthrough
		default:
			want.Matched++
		}
	}
	if got.Matched != want.Matched || got.Modified != want.Modified || got.Deleted != want.Deleted || got.UpsertedID.IsZero() == upserts {
		s.failf("the write counts %d matched, %d modified, %d deleted and upserted %t; it should count %d, %d, %d and %t",
			got.Matched, got.Modified, got.Deleted, !got.UpsertedID.IsZero(), want.Matched, want.Modified, want.Deleted, upserts)
	}
}
