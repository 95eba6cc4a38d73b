package snapshot

import (
	"math"
	"math/rand/v2"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// A guess is a chunk's size, as well as the snapshot tells it.
type guess struct {
	chunk.Range
	shard chunk.ShardID
	jumbo bool
	size  chunk.Size
	// weight is the chunk's claim on its shard's bytes, and doubt the standard deviation of its logarithm.
	weight, doubt float64
	source        source
	// slack is about how many bytes more it may have, of a chunk that it was cut from blindly.
	slack float64
}

// A source is the evidence for a guess, best first.
type source uint8

const (
	measured source = iota // dataSize gave it
	byWidth                // hashes are spread evenly, so a range's width gives its share
	logged                 // the changelog has what its migration copied
	unknown                // it gets an equal part of what the others leave of the shard's total
)

// How far off each kind of guess is taken to be. Auto-splitting keeps 5.0's chunks alike; later, any size is normal.
const (
	doubtByWidth   = 0.05
	doubtLogged    = 0.05
	doubtAutoSplit = 0.4
	doubtUnknown   = 0.8
)

// guessSizes returns the likeliest size of each chunk, in key order. Each shard's add up to its total.
func (s *Snapshot) guessSizes(c *Collection) []guess {
	guesses := make([]guess, 0, c.Chunks.Len())
	moved, hashed := newMoveLog(c.Migrations), c.Chunks.Pattern().HashedField() == 0
	bytes := float64(c.owned().Bytes)
	for ch := range c.Chunks.All() {
		g := guess{Range: ch.Range, shard: ch.Shard, jumbo: ch.Jumbo, source: unknown, doubt: doubtUnknown}
		if size, found := c.Measured[len(guesses)]; found {
			g.source, g.weight, g.doubt = measured, float64(size.Bytes), 0
		} else if ch.Jumbo {
			g.weight = 2 * float64(s.chunkSizeOf(c)) // the least for which it is flagged, roughly
		} else if hashed {
			g.source, g.weight, g.doubt = byWidth, bytes*(hashPosition(ch.Max)-hashPosition(ch.Min)), doubtByWidth
		} else if copied, found := moved.bytesIn(ch.Range); found && !ch.Max.IsMax() { // a rising key fills the top chunk
			g.source, g.weight, g.doubt = logged, float64(copied), doubtLogged
		} else if s.Settings.AutoSplit {
			g.doubt = doubtAutoSplit
		}
		guesses = append(guesses, g)
	}
	shareOutRest(guesses, c.Sizes)
	fitToShards(guesses, c.Sizes)
	return guesses
}

// hashPosition says how far along the range of hashes a bound lies, from 0 to 1.
func hashPosition(bound shardkey.Key) float64 {
	_, first, _ := rawbson.Next(rawbson.Body(bound.Document()))
	if hash, isNumber := first.AsInt64OK(); isNumber {
		return float64(hash)/0x1p64 + 0.5
	}
	if first.Type == bson.TypeMinKey {
		return 0
	}
	return 1
}

// A moveLog has the last migration that began at each key. An empty one says nothing: ranges are placed before a load.
type moveLog map[string]*Migration

func newMoveLog(migrations []Migration) moveLog {
	log := moveLog{}
	for i, m := range migrations {
		if !m.Failed && m.Size.Bytes > 0 {
			log[m.Min.Ordered()] = &migrations[i]
		}
	}
	return log
}

// bytesIn adds up migrations that exactly fill a range: one, or several that were merged since.
func (log moveLog) bytesIn(r chunk.Range) (bytes int64, found bool) {
	for at := r.Min; at.Compare(r.Max) != 0; {
		m := log[at.Ordered()]
		if m == nil || m.Max.Compare(r.Max) > 0 || m.IsEmpty() {
			return 0, false
		}
		at, bytes = m.Max, bytes+m.Size.Bytes
	}
	return bytes, true
}

// A claim adds up the guesses of one shard.
type claim struct {
	logged, other float64
	unknown       int
}

// shareOutRest grows the logged chunks as much as those have grown that fill a shard by themselves,
// and gives what is then left of each shard's bytes to its unknown chunks.
func shareOutRest(guesses []guess, sizes map[chunk.ShardID]Stored) {
	claims := map[chunk.ShardID]claim{}
	for _, g := range guesses {
		c := claims[g.shard]
		if g.source == logged {
			c.logged += g.weight
		} else {
			c.other += g.weight
		}
		if g.source == unknown {
			c.unknown++
		}
		claims[g.shard] = c
	}
	var growths []float64
	for shard, c := range claims {
		if c.logged > 0 && c.other == 0 && c.unknown == 0 {
			growths = append(growths, float64(sizes[shard].Owned.Bytes)/c.logged)
		}
	}
	growth := 1.0
	slices.Sort(growths)
	if len(growths) > 0 {
		growth = growths[len(growths)/2]
	}
	for i := range guesses {
		g := &guesses[i]
		switch c, total := claims[g.shard], float64(sizes[g.shard].Owned.Bytes); g.source {
		case logged:
			// Chunks that have grown or shrunk since they moved will not all have done so alike.
			change := math.Abs(math.Log(growth))
			if c.other == 0 && c.unknown == 0 {
				change = max(change, math.Abs(math.Log(total/c.logged)))
			}
			g.weight, g.doubt = g.weight*growth, min(g.doubt+change, doubtUnknown)
		case unknown:
			const leastLeft = 0.01 // of the total, should the others claim all of it
			g.weight += max(total-c.other-c.logged*growth, total*leastLeft) / float64(c.unknown)
		}
	}
}

// fitToShards turns weights into sizes that add up to each shard's documents and bytes.
func fitToShards(guesses []guess, sizes map[chunk.ShardID]Stored) {
	type rest struct {
		chunk.Size
		weight float64
		chunks int
	}
	rests := map[chunk.ShardID]*rest{}
	for _, g := range guesses {
		if rests[g.shard] == nil {
			rests[g.shard] = &rest{Size: sizes[g.shard].Owned}
		}
		rests[g.shard].weight += g.weight
		rests[g.shard].chunks++
	}
	for i := range guesses {
		g := &guesses[i]
		left := rests[g.shard]
		share := 1 / float64(left.chunks)
		if left.chunks > 1 && left.weight > 0 {
			share = min(g.weight/left.weight, 1)
		}
		g.size = chunk.Size{Documents: int64(math.Round(share * float64(left.Documents)))}
		if g.size.Documents == left.Documents {
			g.size.Bytes = left.Bytes
		} else {
			g.size.Bytes = int64(float64(g.size.Documents) / float64(left.Documents) * float64(left.Bytes))
		}
		left.Size, left.weight, left.chunks = left.Sub(g.size), left.weight-g.weight, left.chunks-1
	}
}

// vary replaces the guesses by others that fit the same facts.
func vary(guesses []guess, sizes map[chunk.ShardID]Stored, random *rand.Rand) {
	for i := range guesses {
		g := &guesses[i]
		g.weight = float64(g.size.Bytes) * math.Exp(g.doubt*random.NormFloat64())
		if g.slack > 0 {
			g.weight = g.weight/2 + g.slack*random.ExpFloat64()/2
		}
	}
	fitToShards(guesses, sizes)
}

// cutAtZones divides the guesses at the bounds of new zones, and returns the bytes of the chunks that it divided blindly.
// Only hashes are known to be spread evenly inside a chunk.
func cutAtZones(c *Collection, guesses []guess, zones []chunk.Zone) (pieces []guess, blindly int64) {
	if len(zones) == 0 || c.Chunks.Pattern().HashedField() == 0 {
		return guesses, 0
	}
	var bounds []shardkey.Key
	for _, zone := range zones {
		bounds = append(bounds, zone.Min, zone.Max)
	}
	slices.SortFunc(bounds, shardkey.Key.Compare)
	model := modelOf(c, guesses)
	for _, g := range guesses {
		first := len(pieces)
		for rest := g; !rest.IsEmpty(); {
			for len(bounds) > 0 && bounds[0].Compare(rest.Min) <= 0 {
				bounds = bounds[1:]
			}
			piece := rest
			if len(bounds) > 0 && rest.Contains(bounds[0]) {
				piece.Max = bounds[0]
			}
			piece.size, rest.Min = model.SizeOf(piece.Range), piece.Max
			pieces = append(pieces, piece)
		}
		if cut := pieces[first:]; len(cut) > 1 {
			blindly += g.size.Bytes
			for i := range cut {
				cut[i].slack = float64(g.size.Bytes) / float64(len(cut))
			}
		}
	}
	return pieces, blindly
}
