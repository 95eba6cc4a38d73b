package workload_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

var allVersions = []cluster.Version{cluster.MongoDB80, cluster.MongoDB70, cluster.MongoDB50}

// routeOf names the route of one query, among documents whose regions lie on two shards.
func routeOf(t *testing.T, version cluster.Version, collation bson.Raw, op workload.Operation) string {
	data := &workload.Dataset{Docs: numbered(t, 100), Collation: collation}
	laid := prepared(t, data, workload.Scope{}).Simulation(shardkey.MustParse("{region: 1}"))
	laid.Cluster.Version, laid.Queries = version, []workload.Operation{op}
	laid.Presplits = []workload.Presplit{{At: bson.M{"region": "50"}, To: "shard1"}}
	routes := simulate(t, laid).Routes
	require.EqualValues(t, 1, routes.Weight, "%v was left out", op)
	switch {
	case routes.Refused == 1:
		return "refused"
	case routes.SingleShard == 1:
		return "one"
	}
	return "all"
}

func TestQueriesAreRoutedAsTheVersionRoutesThem(t *testing.T) {
	doc := func(text string) bson.Raw { return shell(t, text)[0] }
	find := func(filter string) workload.Operation {
		return workload.Operation{Kind: workload.Find, Filter: doc(filter)}
	}
	collated := func(filter, collation string) workload.Operation {
		op := find(filter)
		op.Collation = doc(collation)
		return op
	}
	update := workload.Operation{Kind: workload.Update, Filter: doc(`{pad: ""}`), Update: doc(`{$set: {x: 1}}`)}
	for _, c := range []struct {
		op   workload.Operation
		want [3]string // on 8.0, 7.0 and 5.0
	}{
		{update, [3]string{"all", "refused", "refused"}},
		{collated(`{region: "US"}`, `{locale: "fr"}`), [3]string{"all", "all", "all"}},
		{collated(`{region: 5}`, `{locale: "fr"}`), [3]string{"one", "one", "one"}},
		{find(`{$expr: {$eq: ["$region", "US"]}}`), [3]string{"one", "one", "one"}},
		{find(`{region: "US", $where: "true"}`), [3]string{"one", "one", "one"}},
		{find(`{$text: {$search: "x"}}`), [3]string{"all", "all", "all"}},
		{find(`{at: {$near: [0, 0]}}`), [3]string{"all", "all", "all"}},
	} {
		for i, version := range allVersions {
			assert.Equal(t, c.want[i], routeOf(t, version, nil, c.op), "%v on %s", c.op, version)
		}
	}
	asWritten := find(`{$or: [{region: "US"}, {pad: {$in: []}}]}`)
	assert.Equal(t, "one", routeOf(t, cluster.MongoDB80, nil, asWritten))
	assert.Equal(t, "all", routeOf(t, cluster.MongoDB50, nil, asWritten))

	french := doc(`{locale: "fr"}`)
	assert.Equal(t, "all", routeOf(t, cluster.MongoDB80, french, find(`{region: "US"}`)), "the collection's collation applies")
	assert.Equal(t, "one", routeOf(t, cluster.MongoDB80, french, collated(`{region: "US"}`, `{locale: "simple"}`)))
}
