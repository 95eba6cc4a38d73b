package main

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

const awkward = "a\"'`\\n\n\u2028</script>*/);quit(3);//é😀"

func plans(version cluster.Version) []advisor.Plan {
	decimal, _ := bson.ParseDecimal128("7.50")
	values := []any{
		nil, math.Inf(-1), int32(-3), math.Copysign(0, -1), 2.0, int64(5), decimal, int64(1<<53 + 1), 1e300, "", awkward,
		bson.D{{Key: "z", Value: int64(1)}, {Key: "0", Value: 2.0}, {Key: "__proto__", Value: bson.D{}}},
		bson.Binary{Data: []byte{0, 255}}, bson.Binary{Subtype: bson.TypeBinaryUUID, Data: make([]byte, 16)}, bson.ObjectID{1}, true,
		bson.DateTime(-1 << 46), bson.DateTime(-6e13), bson.DateTime(1e12 + 1), bson.Timestamp{T: 1<<32 - 1, I: 2},
	}
	typed := advisor.Plan{Key: shardkey.MustParse(`{b: 1, "10": 1, "2": 1, "__proto__": 1}`)}
	typed.Presplits = []workload.Presplit{{At: typed.Key.Min(), To: "shard0"}}
	for i, v := range values {
		cut := workload.Presplit{At: bson.M{"b": v, "10": 1, "2": bson.MinKey{}, "__proto__": "x"}}
		if i%7 == 0 {
			cut.To = cluster.ShardID(fmt.Sprint("shard", 1+i/7))
		}
		typed.Presplits = append(typed.Presplits, cut)
	}
	hashed := advisor.Plan{Key: shardkey.MustParse(`{region: 1, "user.id": "hashed"}`), Presplits: []workload.Presplit{
		{At: bson.M{"region": "US", "user.id": int64(math.MinInt64 + 1)}}, {At: bson.M{"region": "US", "user.id": int64(7)}, To: "shard3"},
	}, Zones: []workload.Zone{{Name: awkward, Shards: []cluster.ShardID{"shard1"},
		Min: bson.M{"region": "EU", "user.id": bson.MinKey{}}, Max: bson.M{"region": "EV", "user.id": bson.MinKey{}}}}}
	named, _ := shardkey.FromDocument(bson.D{{Key: awkward, Value: "hashed"}})
	all := []advisor.Plan{typed, hashed, {Key: named}, {Key: shardkey.MustParse(`{_id: 1}`)}}
	for i := range all {
		all[i].Cluster = cluster.Options{Version: version, ChunkSize: 2 << 20}
	}
	return all
}

// checkScripts runs each script twice on an empty collection, and once on a filled one.
func checkScripts(ctx context.Context, s *server) error {
	if _, err := s.admin(ctx, "balancerStop", 1); err != nil { // or it would merge the chunks before they are compared
		return err
	}
	for i, plan := range plans(s.version) {
		plan.Namespace = fmt.Sprint(database, ".empty", i, awkward)
		for range 2 {
			if err := s.carryOut(ctx, plan); err != nil {
				return err
			}
		}
		if err := s.compareChunks(ctx, plan); err != nil {
			return err
		}
		name := fmt.Sprint("filled.", i)
		plan.Namespace = database + "." + name
		if _, err := s.Database(database).Collection(name).InsertMany(ctx, []bson.M{{"b": 1, "region": "EU"}, {"b": "x", "region": "US"}}); err != nil {
			return err
		}
		if err := s.carryOut(ctx, plan); err != nil {
			return err
		}
		chunks, err := s.chunks(ctx, plan.Namespace)
		if err != nil {
			return err
		}
		if !bytes.Equal(chunks[0].Min, plan.Key.Min().Document()) {
			return fmt.Errorf("%s begins at %s, which is not the key %s", plan.Namespace, chunks[0].Min, plan.Key)
		}
		fmt.Printf("%s: laid out as simulated when empty, and sharded when filled\n", plan.Key)
	}
	return nil
}

// compareChunks wants the simulated bounds, byte for byte, and the shards that the plan names.
func (s *server) compareChunks(ctx context.Context, plan advisor.Plan) error {
	simulated, err := workload.Simulation{Key: plan.Key, Cluster: plan.Cluster, Zones: plan.Zones, Presplits: plan.Presplits}.LayOut()
	if err != nil {
		return err
	}
	chunks, err := s.chunks(ctx, plan.Namespace)
	if err != nil {
		return err
	}
	want := simulated.Chunks()
	if len(chunks) != len(want) {
		return fmt.Errorf("%s: %d chunks, and %d were simulated", plan.Key, len(chunks), len(want))
	}
	for i, got := range chunks {
		placed := slices.ContainsFunc(plan.Presplits, func(p workload.Presplit) bool {
			at, _ := plan.Key.Bound(p.At)
			return p.To != "" && at.Compare(want[i].Min) == 0
		})
		if !bytes.Equal(got.Min, want[i].Min.Document()) || placed && got.Shard != string(want[i].Shard) {
			return fmt.Errorf("chunk %d begins at %s on %s, and was simulated at %s on %s", i, got.Min, got.Shard, want[i].Min.Document(), want[i].Shard)
		}
	}
	return nil
}
