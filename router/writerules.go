package router

import (
	"bytes"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

const keyChangeNeedsFullKey mongoerr.Code = 31025

// byWriteRules routes a statement, or refuses one that the release cannot send to the right shard.
func (s *statement) byWriteRules() error {
	f := s.query.Filter
	if err := s.byFilter(f); err != nil || s.placement.Table == nil {
		return err
	}
	pattern, strict := s.placement.Table.Pattern(), s.router.rules.SingleWritesNeedKey
	repeated := strict && slices.ContainsFunc(pattern.Fields(), func(k shardkey.Field) bool { return f.RepeatsEquality(k.Path) })
	if fixesKey(pattern, f) && !repeated {
		return nil
	}
	lacks := func(code mongoerr.Code, what, orID string) error {
		return mongoerr.New(code, "%s on %s needs an equality on each field of the shard key %s%s, and the filter %s lacks it",
			what, s.ns, pattern, orID, rawbson.FormatDocument(f.Raw()))
	}
	switch {
	case s.upsert && (s.multi || strict):
		return lacks(mongoerr.ShardKeyNotFound, "this upsert", "")
	case s.multi:
		return nil
	case strict && s.command == FindAndModify:
		return lacks(mongoerr.ShardKeyNotFound, "findAndModify", "")
	case strict && s.command == Delete && !fixesID(f):
		return lacks(mongoerr.ShardKeyNotFound, "a single delete", " or on _id")
	case !strict || s.command != Update || len(s.route.Shards) == 1:
		return nil
	case s.update.IsReplacement():
		return s.byReplacement()
	case !fixesID(f):
		return lacks(mongoerr.InvalidOptions, "a single update that reaches several shards", " or on _id")
	}
	return nil
}

// byReplacement routes by the key in the replacement, on the guess that the key stays as it is.
func (s *statement) byReplacement() error {
	doc, err := s.update.Upsert(s.query.Filter)
	if err != nil {
		return err
	}
	key, err := s.placement.Table.Pattern().AppendKey(nil, doc)
	if err != nil {
		return err
	}
	s.route = Route{Refreshes: s.route.Refreshes}
	s.route.add(s.placement.Table.Owner(key))
	return nil
}

// writesOnEveryShard reports whether each shard acts on its own matches. A single write by _id
// is broadcast on the belief that _id is unique, so it changes every copy if it is not.
func (s *statement) writesOnEveryShard() bool {
	return s.multi || s.command != FindAndModify && !s.upsert && fixesID(s.query.Filter)
}

// replace stores a changed document, on another shard if its key now belongs there.
func (s *statement) replace(leg int, old, doc bson.Raw) error {
	holder := s.legs[leg].shard
	if s.placement.Table == nil {
		return holder.Replace(old, doc)
	}
	pattern := s.placement.Table.Pattern()
	if !slices.ContainsFunc(pattern.Fields(), func(k shardkey.Field) bool { return differ(old, doc, k.Path) }) {
		return holder.Replace(old, doc)
	}
	was, err := pattern.KeyOf(old)
	if err != nil {
		return err
	}
	now, err := pattern.KeyOf(doc)
	if err != nil {
		return arrayInKey(pattern)
	}
	if bytes.Equal(was.Document(), now.Document()) {
		return holder.Replace(old, doc)
	}
	if err := s.mayChangeKey(pattern); err != nil {
		return err
	}
	owner, key, err := s.reachOwner(doc)
	if err != nil {
		return err
	}
	if owner == leg {
		return holder.Replace(old, doc)
	}
	if err := s.mayChangeShard(); err != nil {
		return err
	}
	if err := s.legs[owner].shard.Insert(doc, key); err != nil {
		return err
	}
	s.route.Work[owner].Written++
	holder.Delete(old)
	return nil
}

// differ reports whether two documents hold other bytes at a path.
func differ(a, b bson.Raw, path string) bool {
	was, _ := fieldpath.IndexValues(a, path)
	now, array := fieldpath.IndexValues(b, path)
	return array || !slices.EqualFunc(was, now, bson.RawValue.Equal)
}

func arrayInKey(pattern shardkey.Pattern) error {
	return mongoerr.New(mongoerr.NotSingleValueField, "the update would put an array in the shard key %s", pattern)
}

func (s *statement) mayChangeKey(pattern shardkey.Pattern) error {
	switch {
	case s.router.rules.SingleWritesNeedKey && !fixesKey(pattern, s.query.Filter):
		return mongoerr.New(keyChangeNeedsFullKey, "to change the shard key %s, give all of its present value in the filter", pattern)
	case s.multi:
		return mongoerr.New(mongoerr.InvalidOptions, "a multi update cannot change the shard key %s; update one document at a time", pattern)
	case !s.retryable:
		return mongoerr.New(mongoerr.IllegalOperation, "only a retryable write may change the shard key %s; set retryWrites=true", pattern)
	}
	return nil
}

// mayChangeShard holds the rules for a write that MongoDB turns into a transaction over two shards.
func (s *statement) mayChangeShard() error {
	switch {
	case !s.retryable:
		return mongoerr.New(mongoerr.IllegalOperation, "the document belongs on another shard than its filter names, which needs a retryable write")
	case s.inBatch:
		return mongoerr.New(mongoerr.InvalidOptions, "a write that moves a document to another shard must be alone in its batch")
	}
	return nil
}

// reachOwner adds the shard that owns a document to the route, and returns its leg and the document's key.
func (s *statement) reachOwner(doc bson.Raw) (leg int, key []byte, err error) {
	if s.placement.Table == nil {
		return 0, nil, nil
	}
	if key, err = s.placement.Table.Pattern().AppendKey(nil, doc); err != nil {
		return 0, nil, arrayInKey(s.placement.Table.Pattern())
	}
	lookup := &request{Collection: s.Collection}
	err = lookup.dispatch(false, func() error {
		lookup.route.add(lookup.placement.Table.Owner(key))
		return nil
	})
	if err != nil {
		return 0, nil, err
	}
	s.route.Refreshes += lookup.route.Refreshes
	if leg = slices.Index(s.route.Shards, lookup.route.Shards[0]); leg < 0 {
		leg = s.route.add(lookup.route.Shards[0])
		s.legs, s.route.Work[leg] = append(s.legs, lookup.legs[0]), lookup.route.Work[0]
	}
	return leg, key, s.legs[leg].err
}
