package snapshot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/release"
)

// A Snapshot is a real cluster's metadata and sizes at one moment. Its methods only read it, but for ReadSizes.
type Snapshot struct {
	// Release is MongoDB's own version, such as "8.0.23". Version is the one that the simulator behaves as.
	Release string          `json:"release"`
	Version cluster.Version `json:"-"`
	// Taken is when the routers last reported in, which is within ten seconds of the dump.
	Taken     time.Time  `json:"taken"`
	Settings  Settings   `json:"settings"`
	Shards    []Shard    `json:"shards"`
	Databases []Database `json:"databases"`
	// Collections are in the order of their namespaces.
	Collections []*Collection `json:"-"`
	// Complete says that the unsharded collections are among them, which a dump does not show.
	Complete bool `json:"complete,omitempty"`
	// Disguised says that the bounds are not the real ones. See [Snapshot.Disguise].
	Disguised bool `json:"disguised,omitempty"`
	// Notes say what the reader left out or decided.
	Notes []string `json:"notes,omitempty"`
}

// Settings are those of config.settings, with the defaults filled in.
type Settings struct {
	ChunkSize int64 `json:"chunkSize"`
	Balancer  bool  `json:"balancer"`
	AutoSplit bool  `json:"autoSplit"`
	AutoMerge bool  `json:"autoMerge"`
	// Window is the time of day in which the balancer runs. The zero value is all day.
	Window balancer.Window `json:"activeWindow,omitzero"`
	// BalanceJumbo is attemptToBalanceJumboChunks, and WaitForDelete is _waitForDelete.
	BalanceJumbo  bool `json:"attemptToBalanceJumboChunks,omitempty"`
	WaitForDelete bool `json:"waitForDelete,omitempty"`
}

// A Shard is one of the cluster's shards. Its hosts are not kept.
type Shard struct {
	Name     chunk.ShardID `json:"name"`
	Zones    []string      `json:"zones,omitempty"`
	Draining bool          `json:"draining,omitempty"`
}

// A Database has a primary shard, where its unsharded collections live unless they were moved.
type Database struct {
	Name    string        `json:"name"`
	Primary chunk.ShardID `json:"primary"`
}

// A Collection is sharded if it has Chunks, and otherwise lies wholly on Home.
type Collection struct {
	Namespace cluster.Namespace `json:"namespace"`
	Chunks    *chunk.Table      `json:"-"`
	Zones     *chunk.Zones      `json:"-"`
	Unique    bool              `json:"unique,omitempty"`

	Home chunk.ShardID `json:"home,omitempty"`
	// Tracked says that moveCollection or unshardCollection put it on Home, so that movePrimary leaves it there.
	Tracked bool `json:"tracked,omitempty"`

	// ChunkSize is zero if the collection uses the cluster's.
	ChunkSize     int64 `json:"chunkSize,omitempty"`
	NoBalance     bool  `json:"noBalance,omitempty"`
	NoAutoMerge   bool  `json:"noAutoMerge,omitempty"`
	NoMigrations  bool  `json:"noMigrations,omitempty"`
	Defragmenting bool  `json:"defragmenting,omitempty"`

	// Sizes is what each shard stores of it. It is nil if that is not known.
	Sizes map[chunk.ShardID]Stored `json:"sizes"`
	// Measured has the sizes that dataSize gave, by the chunk's position in key order.
	Measured map[int]chunk.Size `json:"-"`
	// Migrations are those that the changelog still has, oldest first.
	Migrations []Migration `json:"-"`
}

// Stored is one shard's documents of one collection.
type Stored struct {
	Owned   chunk.Size `json:"owned"`
	Orphans chunk.Size `json:"orphans,omitzero"`
}

// A Migration is a past attempt to move a range.
type Migration struct {
	chunk.Range
	From, To chunk.ShardID
	Ended    time.Time
	Took     time.Duration
	Size     chunk.Size
	Failed   bool
}

// Collection returns the collection of that namespace, or nil.
func (s *Snapshot) Collection(namespace string) *Collection {
	i, found := slices.BinarySearchFunc(
		s.Collections,
		cluster.Namespace(namespace),
		func(c *Collection, ns cluster.Namespace) int {
			return cmp.Compare(c.Namespace, ns)
		},
	)
	if !found {
		return nil
	}
	return s.Collections[i]
}

