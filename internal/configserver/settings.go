package configserver

import (
	"cmp"
	"fmt"

	"github.com/shardarium/shardarium/balancer"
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
		if parsed.Offset = wanted.Window.Offset; err != nil || parsed != wanted.Window {
			return invalid("a balancing window begins and ends at whole minutes of one day")
		}
	}
	if err := CheckChunkSize(wanted.ChunkSize); err != nil || wanted == s.settings {
		return err
	}
	s.storeSettings(wanted)
	s.logSettings()
	return nil
}

func (s *Server) logSettings() {
	s.Log(Event{Kind: SettingChanged, Reason: fmt.Sprintf("now %+v", s.settings)})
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
	e := Event{Kind: SettingChanged, Namespace: col.Namespace, Reason: fmt.Sprintf("now %+v", wanted)}
	if wanted.NoMigrations != col.Settings.NoMigrations {
		e.past.permitted = new(!wanted.NoMigrations)
	}
	col.showsAutoMerge = col.showsAutoMerge || wanted.NoAutoMerge
	col.Settings = wanted
	s.Log(e)
	return nil
}
