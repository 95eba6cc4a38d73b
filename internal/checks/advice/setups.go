package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// A setup is a filled collection with options or indexes that may stand in the way of a key.
type setup struct {
	name, key        string
	options, indexes string // in the shell's syntax
}

const english = `collation: {locale: "en", strength: 2}`

var setups = []setup{
	{"capped", `{e: 1}`, `capped: true, size: 1000000`, ``},
	{"collated", `{e: 1}`, english, `{key: {e: 1}, name: "e_1"}`},
	{"collated, on _id", `{_id: 1}`, english, ``},
	{"collated, on hashed _id", `{_id: "hashed"}`, english, ``},
	{"collated, and so is a unique index", `{e: 1}`, english, `{key: {e: 1}, name: "e_1", unique: true}`},
	{"collated, but for a unique index", `{e: 1}`, english, `{key: {e: 1}, name: "e_1", unique: true, collation: {locale: "simple"}}`},
	{"collated index", `{e: 1}`, ``, `{key: {e: 1}, name: "e_1", ` + english + `}`},
	{"collated unique index", `{e: 1}`, ``, `{key: {e: 1}, name: "e_1", unique: true, ` + english + `}`},
	{"sparse index", `{e: 1}`, ``, `{key: {e: 1}, name: "e_1", sparse: true}`},
	{"sparse unique index", `{e: "hashed"}`, ``, `{key: {e: 1}, name: "e_1", sparse: true, unique: true}`},
	{"partial index", `{e: 1}`, ``, `{key: {e: 1}, name: "e_1", partialFilterExpression: {n: 1}}`},
	{"hidden index", `{e: 1}`, ``, `{key: {e: 1}, name: "e_1", hidden: true}`},
	{"hidden longer index", `{e: 1}`, ``, `{key: {e: 1, n: 1}, name: "e_1_n_1", hidden: true}`},
	{"longer index", `{e: 1}`, ``, `{key: {e: 1, n: -1}, name: "e_1_n_-1"}`},
	{"longer multikey index", `{e: 1}`, ``, `{key: {e: 1, tags: 1}, name: "e_1_tags_1"}`},
	{"longer text index", `{e: 1}`, ``, `{key: {e: 1, words: "text"}, name: "search"}`},
	{"descending index with the key's name", `{e: 1}`, ``, `{key: {e: -1}, name: "e_1"}`},
	{"TTL index", `{e: 1}`, ``, `{key: {e: 1}, name: "ttl", expireAfterSeconds: 3600}`},
	{"unique index on another field", `{e: 1}`, ``, `{key: {n: 1}, name: "n_1", unique: true}`},
	{"index that is being made unique", `{e: 1}`, ``, `{key: {n: 1}, name: "n_1", prepareUnique: true}`},
	{"clustered", `{_id: 1}`, `clusteredIndex: {key: {_id: 1}, unique: true}`, ``},
	{"64 indexes", `{e: 1}`, ``, manyIndexes(63)},
}

func manyIndexes(n int) string {
	var specs []string
	for i := range n {
		specs = append(specs, fmt.Sprintf(`{key: {f%d: 1}, name: "f%[1]d"}`, i))
	}
	return strings.Join(specs, ", ")
}

// checkSetups asks for advice on each setup, by its URI, and runs the script whatever the advice says.
// The script must shard the collection if and only if the key was not ruled out.
func checkSetups(ctx context.Context, s *server) error {
	var failures []error
	for i, setup := range setups {
		if !strings.Contains(setup.name, *only) {
			continue
		}
		name := fmt.Sprint("setup", i)
		if err := s.create(ctx, name, setup); err != nil {
			fmt.Printf("%-40s not on this version: %.60s\n", setup.name, err)
			continue
		}
		outcome, err := s.adviseAndShard(ctx, database+"."+name, shardkey.MustParse(setup.key))
		fmt.Printf("%-40s %-16s %s\n", setup.name, setup.key, outcome)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", setup.name, err))
		}
	}
	return errors.Join(failures...)
}

