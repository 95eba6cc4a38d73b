package main

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
)

// clusterFlags shape a simulated cluster. Those not given are left to a cluster file, a server, or the defaults.
type clusterFlags struct {
	Shards    *int     `placeholder:"N" help:"How many shards there are (default: 4)."`
	ChunkSize byteSize `placeholder:"64KB" help:"The chunk size (default: MongoDB's 128MB, or 64MB on 5.0)."`
	MongoDB   *string  `name:"mongodb" enum:"8.0,7.0,5.0" placeholder:"8.0|7.0|5.0" help:"The release to behave as (default: that of a server that is read, or 8.0)."`
	Seed      uint64   `placeholder:"N" help:"Decides what MongoDB decides at random."`
}

// options returns a usageError if no cluster can have these flags.
func (f clusterFlags) options() (cluster.Options, error) {
	o := cluster.Options{ChunkSize: int64(f.ChunkSize), Seed: f.Seed}
	if f.MongoDB != nil {
		o.Version = cluster.Version(*f.MongoDB)
	}
	if f.Shards != nil {
		o.Shards = *f.Shards
		if o.Shards < 1 || o.Shards > cluster.MaxShards {
			return o, usagef("--shards must be from 1 to %d, not %d", cluster.MaxShards, o.Shards)
		}
	}
	if f.ChunkSize > cluster.MaxChunkSize {
		return o, usagef("--chunk-size must be at most 1GB, as on MongoDB")
	}
	return o, nil
}

// A byteSize is a flag such as 64KB. Units are binary, as MongoDB means them. It is 0 only if not given.
type byteSize int64

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([kmgtp])(?:i?b)?|b)?$`)

func (s *byteSize) UnmarshalText(text []byte) error {
	parts := sizePattern.FindStringSubmatch(strings.ToLower(string(text)))
	if parts == nil {
		return fmt.Errorf("%q is not a size; write one such as 64KB, 128MB or 2TB", text)
	}
	if parts[2] != "" {
		parts[2] += "ib"
	}
	n, err := humanize.ParseBytes(parts[1] + parts[2])
	if err != nil || n < 1 || n > math.MaxInt64 {
		return fmt.Errorf("%q is out of range; a size is at least 1 byte, and under 8192PB", text)
	}
	*s = byteSize(n)
	return nil
}

// A keyFlag is a shard key as typed in the shell. It is zero only if not given.
type keyFlag struct{ shardkey.Pattern }

func (k *keyFlag) UnmarshalText(text []byte) (err error) {
	k.Pattern, err = shardkey.Parse(string(text))
	return err
}
