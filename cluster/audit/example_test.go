package audit_test

import (
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/audit"
	"github.com/shardarium/shardarium/cluster/clusterfile"
	"github.com/shardarium/shardarium/cluster/clustertest"
)

func Example() {
	file, err := clusterfile.Parse([]byte(`collections: {shop.orders: '{customer: "hashed"}'}`))
	if err != nil {
		log.Fatal(err)
	}
	c, err := file.NewCluster(cluster.Options{})
	if err != nil {
		log.Fatal(err)
	}
	a, err := audit.Start(c, audit.Options{File: file})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := c.Collection("shop.orders").Find(bson.M{"number": 7}); err != nil {
		log.Fatal(err)
	}
	for _, f := range a.Report().Findings {
		fmt.Println(f.Kind, f.Namespace, f.Shape, strings.Join(f.Lacks, ","))
		fmt.Println(f.Cure)
	}
	// Output:
	// scatter shop.orders {number: ?} customer
	// Add an equality on customer to the filter. If the caller cannot know it, choose another key or accept the shape.
}

// BenchmarkSuite times what a test does, through a socket, with and without an audit. Its client does nothing else.
func BenchmarkSuite(b *testing.B) {
	for _, audited := range []bool{false, true} {
		b.Run(fmt.Sprint("audited=", audited), func(b *testing.B) {
			file, err := clusterfile.Parse([]byte(rules))
			require.NoError(b, err)
			c, err := file.NewCluster(cluster.Options{})
			require.NoError(b, err)
			if audited {
				_, err = audit.Start(c, audit.Options{File: file})
				require.NoError(b, err)
			}
			client, err := mongo.Connect(options.Client().ApplyURI(clustertest.URI(b, c)))
			require.NoError(b, err)
			defer func() { require.NoError(b, client.Disconnect(b.Context())) }()
			h := client.Database("t").Collection("h")
			for i := 0; b.Loop(); i++ {
				_, err = h.InsertOne(b.Context(), bson.M{"k": i, "x": i})
				require.NoError(b, err)
				_, err = h.UpdateOne(b.Context(), bson.M{"k": i}, bson.M{"$inc": bson.M{"y": 1}})
				require.NoError(b, err)
				require.NoError(b, h.FindOne(b.Context(), bson.M{"x": i}).Err())
				_, err = h.DeleteOne(b.Context(), bson.M{"k": i})
				require.NoError(b, err)
			}
		})
	}
}
