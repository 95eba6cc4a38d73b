// Package clusterfile reads and writes the file that says how an application's cluster is sharded:
//
//	mongodb: "8.0"
//	shards: 3
//	collections:
//	  shop.orders: '{customerId: 1, createdAt: 1}'
//	  test_*.events: '{tenant: "hashed"}'
//
// Its keys are standing rules. A collection is sharded whenever it is created, so a suite may drop
// its database as often as it likes. docs/audit.md describes the format.
package clusterfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/shardkey"
)

// FormatVersion is the version of the format that this package writes, and the newest that it reads.
const FormatVersion = 1

// A File is a cluster's version, size and keys. A field left at zero takes the cluster's default.
type File struct {
	MongoDB cluster.Version
	Shards  int
	Rules   []Rule
}

// A Rule gives the shard key of the collections that its name matches.
type Rule struct {
	// Name is "database.collection". In either part, * stands for any text.
	Name string
	// Key is the zero Pattern for collections that stay unsharded, though a wider rule matches them.
	Key    shardkey.Pattern
	Unique bool
	Zones  []Zone
}

// A Zone keeps the keys from Min up to, but not including, Max on some shards.
type Zone struct {
	Name     string
	Shards   []cluster.ShardID
	Min, Max shardkey.Key
}

// Match returns the rule with just that name, or else the first that matches, or nil.
func (f *File) Match(ns cluster.Namespace) *Rule {
	i := slices.IndexFunc(f.Rules, func(r Rule) bool { return r.Name == string(ns) })
	if i < 0 {
		i = slices.IndexFunc(f.Rules, func(r Rule) bool {
			return r.MatchesDatabase(ns.Database()) && matches(cluster.Namespace(r.Name).Collection(), ns.Collection())
		})
	}
	if i < 0 {
		return nil
	}
	return &f.Rules[i]
}

// MatchesDatabase reports whether the first part of the rule's name matches a database.
func (r Rule) MatchesDatabase(database string) bool {
	return matches(cluster.Namespace(r.Name).Database(), database)
}

// matches is not path.Match, since a collection's name may hold that one's other special characters.
func matches(pattern, name string) bool {
	part, pattern, hasStar := strings.Cut(pattern, "*")
	if !hasStar {
		return part == name
	}
	name, found := strings.CutPrefix(name, part)
	for found {
		part, pattern, hasStar = strings.Cut(pattern, "*")
		if !hasStar {
			return strings.HasSuffix(name, part)
		}
		_, name, found = strings.Cut(name, part)
	}
	return false
}

// NewCluster makes a cluster that follows the file's rules.
// The options' Version and Shards, if set, replace the file's.
func (f *File) NewCluster(o cluster.Options) (*cluster.Cluster, error) {
	o.Version = cmp.Or(o.Version, f.MongoDB)
	o.Shards = cmp.Or(o.Shards, f.Shards)
	c, err := cluster.New(o)
	if err != nil {
		return nil, err
	}
	return c, f.Apply(c)
}

// Apply puts a cluster's shards in the file's zones, and has it follow the rules for the collections that it creates
// from now on. Later changes to the file have no effect.
func (f *File) Apply(c *cluster.Cluster) error {
	own := &File{Rules: slices.Clone(f.Rules)}
	rules := map[*Rule]*deployment.Rule{}
	for i, rule := range own.Rules {
		if rule.Key.IsZero() {
			continue
		}
		followed := &deployment.Rule{Key: rule.Key, Unique: rule.Unique}
		for _, zone := range rule.Zones {
			if err := zone.addShards(c); err != nil {
				return err
			}
			keys := chunk.Range{Min: zone.Min, Max: zone.Max}
			followed.Zones = append(followed.Zones, chunk.Zone{Name: zone.Name, Range: keys})
		}
		rules[&own.Rules[i]] = followed
	}
	d := deployment.Of(c)
	d.LockToChange()
	defer d.Unlock()
	d.Rules = func(ns chunk.Namespace) *deployment.Rule { return rules[own.Match(ns)] }
	return nil
}

func (z Zone) addShards(c *cluster.Cluster) error {
	for _, shard := range z.Shards {
		if err := c.AddShardToZone(shard, z.Name); err != nil {
			return mongoerr.New(mongoerr.CodeOf(err), "the zone %s names %q, and the shards are shard0 to shard%d",
				z.Name, shard, c.Options().Shards-1)
		}
	}
	return nil
}
