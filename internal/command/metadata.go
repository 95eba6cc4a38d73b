package command

import (
	"maps"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/configserver/configdb"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// getShardVersion tells the version of a sharded collection's routing table, or of a database's.
func getShardVersion(r *request) action {
	ns, full := cluster.Namespace(r.subject()), r.Flag("fullMetadata")
	return r.locked(func() (object, error) {
		config := r.deployment.Config
		if err := config.Readable(); err != nil {
			return nil, err
		}
		_, exists := config.Database(ns.Database())
		col := config.Collection(ns)
		switch {
		case col != nil && col.IsSharded():
			return describeVersion(col, full), nil
		case !exists:
			return nil, mongoerr.New(mongoerr.NamespaceNotFound, "there is no database named %q", ns.Database())
		case ns.Collection() != "":
			return nil, mongoerr.New(r.release.NotShardedCode, "%s is not sharded, so it has no version", ns)
		}
		db := config.DatabaseDocument(ns.Database())
		reply := object{}.Text("primaryShard", db.Primary)
		if db.Partitioned != nil {
			reply = reply.Flag("shardingEnabled", *db.Partitioned)
		}
		return reply.Value("version", configdb.Encode(db).Lookup("version")), nil
	})
}

func describeVersion(col *configserver.Collection, withChunks bool) object {
	version, created := col.Table.Version(), col.Timestamp()
	reply := object{}.Timestamp("version", version.Major, version.Minor).
		ObjectID("versionEpoch", configserver.ObjectID(uint64(col.Epoch))).Timestamp("versionTimestamp", created.T, created.I)
	if !withChunks {
		return reply
	}
	return rawbson.AppendArray(reply, "chunks", slices.Collect(col.Table.All()), func(o object, name string, ch chunk.Chunk) object {
		return o.Documents(name, []bson.Raw{ch.Min.Position(), ch.Max.Position()})
	})
}

// checkMetadataConsistency looks at the cluster, a database or a collection. Of what MongoDB
// can find, only one thing can happen here: an index that some of a collection's shards lack.
func checkMetadataConsistency(r *request) action {
	subject, _ := r.Take(r.Owner)
	name, onCollection := subject.StringValueOK()
	ns := cluster.Namespace(r.database + ".$cmd.aggregate")
	if onCollection {
		ns = r.namespace()
	}
	checkIndexes, b := r.Flag("checkIndexes"), r.cursorOption()
	list := func() (docs []bson.Raw, _ error) {
		for _, col := range r.deployment.Config.Collections() {
			inScope := r.database == "admin" || col.Namespace.Database() == r.database
			if inScope && checkIndexes && (!onCollection || col.Namespace.Collection() == name) {
				docs = append(docs, r.missingIndexes(col)...)
			}
		}
		return docs, r.deployment.Shards.Outage()
	}
	return func() (object, error) {
		docs, err := r.matching(nil, list)
		if err != nil {
			return nil, err
		}
		return r.listing(ns, b, docs)
	}
}

func (r *request) missingIndexes(col *configserver.Collection) (docs []bson.Raw) {
	owners, holders := col.Owners(), map[string][]cluster.ShardID{}
	for _, id := range owners {
		for _, index := range r.deployment.Shards.On(id, col.Namespace).Data().Indexes() {
			holders[index.Name] = append(holders[index.Name], id)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(holders)) {
		var missing []string
		for _, id := range owners {
			if !slices.Contains(holders[name], id) {
				missing = append(missing, string(id))
			}
		}
		if missing != nil {
			info := object{}.Texts("missingFromShards", missing).Texts("inconsistentProperties", nil).Text("indexName", name)
			details := object{}.Text("namespace", string(col.Namespace)).Object("info", info)
			docs = append(docs, object{}.Text("type", "InconsistentIndex").
				Text("description", "some shards lack an index that others have").Object("details", details).Raw())
		}
	}
	return docs
}
