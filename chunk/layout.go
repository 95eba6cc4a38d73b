package chunk

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// A Layout is what decides the first chunks of an empty collection.
type Layout struct {
	Pattern    shardkey.Pattern
	Primary    ShardID   // the database's primary shard
	Shards     []ShardID // those that are not draining
	Zones      *Zones
	ZoneShards map[string][]ShardID // the shards of each zone

	// HashedChunks is the number of chunks to cut a hash into. Zero means one
	// for each shard that may receive them, or two with InRuns.
	HashedChunks int
	// InRuns gives out neighbouring hashed chunks together, to shards in name
	// order, as 7.0 and 5.0 do. Otherwise shards are shuffled and take chunks in turn.
	InRuns bool
	// PresplitHashedZones cuts each zone range on the hash, among the zone's shards.
	PresplitHashedZones bool
	// Rand shuffles the shards. If it is nil they stay in name order.
	Rand *rand.Rand
}

// MaxHashedChunks is the most first chunks that a Layout may ask for.
const MaxHashedChunks = 1_000_000

// MongoDB's codes for zones that presplitHashedZones cannot work with.
const (
	codeNothingToPresplit mongoerr.Code = 31387
	codeOpenPrefix        mongoerr.Code = 31388
	codeHashNotAtMinKey   mongoerr.Code = 31389
	codeSamePrefix        mongoerr.Code = 31390
	codeSuffixNotAtMinKey mongoerr.Code = 31391
	codeZoneNotWhole      mongoerr.Code = 31412
)

// FirstChunks returns the chunks that an empty collection starts with, for
// [NewTable]: one for each zone range and gap if there are zones, even slices
// of the hash if the key begins with one, and otherwise one on the primary shard.
func FirstChunks(l Layout) ([]Chunk, error) {
	whole := Range{l.Pattern.Min(), l.Pattern.Max()}
	switch {
	case l.Pattern.IsZero() || len(l.Shards) == 0:
		return nil, mongoerr.New(mongoerr.BadValue, "a collection needs a shard key and at least one shard")
	case l.HashedChunks < 0 || l.HashedChunks > MaxHashedChunks:
		return nil, mongoerr.New(mongoerr.InvalidOptions, "cannot start with %d chunks: ask for 1 to %d", l.HashedChunks, MaxHashedChunks)
	case l.PresplitHashedZones && (l.Zones.Len() == 0 || l.Pattern.HashedField() < 0):
		return nil, mongoerr.New(codeNothingToPresplit, "presplitHashedZones needs a hashed field in the key, and zone ranges defined beforehand")
	case l.Zones.Len() > 0:
		return l.zonedChunks()
	case l.Pattern.HashedField() != 0:
		return []Chunk{{Range: whole, Shard: l.Primary}}, nil
	}
	n := l.hashedChunks(len(l.Shards))
	if l.InRuns {
		return l.cutOnHash(whole, n, inNameOrder(l.Shards), max(1, n/len(l.Shards)))
	}
	return l.cutOnHash(whole, n, l.shuffledShards(), 1)
}

func (l Layout) hashedChunks(shards int) int {
	if l.InRuns {
		shards *= 2
	}
	return cmp.Or(l.HashedChunks, shards)
}

// inNameOrder sorts as MongoDB does here, by plain text: shard10 comes before shard2.
func inNameOrder(shards []ShardID) []ShardID { return slices.Sorted(slices.Values(shards)) }

func (l Layout) shuffledShards() []ShardID {
	shards := inNameOrder(l.Shards)
	if l.Rand != nil {
		l.Rand.Shuffle(len(shards), func(i, j int) { shards[i], shards[j] = shards[j], shards[i] })
	}
	return shards
}

