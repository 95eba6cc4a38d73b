package cluster

import (
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/option"
	"github.com/shardarium/shardarium/internal/release"
	"github.com/shardarium/shardarium/router"
)

// A Cluster is a config server, its shards and a first router. Make one with [New].
type Cluster struct {
	deploymentHandle
	d       *deployment.Deployment
	options Options
	router  *Router // carries the cluster's own methods
}

type deploymentHandle = deployment.Handle

// New returns a cluster with no databases and its balancer on.
func New(options Options) (*Cluster, error) {
	o, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	d := deployment.New(deployment.Options{
		Release: release.Named(string(o.Version)), Shards: o.Shards, Members: o.Members, ChunkSize: o.ChunkSize,
		Seed: o.Seed, OrphanDelay: max(o.OrphanDelay, 0), MigrationRate: o.MigrationRate,
		Start: o.Start, EventLimit: o.EventLimit, Policy: o.Policy,
	})
	if o.Clock != nil {
		d.FollowClock(o.Clock)
	}
	return frontOf(d, o, router.New(d)), nil
}

func frontOf(d *deployment.Deployment, o Options, first *router.Router) *Cluster {
	c := &Cluster{deploymentHandle: d.Handle(), d: d, options: o}
	c.router = c.wrap(first)
	return c
}

// Fork returns an independent cluster in the same state, with its clock, scheduled faults and migrations
// under way. The two share documents' bytes, and copy their trees on write. Given the same calls, they
// have the same future. Get the fork's collections from the fork: old handles, routers and cursors stay with the original.
func (c *Cluster) Fork() *Cluster {
	defer c.lockToChange()() // a round that is asking the policy is half done, and cannot be copied
	clone := c.d.Clone()
	return frontOf(clone, c.options, c.router.mongos.Clone(clone))
}

// Options returns the options that the cluster was made with, defaults filled in.
func (c *Cluster) Options() Options { return c.options }

// Check tests every invariant, and reports all that fail: chunks tile the key space and lie on known shards;
// indexes agree with documents; each stored document is in a chunk of its shard, or is
// accounted for as an orphan or as part of a migration. It reads every document.
func (c *Cluster) Check() error {
	defer c.lockToRead()()
	return c.d.Check()
}

// lockToRead takes the lock and returns what unlocks it, for `defer c.lockToRead()()`.
func (c *Cluster) lockToRead() (unlock func()) {
	c.d.LockToRead()
	return c.d.Unlock
}

// lockToChange is lockToRead, for anything that may change the cluster.
func (c *Cluster) lockToChange() (unlock func()) {
	c.d.LockToChange()
	return c.d.Unlock
}

// changeCollection alters a collection's metadata. As on MongoDB, the router that carried
// the command learns of the outcome; others find out when a shard calls them stale.
func (c *Cluster) changeCollection(ns string, alter func() error) error {
	return c.d.ChangeMetadata(func() error {
		defer c.router.mongos.Flush(ns)
		return alter()
	})
}

// changeSharded is changeCollection, for one that must be sharded.
func (c *Cluster) changeSharded(ns string, alter func(*configserver.Collection) error) error {
	return c.changeCollection(ns, func() error {
		col, err := c.d.Config.Sharded(Namespace(ns))
		if err != nil {
			return err
		}
		return alter(col)
	})
}

// withOptions calls a method with its trailing options, of which there may be one.
func withOptions[O, R any](options []O, call func(O) (R, error)) (result R, err error) {
	o, err := option.One(options)
	if err != nil {
		return result, err
	}
	return call(o)
}

// convertEach maps the records of an internal package to their public form.
func convertEach[From, To any](records []From, convert func(From) To) []To {
	if len(records) == 0 {
		return nil
	}
	converted := make([]To, len(records))
	for i, record := range records {
		converted[i] = convert(record)
	}
	return converted
}
