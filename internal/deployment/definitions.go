package deployment

import (
	"bytes"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/definition"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/oplog"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/store"
)

// Definition returns what a name stands for, or false if it is free.
func (d *Deployment) Definition(ns chunk.Namespace) (definition.Definition, bool) {
	if col := d.Config.Collection(ns); col != nil {
		return definition.Definition{Options: col.Options}, true
	}
	view := d.Config.View(ns)
	return definition.Definition{View: view}, view != nil
}

// Define creates a collection or a view. One that exists is no error if it is the same.
func (d *Deployment) Define(ns chunk.Namespace, wanted definition.Definition) error {
	if existing, taken := d.Definition(ns); taken {
		if bytes.Equal(existing.Document(), wanted.Document()) {
			return nil
		}
		code := mongoerr.NamespaceExists
		if wanted.View != nil && existing.View == nil {
			code = d.Release.ViewOverCollectionCode
		}
		return mongoerr.New(code,
			"%s exists, with the options %s; drop it or use collMod", ns, rawbson.FormatDocument(existing.Document()))
	}
	dr, err := d.draft(ns)
	if err != nil {
		return err
	}
	if wanted.View != nil {
		return d.setView(ns, wanted.View, oplog.Create)
	}
	dr.options = wanted.Options
	dr.home.Collate(wanted.Options.Collator)
	return d.commitByRule(ns, dr)
}

func (d *Deployment) setView(ns chunk.Namespace, view *definition.View, kind oplog.Kind) error {
	if err := d.Config.SetView(ns, view, d.primaryOf(ns.Database())); err != nil {
		return err
	}
	d.LogChange(kind, oplog.Subject{Namespace: ns}, rawbson.Body(definition.Definition{View: view}.Document()))
	return nil
}

// dropViews drops the view of that name or, given system.views, all of the database's.
func (d *Deployment) dropViews(ns chunk.Namespace) {
	if ns.Collection() == configserver.ViewsCollection {
		for _, view := range d.Config.ViewsOf(ns.Database()) {
			d.Config.DropView(view)
		}
	}
	d.Config.DropView(ns)
}

// Modified says what collMod did.
type Modified struct {
	// Shards own some of the collection.
	Shards  []chunk.ShardID
	Sharded bool
	// Before and After are the index, if one was named.
	Before, After store.IndexSpec
}

// Modify changes a collection's options and one of its indexes, or a view. A refusal changes nothing.
func (d *Deployment) Modify(ns chunk.Namespace, change definition.Change) (done Modified, err error) {
	if view := d.Config.View(ns); view != nil {
		if view, err = change.OfView(*view); err != nil {
			return done, err
		}
		return Modified{Shards: []chunk.ShardID{d.primaryOf(ns.Database())}}, d.setView(ns, view, oplog.Modify)
	}
	col, err := d.Config.Existing(ns)
	if err != nil {
		return done, err
	}
	if err := d.checkExclusive(col); err != nil {
		return done, err
	}
	options, err := change.OfCollection(col.Options, d.Release)
	if err != nil {
		return done, err
	}
	done = Modified{Shards: col.Owners(), Sharded: col.IsSharded()}
	description := change.Describe()
	if change.Index != nil {
		if done.Before, done.After, err = d.alterIndex(col, change.Index); err != nil {
			return done, err
		}
		description = description.Object("index", describeIndexChange(done.After, change.Index))
	}
	d.Config.SetOptions(col, options)
	d.LogChange(oplog.Modify, shard.SubjectOf(col), description)
	return done, nil
}

func (d *Deployment) alterIndex(
	col *configserver.Collection, change *definition.IndexChange,
) (before, after store.IndexSpec, err error) {
	for _, part := range d.owners(col) {
		if before, after, err = part.PlanIndexChange(change, d.protectedKey(col)); err != nil {
			return before, after, err
		}
	}
	for _, part := range d.Shards.Holders(col.Namespace) {
		part.Data().AlterIndex(after)
	}
	d.watchExpiry(col.Namespace)
	return before, after, nil
}

func describeIndexChange(index store.IndexSpec, change *definition.IndexChange) rawbson.Object {
	doc := rawbson.Object{}.Text("name", index.Name)
	if change.ExpireAfterSeconds != nil {
		doc = doc.Long("expireAfterSeconds", int64(*change.ExpireAfterSeconds))
	}
	if change.Hidden != nil {
		doc = doc.Flag("hidden", index.Hidden)
	}
	return doc
}
