package shard

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/oplog"
	"github.com/shardarium/shardarium/internal/query/update"
)

// SubjectOf describes a collection for the oplog.
func SubjectOf(record *configserver.Collection) oplog.Subject {
	return oplog.Subject{
		Namespace: record.Namespace, ID: uint64(record.ID), Key: record.Key(), KeepsImages: record.Options.PreAndPostImages,
	}
}

// An old document that the log holds keeps its whole block of the store alive. Below this size, a copy costs less.
const copiedBytes = 4 << 10

// log records a change to a document. change is the update that made it, if one did.
// The new document is not copied, so it must never be written to again.
func (c *Collection) log(before, after bson.Raw, change *update.Update) {
	if c.set == nil || c.branch != nil {
		return
	}
	record := c.set.config.Collection(c.ns)
	if c.subject == nil || c.subjectEpoch != record.Epoch || c.subject.KeepsImages != record.Options.PreAndPostImages {
		c.subject = new(SubjectOf(record))
		c.subjectEpoch = record.Epoch
	}
	if len(before) < copiedBytes {
		before = slices.Clone(before)
	}
	e := oplog.Entry{Kind: oplog.Replace, Subject: c.subject, Before: before, After: after}
	switch {
	case before == nil:
		e.Kind = oplog.Insert
	case after == nil:
		e.Kind = oplog.Delete
	case change != nil && !change.IsReplacement():
		e.Kind = oplog.Update
		e.Detail = slices.Clone(change.Operators())
	}
	c.set.Oplog.Append(e)
}
