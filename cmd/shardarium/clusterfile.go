package main

import (
	"io"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/clusterfile"
)

// clusterFileFlag names a cluster file. It stands beside clusterFlags.
type clusterFileFlag struct {
	Cluster string `placeholder:"FILE" help:"A cluster file, with the version, the shards and each collection's key. --mongodb and --shards replace its own."`
}

// newClusterOfFile makes the cluster that the file describes, but for the options that are set.
func (f *clusterFileFlag) newClusterOfFile(o cluster.Options) (*cluster.Cluster, *clusterfile.File, error) {
	file, err := clusterfile.Read(f.Cluster)
	if err != nil {
		return nil, nil, err
	}
	c, err := file.NewCluster(o)
	return c, file, err
}

// writeClusterFile writes one with the first key of a ranking.
func writeClusterFile(w io.Writer, advice *advisor.Advice) error {
	plan, err := bestPlan(advice, "--save-cluster", "cluster file")
	if err != nil {
		return err
	}
	rule := clusterfile.Rule{Name: plan.Namespace, Key: plan.Key}
	for _, zone := range plan.Zones {
		low, err := plan.Key.PrefixBound(zone.Min)
		if err != nil {
			return err
		}
		high, err := plan.Key.PrefixBound(zone.Max)
		if err != nil {
			return err
		}
		rule.Zones = append(rule.Zones, clusterfile.Zone{Name: zone.Name, Shards: zone.Shards, Min: low, Max: high})
	}
	file := clusterfile.File{MongoDB: plan.Cluster.Version, Shards: plan.Cluster.Shards, Rules: []clusterfile.Rule{rule}}
	return file.Write(w)
}
