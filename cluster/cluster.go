package cluster

import (
	"math/rand/v2"
	"strconv"
	"sync"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/router"
)

// A Cluster is a config server, its shards and a first router. Make one with [New].
type Cluster struct {
	mu      sync.Mutex
	options Options
	rules   *release
	random  rand.PCG

	clock  timeline
	events eventLog

	configSet   replicaSet
	shards      []*shard // in name order
	shardByID   map[ShardID]*shard
	shardsAdded int // numbers the next shard
	databases   map[string]Database
	collections map[Namespace]*collection
	zones       map[Namespace]*chunk.Zones // may be set before the collection exists
	loads       loads
	lastEpoch   router.Epoch

	settings   Settings
	balancing  balancing
	migrations map[int]*migration // those not yet committed or aborted
	lastMoveID int

	snapshotShards []balancer.Shard // reused by snapshot

	router    *Router
	profilers []*Profiler
}

// New returns a cluster with no databases and its balancer on.
func New(options Options) (*Cluster, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	rules := releases[options.Version]
	c := &Cluster{
		options:     options,
		rules:       rules,
		random:      *rand.NewPCG(options.Seed, 0),
		clock:       newTimeline(options.Start),
		events:      eventLog{limit: options.EventLimit},
		configSet:   replicaSet{name: ConfigServer, members: options.Members},
		shardByID:   make(map[ShardID]*shard, options.Shards),
		databases:   map[string]Database{},
		collections: map[Namespace]*collection{},
		zones:       map[Namespace]*chunk.Zones{},
		settings:    Settings{ChunkSize: options.ChunkSize, Balancer: true, AutoSplit: rules.autoSplits, AutoMerge: rules.autoMerges},
		balancing:   balancing{lastRound: options.Start},
		migrations:  map[int]*migration{},
	}
	for range options.Shards {
		c.join(c.nextShardID())
	}
	c.router = c.newRouter()
	return c, nil
}

// Options returns the options that the cluster was made with, defaults filled in.
func (c *Cluster) Options() Options { return c.options }

func (c *Cluster) nextShardID() ShardID {
	for ; ; c.shardsAdded++ {
		if id := ShardID("shard" + strconv.Itoa(c.shardsAdded)); c.shardByID[id] == nil {
			c.shardsAdded++
			return id
		}
	}
}

// lock locks the cluster and returns what unlocks it, for `defer c.lock()()`.
func (c *Cluster) lock() (unlock func()) {
	c.mu.Lock()
	return c.mu.Unlock
}

// change runs an alteration of metadata, which needs the config server's primary.
func (c *Cluster) change(alter func() error) error {
	defer c.lock()()
	if err := c.configSet.reachable(); err != nil {
		return err
	}
	return alter()
}

// changeSharded is change, for a sharded collection. As on MongoDB, the router
// that carried the command learns of the outcome; others find out when they are called stale.
func (c *Cluster) changeSharded(ns string, alter func(*collection) error) error {
	return c.change(func() error {
		col, err := c.sharded(Namespace(ns))
		if err != nil {
			return err
		}
		defer c.router.learn(col.ns)
		return alter(col)
	})
}
