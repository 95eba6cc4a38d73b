package wire

import (
	"cmp"
	"strings"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const routerPort = 27017

// shardHost is a connection string for show: clients reach shards only through a router.
func shardHost(id cluster.ShardID) string { return string(id) + "/" + hostName + ":27018" }

func listShards(r *request) action {
	return func() (object, error) {
		return object{}.objects("shards", shardsView(r.Server, nil)), r.cluster.Reach(cluster.ConfigServer, true)
	}
}

// addShard connects to nothing. It takes only a name from the connection string.
func addShard(r *request) action {
	var names []cluster.ShardID
	set, _, isReplicaSet := strings.Cut(r.subject(), "/")
	if name := r.text("name"); name != "" || isReplicaSet {
		names = append(names, cluster.ShardID(cmp.Or(name, set)))
	}
	return func() (object, error) {
		id, err := r.cluster.AddShard(names...)
		return object{}.text("shardAdded", string(id)), err
	}
}

func removeShard(r *request) action {
	id := r.shard(r.owner)
	return func() (object, error) {
		drain, err := r.cluster.RemoveShard(id)
		reply := object{}.text("msg", "the drain of "+string(id)+" is "+string(drain.State)).text("state", string(drain.State)).text("shard", string(id))
		if drain.State == cluster.DrainCompleted {
			return reply, err
		}
		if drain.State == cluster.DrainOngoing {
			reply = reply.object("remaining", object{}.long("chunks", int64(drain.Chunks)).
				long("dbs", int64(len(drain.Databases))).long("jumboChunks", int64(drain.Jumbo)))
		}
		return reply.texts("dbsToMove", drain.Databases), err
	}
}

func addShardToZone(r *request) action {
	r.require("zone")
	id, zone := r.shard(r.owner), r.text("zone")
	return quietly(func() error { return r.cluster.AddShardToZone(id, zone) })
}

func removeShardFromZone(r *request) action {
	r.require("zone")
	id, zone := r.shard(r.owner), r.text("zone")
	return quietly(func() error { return r.cluster.RemoveShardFromZone(id, zone) })
}

func updateZoneKeyRange(r *request) action {
	r.require("min", "max")
	ns, lower, upper, zone := r.subject(), r.document("min"), r.document("max"), r.text("zone")
	if rawbson.Lookup(r.doc, "zone").IsZero() {
		r.failf(codeMissingField, "%s needs a zone, or null to free the range", r.owner)
	}
	if !r.has("zone") {
		return quietly(func() error { return r.cluster.RemoveRangeFromZone(ns, lower, upper) })
	}
	return quietly(func() error { return r.cluster.UpdateZoneKeyRange(ns, lower, upper, zone) })
}

func balancerStart(r *request) action { return quietly(r.cluster.StartBalancer) }
func balancerStop(r *request) action  { return quietly(r.cluster.StopBalancer) }

func balancerMode(enabled bool) string {
	if enabled {
		return "full"
	}
	return "off"
}

func balancerStatus(r *request) action {
	return func() (object, error) {
		status := r.cluster.BalancerStatus()
		return object{}.text("mode", balancerMode(status.Enabled)).flag("inBalancerRound", status.InRound).
			long("numBalancerRounds", status.Rounds), r.cluster.Reach(cluster.ConfigServer, false)
	}
}

func balancerCollectionStatus(r *request) action {
	ns := r.subject()
	return func() (object, error) {
		plan, err := r.cluster.BalancerCollectionStatus(ns)
		violation := string(plan.Violation())
		reply := object{}.flag("balancerCompliant", violation == "")
		if violation != "" {
			reply = reply.text("firstComplianceViolation", violation)
		}
		return reply, err
	}
}

func configureCollectionBalancing(r *request) action {
	ns, megabytes, merges := r.subject(), r.size("chunkSize"), r.flag("enableAutoMerger")
	r.refuseIfSet("defragmentCollection")
	if r.release.automatic != "automerge" {
		r.failf(mongoerr.CommandNotFound, "MongoDB %s has no %s", r.release, r.owner)
	}
	return quietly(func() error {
		return r.cluster.ConfigureCollectionBalancing(ns, func(s *cluster.CollectionSettings) {
			if r.has("chunkSize") {
				s.ChunkSize = int64(megabytes) << 20
			}
			if r.has("enableAutoMerger") {
				s.NoAutoMerge = !merges
			}
		})
	})
}
