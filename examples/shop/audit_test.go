package shop_test

import (
	"errors"
	"flag"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/clusterfile"
	"github.com/shardarium/shardarium/cluster/clustertest"
)

var (
	seeds   = flag.Uint64("seeds", 20, "how many seeds to stir with")
	realURI = flag.String("real", "", "the URI of a scratch sharded MongoDB, to hold to the same failures")
)

// The cases that fail once the shop is sharded, with their codes, as on MongoDB 8.0.23 and 7.0.34.
var realFailures = map[string]int{"an address registers once": 67, "a cart keeps its items": 61}

// runSuite returns each failed case's code, which is 0 for a wrong answer. prepare may be nil.
func runSuite(t testing.TB, client *mongo.Client, cured bool, prepare func(*mongo.Database)) map[string]int {
	failures := map[string]int{}
	for _, c := range suite {
		db := newDatabase(client)
		if prepare != nil {
			prepare(db)
		}
		err := c.run(t.Context(), newService(db, cured))
		require.NoError(t, db.Drop(t.Context()))
		if refusal, ok := errors.AsType[mongo.ServerError](err); ok {
			failures[c.name] = refusal.ErrorCodes()[0]
		} else if err != nil {
			failures[c.name] = 0
		}
	}
	return failures
}

func TestTheShopWorksUnsharded(t *testing.T) {
	client, _ := clustertest.New(t)
	assert.Empty(t, runSuite(t, client, false, nil))
}

func TestTheAuditNamesTheSixMistakes(t *testing.T) {
	for _, version := range []cluster.Version{cluster.MongoDB80, cluster.MongoDB70} {
		a := clustertest.Audit(t, "sharding.yaml", clustertest.AuditOptions{Cluster: cluster.Options{Version: version}, ReportOnly: true})
		assert.Equal(t, realFailures, runSuite(t, a.Client(t), false, nil))

		report := a.Report()
		var found []string
		for _, f := range report.Findings {
			found = append(found, fmt.Sprint(f.Kind, " ", cluster.Namespace(f.Namespace).Collection(), " ", f.Code, f.Lacks))
			assert.NotEmpty(t, f.Cure)
			require.Len(t, f.CallSites, 1)
			assert.Contains(t, f.CallSites[0], "shop/shop.go:")
		}
		assert.Equal(t, []string{
			"unique-index customers 67 []",
			"write-without-key carts 61 [customer]",
			"duplicate-id redemptions 0 []",
			"unsorted-page orders 0 []",
			"scatter orders 0 [customer]",
			"join-across-shards orders 0 [customer]",
		}, found, version)
		assert.Empty(t, report.Refused)
		assert.Empty(t, report.UnusedRules)
	}
}

func stirred(seed uint64) clustertest.AuditOptions {
	return clustertest.AuditOptions{Stir: true, Cluster: cluster.Options{Seed: seed}}
}

func TestTheCuredShopIsCleanWhenStirred(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			a := clustertest.Audit(t, "sharding-cured.yaml", stirred(seed)) // which fails the test on any finding
			assert.Empty(t, runSuite(t, a.Client(t), true, nil))
			assert.Positive(t, a.Report().Stir.Steps)
		})
	}
}

// These two mistakes give no error, and right answers while the documents lie together.
func TestStirringBreaksWhatTheAuditCallsRisky(t *testing.T) {
	broken := map[string]int{}
	for seed := range uint64(10) {
		o := stirred(seed)
		o.ReportOnly = true
		for name := range runSuite(t, clustertest.Audit(t, "sharding.yaml", o).Client(t), false, nil) {
			broken[name]++
		}
	}
	assert.Positive(t, broken["a coupon is good once"])
	assert.Positive(t, broken["history comes in pages"])
	assert.Zero(t, broken["an order is found"]+broken["an order is tracked"])
}

func TestRealMongoDBFailsAlike(t *testing.T) {
	client := connect(t, *realURI)
	shardedAs := func(path string) func(*mongo.Database) {
		file, err := clusterfile.Read(path)
		require.NoError(t, err)
		return func(db *mongo.Database) {
			for _, rule := range file.Rules {
				ns := db.Name() + "." + cluster.Namespace(rule.Name).Collection()
				command := bson.D{{Key: "shardCollection", Value: ns}, {Key: "key", Value: rule.Key}}
				require.NoError(t, client.Database("admin").RunCommand(t.Context(), command).Err())
			}
		}
	}
	assert.Empty(t, runSuite(t, client, false, nil), "unsharded")
	assert.Equal(t, realFailures, runSuite(t, client, false, shardedAs("sharding.yaml")))
	assert.Empty(t, runSuite(t, client, true, shardedAs("sharding-cured.yaml")), "cured")
}

// BenchmarkSuite runs the cured shop's suite over a socket, on the same sharded cluster with and without an audit.
func BenchmarkSuite(b *testing.B) {
	run := func(b *testing.B, uri string) {
		client := connect(b, uri)
		for b.Loop() {
			require.Empty(b, runSuite(b, client, true, nil))
		}
	}
	b.Run("plain", func(b *testing.B) {
		file, err := clusterfile.Read("sharding-cured.yaml")
		require.NoError(b, err)
		c, err := file.NewCluster(cluster.Options{})
		require.NoError(b, err)
		run(b, clustertest.URI(b, c))
	})
	b.Run("audited", func(b *testing.B) { run(b, clustertest.Audit(b, "sharding-cured.yaml").URI) })
}
