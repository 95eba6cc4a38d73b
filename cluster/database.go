package cluster

import (
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/option"
)

// A Database has a primary shard, which holds its unsharded collections.
type Database struct {
	Name    string
	Primary ShardID
}

// Databases lists the databases in name order.
func (c *Cluster) Databases() []Database {
	defer c.lockToRead()()
	return c.describeDatabases()
}

func (c *Cluster) describeDatabases() []Database {
	return convertEach(c.d.Config.Databases(), func(db configserver.Database) Database { return Database{db.Name, db.Primary} })
}

// EnableSharding creates a database, on the primary shard given or else the emptiest.
// ShardCollection does so by itself.
func (c *Cluster) EnableSharding(database string, primary ...ShardID) error {
	wanted, err := option.One(primary)
	if err != nil {
		return err
	}
	return c.d.ChangeMetadata(func() error { return c.d.EnableSharding(database, wanted) })
}

// MovePrimary gives a database another primary shard, and carries its unsharded collections there.
func (c *Cluster) MovePrimary(database string, to ShardID) error {
	return c.d.ChangeMetadata(func() error { return c.d.MovePrimary(database, to) })
}

// DropDatabase removes a database, with its collections and their zone ranges.
func (c *Cluster) DropDatabase(database string) error {
	return c.d.ChangeMetadata(func() error {
		for _, col := range c.d.Config.CollectionsOf(database) {
			c.router.mongos.Flush(string(col.Namespace))
		}
		return c.d.DropDatabase(database)
	})
}
