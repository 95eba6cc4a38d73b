package configserver

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/release"
)

// MaxChunkSize is MongoDB's limit.
const MaxChunkSize = 1 << 30

// Settings are the cluster's switches.
type Settings struct {
	ChunkSize                   int64
	Balancer                    bool
	AutoSplit, AutoMerge        bool
	Window                      balancer.Window
	BalanceJumbo, WaitForDelete bool
}

// CollectionSettings override the cluster's for one collection.
type CollectionSettings struct {
	ChunkSize                int64 // zero for the cluster's
	NoBalance, NoAutoMerge   bool
	NoMigrations, Defragment bool
}

// DefaultSettings are those of a cluster with nothing in config.settings.
func DefaultSettings(r *release.Release) Settings {
	return Settings{ChunkSize: r.ChunkSize, Balancer: true, AutoSplit: r.AutoSplits, AutoMerge: r.AutoMerges}
}

// CheckChunkSize refuses a size that is out of range.
func CheckChunkSize(bytes int64) error {
	if bytes < 1 || bytes > MaxChunkSize {
		return invalid("a chunk size lies between 1 byte and 1 GB, and %d bytes does not", bytes)
	}
	return nil
}

// Settings returns the cluster's settings.
func (s *Server) Settings() Settings { return s.settings }

// ChunkSize returns the size that applies to a collection.
func (s *Server) ChunkSize(col *Collection) int64 {
	return cmp.Or(col.Settings.ChunkSize, s.settings.ChunkSize)
}

// Configure changes the cluster's settings. A switch that the release lacks stays off.
func (s *Server) Configure(wanted Settings) error {
	wanted.AutoSplit = wanted.AutoSplit && s.release.AutoSplits
	wanted.AutoMerge = wanted.AutoMerge && s.release.AutoMerges
	if !wanted.Window.IsZero() {
		parsed, err := balancer.ParseWindow(wanted.Window.Times())
		parsed.Offset = wanted.Window.Offset
		if err != nil || parsed != wanted.Window {
			return invalid("a balancing window begins and ends at whole minutes of one day")
		}
	}
	if err := CheckChunkSize(wanted.ChunkSize); err != nil || wanted == s.settings {
		return err
	}
	old := s.settings
	s.storeSettings(wanted)
	s.logSettings(old)
	return nil
}

func (s *Server) logSettings(old Settings) {
	wanted := s.settings
	var c changes
	c.chunkSize(old.ChunkSize, wanted.ChunkSize)
	c.toggle("the balancer", old.Balancer, wanted.Balancer)
	c.toggle("auto-splitting", old.AutoSplit, wanted.AutoSplit)
	c.toggle("auto-merging", old.AutoMerge, wanted.AutoMerge)
	c.toggle("moving jumbo chunks", old.BalanceJumbo, wanted.BalanceJumbo)
	c.toggle("waiting for range deletion", old.WaitForDelete, wanted.WaitForDelete)
	switch start, stop := wanted.Window.Times(); {
	case wanted.Window == old.Window:
	case wanted.Window.IsZero():
		c = append(c, "there is no balancing window")
	default:
		c = append(c, fmt.Sprintf("the balancing window is from %s to %s", start, stop))
	}
	s.Log(Event{Kind: SettingChanged, Reason: c.String()})
}

// changes say in words which settings have changed.
type changes []string

func (c changes) String() string { return strings.Join(c, ", and ") }

func (c *changes) toggle(name string, was, is bool) {
	switch {
	case is && !was:
		*c = append(*c, name+" is on")
	case was && !is:
		*c = append(*c, name+" is off")
	}
}

func (c *changes) chunkSize(was, is int64) {
	switch is {
	case was:
	case 0:
		*c = append(*c, "the chunk size is the cluster's")
	default:
		*c = append(*c, "the chunk size is "+bytesize.Format(is))
	}
}

// ConfigureCollection changes one collection's settings.
func (s *Server) ConfigureCollection(col *Collection, wanted CollectionSettings) error {
	if wanted.ChunkSize != 0 {
		if !s.release.CollectionChunkSize {
			return mongoerr.New(mongoerr.CommandNotFound, "MongoDB %s has one chunk size for the whole cluster", s.release.Name)
		}
		if err := CheckChunkSize(wanted.ChunkSize); err != nil {
			return err
		}
	}
	if wanted.Defragment && !s.release.AutoMerges {
		return mongoerr.New(mongoerr.CommandNotFound, "MongoDB %s does not defragment; merge chunks by hand", s.release.Name)
	}
	if wanted == col.Settings {
		return nil
	}
	old := col.Settings
	var c changes
	c.chunkSize(old.ChunkSize, wanted.ChunkSize)
	c.toggle("balancing", !old.NoBalance, !wanted.NoBalance)
	c.toggle("auto-merging", !old.NoAutoMerge, !wanted.NoAutoMerge)
	c.toggle("migrating", !old.NoMigrations, !wanted.NoMigrations)
	c.toggle("defragmenting", old.Defragment, wanted.Defragment)
	e := Event{Kind: SettingChanged, Namespace: col.Namespace, Reason: c.String()}
	if wanted.NoMigrations != old.NoMigrations {
		e.past.permitted = new(!wanted.NoMigrations)
	}
	col.showsAutoMerge = col.showsAutoMerge || wanted.NoAutoMerge
	col.Settings = wanted
	s.Log(e)
	return nil
}
