package cluster_test

import (
	"context"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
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
		require.NoError(t, col.StandFor(documents(t, 0, 10, 0, rising), mb))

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

func TestACollectionStandsForOneSample(t *testing.T) {
	_, col := sharded(t, cluster.Options{}, `{k: 1}`)
	docs := documents(t, 0, 10, 128, rising)
	require.NoError(t, col.StandFor(docs, mb))
	require.ErrorIs(t, col.StandFor(docs, 2*mb), cluster.ErrIllegalOperation)
	require.Error(t, col.StandFor([]bson.Raw{}, mb))

	remaining, err := col.Grow(0)
	require.NoError(t, err)
	require.EqualValues(t, mb, remaining.Bytes)
}
