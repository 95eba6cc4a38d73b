package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

// compareFigures holds the advisor to the answers in analyze-shard-key.json, with each capture of the same queries.
func compareFigures(ctx context.Context, data *workload.Dataset, folder string) error {
	text, err := os.ReadFile(filepath.Join(folder, "analyze-shard-key.json"))
	if err != nil {
		return err
	}
	var recorded struct{ Keys []json.RawMessage }
	if err := json.Unmarshal(text, &recorded); err != nil {
		return err
	}
	for _, capture := range []string{"sent.jsonl", "mongod.log", "mongos.log", "system.profile.jsonl", "sampled-queries.jsonl"} {
		queries, err := workload.ReadQueryFile(ctx, filepath.Join(folder, "queries", capture))
		if err != nil {
			return err
		}
		compared := 0
		for _, answer := range recorded.Keys {
			n, err := compareKey(ctx, advisor.Request{Data: data, Queries: queries.Operations, FiguresOnly: true}, answer)
			compared += n
			if err != nil {
				return fmt.Errorf("%s: %w", capture, err)
			}
		}
		fmt.Printf("%s: %d figures of %d keys are MongoDB's\n", capture, compared, len(recorded.Keys))
	}
	return nil
}

func compareKey(ctx context.Context, r advisor.Request, answer []byte) (compared int, err error) {
	var named struct{ Key json.RawMessage }
	if err := json.Unmarshal(answer, &named); err != nil {
		return 0, err
	}
	key, err := shardkey.Parse(string(named.Key))
	if err != nil {
		return 0, err
	}
	r.Keys = []shardkey.Pattern{key}
	advice, err := advisor.Advise(ctx, r)
	if err != nil {
		return 0, err
	}
	ours, err := json.Marshal(advice.Candidates[0])
	if err != nil {
		return 0, err
	}
	want, got := leaves(answer), leaves(ours)
	if _, refused := want[".distributionError.code"]; refused != (advice.Candidates[0].ReadDistribution.ByRange == nil) {
		return 0, fmt.Errorf("%s: only one of the two can make 100 ranges", key)
	}
	for _, path := range slices.Sorted(maps.Keys(want)) {
		switch {
		// MongoDB lists tied values in no fixed order, and cuts its ranges from a random sample.
		case strings.Contains(path, ".value."), strings.Contains(path, "ByRange"), strings.HasPrefix(path, ".distributionError"):
			continue
		case strings.HasSuffix(path, "Coefficient") && got[path] != nil && math.Abs(got[path].(float64)-want[path].(float64)) <= 0.02:
		case got[path] != want[path]:
			return 0, fmt.Errorf("%s%s is %v, and MongoDB says %v", key, path, got[path], want[path])
		}
		compared++
	}
	return compared, nil
}

// leaves lists the scalars of valid JSON by their paths.
func leaves(text []byte) map[string]any {
	found := map[string]any{}
	var walk func(path string, v any)
	walk = func(path string, v any) {
		switch v := v.(type) {
		case map[string]any:
			for name, inner := range v {
				walk(path+"."+name, inner)
			}
		case []any:
			for i, inner := range v {
				walk(fmt.Sprint(path, ".", i), inner)
			}
		default:
			found[path] = v
		}
	}
	var root any
	_ = json.Unmarshal(text, &root)
	walk("", root)
	return found
}