func (s *Snapshot) sortCollections() {
	slices.SortFunc(s.Collections, func(a, b *Collection) int { return cmp.Compare(a.Namespace, b.Namespace) })
}

func (s *Snapshot) shardsByName() map[chunk.ShardID]Shard {
	shards := make(map[chunk.ShardID]Shard, len(s.Shards))
	for _, shard := range s.Shards {
		shards[shard.Name] = shard
	}
	return shards
}

func (s *Snapshot) chunkSizeOf(c *Collection) int64 { return cmp.Or(c.ChunkSize, s.Settings.ChunkSize) }

func (s *Snapshot) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// isInternal reports whether the collection is MongoDB's own, as config.system.sessions is.
func (c *Collection) isInternal() bool { return c.Namespace.Database() == "config" }

func (c *Collection) owned() (total chunk.Size) {
	for _, stored := range c.Sizes {
		total = total.Add(stored.Owned)
	}
	return total
}

// setRelease records MongoDB's version, and chooses the simulator's that behaves like it.
func (s *Snapshot) setRelease(version string) error {
	like, err := release.Like(version)
	if err != nil {
		return err
	}
	s.Release, s.Version = version, cluster.Version(like.Name)
	return nil
}

// release returns how the snapshot's version behaves. The zero Version is 8.0, as everywhere.
func (s *Snapshot) release() *release.Release {
	return cmp.Or(release.Named(string(s.Version)), release.V80)
}

func (s *Snapshot) weighsBytes() bool { return s.release().BalancesBytes }

// check refuses a snapshot whose parts contradict each other.
func (s *Snapshot) check() error {
	shards := s.shardsByName()
	if _, unnamed := shards[""]; unnamed || len(shards) == 0 || len(shards) < len(s.Shards) {
		return refuse("a cluster needs at least one shard, and each a name of its own")
	}
	if size := s.Settings.ChunkSize; size < 1 || size > cluster.MaxChunkSize {
		return refuse("the chunk size is %d bytes, and MongoDB allows at most 1 GB", size)
	}
	for _, db := range s.Databases {
		if _, known := shards[db.Primary]; !known {
			return refuse("the primary shard of the database %s is %q, which is not among the shards", db.Name, db.Primary)
		}
	}
	for i, c := range s.Collections {
		if i > 0 && s.Collections[i-1].Namespace >= c.Namespace {
			return refuse("the collection %s is listed twice, or out of order", c.Namespace)
		}
		if err := c.check(shards); err != nil {
			return fmt.Errorf("%s: %w", c.Namespace, err)
		}
	}
	return nil
}

// maxBytes is far above any real shard, and low enough that no sum overflows.
const maxBytes = 1 << 50

func isPossible(size chunk.Size) bool {
	return 0 <= size.Documents && size.Documents <= maxBytes && 0 <= size.Bytes && size.Bytes <= maxBytes
}

func (c *Collection) check(shards map[chunk.ShardID]Shard) error {
	if c.ChunkSize < 0 || c.ChunkSize > cluster.MaxChunkSize {
		return refuse("its chunk size is %d bytes, and MongoDB allows at most 1 GB", c.ChunkSize)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Sizes)) {
		if _, known := shards[name]; !known {
			return refuse("it has a size on %q, which is not among the shards; are the sizes from another cluster?", name)
		}
		if stored := c.Sizes[name]; !isPossible(stored.Owned) || !isPossible(stored.Orphans) {
			return refuse("its size on %s is negative, or over a petabyte", name)
		}
	}
	if c.Chunks == nil {
		if _, known := shards[c.Home]; !known {
			return refuse("it lies on %q, which is not among the shards", c.Home)
		}
		return nil
	}
	for _, name := range c.Chunks.Shards() {
		if _, known := shards[name]; !known {
			for first := range c.Chunks.On(name) {
				return refuse("chunk %s is on %q, which is not among the shards", first.Range, name)
			}
		}
	}
	return nil
}

func refuse(format string, args ...any) error {
	return mongoerr.New(mongoerr.BadValue, format, args...)
}
