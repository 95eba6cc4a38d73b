package command

import (
	"cmp"
	"strings"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func listShards(r *request) action {
	return r.looking(func() (object, error) {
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

func balancerStart(r *request) action { return okOnly(r.cluster.StartBalancer) }
func balancerStop(r *request) action  { return okOnly(r.cluster.StopBalancer) }

func balancerStatus(r *request) action {
	return func() (object, error) {
		status := r.cluster.BalancerStatus()
		reply := object{}.Text("mode", configserver.BalancerMode(status.Enabled)).Flag("inBalancerRound", status.InRound).
			Long("numBalancerRounds", status.Rounds)
		if !r.release.OldForms {
			reply = reply.Long("term", 1)
		}
		return reply, r.deployment.ChangeMetadata(func() error { return nil })
	}
}

func balancerCollectionStatus(r *request) action {
	ns := r.subject()
	return func() (object, error) {
		plan, err := r.cluster.BalancerCollectionStatus(ns)
		if err != nil {
			return nil, err
		}
		return r.looking(func() (reply object, err error) {
			col, err := r.deployment.Config.Sharded(cluster.Namespace(ns))
			if err != nil {
				return nil, err
			}
			if r.release.CollectionChunkSize {
				reply = reply.Double("chunkSize", float64(r.deployment.Config.ChunkSize(col))/(1<<20))
			}
			switch violation := string(plan.Violation()); {
			case col.Settings.Defragment:
				return reply.Flag("balancerCompliant", false).Text("firstComplianceViolation", "defragmentingChunks").
					Object("details", object{}.Text("currentPhase", "none")), nil
			case violation != "":
				return reply.Flag("balancerCompliant", false).Text("firstComplianceViolation", violation), nil
			}
			return reply.Flag("balancerCompliant", true), nil
		})()
	}
}

func configureCollectionBalancing(r *request) action {
	ns, megabytes := r.subject(), r.Integer("chunkSize")
	if megabytes < 0 || megabytes > configserver.MaxChunkSize>>20 {
		r.Failf(mongoerr.InvalidOptions, "chunkSize is 1 to 1024 MB, or 0 for the cluster's, and cannot be %d", megabytes)
	}
	merges, defragments := r.Flag("enableAutoMerger"), r.Flag("defragmentCollection")
	return okOnly(func() error {
		return r.cluster.ConfigureCollectionBalancing(ns, func(s *cluster.CollectionSettings) {
			if r.Has("chunkSize") {
				s.ChunkSize = megabytes << 20
			}
			if r.Has("enableAutoMerger") {
				s.NoAutoMerge = !merges
			}
			if r.Has("defragmentCollection") {
				s.Defragment = defragments
			}
		})
	})
}

func setAllowMigrations(r *request) action {
	r.Require("allowMigrations")
	ns, allow := r.subject(), r.Flag("allowMigrations")
	return okOnly(func() error {
		return r.cluster.ConfigureCollectionBalancing(ns, func(s *cluster.CollectionSettings) { s.NoMigrations = !allow })
	})
}
