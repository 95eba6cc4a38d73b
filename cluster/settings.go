package cluster

import (
	"fmt"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// Settings are the cluster's switches, as in config.settings.
type Settings struct {
	ChunkSize int64
	Balancer  bool
	// AutoSplit is never set on 8.0, nor AutoMerge on 5.0. Merging also needs the balancer.
	AutoSplit, AutoMerge bool
}

// CollectionSettings override the cluster's for one collection.
type CollectionSettings struct {
	// ChunkSize is zero if the collection uses the cluster's.
	ChunkSize              int64
	NoBalance, NoAutoMerge bool
}

var errNoAlteration = badOption("give a function that changes the settings, not nil")

// Settings returns the cluster's settings.
func (c *Cluster) Settings() Settings {
	defer c.lock()()
	return c.settings
}

// Configure changes the cluster's settings. The function must not call the cluster.
func (c *Cluster) Configure(alter func(*Settings)) error {
	if alter == nil {
		return errNoAlteration
	}
	return c.change(func() error {
		s := c.settings
		alter(&s)
		s.AutoSplit, s.AutoMerge = s.AutoSplit && c.rules.autoSplits, s.AutoMerge && c.rules.autoMerges
		if err := checkChunkSize(s.ChunkSize); err != nil || s == c.settings {
			return err
		}
		c.countIdleRounds()
		c.settings = s
		c.emit(Event{Kind: SettingChanged, Reason: fmt.Sprintf("now %+v", s)})
		c.wakeAll()
		c.scheduleMerge()
		return nil
	})
}

// StartBalancer turns the balancer on and with it, as on MongoDB, auto-splitting or auto-merging.
func (c *Cluster) StartBalancer() error {
	return c.Configure(func(s *Settings) { s.Balancer, s.AutoSplit, s.AutoMerge = true, true, true })
}

// StopBalancer turns all three off, and advances the clock to the end of a round that is under way.
func (c *Cluster) StopBalancer() error {
	err := c.Configure(func(s *Settings) { s.Balancer, s.AutoSplit, s.AutoMerge = false, false, false })
	defer c.lock()()
	c.runWhile(func() bool { return !c.settings.Balancer && c.balancing.running > 0 })
	return err
}

// ConfigureCollectionBalancing changes one collection's settings. The function must not call the cluster.
func (c *Cluster) ConfigureCollectionBalancing(ns string, alter func(*CollectionSettings)) error {
	if alter == nil {
		return errNoAlteration
	}
	return c.changeSharded(ns, func(col *collection) error {
		s := col.settings
		alter(&s)
		if s.ChunkSize != 0 {
			if !c.rules.movesRanges {
				return mongoerr.New(mongoerr.CommandNotFound, "MongoDB %s has one chunk size for the whole cluster", c.options.Version)
			}
			if err := checkChunkSize(s.ChunkSize); err != nil {
				return err
			}
		}
		if s != col.settings {
			col.settings = s
			c.emit(Event{Kind: SettingChanged, Namespace: col.ns, Reason: fmt.Sprintf("now %+v", s)})
			c.reshaped(col)
		}
		return nil
	})
}

// DisableBalancing makes the balancer leave one collection alone.
func (c *Cluster) DisableBalancing(ns string) error {
	return c.ConfigureCollectionBalancing(ns, func(s *CollectionSettings) { s.NoBalance = true })
}

// EnableBalancing undoes DisableBalancing.
func (c *Cluster) EnableBalancing(ns string) error {
	return c.ConfigureCollectionBalancing(ns, func(s *CollectionSettings) { s.NoBalance = false })
}
