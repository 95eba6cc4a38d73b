package scene

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/shardkey"
)

// Limits on what is drawn.
const (
	// MaxLanes is the most lanes. Past it, neighbouring shards share one.
	MaxLanes = 128
	// MaxBlocks is the most chunks that a frame draws one by one. Past it, it draws the chunk at each of so many places.
	MaxBlocks = 400

	ticks = 32
	// Once a scene's bounds take this many bytes, a sampled chunk too narrow to see is given the bound of its place.
	enoughBounds = 200 << 10
	longestTick  = 1000 // bytes of a key
)

// A Builder makes a scene.
type Builder struct {
	Scene
	axis    Axis
	shards  int
	sharing int // shards in a lane
	laneOf  map[cluster.ShardID]int
	boundOf map[int]int // by cut

	boundBytes int
}

// NewBuilder starts a scene. The shards' order is that of each frame's shares.
func NewBuilder(axis Axis, shards []cluster.ShardID, zones []chunk.Zone) *Builder {
	b := &Builder{
		axis: axis, shards: len(shards), sharing: Sharing(len(shards)),
		laneOf: map[cluster.ShardID]int{}, boundOf: map[int]int{},
	}
	b.Lanes = Lanes(shards)
	for i, name := range shards {
		b.laneOf[name] = i / b.sharing
	}
	for _, zone := range zones[:min(len(zones), MaxBlocks)] {
		b.Zones = append(b.Zones, Zone{b.Span(zone.Range), prose.Abridged(zone.Name)})
	}
	b.addTicks()
	return b
}

// Sharing tells how many shards have to share a lane.
func Sharing(shards int) int { return max((shards+MaxLanes-1)/MaxLanes, 1) }

// Lanes names the lanes of some shards.
func Lanes(shards []cluster.ShardID) (lanes []Lane) {
	sharing := Sharing(len(shards))
	for first := 0; first < len(shards); first += sharing {
		lane := Lane{Name: prose.Abridged(string(shards[first])), Colour: len(lanes)}
		if last := min(first+sharing, len(shards)) - 1; last > first {
			lane.Name += " to " + prose.Abridged(string(shards[last]))
		} else {
			lane.Colour = Colour(shards[first], len(lanes))
		}
		lanes = append(lanes, lane)
	}
	return lanes
}

// Colour goes by the number in a name such as shard3, so that a shard keeps its colour when another is removed.
func Colour(name cluster.ShardID, place int) int {
	if n, err := strconv.ParseUint(strings.TrimPrefix(string(name), "shard"), 10, 16); err == nil {
		return int(n)
	}
	return place
}

// ByLane adds up a value of each of so many shards.
func ByLane[N int | int64 | float64](shards int, value func(shard int) N) []N {
	sharing := Sharing(shards)
	sums := make([]N, (shards+sharing-1)/sharing)
	for i := range shards {
		sums[i/sharing] += value(i)
	}
	return sums
}

func (b *Builder) addTicks() {
	cuts := []int{0}
	for i := 1; i < ticks; i++ {
		cut := b.axis.cutAt(float64(i) / ticks)
		if cut > cuts[len(cuts)-1] && len(b.axis.cuts[cut].Document()) < longestTick {
			cuts = append(cuts, cut)
		}
	}
	for _, cut := range append(cuts, len(b.axis.cuts)-1) {
		k := b.axis.cuts[cut]
		b.Ticks = append(b.Ticks, Tick{b.axis.place(cut), prose.Abridged(KeyLabel(b.axis.pattern, k)), k.String()})
	}
}

// Lane returns a shard's lane, or -1 if it has none.
func (b *Builder) Lane(shard cluster.ShardID) int {
	if lane, known := b.laneOf[shard]; known {
		return lane
	}
	return -1
}

// Span returns a range's two bounds.
func (b *Builder) Span(r chunk.Range) Span {
	return Span{b.bound(b.axis.index(r.Min)), b.bound(b.axis.index(r.Max))}
}

