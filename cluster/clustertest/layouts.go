package clustertest

import (
	"math"
	"slices"
	"strconv"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
)

// Keys draws shard keys of up to three of the paths: ranged, hashed and compound.
// It panics if a path cannot be part of a key.
func Keys(paths ...string) *rapid.Generator[shardkey.Pattern] {
	orders := rapid.Permutation(orDefault(paths))
	return rapid.Custom(func(t *rapid.T) shardkey.Pattern {
		order := orders.Draw(t, "paths")
		fields := make([]shardkey.Field, min(len(order), 1+upToTwo.Draw(t, "more fields")))
		hashed := picks.Draw(t, "hashed field")%(2*len(fields)) - len(fields)
		for i := range fields {
			fields[i] = shardkey.Field{Path: order[i], Hashed: i == hashed}
		}
		return patternOf(fields)
	})
}

func patternOf(fields []shardkey.Field) shardkey.Pattern {
	doc := make(bson.D, len(fields))
	for i, f := range fields {
		doc[i] = bson.E{Key: f.Path, Value: 1}
		if f.Hashed {
			doc[i].Value = "hashed"
		}
	}
	return must(shardkey.FromDocument(doc))
}

// Topologies draws small clusters of every version, with chunks of a few documents,
// so that a handful of inserts sets the balancer going.
func Topologies() *rapid.Generator[cluster.Options] {
	var (
		versions   = rapid.SampledFrom([]cluster.Version{cluster.MongoDB80, cluster.MongoDB50, cluster.MongoDB70})
		shards     = rapid.SampledFrom([]int{2, 3, 4, 3, 5, 1})
		chunkSizes = rapid.SampledFrom([]int64{1024, 256, 384, 512, 256, 1 << 20})
		members    = rapid.SampledFrom([]int{3, 3, 1, 2, 5})
		delays     = rapid.SampledFrom([]time.Duration{15 * time.Minute, time.Minute, cluster.NoDelay})
		rates      = rapid.SampledFrom([]int64{50 << 20, 100}) // at the second, a clone outlasts an election
	)
	return rapid.Custom(func(t *rapid.T) cluster.Options {
		return cluster.Options{
			Version: versions.Draw(t, "version"), Shards: shards.Draw(t, "shards"), ChunkSize: chunkSizes.Draw(t, "chunk size"),
			Members: members.Draw(t, "members"), OrphanDelay: delays.Draw(t, "orphan delay"),
			MigrationRate: rates.Draw(t, "migration rate"), Seed: uint64(picks.Draw(t, "seed")),
		}
	})
}

var zoneNames = rapid.SampledFrom([]string{"east", "west", "north"})

// Zones draws up to three zone ranges that fit a key and do not overlap, in key order.
// Their bounds are shardkey.Keys. Put a shard in each zone before adding its range.
func Zones(key shardkey.Pattern) *rapid.Generator[[]cluster.ZoneRange] {
	bounds := rapid.SliceOfN(rapid.Map(points, func(p point) shardkey.Key { return p.under(key) }), 0, 4)
	return rapid.Custom(func(t *rapid.T) (zones []cluster.ZoneRange) {
		cuts := slices.SortedFunc(slices.Values(bounds.Draw(t, "bounds")), shardkey.Key.Compare)
		for i := 1; i < len(cuts); i++ {
			if cuts[i-1].Compare(cuts[i]) < 0 {
				zones = append(zones, cluster.ZoneRange{Zone: zoneNames.Draw(t, "zone"), Min: cuts[i-1], Max: cuts[i]})
			}
		}
		return zones
	})
}

// A point is a place in the key space, drawn without knowing the key. One number shrinks sooner than a document.
type point int

var points = rapid.Map(rapid.IntRange(0, 1023), func(n int) point { return point(n) })

func (p point) under(key shardkey.Pattern) shardkey.Key {
	var bound bson.D
	for i, f := range key.Fields() {
		n := int(p) + i*int(p/7)
		var value any = int32(n / 2 % smallIntegers)
		if f.Hashed {
			value = int64(n) * (math.MaxInt64/8*5 + 1) // wraps around, and so spreads
		} else if n%2 == 1 {
			value = awkward[n/2%len(awkward)]
		}
		bound = append(bound, bson.E{Key: f.Path, Value: value})
	}
	return must(key.Bound(bound))
}

// Faults draws stops and starts of the members of a cluster's first shards and of its config server.
// Each is due at once or within a minute. Pass it a Cluster's Options, and its faults to Schedule.
func Faults(topology cluster.Options) *rapid.Generator[cluster.Fault] {
	return rapid.Custom(func(t *rapid.T) cluster.Fault {
		sets := []cluster.ShardID{cluster.ConfigServer}
		for i := range max(topology.Shards, 1) {
			sets = append(sets, cluster.ShardID("shard"+strconv.Itoa(i)))
		}
		return drawFault(t, sets, max(topology.Members, 1))
	})
}

// The short delays fall inside each phase of a migration.
var faultDelays = rapid.SampledFrom([]time.Duration{
	0, 0, 50 * time.Millisecond, 150 * time.Millisecond, 250 * time.Millisecond, time.Second, cluster.ElectionTime, time.Minute,
})

func drawFault(t *rapid.T, sets []cluster.ShardID, members int) cluster.Fault {
	f := cluster.Fault{Set: choose(t, sets), After: faultDelays.Draw(t, "after"), Start: rarely.Draw(t, "start")}
	first := picks.Draw(t, "member")
	for i := range min(upToTwo.Draw(t, "members"), members) {
		f.Members = append(f.Members, (first+i)%members)
	}
	return f
}

var (
	coin    = rapid.Bool()
	rarely  = rapid.SampledFrom([]bool{false, false, false, true})
	upToTwo = rapid.IntRange(0, 2)
	picks   = rapid.IntRange(0, 63)
)

// choose draws the same way whatever the list holds, even nothing. A step then keeps
// its meaning when the shrinker removes the steps before it.
func choose[T any](t *rapid.T, list []T) (chosen T) {
	if i := picks.Draw(t, "pick"); len(list) > 0 {
		chosen = list[i%len(list)]
	}
	return chosen
}

// must is for values that this package made, and that are valid by construction.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