func (s *server) create(ctx context.Context, name string, setup setup) error {
	commands := []string{fmt.Sprintf(`{create: %q, %s}`, name, setup.options)}
	if setup.indexes != "" {
		commands = append(commands, fmt.Sprintf(`{createIndexes: %q, indexes: [%s]}`, name, setup.indexes))
	}
	for _, text := range commands {
		command, err := rawbson.ParseShell(text)
		if err != nil {
			return err
		}
		if err := s.Database(database).RunCommand(ctx, command).Err(); err != nil {
			return err
		}
	}
	var docs []bson.M
	for n := range 2000 {
		docs = append(docs, bson.M{"e": fmt.Sprint(n*7919%2000, "@example.com"), "n": n, "tags": bson.A{1, 2}, "words": "two words"})
	}
	_, err := s.Database(database).Collection(name).InsertMany(ctx, docs)
	return err
}

func (s *server) adviseAndShard(ctx context.Context, ns string, key shardkey.Pattern) (outcome string, err error) {
	data, err := workload.ReadServer(ctx, s.uri, workload.ReadOptions{Collection: ns})
	if err != nil {
		return "", err
	}
	advice, err := advisor.Advise(ctx, advisor.Request{Data: data, Keys: []shardkey.Pattern{key}, FiguresOnly: true})
	if err != nil {
		return "", err
	}
	candidate := advice.Candidates[0]
	scriptErr := s.carryOut(ctx, advice.Plan(candidate))
	switch {
	case candidate.Grade != advisor.RuledOut && scriptErr == nil:
		return "sharded", s.checkKey(ctx, ns, key)
	case candidate.Grade != advisor.RuledOut:
		return "FAILED", scriptErr
	case scriptErr == nil:
		return "WRONGLY RULED OUT", errTooFar
	}
	return "ruled out: " + candidate.Verdict, nil
}

func (s *server) checkKey(ctx context.Context, ns string, key shardkey.Pattern) error {
	chunks, err := s.chunks(ctx, ns)
	if err == nil && !bytes.Equal(chunks[0].Min, key.Min().Document()) {
		err = fmt.Errorf("%s begins at %s, which is not the key %s", ns, chunks[0].Min, key)
	}
	return err
}

// checkResharding runs scripts that may reshard, with the balancer off: on a filled collection, and then for another key.
// MongoDB takes five minutes for each, unless its config server has a lower reshardingMinimumOperationDurationMillis.
func checkResharding(ctx context.Context, s *server) error {
	const name = "resharded"
	if _, err := s.admin(ctx, "balancerStop", 1); err != nil {
		return err
	}
	if err := s.create(ctx, name, setup{options: english}); err != nil {
		return err
	}
	zones := []workload.Zone{{Name: "low", Shards: []cluster.ShardID{"shard1"}, Min: bson.M{"n": 0}, Max: bson.M{"n": 500}}}
	for _, plan := range []advisor.Plan{{Key: shardkey.MustParse(`{e: 1}`)}, {Key: shardkey.MustParse(`{n: 1}`), Zones: zones}} {
		plan.Namespace, plan.Cluster = database+"."+name, cluster.Options{Version: s.version, Shards: 2}
		if plan.Zones != nil && s.carryOut(ctx, plan) == nil {
			return errors.New("the script changed the key without being told that it may")
		}
		if err := s.carryOut(ctx, plan, "--eval", "var reshard = true"); err != nil {
			return err
		}
		if err := s.checkKey(ctx, plan.Namespace, plan.Key); err != nil {
			return err
		}
		chunks, err := s.chunks(ctx, plan.Namespace)
		if err != nil {
			return err
		}
		perShard := map[string]int{}
		for _, chunk := range chunks {
			perShard[chunk.Shard]++
		}
		fmt.Printf("%s: chunks on each shard: %v\n", plan.Key, perShard)
		if len(perShard) == 1 && (s.release[0] >= '8' || plan.Zones != nil) {
			return errors.New("resharding left the collection on one shard")
		}
	}
	return nil
}
