package accounts

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/clustertest"
	"github.com/shardarium/shardarium/shardkey"
)

type signUpFunc func(s Service, ctx context.Context, name, region string) error

// namesAreUnique is the property: a name is given out once, however chunks split and move meanwhile.
func namesAreUnique(signUp signUpFunc) clustertest.Machine {
	return clustertest.Machine{
		Topology: rapid.Just(cluster.Options{Shards: 2}), // leave it out to try other versions and sizes
		Without:  clustertest.Reads | clustertest.Writes | clustertest.Schema | clustertest.Outages | clustertest.Forks,
		Setup: func(t *rapid.T, s *clustertest.State) {
			_, err := s.Cluster().ShardCollection("app.accounts", shardkey.MustParse(`{region: 1}`))
			require.NoError(t, err)
			_, err = s.Cluster().ShardCollection("app.names", shardkey.MustParse(`{_id: "hashed"}`))
			require.NoError(t, err)
			service := Service{clustertest.Connect(t, s.Cluster().Router()).Database("app")}

			taken := map[string]bool{}
			s.AddAction(func(t *rapid.T) {
				name := rapid.SampledFrom([]string{"ada", "bob", "cy"}).Draw(t, "name")
				region := rapid.SampledFrom([]string{"asia", "europe", "oceania"}).Draw(t, "region")
				s.Logf("sign up %s in %s", name, region)
				err := signUp(service, t.Context(), name, region)
				if taken[name] {
					require.ErrorIs(t, err, ErrTaken, "two accounts are named %s", name)
				} else {
					require.NoError(t, err)
				}
				taken[name] = true
			})
		},
	}
}

func TestMendedSignUp(t *testing.T) {
	rapid.Check(t, namesAreUnique(Service.SignUpMended).Run)
}
