package deployment

import (
	"cmp"
	"slices"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/oplog"
)

// primaryOf returns a database's primary shard or, if it does not exist, the shard that holds the least.
func (d *Deployment) primaryOf(database string) chunk.ShardID {
	if db, exists := d.Config.Database(database); exists {
		return db.Primary
	}
	return d.emptiestShard()
}

func (d *Deployment) emptiestShard() chunk.ShardID {
	return slices.MinFunc(d.Config.Recipients(), func(a, b chunk.ShardID) int {
		return cmp.Compare(d.Shards.Shard(a).Bytes(), d.Shards.Shard(b).Bytes())
	})
}

// EnableSharding creates a database, on the primary shard given or else the emptiest.
func (d *Deployment) EnableSharding(database string, wanted chunk.ShardID) error {
	if database == "admin" || database == "local" {
		return invalid("the %s database is MongoDB's own, and cannot be sharded", database)
	}
	if err := d.Config.CheckDatabaseName(database); err != nil {
		return err
	}
	primary := d.primaryOf(database)
	if wanted != "" && wanted != primary {
		if _, exists := d.Config.Database(database); exists {
			return mongoerr.New(mongoerr.NamespaceExists, "database %s exists, with %s as its primary; use movePrimary", database, primary)
		}
		if err := d.Config.CheckPrimary(wanted, d.Release.RejectsDrainingFirstPrimary); err != nil {
			return err
		}
		primary = wanted
	}
	d.Config.CreateDatabase(database, primary)
	d.Config.EnableSharding(database)
	return nil
}

// MovePrimary gives a database another primary shard, and carries its unsharded collections there.
func (d *Deployment) MovePrimary(database string, to chunk.ShardID) error {
	db, exists := d.Config.Database(database)
	if !exists {
		return mongoerr.New(mongoerr.NamespaceNotFound, "there is no database named %q", database)
	}
	if to == db.Primary {
		return nil
	}
	if err := d.Config.CheckPrimary(to, d.Release.RejectsDrainingPrimary); err != nil {
		return err
	}
	if err := d.Shards.Writable(db.Primary, to); err != nil {
		return err
	}
	for _, col := range d.Config.CollectionsOf(database) {
		if err := d.checkUnused(col.Namespace); err != nil && !col.IsSharded() {
			return err
		}
	}
	var carried chunk.Size
	for _, col := range d.Config.CollectionsOf(database) {
		if col.FollowsDatabase() {
			part := d.Shards.On(col.Home, col.Namespace)
			carried = carried.Add(part.Held())
			d.Shards.Transfer(part, to)
		}
	}
	d.Config.MovePrimary(database, to, carried)
	return nil
}

// DropDatabase removes a database, with its collections and their zone ranges.
func (d *Deployment) DropDatabase(database string) error {
	collections := d.Config.CollectionsOf(database)
	for _, col := range collections {
		if err := d.checkExclusive(col); err != nil {
			return err
		}
	}
	for _, col := range collections {
		d.drop(col.Namespace)
	}
	d.dropViews(chunk.Namespace(database + "." + configserver.ViewsCollection))
	if _, exists := d.Config.Database(database); exists {
		d.LogChange(oplog.DropDatabase, oplog.Subject{Namespace: chunk.Namespace(database)}, nil)
	}
	d.Config.DropDatabase(database)
	return nil
}
