package command

import (
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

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
		return reply, r.underLock(r.deployment.Config.Writable) // only the config primary runs the balancer
	}
}

func balancerCollectionStatus(r *request) action {
	ns := cluster.Namespace(r.subject())
	return func() (reply object, err error) {
		r.deployment.LockToRead()
		defer r.deployment.Unlock()
		plan, err := r.deployment.Plan(ns)
		if err != nil {
			return nil, err
		}
		col := r.deployment.Config.Collection(ns)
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
