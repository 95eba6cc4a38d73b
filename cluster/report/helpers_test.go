package report_test

import (
	"encoding/xml"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/proptest"
	"github.com/shardarium/shardarium/shardkey"
)

func TestMain(m *testing.M) { proptest.Main(m) }

// simulateOrders loads 6,000 made-up orders, in chunks small enough to keep the balancer busy.
func simulateOrders(t *testing.T, key string, shards int) *workload.Outcome {
	t.Helper()
	const n = 6000
	orders := workload.Orders()
	docs, err := orders.Documents(n)
	require.NoError(t, err)
	queries, err := orders.Queries(200, n)
	require.NoError(t, err)
	o, err := workload.Simulate(t.Context(), workload.Simulation{
		Docs: docs, Queries: queries, Namespace: orders.Namespace, Key: shardkey.MustParse(key),
		Cluster: cluster.Options{Shards: shards, ChunkSize: 8 << 10},
	})
	require.NoError(t, err)
	return o
}

// byValue returns an empty collection sharded on {v: 1}.
func byValue(t require.TestingT, options cluster.Options) (*cluster.Cluster, *cluster.Collection) {
	c, err := cluster.New(options)
	require.NoError(t, err)
	collection, err := c.ShardCollection("db.c", shardkey.MustParse("{v: 1}"))
	require.NoError(t, err)
	return c, collection
}

func v(value any) bson.D { return bson.D{{Key: "v", Value: value}} }

// parseSVG requires well-formed XML of drawing elements alone, and returns its text.
func parseSVG(t require.TestingT, svg string) string {
	var text strings.Builder
	for decoder := xml.NewDecoder(strings.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return text.String()
		}
		require.NoError(t, err)
		switch token := token.(type) {
		case xml.StartElement:
			require.Contains(t, []string{"svg", "g", "rect", "line", "path", "text", "title"}, token.Name.Local)
			for _, a := range token.Attr {
				require.NotRegexp(t, `^(on|href|style)`, a.Name.Local)
				if a.Name.Local != "aria-label" {
					require.NotRegexp(t, `NaN|Inf|%!`, a.Value)
				}
			}
		case xml.CharData:
			text.Write(token)
		}
	}
}
