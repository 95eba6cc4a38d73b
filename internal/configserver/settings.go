package configserver

import (
	"cmp"
	"fmt"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/release"
)

// MaxChunkSize is MongoDB's limit.
const MaxChunkSize = 1 << 30

// Settings are the cluster's switches.
type Settings struct {
	ChunkSize            int64
	Balancer             bool
	AutoSplit, AutoMerge bool
}

// CollectionSettings override the cluster's for one collection.
type CollectionSettings struct {
	ChunkSize              int64 // zero for the cluster's
	NoBalance, NoAutoMerge bool
}

func defaultSettings(r *release.Release) Settings {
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
	if wanted != col.Settings {
		col.Settings = wanted
		s.Log(Event{Kind: SettingChanged, Namespace: col.Namespace, Reason: fmt.Sprintf("now %+v", wanted)})
	}
	return nil
}
