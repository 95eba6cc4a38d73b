package cluster_test

import (
	"context"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/sample"
)

// zeroArguments gives a method nothing but a context, and the namespace where it begins with a name.
func zeroArguments(method reflect.Type) (args []reflect.Value) {
	for i := range method.NumIn() {
		switch in := method.In(i); {
		case method.IsVariadic() && i == method.NumIn()-1:
		case in == reflect.TypeFor[context.Context]():
			args = append(args, reflect.ValueOf(context.Background()))
		case in == reflect.TypeFor[string]() && i == 0:
			args = append(args, reflect.ValueOf(ns))
		default:
			args = append(args, reflect.Zero(in))
		}
	}
	return args
}

func TestEveryMethodSurvivesZeroArguments(t *testing.T) {
	onBothVersions(t, func(t *testing.T, version cluster.Version) {
		options := cluster.Options{Version: version}
		plain := newCluster(t, options)
		load(t, plain.Collection(ns), 0, 10, 0, rising)
		filled, col := sharded(t, options, `{k: 1}`)
		load(t, col, 0, 10, 0, rising)
		scaled, col := sharded(t, options, `{k: 1}`)
		require.NoError(t, standFor(col, documents(t, 0, 10, 0, rising), mb))

		for state, c := range map[string]*cluster.Cluster{"missing": newCluster(t, options), "unsharded": plain, "sharded": filled, "scaled": scaled} {
			for _, receiverIn := range []func(*cluster.Cluster) any{
				func(c *cluster.Cluster) any { return c },
				func(c *cluster.Cluster) any { return c.Collection(ns) },
			} {
				for method := range reflect.TypeOf(receiverIn(c)).Methods() {
					fork := c.Fork()
					bound := reflect.ValueOf(receiverIn(fork)).MethodByName(method.Name)
					require.NotPanics(t, func() { bound.Call(zeroArguments(bound.Type())) }, "%s, %s", method.Name, state)
					require.NoError(t, fork.Check(), "%s, %s", method.Name, state)
				}
			}
		}
	})
}

func standFor(col *cluster.Collection, docs []bson.Raw, bytes int64) error {
	_, err := deployment.Of(col.Cluster()).StandFor(col.Namespace(), docs, bytes, sample.Options{}, 0)
	return err
}

func TestACollectionStandsForOneSample(t *testing.T) {
	c, col := sharded(t, cluster.Options{}, `{k: 1}`)
	docs := documents(t, 0, 10, 128, rising)
	require.NoError(t, standFor(col, docs, mb))
	require.ErrorIs(t, standFor(col, docs, 2*mb), cluster.ErrIllegalOperation)
	require.Error(t, standFor(col, []bson.Raw{}, mb))

	require.NoError(t, deployment.Of(c).Grow(col.Namespace(), mb))
	require.EqualValues(t, mb, col.Distribution().Bytes)
}
