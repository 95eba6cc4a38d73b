package deployment

import (
	"bytes"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/oplog"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/store"
)

// LogChange records a change to a collection for change streams. The description may be nil.
func (d *Deployment) LogChange(kind oplog.Kind, subject oplog.Subject, description rawbson.Object) {
	e := oplog.Entry{Kind: kind, Subject: &subject}
	if description != nil {
		e.Detail = description.Raw()
	}
	d.Shards.Oplog.SetWall(d.DocumentTime())
	d.Shards.Oplog.Append(e)
}

// logIndexes records the indexes that a command has created or dropped.
func (d *Deployment) logIndexes(col *configserver.Collection, before, after []store.IndexSpec) {
	log := func(kind oplog.Kind, specs, others []store.IndexSpec) {
		for _, spec := range specs {
			if !slices.ContainsFunc(others, spec.Equal) {
				d.LogChange(kind, shard.SubjectOf(col), rawbson.Object{}.Documents("indexes", []bson.Raw{spec.Document()}))
			}
		}
	}
	log(oplog.DropIndexes, before, after)
	log(oplog.CreateIndexes, after, before)
}

// CurrentVersion returns a document as it is now, if its collection still has it under the same shard key.
func (d *Deployment) CurrentVersion(subject *oplog.Subject, doc bson.Raw) bson.Raw {
	col := d.Config.Collection(subject.Namespace)
	if col == nil || uint64(col.ID) != subject.ID {
		return nil
	}
	owner := col.Home
	var key []byte
	if col.IsSharded() {
		key, _ = col.Key().AppendKey(nil, doc) // if it has none under a refined key, no document has the same
		owner = col.Table.Owner(key)
	}
	_, current, found := d.Shards.On(owner, col.Namespace).Store().ByID(rawbson.Lookup(doc, "_id"))
	if !found || !col.IsSharded() {
		return current
	}
	if now, _ := col.Key().AppendKey(nil, current); !bytes.Equal(now, key) {
		return nil
	}
	return current
}
