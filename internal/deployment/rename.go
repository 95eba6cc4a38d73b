package deployment

import (
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/oplog"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/shard"
)

// Rename gives a collection another name. No document moves. Its migrations, cursors and change streams end.
func (d *Deployment) Rename(from, to chunk.Namespace, dropTarget bool) error {
	col, err := d.checkRename(from, to, dropTarget)
	if err != nil {
		return err
	}
	description := rawbson.Object{}.Object("to", rawbson.Object{}.Text("db", to.Database()).Text("coll", to.Collection()))
	if target := d.Config.Collection(to); target != nil {
		description = description.Value("dropTarget", configserver.UUID(target.ID).Value())
		d.remove(to)
	}
	d.Migrations.AbortAll(from, mongoerr.ConflictingOperationInProgress, "the collection was renamed")
	subject := shard.SubjectOf(col)
	subject.RenamedTo = to
	d.LogChange(oplog.Rename, subject, description)
	d.Shards.Rename(from, to)
	d.Config.RenameCollection(col, to)
	delete(d.lastPlans, from)
	d.watchExpiry(to)
	return nil
}

func (d *Deployment) checkRename(from, to chunk.Namespace, dropTarget bool) (*configserver.Collection, error) {
	if from == to || configserver.IsReserved(to) || configserver.CheckNamespace(to) != nil {
		return nil, mongoerr.New(mongoerr.IllegalOperation,
			`%s cannot become %q: give another "database.collection", without $ and not among MongoDB's own`, from, to)
	}
	if d.Config.View(from) != nil {
		return nil, mongoerr.New(d.Release.RenameViewCode,
			"%s is a view, which cannot be renamed; drop it and create another", from)
	}
	col, err := d.Config.Existing(from)
	if err != nil {
		return nil, err
	}
	db, hasDatabase := d.Config.Database(to.Database())
	target := d.Config.Collection(to)
	switch {
	case !hasDatabase:
		return nil, mongoerr.New(mongoerr.NamespaceNotFound, "there is no database named %q; create it first", to.Database())
	case from.Database() != to.Database() && (col.IsSharded() || db.Primary != col.Home):
		return nil, mongoerr.New(mongoerr.CommandFailed,
			"only an unsharded collection can be renamed into another database, and only one whose primary shard holds it")
	case d.Config.View(to) != nil:
		return nil, mongoerr.New(d.Release.RenameOntoViewCode, "%s is a view; drop it first", to)
	case target != nil && !dropTarget:
		return nil, mongoerr.New(mongoerr.NamespaceExists, "%s exists; drop it, or rename with dropTarget", to)
	case target == nil && d.Config.Zones(to).Len() > 0:
		return nil, mongoerr.New(mongoerr.CommandFailed, "%s has zone ranges; remove them first", to)
	case target != nil:
		if err := d.checkExclusive(target); err != nil {
			return nil, err
		}
	}
	return col, d.checkExclusive(col)
}
