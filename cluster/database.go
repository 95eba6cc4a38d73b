package cluster

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/option"
	"github.com/shardarium/shardarium/router"
)

// A Database has a primary shard, which holds its unsharded collections.
type Database struct {
	Name    string
	Primary ShardID
	// ShardingEnabled is set by EnableSharding and ShardCollection. Only 5.0 minds.
	ShardingEnabled bool
}

// Databases lists the databases in name order.
func (c *Cluster) Databases() []Database {
	defer c.lock()()
	return c.sortedDatabases()
}

func (c *Cluster) sortedDatabases() []Database {
	return slices.SortedFunc(maps.Values(c.databases), func(a, b Database) int { return cmp.Compare(a.Name, b.Name) })
}

func checkDatabaseName(name string) error {
	switch {
	case name == "" || len(name) > 63 || strings.ContainsAny(name, "/\\. \"$\x00"):
		return mongoerr.New(mongoerr.InvalidNamespace, `%q is no database name: use 1 to 63 bytes, without a space or any of /\."$`, name)
	case name == "admin" || name == "config" || name == "local":
		return mongoerr.Unsupported("keeping collections in the %s database", name)
	}
	return nil
}

func checkNamespace(ns Namespace) error {
	if name := ns.Collection(); name == "" || name[0] == '.' || len(ns) > 255 || strings.ContainsAny(name, "$\x00") {
		return mongoerr.New(mongoerr.InvalidNamespace, `%q is no namespace: write "database.collection", in at most 255 bytes and without $`, ns)
	}
	return checkDatabaseName(ns.Database())
}

// isReserved leaves users system.js, where they keep stored functions.
func isReserved(ns Namespace) bool {
	return strings.HasPrefix(ns.Collection(), "system.") && ns.Collection() != "system.js"
}

// checkNewDatabase refuses a name that differs from another only in case, as MongoDB does for the sake of file systems.
func (c *Cluster) checkNewDatabase(name string) error {
	const differsInCase mongoerr.Code = 13297
	if _, exists := c.databases[name]; exists {
		return nil
	}
	for other := range c.databases {
		if strings.EqualFold(other, name) {
			return mongoerr.New(differsInCase, "database %s exists, and %s differs from it only in case", other, name)
		}
	}
	return nil
}

// database returns a database, or the one that would be created: on the shard that holds the least.
func (c *Cluster) database(name string) Database {
	if db, exists := c.databases[name]; exists {
		return db
	}
	held := c.weighShards()
	return Database{Name: name, Primary: slices.MinFunc(c.recipients(), func(a, b ShardID) int { return cmp.Compare(held[a], held[b]) })}
}

func (c *Cluster) newPrimary(id ShardID) (*shard, error) {
	if c.rules.vetsPrimaries {
		return c.recipient(id)
	}
	return c.shard(id)
}

func (c *Cluster) keepDatabase(db Database) {
	if _, exists := c.databases[db.Name]; !exists {
		c.emit(Event{Kind: DatabaseCreated, Namespace: Namespace(db.Name), Shard: db.Primary, Reason: "first use"})
	}
	c.databases[db.Name] = db
}

// EnableSharding creates a database, on the primary shard given or else the emptiest.
// ShardCollection does so by itself.
func (c *Cluster) EnableSharding(database string, primary ...ShardID) error {
	return c.change(func() error {
		wanted, err := option.One(primary)
		if err = cmp.Or(err, checkDatabaseName(database), c.checkNewDatabase(database)); err != nil {
			return err
		}
		db := c.database(database)
		if wanted != "" && wanted != db.Primary {
			if _, exists := c.databases[database]; exists {
				return mongoerr.New(mongoerr.NamespaceExists, "database %s exists, with %s as its primary; use movePrimary", database, db.Primary)
			}
			if _, err := c.newPrimary(wanted); err != nil {
				return err
			}
			db.Primary = wanted
		}
		db.ShardingEnabled = true
		c.keepDatabase(db)
		return nil
	})
}

// MovePrimary gives a database another primary shard, and carries its unsharded collections there.
func (c *Cluster) MovePrimary(database string, to ShardID) error {
	return c.change(func() error {
		db, exists := c.databases[database]
		if !exists {
			return mongoerr.New(mongoerr.NamespaceNotFound, "there is no database named %q", database)
		}
		if to == db.Primary {
			return nil
		}
		recipient, err := c.newPrimary(to)
		if err != nil {
			return err
		}
		if err := cmp.Or(c.shardByID[db.Primary].reachable(), recipient.reachable()); err != nil {
			return err
		}
		var carried chunk.Size
		for _, col := range c.collectionsOf(database) {
			if col.table == nil {
				p := col.part(db.Primary)
				p.shard, col.parts, col.epoch = recipient, map[ShardID]*part{to: p}, c.nextEpoch()
				carried = carried.Add(p.held())
				c.loads.outdate(col)
			}
		}
		c.emit(Event{Kind: PrimaryMoved, Namespace: Namespace(database), Shard: db.Primary, To: to, Size: carried, Reason: byHand})
		db.Primary = to
		c.databases[database] = db
		return nil
	})
}

// DropDatabase removes a database, with its collections and their zone ranges.
func (c *Cluster) DropDatabase(database string) error {
	return c.change(func() error {
		collections := c.collectionsOf(database)
		for _, col := range collections {
			if err := col.reachable(); err != nil {
				return err
			}
		}
		for _, col := range collections {
			c.drop(col)
		}
		maps.DeleteFunc(c.zones, func(ns Namespace, _ *chunk.Zones) bool { return ns.Database() == database })
		if _, exists := c.databases[database]; exists {
			delete(c.databases, database)
			c.emit(Event{Kind: DatabaseDropped, Namespace: Namespace(database), Reason: byHand})
		}
		return nil
	})
}

func (c *Cluster) collectionsOf(database string) []*collection {
	return slices.DeleteFunc(c.sortedCollections(), func(col *collection) bool { return col.ns.Database() != database })
}

func (c *Cluster) nextEpoch() router.Epoch {
	c.lastEpoch++
	return c.lastEpoch
}