func (l Layout) zonedChunks() ([]Chunk, error) {
	var chunks []Chunk
	anyShard, turns := l.shuffledShards(), map[string]int{}
	add := func(r Range, zone string, shards []ShardID) {
		if !r.IsEmpty() {
			chunks = append(chunks, Chunk{Range: r, Shard: shards[turns[zone]%len(shards)]})
			turns[zone]++
		}
	}
	runs := l.presplitRuns()
	end := l.Pattern.Min()
	for zone := range l.Zones.All() {
		shards := inNameOrder(l.ZoneShards[zone.Name])
		if len(shards) == 0 {
			return nil, mongoerr.New(mongoerr.ZoneNotFound, "zone %s has no shard: add one to it before sharding the collection", zone.Name)
		}
		add(Range{end, zone.Min}, "", anyShard)
		end = zone.Max
		if !l.PresplitHashedZones {
			add(zone.Range, zone.Name, shards)
			continue
		}
		if err := l.checkPresplit(zone); err != nil {
			return nil, err
		}
		var owners []ShardID
		for _, shard := range shards {
			owners = append(owners, slices.Repeat([]ShardID{shard}, runs[shard])...)
		}
		pieces, err := l.cutOnHash(zone.Range, len(owners), owners, 1)
		if err != nil {
			return nil, err
		}
		chunks = append(chunks, pieces...)
	}
	add(Range{end, l.Pattern.Max()}, "", anyShard)
	return chunks, nil
}

// presplitRuns returns how many chunks each shard gets of each of its presplit zone ranges.
// With InRuns, shards have equal shares of the chunks, and each divides its share among its ranges.
func (l Layout) presplitRuns() map[ShardID]int {
	ranges := map[ShardID]int{}
	for zone := range l.Zones.All() {
		for _, shard := range l.ZoneShards[zone.Name] {
			ranges[shard]++
		}
	}
	runs := map[ShardID]int{}
	for shard, n := range ranges {
		runs[shard] = 1
		if l.InRuns {
			runs[shard] = divideUp(divideUp(l.hashedChunks(len(ranges)), len(ranges)), n)
		}
	}
	return runs
}

func divideUp(a, b int) int { return (a + b - 1) / b }

// checkPresplit makes sure that the zone holds every hash under its lower bound's prefix.
func (l Layout) checkPresplit(zone Zone) error {
	hashed := l.Pattern.HashedField()
	if hashed == 0 {
		if !zone.Min.IsMin() || !zone.Max.IsMax() {
			return mongoerr.New(codeZoneNotWhole, "cannot presplit %s: a key that begins with a hash needs one zone from MinKey to MaxKey", zone)
		}
		return nil
	}
	for i, field := range fieldsOf(zone.Min) {
		kind := field.Value.(bson.RawValue).Type
		switch {
		case i < hashed && (kind == bson.TypeMinKey || kind == bson.TypeMaxKey):
			return mongoerr.New(codeOpenPrefix, "cannot presplit %s: give %s a real value in the lower bound", zone, field.Key)
		case i == hashed && kind != bson.TypeMinKey:
			return mongoerr.New(codeHashNotAtMinKey, "cannot presplit %s: the hashed field %s must start at MinKey", zone, field.Key)
		case i > hashed && kind != bson.TypeMinKey:
			return mongoerr.New(codeSuffixNotAtMinKey, "cannot presplit %s: %s follows the hash, so it must start at MinKey", zone, field.Key)
		}
	}
	beyond, err := l.Pattern.PrefixBound(append(fieldsOf(zone.Min)[:hashed], bson.E{Key: l.Pattern.Fields()[hashed].Path, Value: bson.MaxKey{}}))
	if err == nil && !zone.Contains(beyond) {
		return mongoerr.New(codeSamePrefix, "cannot presplit %s: its bounds must differ in a field before the hashed one", zone)
	}
	return err
}

func fieldsOf(k shardkey.Key) (fields bson.D) {
	for name, value := range rawbson.Elements(k.Document()) {
		fields = append(fields, bson.E{Key: string(name), Value: value})
	}
	return fields
}

// cutOnHash cuts r into n even slices of the hash, symmetric about zero, and
// gives them to the shards in turn, so many neighbours to each.
func (l Layout) cutOnHash(r Range, n int, shards []ShardID, run int) ([]Chunk, error) {
	hashed := l.Pattern.HashedField()
	bound := fieldsOf(r.Min)[:hashed+1]
	halfStep := math.MaxInt64 / int64(n)
	chunks := make([]Chunk, n)
	for i := range chunks {
		chunks[i] = Chunk{Range: r, Shard: shards[i/run%len(shards)]}
		if i > 0 {
			bound[hashed].Value = int64(2*i-n) * halfStep
			key, err := l.Pattern.PrefixBound(bound)
			if err != nil {
				return nil, err
			}
			chunks[i-1].Max, chunks[i].Min = key, key
		}
	}
	return chunks, nil
}
