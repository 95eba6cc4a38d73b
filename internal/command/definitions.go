package command

import (
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/definition"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/router"
)

func create(r *request) action {
	ns := r.namespace()
	wanted := definition.Read(&r.Reader, r.release)
	return okOnly(func() error {
		return r.deployment.Change(func() error {
			if t := r.call.Transaction; t != nil {
				return r.deployment.DefineIn(router.StateOf(t), ns, wanted)
			}
			return r.deployment.Define(ns, wanted)
		})
	})
}

func collMod(r *request) action {
	r.refuseInternal()
	ns := r.namespace()
	change := definition.ReadChange(&r.Reader, r.release)
	return func() (reply object, err error) {
		var done deployment.Modified
		err = r.deployment.ChangeMetadata(func() error {
			done, err = r.deployment.Modify(ns, change)
			return err
		})
		if err != nil {
			return nil, err
		}
		r.wroteOn = done.Shards
		if r.release.CollModRepliesOnce || !done.Sharded && r.release.CollModRepeatsUnsharded {
			reply = describeAlteration(done, change.Index)
		}
		if r.release.CollModRepliesOnce {
			return reply, nil
		}
		var raw object
		for _, id := range done.Shards {
			raw = raw.Object(configserver.ShardHost(id), describeAlteration(done, change.Index).Double("ok", 1))
		}
		return reply.Object("raw", raw), nil
	}
}

func describeAlteration(done deployment.Modified, change *definition.IndexChange) (reply object) {
	if change != nil && change.ExpireAfterSeconds != nil {
		if old := done.Before.ExpireAfterSeconds; old != nil {
			reply = reply.Long("expireAfterSeconds_old", int64(*old))
		}
		reply = reply.Long("expireAfterSeconds_new", int64(*change.ExpireAfterSeconds))
	}
	if done.Before.Hidden != done.After.Hidden {
		reply = reply.Flag("hidden_old", done.Before.Hidden).Flag("hidden_new", done.After.Hidden)
	}
	return reply
}

func renameCollection(r *request) action {
	r.Require("to")
	from, to := r.subject(), r.Text("to")
	o := cluster.RenameOptions{DropTarget: r.Flag("dropTarget")}
	r.Ignore("stayTemp")
	return okOnly(func() error { return r.cluster.RenameCollection(from, to, o) })
}

func (r *request) refuseInternal() {
	if configserver.IsInternal(r.database) {
		r.Fail(mongoerr.Unsupported("%s in the %s database", r.Owner, r.database))
	}
}

func drop(r *request) action {
	r.refuseInternal()
	return okOnly(r.cluster.Collection(string(r.namespace())).Drop)
}

func dropDatabase(r *request) action {
	r.refuseInternal()
	return okOnly(func() error { return r.cluster.DropDatabase(r.database) })
}
