package cluster

import (
	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/internal/configserver"
)

// Settings are the cluster's switches, as in config.settings.
type Settings struct {
	ChunkSize int64
	Balancer  bool
	// AutoSplit is set only on 5.0, and AutoMerge never there. Merging also needs the balancer.
	AutoSplit, AutoMerge bool
	// Window is the time of day in which the balancer runs, as activeWindow sets it. The zero value is all day.
	Window balancer.Window
	// BalanceJumbo, MongoDB's attemptToBalanceJumboChunks, has the balancer move a range however big it is, unless it is
	// flagged already. WaitForDelete has it delete the donor's copy at once.
	BalanceJumbo, WaitForDelete bool
}

// CollectionSettings override the cluster's for one collection.
type CollectionSettings struct {
	// ChunkSize is zero if the collection uses the cluster's.
	ChunkSize              int64
	NoBalance, NoAutoMerge bool
	// NoMigrations bars those asked for by hand too, as setAllowMigrations does. Defragment has the balancer merge
	// the collection's chunks, and move small ones to do so; the balancer clears it when that is done.
	NoMigrations, Defragment bool
}

// Settings returns the cluster's settings.
func (c *Cluster) Settings() Settings {
	defer c.lockToRead()()
	return Settings(c.d.Config.Settings())
}

// alterSettings runs a caller's function on a copy of some settings, without the lock, and then stores them.
// If another goroutine has changed them meanwhile, it starts again, so that neither change is lost.
func alterSettings[S comparable](alter func(*S), load func() (S, error), store func(read, wanted S) (stored bool, err error)) error {
	if alter == nil {
		return badOption("give a function that changes the settings, not nil")
	}
	for {
		read, err := load()
		if err != nil {
			return err
		}
		wanted := read
		alter(&wanted)
		if stored, err := store(read, wanted); stored || err != nil {
			return err
		}
	}
}

// Configure changes the cluster's settings. The function may read the cluster. It is called
// again if the settings change while it runs.
func (c *Cluster) Configure(alter func(*Settings)) error {
	load := func() (Settings, error) { return c.Settings(), nil }
	return alterSettings(alter, load, func(read, wanted Settings) (stored bool, err error) {
		err = c.d.ChangeMetadata(func() error {
			if stored = Settings(c.d.Config.Settings()) == read; !stored {
				return nil
			}
			return c.d.Configure(configserver.Settings(wanted))
		})
		return stored, err
	})
}

// StartBalancer turns the balancer on and with it, as on MongoDB, auto-splitting or auto-merging.
func (c *Cluster) StartBalancer() error { return c.switchBalancer(true) }

// StopBalancer turns all three off, and advances the clock to the end of a round that is under way.
func (c *Cluster) StopBalancer() error {
	err := c.switchBalancer(false)
	defer c.lockToChange()()
	c.d.Clock.RunWhile(func() bool { return !c.d.Config.Settings().Balancer && c.d.Scheduler.InRound() })
	return err
}

func (c *Cluster) switchBalancer(on bool) error {
	return c.Configure(func(s *Settings) {
		s.Balancer = on
		s.AutoSplit = on
		s.AutoMerge = on
	})
}

// ConfigureCollectionBalancing changes one collection's settings. The function is called as Configure's is.
func (c *Cluster) ConfigureCollectionBalancing(ns string, alter func(*CollectionSettings)) error {
	load := func() (settings CollectionSettings, err error) {
		err = c.changeSharded(ns, func(col *configserver.Collection) error {
			settings = CollectionSettings(col.Settings)
			return nil
		})
		return settings, err
	}
	return alterSettings(alter, load, func(read, wanted CollectionSettings) (stored bool, err error) {
		err = c.changeSharded(ns, func(col *configserver.Collection) error {
			if stored = CollectionSettings(col.Settings) == read; !stored {
				return nil
			}
			return c.d.Config.ConfigureCollection(col, configserver.CollectionSettings(wanted))
		})
		return stored, err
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

// BalancerCollectionStatus returns what the balancer would do next with a collection, and why
// it leaves the rest as it is. The plan's Violation is empty if the collection is in balance.
func (c *Cluster) BalancerCollectionStatus(ns string) (balancer.Plan, error) {
	defer c.lockToRead()()
	return c.d.Plan(Namespace(ns))
}
