package command

import (
	"cmp"
	"strings"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func listShards(r *request) action {
	return r.locked(func() (object, error) {
		shards, _ := r.deployment.Config.Documents("shards", nil)
		return object{}.Documents("shards", shards), r.deployment.Config.Readable()
	})
}

// addShard connects to nothing. It takes only a name from the connection string.
func addShard(r *request) action {
	var names []cluster.ShardID
	set, _, isReplicaSet := strings.Cut(r.subject(), "/")
	if name := r.Text("name"); name != "" || isReplicaSet {
		names = append(names, cluster.ShardID(cmp.Or(name, set)))
	}
	return func() (object, error) {
		id, err := r.cluster.AddShard(names...)
		return object{}.Text("shardAdded", string(id)), err
	}
}

func removeShard(r *request) action {
	id := readShard(&r.Reader, r.Owner)
	return func() (object, error) {
		drain, err := r.cluster.RemoveShard(id)
		return r.describeDrain(id, drain), err
	}
}

func (r *request) describeDrain(id cluster.ShardID, drain cluster.Drain) object {
	reply := object{}.Text("msg", "the drain of "+string(id)+" is "+string(drain.State)).Text("state", string(drain.State))
	switch drain.State {
	case cluster.DrainCompleted:
		return reply.Text("shard", string(id))
	case cluster.DrainStarted:
		reply = reply.Text("shard", string(id))
	default:
		remaining := object{}.Long("chunks", int64(drain.Chunks))
		if r.release.MovesCollections {
			remaining = remaining.Long("collectionsToMove", int64(len(drain.Collections)))
		}
		reply = reply.Object("remaining", remaining.Long("dbs", int64(len(drain.Databases))).Long("jumboChunks", int64(drain.Jumbo)))
	}
	if !r.release.MovesCollections || len(drain.Databases)+len(drain.Collections) > 0 {
		reply = reply.Text("note", "the balancer does not move what is listed here; move or drop it")
	}
	if reply = reply.Texts("dbsToMove", drain.Databases); !r.release.MovesCollections {
		return reply
	}
	return rawbson.AppendArray(reply, "collectionsToMove", drain.Collections, func(o object, name string, ns cluster.Namespace) object {
		return o.Text(name, string(ns))
	})
}

func addShardToZone(r *request) action {
	r.Require("zone")
	id, zone := readShard(&r.Reader, r.Owner), r.Text("zone")
	return okOnly(func() error { return r.cluster.AddShardToZone(id, zone) })
}

func removeShardFromZone(r *request) action {
	r.Require("zone")
	id, zone := readShard(&r.Reader, r.Owner), r.Text("zone")
	return okOnly(func() error { return r.cluster.RemoveShardFromZone(id, zone) })
}

func updateZoneKeyRange(r *request) action {
	r.Require("min", "max")
	ns, lower, upper, zone := r.subject(), r.Document("min"), r.Document("max"), r.Text("zone")
	if rawbson.Lookup(r.Doc, "zone").IsZero() {
		r.Failf(mongoerr.IDLFailedToParse, "%s needs a zone, or null to free the range", r.Owner)
	}
	if !r.Has("zone") {
		return okOnly(func() error { return r.cluster.RemoveRangeFromZone(ns, lower, upper) })
	}
	return okOnly(func() error { return r.cluster.UpdateZoneKeyRange(ns, lower, upper, zone) })
}
