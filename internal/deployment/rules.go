package deployment

import (
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/shardkey"
)

// A Rule shards a collection whenever it is created, so that a suite which drops its database keeps its keys.
type Rule struct {
	Key    shardkey.Pattern
	Unique bool
	Zones  []chunk.Zone
}

// RuleFor returns the rule for a collection, or nil.
func (d *Deployment) RuleFor(ns chunk.Namespace) *Rule {
	if d.Rules == nil || configserver.IsReserved(ns) || configserver.IsInternal(ns.Database()) {
		return nil
	}
	return d.Rules(ns)
}

// createByRule makes a missing collection that has a rule, sharded. Whatever creates collections calls it first.
func (d *Deployment) createByRule(ns chunk.Namespace) error {
	if d.Config.Collection(ns) != nil || d.RuleFor(ns) == nil {
		return nil
	}
	dr, err := d.draft(ns)
	if err != nil {
		return err
	}
	return d.commitByRule(ns, dr)
}

// commitByRule commits an empty collection, and shards it if it has a rule.
// One that cannot have the rule's key, as when it is capped, stays unsharded.
func (d *Deployment) commitByRule(ns chunk.Namespace, dr draft) error {
	rule := d.RuleFor(ns)
	if rule == nil {
		d.commit(ns, dr)
		return nil
	}
	if err := d.Shards.Writable(d.Config.Recipients()...); err != nil {
		return err
	}
	d.commit(ns, dr)
	err := d.followRule(ns, rule)
	if w := d.Watcher(); w != nil {
		w.RuleFollowed(ns, err)
	}
	return nil
}

func (d *Deployment) followRule(ns chunk.Namespace, rule *Rule) error {
	for _, zone := range rule.Zones {
		if err := d.Config.AddZoneRange(ns, configserver.Bounds{Min: zone.Min, Max: zone.Max}, zone.Name); err != nil {
			return err
		}
	}
	return d.ShardCollection(ns, rule.Key, ShardOptions{Unique: rule.Unique, SimpleCollation: true})
}
