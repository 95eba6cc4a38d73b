package router

import (
	"bytes"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

const codeKeyChangeNeedsFullKey mongoerr.Code = 31025

// byWriteRules routes a statement, or refuses one that the release cannot send to the right shard.
func (s *statement) byWriteRules() error {
	if err := s.byFilter(); err != nil || s.placement.Table == nil {
		return err
	}
	if err := s.checkTargeting(); err != nil {
		return err
	}
	if s.writesOnEveryShard() && len(s.op.Route.Shards) > 1 && !s.explain && s.call.Transaction == nil {
		s.broadcast()
	}
	return nil
}

func (s *statement) checkTargeting() error {
	rules := &s.router.deployment.Release.Routing
	pattern, strict := s.placement.Table.Pattern(), rules.SingleWritesNeedKey
	repeated := strict && slices.ContainsFunc(pattern.Fields(), func(k shardkey.Field) bool { return s.filter.RepeatsEquality(k.Path) })
	if fixesKey(pattern, s.filter) && !repeated {
		return nil
	}
	lacks := func(code mongoerr.Code, what, orID string) error {
		return mongoerr.WriteWithoutKey.New(code, "%s on %s needs an equality on each field of the shard key %s%s, and the filter %s lacks it",
			what, s.op.Namespace, pattern, orID, rawbson.FormatDocument(s.filter.Raw()))
	}
	oneShard := len(s.op.Route.Shards) == 1
	switch {
	case oneShard && s.op.Command == FindAndModify && !rules.DeletesNeedWholeKey:
		return nil // even as an upsert
	case s.op.Upsert && (s.op.Multi || strict):
		return lacks(mongoerr.ShardKeyNotFound, "this upsert", "")
	case s.op.Multi || !strict:
		return nil
	case oneShard && (s.op.Command == Update || !rules.DeletesNeedWholeKey):
		return nil
	case s.op.Command == FindAndModify:
		return lacks(mongoerr.ShardKeyNotFound, "findAndModify", "")
	case s.op.Command == Update && s.write.Update != nil && s.write.Update.IsReplacement():
		return s.byReplacement()
	case s.namesID():
		return nil
	case s.op.Command == Delete:
		return lacks(mongoerr.ShardKeyNotFound, "a single delete", " or on _id")
	}
	return lacks(mongoerr.InvalidOptions, "a single update that reaches several shards", " or on _id")
}

// byReplacement routes by the key in the replacement, on the guess that the key stays as it is.
func (s *statement) byReplacement() error {
	doc, err := s.write.Update.Upsert(s.filter)
	if err != nil {
		return err
	}
	key, err := s.placement.Table.Pattern().AppendKey(nil, doc)
	if err != nil {
		return err
	}
	s.startRoute(s.placement)
	s.op.Route.add(s.placement.Table.Owner(key))
	return nil
}

// broadcast sends a write to every shard. MongoDB does so as soon as it needs more than one, because
// it could not send the write again to a shard that called it stale without applying it twice on the others.
// A transaction can abort instead.
func (s *statement) broadcast() {
	untargeted := s.op.Route.Untargeted
	s.startRoute(s.placement)
	s.op.Route.Untargeted = untargeted
	s.op.Route.Broadcast = true
	for _, record := range s.router.deployment.Config.Shards() {
		s.op.Route.add(record.Name)
	}
}

// writesOnEveryShard reports whether each shard acts on its own matches. A single write by _id
// is sent so on the belief that _id is unique, and changes every copy if it is not.
func (s *statement) writesOnEveryShard() bool {
	return s.op.Multi || s.op.Command != FindAndModify && !s.op.Upsert && s.namesID()
}

// checkKeyChange holds the rules for an update that changes a document's shard key.
func (s *statement) checkKeyChange() error {
	rules, pattern := &s.router.deployment.Release.Routing, s.placement.Table.Pattern()
	lacksKey := rules.KeyChangeNeedsKey && !fixesKey(pattern, s.filter)
	switch {
	case lacksKey && (!s.op.Multi || rules.KeyChangeChecksFilterFirst):
		return mongoerr.KeyChange.New(codeKeyChangeNeedsFullKey, "to change the shard key %s, give all of its present value in the filter", pattern)
	case s.op.Multi:
		return mongoerr.KeyChange.New(mongoerr.InvalidOptions, "a multi update cannot change the shard key %s; update one document at a time", pattern)
	case !s.isAtomic():
		return mongoerr.KeyChange.New(mongoerr.IllegalOperation, "only a retryable write may change the shard key %s; set retryWrites=true", pattern)
	}
	return nil
}

// checkShardChange holds the rules for a write that MongoDB turns into a transaction over two shards.
func (s *statement) checkShardChange() error {
	switch {
	case !s.isAtomic():
		return mongoerr.KeyChange.New(mongoerr.IllegalOperation, "the document belongs on another shard than its filter names, which needs a retryable write")
	case s.options.inBatch:
		err := mongoerr.KeyChange.New(mongoerr.InvalidOptions, "a write that moves a document to another shard must be alone in its batch")
		if s.call.Transaction != nil {
			return mongoerr.WithLabels(err) // there it fails the whole command
		}
		return err
	}
	return nil
}

// routerParsesUpdate reports whether a malformed update is refused by mongos, whose code is not the shard's.
func (s *statement) routerParsesUpdate() bool {
	d := s.router.deployment
	col := d.Config.Collection(s.op.Namespace)
	return d.Release.ParsesUnshardedUpdates || col != nil && col.IsSharded()
}

// checkBelowMaxKey refuses the one key that lies at the open end of the last chunk.
func checkBelowMaxKey(pattern shardkey.Pattern, key []byte) error {
	if bytes.Count(key, orderedMaxKey) == len(key) {
		return mongoerr.BadKeyValue.New(mongoerr.ShardKeyNotFound, "no chunk holds the shard key %s", pattern.Max())
	}
	return nil
}

// orderedMaxKey is one byte.
var orderedMaxKey = order.Append(nil, bson.RawValue{Type: bson.TypeMaxKey})

// isAtomic reports whether the statement is in a transaction, or is one that MongoDB may make a transaction of.
func (s *statement) isAtomic() bool { return s.options.retryable || s.call.Transaction != nil }

// noteKeyChange is checkKeyChange, and remembers what would have refused
// the write had the new key been another shard's.
func (s *statement) noteKeyChange() error {
	s.op.refusalIfMoved = s.checkShardChange()
	return s.checkKeyChange()
}
