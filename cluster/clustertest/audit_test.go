package clustertest_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shardarium/shardarium/cluster/audit"
	"github.com/shardarium/shardarium/cluster/clustertest"
)

func writeClusterFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "sharding.yaml")
	require.NoError(t, os.WriteFile(path, []byte(`collections: {shop.orders: '{customer: 1}'}`), 0o600))
	return path
}

func TestAnAuditFailsWithTheLineThatScatters(t *testing.T) {
	a, err := clustertest.StartAudit(writeClusterFile(t))
	require.NoError(t, err)
	_, err = a.Client(t).Database("shop").Collection("orders").DeleteMany(t.Context(), bson.M{"number": 7})
	require.NoError(t, err)
	err = a.Close()
	require.ErrorContains(t, err, "shop.orders delete {number: ?} multi")
	assert.Regexp(t, `At: +clustertest/audit_test.go:27\n`, err.Error())
}

type packageOfTests func() int

func (p packageOfTests) Run() int { return p() }

func TestAPackageIsAuditedThroughItsURI(t *testing.T) {
	t.Setenv("MONGODB_URI", "") // so that it is put back
	statusOf := func(filter bson.M, failOn audit.Severity, own int) int {
		a, err := clustertest.StartAudit(writeClusterFile(t), clustertest.AuditOptions{FailOn: failOn})
		require.NoError(t, err)
		return a.Run(packageOfTests(func() int {
			client, err := mongo.Connect(options.Client().ApplyURI(os.Getenv("MONGODB_URI")))
			require.NoError(t, err)
			_, err = client.Database("shop").Collection("orders").CountDocuments(t.Context(), filter)
			require.NoError(t, err)
			require.NoError(t, client.Disconnect(t.Context()))
			return own
		}))
	}
	assert.Equal(t, 0, statusOf(bson.M{"customer": "ada"}, "", 0))
	assert.Equal(t, 2, statusOf(bson.M{"customer": "ada"}, "", 2))
	assert.Equal(t, 1, statusOf(bson.M{"number": 7}, "", 0))
	assert.Equal(t, 0, statusOf(bson.M{"number": 7}, audit.Risky, 0))
}
