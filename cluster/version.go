package cluster

import (
	"github.com/shardarium/shardarium/internal/release"
)

// A Version is a release of MongoDB.
type Version string

const (
	// MongoDB80 balances bytes, splits only to migrate, and takes single writes that lack the shard key.
	// It also stands for later 8.x.
	MongoDB80 Version = "8.0"
	// MongoDB70 balances as 8.0 does, but refuses most single writes that lack the shard key.
	// It also stands for 6.0.3 and later 6.x.
	MongoDB70 Version = "7.0"
	// MongoDB50 splits chunks as they grow and balances their counts. Most books teach it.
	MongoDB50 Version = "5.0"
)

// ChunkSize returns the version's default chunk size in bytes, or 0 for an unknown version.
func (v Version) ChunkSize() int64 {
	if r := release.Named(string(v)); r != nil {
		return r.ChunkSize
	}
	return 0
}
