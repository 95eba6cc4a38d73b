package main

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// A scenario is a cluster with 1 MB chunks, and one change to it.
type scenario struct {
	name    string
	version string
	shards  int
	// megabytes gives the sizes of orders, events, users and carts.
	megabytes [4]int
	// late is the part of the data that arrives after the first balancing, so that the changelog's sizes are stale.
	late float64
	// usersPerChunk is how many ids lie between two of the splits that are made by hand.
	usersPerChunk int32
	change        change
}

// A change has one field set.
type change struct {
	AddShards     int    `json:"addShards,omitempty"`
	RemoveShard   string `json:"removeShard,omitempty"`
	StartBalancer bool   `json:"startBalancer,omitempty"` // it was stopped before the late data came
	Zones         []zone `json:"zones,omitempty"`
}

type zone struct {
	Namespace string          `json:"namespace"`
	Name      string          `json:"name"`
	Shards    []string        `json:"shards"`
	Min       json.RawMessage `json:"min"`
	Max       json.RawMessage `json:"max"`
}

func regionZone(region string, shards ...string) zone {
	bound := func(end string) json.RawMessage {
		return json.RawMessage(`{"region":"` + region + `","userId":{"` + end + `":1}}`)
	}
	return zone{"app.users", region, shards, bound("$minKey"), bound("$maxKey")}
}

var regionZones = []zone{regionZone("eu", "shard0"), regionZone("us", "shard1", "shard2")}

var scenarios = []scenario{
	{"8.0-add-two", "8.0", 3, [4]int{45, 30, 25, 20}, 0, 40_000, change{AddShards: 2}},
	{"7.0-remove", "7.0", 4, [4]int{40, 30, 30, 20}, 0.25, 40_000, change{RemoveShard: "shard2"}},
	{"5.0-add-one", "5.0", 3, [4]int{25, 15, 15, 15}, 0, 70_000, change{AddShards: 1}},
	{"8.0-zones", "8.0", 4, [4]int{30, 20, 50, 15}, 0.2, 30_000, change{Zones: regionZones}},
	{"7.0-add-one", "7.0", 3, [4]int{50, 35, 25, 25}, 0.3, 30_000, change{AddShards: 1}},
	{"5.0-remove", "5.0", 4, [4]int{25, 15, 15, 15}, 0.25, 70_000, change{RemoveShard: "shard1"}},
	{"8.0-remove", "8.0", 4, [4]int{40, 30, 25, 20}, 0, 30_000, change{RemoveShard: "shard3"}},
	{"7.0-start", "7.0", 3, [4]int{60, 70, 30, 15}, 0.4, 70_000, change{StartBalancer: true}},
	{"5.0-zones", "5.0", 3, [4]int{20, 10, 30, 10}, 0, 70_000, change{Zones: regionZones}},
	{"7.0-zones", "7.0", 3, [4]int{35, 25, 50, 15}, 0, 30_000, change{Zones: regionZones}},
	{"8.0-add-one", "8.0", 2, [4]int{65, 45, 30, 20}, 0.2, 30_000, change{AddShards: 1}},
}

// A collection says how its documents' keys are drawn.
type collection struct {
	namespace string
	pattern   bson.D
	key       func(r *rand.Rand, i int) bson.D
}

var collections = [4]collection{
	{ // a few customers have many orders
		namespace: "shop.orders", pattern: bson.D{{Key: "customerId", Value: 1}},
		key: func(r *rand.Rand, _ int) bson.D {
			return bson.D{{Key: "customerId", Value: int32(20_000 * math.Pow(r.Float64(), 2.2))}}
		},
	},
	{ // a rising key
		namespace: "shop.events", pattern: bson.D{{Key: "at", Value: 1}},
		key: func(_ *rand.Rand, i int) bson.D {
			return bson.D{{Key: "at", Value: time.Unix(1_700_000_000+int64(i), 0)}}
		},
	},
	{ // regions of unequal size, split by hand into chunks of unequal size
		namespace: "app.users", pattern: bson.D{{Key: "region", Value: 1}, {Key: "userId", Value: 1}},
		key: func(r *rand.Rand, _ int) bson.D {
			region := [...]string{"ap", "ap", "eu", "eu", "eu", "us", "us", "us", "us", "us"}[r.IntN(10)]
			return userKey(region, int32(1_000_000*math.Sqrt(r.Float64())))
		},
	},
	{
		namespace: "app.carts", pattern: bson.D{{Key: "cartId", Value: "hashed"}},
		key: func(_ *rand.Rand, i int) bson.D { return bson.D{{Key: "cartId", Value: i}} },
	},
}

func userKey(region string, id int32) bson.D {
	return bson.D{{Key: "region", Value: region}, {Key: "userId", Value: id}}
}

// userSplits are made by hand while app.users is empty.
func userSplits(every int32) (points []bson.D) {
	for _, region := range []string{"ap", "eu", "us"} {
		for id := every; id < 1_000_000; id += every {
			points = append(points, userKey(region, id))
		}
	}
	return points
}
