package configdb

import (
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// Version is the one document of config.version. It does not give MongoDB's version; [Mongos] does.
type Version struct {
	ID                   int32         `bson:"_id"`
	MinCompatibleVersion int32         `bson:"minCompatibleVersion,omitempty"` // 5.0 has 5
	CurrentVersion       int32         `bson:"currentVersion,omitempty"`       // 5.0 has 6
	ClusterID            bson.ObjectID `bson:"clusterId"`
}

// A Shard is a document of config.shards.
type Shard struct {
	Name                 string         `bson:"_id"`
	Host                 string         `bson:"host"`
	State                int32          `bson:"state"` // 1
	TopologyTime         bson.Timestamp `bson:"topologyTime"`
	ReplSetConfigVersion *int64         `bson:"replSetConfigVersion,omitempty"` // 8.0 has -1
	Draining             bool           `bson:"draining,omitempty"`
	Zones                *[]string      `bson:"tags,omitempty"` // stays, empty, when the last zone is removed
}

// A Database is a document of config.databases.
type Database struct {
	Name    string `bson:"_id"`
	Primary string `bson:"primary"`
	// Partitioned says on 5.0 whether sharding is enabled. It is always false on 7.0, and absent on 8.0.
	Partitioned *bool           `bson:"partitioned,omitempty"`
	Version     DatabaseVersion `bson:"version"`
}

// A DatabaseVersion changes when a database is created or its primary shard moves.
type DatabaseVersion struct {
	UUID      UUID           `bson:"uuid"`
	Timestamp bson.Timestamp `bson:"timestamp"`
	LastMod   int32          `bson:"lastMod"`
}

// A Collection is a document of config.collections.
type Collection struct {
	Namespace string         `bson:"_id"`
	Epoch     bson.ObjectID  `bson:"lastmodEpoch"`
	LastMod   time.Time      `bson:"lastmod"`
	Timestamp bson.Timestamp `bson:"timestamp"`
	UUID      UUID           `bson:"uuid"`
	Key       bson.Raw       `bson:"key,omitempty"`
	Unique    bool           `bson:"unique"`
	NoBalance bool           `bson:"noBalance"`

	DefaultCollation bson.Raw `bson:"defaultCollation,omitempty"`
	// Unsplittable marks, on 8.0, an unsharded collection that was moved or unsharded. It has one chunk.
	Unsplittable bool `bson:"unsplittable,omitempty"`
	// PermitMigrations is false after setAllowMigrations has barred them.
	PermitMigrations *bool `bson:"permitMigrations,omitempty"`
	// AllowMigrations is false while an operation such as resharding bars them.
	AllowMigrations   *bool `bson:"allowMigrations,omitempty"`
	MaxChunkSizeBytes int64 `bson:"maxChunkSizeBytes,omitempty"`
	EnableAutoMerge   *bool `bson:"enableAutoMerge,omitempty"`
	Defragment        bool  `bson:"defragmentCollection,omitempty"`
	// Dropped marks what versions before 5.0 left of a dropped collection. An upgraded cluster may still have it.
	Dropped bool `bson:"dropped,omitempty"`
}

// A Tag is a document of config.tags: one range of a zone.
type Tag struct {
	ID        any      `bson:"_id"` // an ObjectId, or {ns, min} where an old version wrote it
	Namespace string   `bson:"ns"`
	Min       bson.Raw `bson:"min"`
	Max       bson.Raw `bson:"max"`
	Zone      string   `bson:"tag"`
}

// The ids of the documents in config.settings.
const (
	BalancerSetting  = "balancer"
	ChunkSizeSetting = "chunksize"
	AutoSplitSetting = "autosplit" // 5.0
	AutoMergeSetting = "automerge" // 7.0 and 8.0
)

// A Setting is a document of config.settings. Its ID says which of the other fields it may have.
type Setting struct {
	ID string `bson:"_id"`

	Mode              string  `bson:"mode,omitempty"` // "full" or "off"
	Stopped           *bool   `bson:"stopped,omitempty"`
	ActiveWindow      *Window `bson:"activeWindow,omitempty"`
	BalanceJumbo      *bool   `bson:"attemptToBalanceJumboChunks,omitempty"`
	WaitForDelete     *bool   `bson:"_waitForDelete,omitempty"`
	SecondaryThrottle any     `bson:"_secondaryThrottle,omitempty"` // a flag or a write concern

	Value   any   `bson:"value,omitempty"`   // the chunk size in MB, as a number of any type
	Enabled *bool `bson:"enabled,omitempty"` // of autosplit or automerge
}

// Stops reports whether the balancer's setting turns it off. Either of two fields can.
func (s Setting) Stops() bool { return s.Mode == "off" || s.Stopped != nil && *s.Stopped }

// Disables reports whether the setting of autosplit or automerge turns that off.
func (s Setting) Disables() bool { return s.Enabled != nil && !*s.Enabled }

// Megabytes returns the value of the chunk size's setting, if it is a number.
func (s Setting) Megabytes() (float64, bool) {
	switch n := s.Value.(type) {
	case int32:
		return float64(n), true
	case int64:
		return float64(n), true
	case float64:
		return n, true
	}
	return 0, false
}

// A Window is the time of day in which the balancer may run, as "HH:MM" on the config server's clock.
type Window struct {
	Start string `bson:"start"`
	Stop  string `bson:"stop"`
}

// A Mongos is a document of config.mongos, which each router renews every ten seconds.
type Mongos struct {
	Address           string    `bson:"_id"`
	AdvisoryHostFQDNs []string  `bson:"advisoryHostFQDNs"` // must not be nil
	Created           time.Time `bson:"created,omitempty"` // absent on 5.0
	MongoVersion      string    `bson:"mongoVersion"`
	Ping              time.Time `bson:"ping"`
	Up                int64     `bson:"up"` // seconds
	Waiting           bool      `bson:"waiting"`
}
