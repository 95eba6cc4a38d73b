package configserver

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// A Database has a primary shard, which holds its unsharded collections.
type Database struct {
	Name            string
	Primary         chunk.ShardID
	ShardingEnabled bool
}

type database struct {
	Database
	collections map[chunk.Namespace]struct{}
	id          Epoch
	created     time.Time
	moves       int32 // of its primary
}

// IsInternal reports whether a database is one of MongoDB's own.
func IsInternal(database string) bool {
	return database == "admin" || database == "config" || database == "local"
}

// CheckNamespace refuses a name that no collection of a user's can have.
func CheckNamespace(ns chunk.Namespace) error {
	name := ns.Collection()
	if name == "" || name[0] == '.' || len(ns) > 255 || strings.ContainsAny(name, "$\x00") {
		return mongoerr.New(mongoerr.InvalidNamespace,
			`%q is no namespace: write "database.collection", in at most 255 bytes and without $`, ns)
	}
	return checkDatabaseName(ns.Database())
}

func checkDatabaseName(name string) error {
	switch {
	case name == "" || len(name) > 63 || strings.ContainsAny(name, "/\\. \"$\x00"):
		return mongoerr.New(mongoerr.InvalidNamespace,
			`%q is no database name: use 1 to 63 bytes, without a space or any of /\."$`, name)
	case IsInternal(name):
		return mongoerr.Unsupported("keeping collections in the %s database", name)
	}
	return nil
}

// IsReserved reports whether a name is MongoDB's own. Users may have system.js, where they keep stored functions.
func IsReserved(ns chunk.Namespace) bool {
	return strings.HasPrefix(ns.Collection(), "system.") && ns.Collection() != "system.js"
}

// CheckDatabaseName refuses a malformed name, and one that differs from another only in case,
// as MongoDB does for the sake of file systems.
func (s *Server) CheckDatabaseName(name string) error {
	if other := s.databases[strings.ToLower(name)]; other != nil && other.Name != name {
		return mongoerr.New(mongoerr.DatabaseDifferCase, "database %s exists, and %s differs from it only in case", other.Name, name)
	}
	return checkDatabaseName(name)
}

func (s *Server) database(name string) *database {
	if db := s.databases[strings.ToLower(name)]; db != nil && db.Name == name {
		return db
	}
	return nil
}

// Database returns a database's record.
func (s *Server) Database(name string) (Database, bool) {
	if db := s.database(name); db != nil {
		return db.Database, true
	}
	return Database{}, false
}

// Databases lists the databases in name order.
func (s *Server) Databases() []Database {
	var all []Database
	for _, db := range s.databases {
		all = append(all, db.Database)
	}
	slices.SortFunc(all, func(a, b Database) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// CheckPrimary refuses a shard that cannot become a database's primary.
func (s *Server) CheckPrimary(id chunk.ShardID, rejectDraining bool) error {
	if rejectDraining {
		return s.CheckRecipient(id)
	}
	_, err := s.Shard(id)
	return err
}

// CreateDatabase records a database, unless it exists. Its name must have passed CheckDatabaseName.
func (s *Server) CreateDatabase(name string, primary chunk.ShardID) {
	if s.database(name) != nil {
		return
	}
	s.addDatabase(Database{Name: name, Primary: primary})
	s.Log(Event{Kind: DatabaseCreated, Namespace: chunk.Namespace(name), Shard: primary, Reason: "first use"})
}

func (s *Server) addDatabase(db Database) {
	s.databasesMade++
	s.databases[strings.ToLower(db.Name)] = &database{
		Database: db, collections: map[chunk.Namespace]struct{}{}, id: 1<<48 | s.databasesMade, created: s.clock.Now(),
	}
}

// EnableSharding marks a database that exists.
func (s *Server) EnableSharding(name string) { s.database(name).ShardingEnabled = true }

// FollowsDatabase reports whether the collection lies on its database's primary shard, wherever that moves.
func (c *Collection) FollowsDatabase() bool { return !c.IsSharded() && !c.Tracked }

// MovePrimary records that a database's unsharded collections, of this size, are now on another shard.
func (s *Server) MovePrimary(name string, to chunk.ShardID, carried chunk.Size) {
	db := s.database(name)
	for _, col := range s.CollectionsOf(name) {
		if col.FollowsDatabase() {
			col.Home = to
			col.Epoch = s.nextEpoch()
		}
	}
	from := db.Primary
	db.Primary = to
	db.moves++
	s.Log(Event{Kind: PrimaryMoved, Namespace: chunk.Namespace(name), Shard: from, To: to, Size: carried, Reason: ByHand})
}

// DropDatabase forgets a database whose collections are gone, and any zone ranges under its name.
func (s *Server) DropDatabase(name string) {
	delete(s.zones, name)
	if db := s.database(name); db != nil {
		delete(s.databases, strings.ToLower(name))
		s.Log(Event{Kind: DatabaseDropped, Namespace: chunk.Namespace(name), Reason: ByHand, primary: db.Primary})
	}
}
