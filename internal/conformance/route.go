package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// route reports where the router sends a command, from its explain output.
func (s Server) route(ctx context.Context, text json.RawMessage, scan bool) answer {
	command, err := parseValue(text)
	if err != nil {
		return answer{err: err}
	}
	explain := bson.D{{Key: "explain", Value: command}, {Key: "verbosity", Value: "queryPlanner"}}
	reply, err := s.Client.Database(testDB).RunCommand(ctx, explain).Raw()
	if err != nil {
		return refusal(err, nil)
	}
	plan := reply.Lookup("queryPlanner", "winningPlan")
	got, names := object{"stage": str(lookup(plan, "stage"))}, []string{}
	for _, shard := range elements(lookup(plan, "shards")) {
		names = append(names, str(lookup(shard, "shardName")))
		if scan {
			leaf := lookup(shard, "winningPlan")
			for !lookup(leaf, "inputStage").IsZero() {
				leaf = lookup(leaf, "inputStage")
			}
			got["scan"] = str(lookup(leaf, "stage"))
			if bounds := lookup(leaf, "indexBounds"); !bounds.IsZero() {
				got["indexBounds"] = valueJSON(bounds)
			}
		}
	}
	if len(names) == 0 {
		return answer{err: errors.New("explain names no shards")}
	}
	slices.Sort(names)
	got["shards"] = names
	exact := toJSON(got)
	got["shards"] = len(names)
	return answer{exact: exact, anyShard: toJSON(got)}
}
