package deployment

import (
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/definition"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/oplog"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/shard"
)

// A draft is a collection that may not exist yet. A command works on its part first, and commits it
// only if all goes well, so that a refusal leaves nothing behind.
type draft struct {
	record  *configserver.Collection // nil if it is new
	home    *shard.Collection        // its part on the shard that holds it, or that has its lowest chunk
	options definition.Options
}

func (d *Deployment) draft(ns chunk.Namespace) (draft, error) {
	if col := d.Config.Collection(ns); col != nil {
		return draft{col, d.Shards.On(col.FirstOwner(), ns), col.Options}, nil
	}
	if err := d.Config.CheckNewCollection(ns); err != nil {
		return draft{}, err
	}
	home := d.primaryOf(ns.Database())
	return draft{home: d.Shards.NewCollection(home, ns)}, d.Shards.Writable(home)
}

func (d *Deployment) commit(ns chunk.Namespace, dr draft) *configserver.Collection {
	if dr.record != nil {
		return dr.record
	}
	d.Shards.Install(dr.home)
	col := d.Config.CreateCollection(ns, dr.home.Shard())
	d.Config.SetOptions(col, dr.options)
	description := rawbson.Object(rawbson.Body(definition.Definition{Options: dr.options}.Document()))
	d.LogChange(oplog.Create, shard.SubjectOf(col), description.Document("idIndex",
		dr.home.Data().Indexes()[0].Document()))
	return col
}

// create makes an empty collection, unless it exists. It is unsharded, unless it has a rule.
func (d *Deployment) create(ns chunk.Namespace) (*configserver.Collection, error) {
	if err := d.createByRule(ns); err != nil {
		return nil, err
	}
	dr, err := d.draft(ns)
	if err != nil {
		return nil, err
	}
	return d.commit(ns, dr), nil
}

// OwnersWritable returns the error of the first owner of a collection that has no primary.
func (d *Deployment) OwnersWritable(col *configserver.Collection) error {
	if d.Shards.Outage() == nil {
		return nil // much quicker than listing the owners
	}
	return d.Shards.Writable(col.Owners()...)
}

// owners lists the parts of the shards that own some of a collection.
func (d *Deployment) owners(col *configserver.Collection) []*shard.Collection {
	var parts []*shard.Collection
	for _, id := range col.Owners() {
		parts = append(parts, d.Shards.On(id, col.Namespace))
	}
	return parts
}

// Drop removes a collection, with its indexes, key and zone ranges.
func (d *Deployment) Drop(ns chunk.Namespace) error {
	if col := d.Config.Collection(ns); col != nil {
		if err := d.checkExclusive(col); err != nil {
			return err
		}
	}
	d.drop(ns)
	return nil
}

func (d *Deployment) drop(ns chunk.Namespace) {
	if col := d.Config.Collection(ns); col != nil {
		d.LogChange(oplog.Drop, shard.SubjectOf(col), nil)
	}
	d.dropViews(ns)
	d.remove(ns)
}

// remove is drop for a collection whose end change streams learn of in another way.
func (d *Deployment) remove(ns chunk.Namespace) {
	d.Migrations.AbortAll(ns, mongoerr.ConflictingOperationInProgress, "the collection was dropped")
	d.Shards.Drop(ns)
	d.Config.DropCollection(ns)
	delete(d.lastPlans, ns)
}
