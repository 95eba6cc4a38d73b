package shard

import (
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

// log records a change to a document. change is the update that made it, if one did.
func (c *Collection) log(before, after bson.Raw, change *update.Update) {
	if c.set == nil || c.branch != nil {
		return
	}
	record := c.set.config.Collection(c.ns)
	if c.subject == nil || c.subjectEpoch != record.Epoch || c.subject.KeepsImages != record.Options.PreAndPostImages {
		c.subject = new(SubjectOf(record))
		c.subjectEpoch = record.Epoch
	}
	e := oplog.Entry{Kind: oplog.Replace, Subject: c.subject, Before: before, After: after}
	switch {
	case before == nil:
		e.Kind = oplog.Insert
	case after == nil:
		e.Kind = oplog.Delete
	case change != nil && !change.IsReplacement():
		e.Kind = oplog.Update
		e.Detail = change.Operators()
	}
	c.set.Oplog.Append(e)
}

// InsertUnlogged is Insert, but leaves the oplog alone until LogInsert is called, once for each document
// that went in. Shards can then take a batch side by side, and the log still has the batch's order.
func (c *Collection) InsertUnlogged(doc bson.Raw, shardKey []byte) error {
	docs, err := c.Documents()
	if err != nil {
		return err
	}
	keys, err := c.admit(nil, doc)
	if err != nil {
		return err
	}
	if _, err := docs.Insert(doc, shardKey); err != nil {
		return c.describeDuplicate(err)
	}
	c.noteWrite(keys, pendingWrite{after: doc})
	c.committed(nil, doc, shardKey)
	return nil
}

// LogInsert follows InsertUnlogged.
func (c *Collection) LogInsert(doc bson.Raw) { c.log(nil, doc, nil) }
