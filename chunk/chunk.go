// Package chunk divides a collection's key space among shards.
//
// A [Chunk] is a half-open range of shard keys with one owner. The chunks of a
// collection tile the space from MinKey to MaxKey, so every document belongs to
// exactly one, and a [Table] of them is all that a router needs. Each split,
// merge or move gives the chunks that it touches a higher [Version], which is
// how a shard can tell that a router's copy of the table is stale.
//
// The package holds no documents. The rules that choose where to cut a chunk
// ([MigrationCut], [SplitPoints], [Median]) ask a [Contents] two questions, so
// they run alike on stored documents and on a sample that stands for terabytes.
package chunk

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/shardarium/shardarium/shardkey"
)

// A ShardID names a shard.
type ShardID string

// CompareShards orders names as people count: shard2 comes before shard10.
func CompareShards(a, b ShardID) int {
	stemA, numberA := cutNumber(a)
	stemB, numberB := cutNumber(b)
	return cmp.Or(cmp.Compare(stemA, stemB), cmp.Compare(len(numberA), len(numberB)), cmp.Compare(numberA, numberB))
}

func cutNumber(id ShardID) (stem, number string) {
	stem = strings.TrimRightFunc(string(id), func(r rune) bool { return '0' <= r && r <= '9' })
	return stem, string(id[len(stem):])
}

// A Version says when a chunk last changed. Moves raise Major; splits and merges raise Minor.
type Version struct {
	Major uint32 `json:"major"`
	Minor uint32 `json:"minor"`
}

// String prints the version as MongoDB does: "2|1".
func (v Version) String() string { return fmt.Sprintf("%d|%d", v.Major, v.Minor) }

// Compare returns -1, 0 or +1 as v is older than, equal to or newer than w.
func (v Version) Compare(w Version) int {
	return cmp.Or(cmp.Compare(v.Major, w.Major), cmp.Compare(v.Minor, w.Minor))
}

func (v Version) nextMinor() Version { return Version{v.Major, v.Minor + 1} }
func (v Version) nextMajor() Version { return Version{v.Major + 1, 0} }

func newer(v, w Version) Version {
	if v.Compare(w) < 0 {
		return w
	}
	return v
}

// A Range holds the keys from Min up to, but not including, Max.
type Range struct {
	Min shardkey.Key `json:"min"`
	Max shardkey.Key `json:"max"`
}

// String prints the range as half-open: [{age: 20}, {age: 40}).
func (r Range) String() string { return fmt.Sprintf("[%s, %s)", r.Min, r.Max) }

// IsEmpty reports whether the range holds no key. The zero Range is empty.
func (r Range) IsEmpty() bool { return r.Min.Compare(r.Max) >= 0 }

// Equal reports whether both ranges hold the same keys.
func (r Range) Equal(o Range) bool { return r.Min.Compare(o.Min) == 0 && r.Max.Compare(o.Max) == 0 }

// Contains reports whether k lies in the range.
func (r Range) Contains(k shardkey.Key) bool { return r.Min.Compare(k) <= 0 && k.Compare(r.Max) < 0 }

// Overlaps reports whether the ranges share a key.
func (r Range) Overlaps(o Range) bool { return r.Min.Compare(o.Max) < 0 && o.Min.Compare(r.Max) < 0 }

// Covers reports whether o lies wholly in r.
func (r Range) Covers(o Range) bool { return r.Min.Compare(o.Min) <= 0 && o.Max.Compare(r.Max) <= 0 }

func (r Range) refine(p shardkey.Pattern) Range { return Range{p.Extend(r.Min), p.Extend(r.Max)} }

// A Size is an amount of data.
type Size struct {
	Documents int64 `json:"documents"`
	Bytes     int64 `json:"bytes"`
}

// Add returns s plus o.
func (s Size) Add(o Size) Size { return Size{s.Documents + o.Documents, s.Bytes + o.Bytes} }

// Sub returns s less o.
func (s Size) Sub(o Size) Size { return Size{s.Documents - o.Documents, s.Bytes - o.Bytes} }

// A Chunk is a range of keys and the shard that owns it.
type Chunk struct {
	Range
	Shard   ShardID   `json:"shard"`
	Version Version   `json:"version"`
	Jumbo   bool      `json:"jumbo,omitempty"`  // the balancer found it too big to move and could not split it
	MovedAt time.Time `json:"movedAt,omitzero"` // when it came to Shard; zero if it never moved
}

// String prints the range, the owner, the version and any jumbo flag.
func (c Chunk) String() string {
	text := fmt.Sprintf("%s on %s at %s", c.Range, c.Shard, c.Version)
	if c.Jumbo {
		return text + ", jumbo"
	}
	return text
}

// piece returns the part r of the chunk, without its jumbo flag.
func (c Chunk) piece(r Range, v Version) *Chunk {
	return &Chunk{Range: r, Shard: c.Shard, Version: v, MovedAt: c.MovedAt}
}
