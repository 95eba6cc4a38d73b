package deployment

import (
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/configserver/configdb"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/replicaset"
	"github.com/shardarium/shardarium/internal/shard"
)

// ConfigCollections lists the collections of the config database.
var ConfigCollections = slices.Sorted(slices.Values(append([]string{"locks"}, configdb.Names...)))

// ConnectInternal returns a collection of config, admin or local as it stands. It may leave out what the filter cannot match.
func (d *Deployment) ConnectInternal(ns chunk.Namespace, filter *match.Filter, need replicaset.Need, toWrite bool) (*shard.Collection, error) {
	if ns.Database() != "config" {
		if toWrite {
			return nil, configserver.CheckNamespace(ns)
		}
		return shard.Temporary(configserver.Name, ns, nil)
	}
	if toWrite {
		if err := d.Config.CheckEditable(ns.Collection()); err != nil {
			return nil, err
		}
	}
	if !slices.Contains(ConfigCollections, ns.Collection()) && d.Config.Collection(ns) == nil { // a snapshot may bring system.sessions
		return nil, mongoerr.Unsupported("the collection %s", ns)
	}
	if err := d.Config.ReplicaSet.Reach(need); err != nil {
		return nil, err
	}
	return shard.Temporary(configserver.Name, ns, d.configDocuments(ns.Collection(), filter))
}

func (d *Deployment) configDocuments(name string, filter *match.Filter) []bson.Raw {
	switch name {
	case "version":
		version := configdb.Version{ID: 1, ClusterID: configserver.ObjectID(d.options.Seed)}
		if d.Release.OldForms {
			version.MinCompatibleVersion, version.CurrentVersion = 5, 6
		}
		return []bson.Raw{configdb.Encode(version)}
	case "mongos":
		now := d.Clock.Now()
		router := configdb.Mongos{
			Address: fmt.Sprintf("%s:%d", configserver.HostName, configserver.RouterPort), AdvisoryHostFQDNs: []string{},
			MongoVersion: d.Release.String(), Ping: now, Up: now.Unix() - d.options.Start.Unix(), Waiting: true,
		}
		if !d.Release.OldForms {
			router.Created = d.options.Start
		}
		return []bson.Raw{configdb.Encode(router)}
	case "actionlog":
		return d.Scheduler.Actionlog()
	}
	docs, _ := d.Config.Documents(name, filter) // locks is empty: no command holds one when it has answered
	return docs
}
