package command

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/router"
)

func createIndexes(r *request) action {
	ns := r.namespace()
	r.Ignore("commitQuorum")
	lenient := r.Flag("ignoreUnknownIndexOptions")
	given := r.Documents("indexes")
	if len(given) == 0 {
		r.Failf(mongoerr.BadValue, "createIndexes needs at least one index in indexes")
	}
	specs := make([]store.IndexSpec, len(given))
	for i, doc := range given {
		r.Within("an index", doc, func(f *fields.Reader) { specs[i] = readIndex(f, lenient) })
	}
	create := func() (deployment.IndexChanges, error) {
		if t := r.call.Transaction; t != nil {
			return r.deployment.CreateIndexesIn(router.StateOf(t), ns, specs)
		}
		return r.deployment.CreateIndexes(ns, specs)
	}
	return r.changingIndexes(create, func(all deployment.IndexChanges, change deployment.IndexChange) object {
		reply := object{}.Count("numIndexesBefore", change.Before).Count("numIndexesAfter", change.After)
		if change.After > change.Before || all.Created {
			reply = reply.Flag("createdCollectionAutomatically", all.Created && !r.release.TracksUnsharded)
		}
		reply = reply.Text("commitQuorum", "votingMembers")
		if change.After == change.Before {
			reply = reply.Text("note", "all indexes already exist")
		}
		return reply
	})
}

// readIndex reads an entry of createIndexes. If lenient, it passes over the options that MongoDB does not know.
func readIndex(f *fields.Reader, lenient bool) store.IndexSpec {
	f.Require("key")
	f.IgnoreAll()
	var known object
	for name, v := range rawbson.Elements(f.Doc) {
		if name := string(name); !lenient || name == "key" || name == "name" || store.IsIndexOption(name) {
			known = known.Value(name, v)
		}
	}
	spec, err := store.ParseIndexSpec(known.Raw())
	f.Fail(err)
	return spec
}

func dropIndexes(r *request) action {
	ns := r.namespace()
	r.Require("index")
	var choices []shard.IndexChoice
	switch v, _ := r.Take("index"); v.Type {
	case bson.TypeString:
		choices = append(choices, shard.IndexChoice{Name: v.StringValue()})
	case bson.TypeArray:
		for _, name := range r.Array("index", bson.TypeString) {
			choices = append(choices, shard.IndexChoice{Name: name.StringValue()})
		}
	default:
		choices = append(choices, shard.IndexChoice{Key: r.Document("index")})
	}
	drop := func() (deployment.IndexChanges, error) { return r.deployment.DropIndexes(ns, choices...) }
	return r.changingIndexes(drop, func(_ deployment.IndexChanges, change deployment.IndexChange) object {
		return object{}.Count("nIndexesWas", change.Before)
	})
}

// changingIndexes replies, as mongos does, with each shard's own answer under "raw".
func (r *request) changingIndexes(alter func() (deployment.IndexChanges, error), describe func(deployment.IndexChanges, deployment.IndexChange) object) action {
	return func() (reply object, err error) {
		var all deployment.IndexChanges
		err = r.deployment.Change(func() error {
			all, err = alter()
			return err
		})
		if err != nil {
			return nil, err
		}
		var raw object
		for _, change := range all.Shards {
			answer := describe(all, change).Double("ok", 1)
			if change.Err != nil {
				answer = refusal(change.Err)
			}
			raw = raw.Object(configserver.ShardHost(change.Shard), answer)
			r.wroteOn = append(r.wroteOn, change.Shard)
		}
		r.besideError = object{}.Object("raw", raw)
		if !all.Sharded && r.release.TracksUnsharded {
			reply = describe(all, all.Shards[0])
		}
		return append(reply, r.besideError...), all.Err()
	}
}

func listIndexes(r *request) action {
	ns := r.namespace()
	b := r.cursorOption()
	return func() (object, error) {
		indexes, err := r.cluster.Collection(string(ns)).Indexes()
		if r.database == "config" && slices.Contains(deployment.ConfigCollections, ns.Collection()) {
			indexes, err = []cluster.Index{cluster.Index(store.IDIndex)}, nil
		}
		if err != nil {
			return nil, err
		}
		var docs []bson.Raw
		for _, index := range indexes {
			docs = append(docs, store.IndexSpec(index).Document())
		}
		return r.listing(ns, b, docs)
	}
}