func (b *Builder) bound(cut int) int {
	i, known := b.boundOf[cut]
	if !known {
		i = len(b.Bounds)
		b.boundOf[cut] = i
		b.Bounds = append(b.Bounds, Bound{b.axis.place(cut), b.axis.below[cut], KeyText(b.axis.cuts[cut])})
		b.boundBytes += EncodedSize(b.Bounds[i])
	}
	return i
}

// Frame draws a table and what each shard holds. TooBig has the key values that cannot move.
func (b *Builder) Frame(table *chunk.Table, shares []cluster.ShardShare, tooBig []shardkey.Key) Frame {
	f := Frame{
		Sampled: table.Len() > MaxBlocks,
		Bytes:   ByLane(b.shards, func(i int) int64 { return shares[i].Bytes }),
		Chunks:  ByLane(b.shards, func(i int) int { return shares[i].Chunks }),
	}
	f.Full = Overloaded(f.Bytes)
	flags := map[string]Flags{} // by a chunk's lowest key
	for _, k := range tooBig {
		flags[table.Find(k).Min.Ordered()] = TooBig
	}
	column, flagged := 0, 0
	for ch := range table.All() {
		flag := flags[ch.Min.Ordered()]
		if ch.Jumbo {
			flag = Jumbo
		}
		if flag != 0 {
			flagged++
		}
		// A column belongs to the chunk that covers its middle.
		next := int(math.Round(b.axis.At(ch.Max) * MaxBlocks))
		switch {
		case !f.Sampled, next > column+1, flag != 0 && flagged <= MaxBlocks/4, next > column && b.boundBytes < enoughBounds:
			span := b.Span(ch.Range)
			f.Blocks = append(f.Blocks, span.From, span.To, b.Lane(ch.Shard), int(flag))
		case next > column:
			place := b.bound(b.axis.cutAt((float64(column) + 0.5) / MaxBlocks))
			f.Blocks = append(f.Blocks, place, place, b.Lane(ch.Shard), int(flag))
		}
		column = next
	}
	return f
}

// Dot draws an insert somewhere among the documents with its key. Dots with different numbers fall apart.
func (b *Builder) Dot(k shardkey.Key, shard cluster.ShardID, number int) Dot {
	return b.dotBetween(b.axis.At(k), b.axis.End(k), shard, number)
}

// DotIn draws an insert of which only the chunk is known.
func (b *Builder) DotIn(ch chunk.Chunk, number int) Dot {
	return b.dotBetween(b.axis.At(ch.Min), b.axis.At(ch.Max), ch.Shard, number)
}

func (b *Builder) dotBetween(from, to float64, shard cluster.ShardID, number int) Dot {
	_, part := math.Modf(float64(number+1) * math.Phi) // multiples of the golden ratio fill a range evenly
	return Dot{At: Round(from + part*(to-from)), Lane: b.Lane(shard)}
}

// Cause points at a chunk.
func (b *Builder) Cause(ch chunk.Chunk, text string) Cause {
	return Cause{b.Span(ch.Range), b.Lane(ch.Shard), text}
}

// BusiestChunk returns the chunk that most of some keys fall in, and its share of them.
func BusiestChunk(table *chunk.Table, keys []shardkey.Key) (busiest chunk.Chunk, share float64) {
	counts := map[string]int{}
	most := 0
	for _, k := range keys {
		ch := table.Find(k)
		counts[ch.Min.Ordered()]++
		if counts[ch.Min.Ordered()] > most {
			busiest, most = ch, most+1
		}
	}
	return busiest, prose.Ratio(int64(most), int64(len(keys)))
}

// EncodedSize tells how many bytes a part of a page takes.
func EncodedSize(part any) int {
	encoded, _ := json.Marshal(part) // it holds only strings and finite numbers
	return len(encoded)
}
