package clustertest_test

import (
	"errors"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/clustertest"
)

func setFlag(t *testing.T, name string, value any) {
	old := flag.Lookup(name).Value.String()
	require.NoError(t, flag.Set(name, fmt.Sprint(value)))
	t.Cleanup(func() { assert.NoError(t, flag.Set(name, old)) })
}

// A report takes rapid's output in place of the test.
type report struct {
	*testing.T
	text string
}

func (r *report) Logf(format string, args ...any)   { r.text += fmt.Sprintf(format, args...) + "\n" }
func (r *report) Errorf(format string, args ...any) { r.Logf(format, args...) }

func reportOf(t *testing.T, m clustertest.Machine) string {
	r := &report{T: t}
	rapid.Check(r, m.Run)
	return r.text
}

var twoShards = rapid.Just(cluster.Options{Shards: 2})

func TestAUsersCheckShrinksToAHistoryThatReplays(t *testing.T) {
	setFlag(t, "rapid.shrinktime", "10m")
	machine := clustertest.Machine{Topology: twoShards, Without: clustertest.Writes | clustertest.Schema, Setup: func(_ *rapid.T, s *clustertest.State) {
		s.AddCheck(func(t *rapid.T) { assert.Less(t, len(s.Cluster().Shards()), 4, "too many shards") })
	}}
	first := reportOf(t, machine)
	assert.Contains(t, first, "too many shards")
	history := first[strings.Index(first, "history on"):]
	assert.Regexp(t, `^history on MongoDB 8.0 \(Shards 2, .*\):\n  1. sh.addShard\(shard\d+\)\n  2. sh.addShard\(shard\d+\)\n$`, history)

	setFlag(t, "rapid.seed", regexp.MustCompile(`-rapid.seed=(\d+)`).FindStringSubmatch(first)[1])
	again := reportOf(t, machine)
	assert.Contains(t, again, "failed after 0 tests")
	assert.Contains(t, again, history)
}

func TestAUsersPolicyIsHeldToItsPromises(t *testing.T) {
	setFlag(t, "rapid.shrinktime", 0)
	restless := func(s balancer.Snapshot) balancer.Plan {
		ch := s.Table.Find(s.Table.Pattern().Min())
		other := slices.IndexFunc(s.Shards, func(shard balancer.Shard) bool { return shard.Name != ch.Shard })
		return balancer.Plan{Moves: []balancer.Move{{Chunk: ch, To: s.Shards[other].Name, Force: true}}}
	}
	idle := func(balancer.Snapshot) balancer.Plan { return balancer.Plan{} }
	for want, policy := range map[string]balancer.Policy{"goes in circles": restless, "rests without saying why": idle, "OK, passed": balancer.ByCount} {
		machine := clustertest.Machine{Topology: twoShards, Policy: policy, Without: clustertest.Membership | clustertest.Outages}
		assert.Contains(t, reportOf(t, machine), want)
	}
}

func TestAUsersAwkwardCollectionIsNoFaultOfTheCluster(t *testing.T) {
	rapid.Check(t, clustertest.Machine{Setup: func(t *rapid.T, s *clustertest.State) {
		orders, err := s.Cluster().ShardCollection(ns, clustertest.Keys().Draw(t, "key"))
		require.NoError(t, err)
		s.AddAction(func(t *rapid.T) {
			doc := append(clustertest.Documents().Draw(t, "fields"),
				bson.E{Key: "_id", Value: rapid.IntRange(0, 100).Draw(t, "_id")},
				bson.E{Key: "text", Value: strings.Repeat("x", rapid.SampledFrom([]int{0, 0, 0, 4000}).Draw(t, "size"))})
			s.Logf("insert %v", doc[:len(doc)-1])
			if _, err := orders.InsertOne(doc); err != nil && !errors.Is(err, cluster.ErrNoPrimary) {
				require.ErrorIs(t, err, cluster.ErrDuplicateKey)
			}
		})
	}}.Run)
}

func TestWithoutLeavesActionsOut(t *testing.T) {
	calls := 0
	rapid.Check(t, clustertest.Machine{Without: ^clustertest.Actions(0), Setup: func(_ *rapid.T, s *clustertest.State) {
		s.AddAction(func(t *rapid.T) {
			calls++
			s.Logf("mine")
			require.Equal(t, slices.Repeat([]string{"mine"}, s.Steps()+1), s.History())
		})
	}}.Run)
	assert.Positive(t, calls)
}
