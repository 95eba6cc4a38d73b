package main

import (
	"fmt"
	"io"
	"strings"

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

// saveCluster writes a cluster file with the first key of a ranking, unless the path is empty.
func saveCluster(path string, advice *advisor.Advice) error {
	best := advice.Candidates[0]
	switch {
	case path == "":
		return nil
	case !strings.Contains(advice.Namespace, "."):
		return usagef("--save-cluster needs the collection's name, which the files do not give; add --collection DB.NAME")
	case best.Grade == advisor.RuledOut:
		return fmt.Errorf("no cluster file was written, since %s is ruled out. %s", best.Key, best.Findings[0].Evidence)
	}
	plan := advice.Plan(best)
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
	file := &clusterfile.File{MongoDB: plan.Cluster.Version, Shards: plan.Cluster.Shards, Rules: []clusterfile.Rule{rule}}
	return writeOutput(path, func(w io.Writer, f *clusterfile.File) error { return f.Write(w) }, file)
}
