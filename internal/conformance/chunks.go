package conformance

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

type chunk struct {
	Min, Max bson.RawValue
	Shard    string
	Jumbo    bool
}

// settle runs the balancer until several rounds in a row change no chunk.
func (s Server) settle(ctx context.Context) error {
	quietRounds := int64(3) // idle rounds are ten seconds apart on 8.0
	if s.Version == "5.0" {
		quietRounds = 10
	}
	if _, err := s.admin(ctx, bson.M{"balancerStart": 1}); err != nil {
		return err
	}
	for last, since := "", int64(0); ; s.Tick() {
		status, err := s.admin(ctx, bson.M{"balancerStatus": 1})
		if err != nil {
			return err
		}
		round, _ := status.Lookup("numBalancerRounds").AsInt64OK()
		chunks, err := s.findChunks(ctx, bson.M{})
		if err != nil {
			return err
		}
		if now := fmt.Sprint(len(chunks), chunks); now != last {
			last, since = now, round
		} else if round >= since+quietRounds {
			return s.set(ctx, "balancer", balancerOff) // on 5.0, balancerStop would stop splitting too
		}
	}
}

func (s Server) findChunks(ctx context.Context, filter bson.M) (chunks []chunk, err error) {
	order := bson.D{{Key: "uuid", Value: 1}, {Key: "min", Value: 1}}
	cur, err := s.config("chunks").Find(ctx, filter, options.Find().SetSort(order))
	if err != nil {
		return nil, err
	}
	err = cur.All(ctx, &chunks)
	return chunks, err
}

// chunks reports a collection's chunks and the documents in each.
func (s Server) chunks(ctx context.Context, name string) answer {
	ns := testDB + "." + name
	coll, err := s.config("collections").FindOne(ctx, bson.M{"_id": ns}).Raw()
	if err != nil {
		return answer{err: fmt.Errorf("%s in config.collections: %w", ns, err)}
	}
	chunks, err := s.findChunks(ctx, bson.M{"uuid": coll.Lookup("uuid")})
	if err != nil {
		return answer{err: err}
	}
	var exact, bounds [][]any
	perShard, jumbo := map[string]int64{}, int64(0)
	for _, ch := range chunks {
		size, err := s.Client.Database(testDB).RunCommand(ctx, bson.D{{Key: "dataSize", Value: ns},
			{Key: "keyPattern", Value: coll.Lookup("key")}, {Key: "min", Value: ch.Min}, {Key: "max", Value: ch.Max}}).Raw()
		if err != nil {
			return answer{err: fmt.Errorf("dataSize: %w", err)}
		}
		docs, _ := size.Lookup("numObjects").AsInt64OK()
		perShard[ch.Shard] += docs
		row := []any{valueJSON(ch.Min), docs}
		if ch.Jumbo {
			row = append(row, "jumbo")
			jumbo++
		}
		bounds, exact = append(bounds, row), append(exact, append([]any{ch.Shard}, row...))
	}
	docs := slices.Sorted(maps.Values(perShard))
	slices.Reverse(docs)
	return answer{
		exact:    toJSON(exact),
		anyShard: toJSON(object{"chunks": bounds, "docs": docs}),
		spread:   newSpread(docs, int64(len(chunks)), jumbo),
	}
}
