package command

import (
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/router"
)

// A writeConcern says how many members must acknowledge a write. No member lags, so
// it matters only if it asks for members that a shard does not have, or that are down.
type writeConcern struct {
	members int64
	mode    string
}

// A replica set has at most so many members, voting or not.
const maxAcknowledgers = 50

func (r *request) readWriteConcern(f *fields.Reader) {
	c := &r.concern
	f.Ignore("j", "fsync", "wtimeout", "provenance")
	w, given := f.Take("w")
	switch {
	case !given:
	case w.Type == bson.TypeString:
		c.mode = w.StringValue()
	case w.IsNumber():
		c.members = f.Integer("w")
		if c.members < 0 || c.members > maxAcknowledgers {
			f.Failf(mongoerr.FailedToParse, "w counts 0 to %d members, not %d", maxAcknowledgers, c.members)
		}
	case w.Type == bson.TypeEmbeddedDocument:
		f.Refuse("w with tags")
	default:
		f.Failf(r.release.ConcernTypeCode, "w is a number or the name of a mode, not %s", w.Type)
	}
}

// check returns what a shard reports after it has applied a write.
func (c writeConcern) check(id cluster.ShardID, set cluster.ReplicaSet) error {
	up := set.Members - len(set.Stopped)
	switch {
	case c.mode != "" && c.mode != "majority":
		return mongoerr.New(mongoerr.UnknownReplWriteConcern, "%s has no write concern mode named %q; the write was applied", id, c.mode)
	case c.members > int64(set.Members):
		return mongoerr.New(mongoerr.UnsatisfiableWriteConcern,
			"w is %d, and %s has %s; the write was applied", c.members, id, prose.Count(set.Members, "member"))
	case c.members > int64(up):
		return mongoerr.New(mongoerr.WriteConcernFailed,
			"w is %d, and %s has %s up; the write was applied", c.members, id, prose.Count(up, "member"))
	}
	return nil
}

// noteShards records those that a write reached.
func (r *request) noteShards(route router.Route) {
	if r.concern.members <= 1 && (r.concern.mode == "" || r.concern.mode == "majority") {
		return // a primary is enough
	}
	for _, w := range route.Work {
		if !w.Unreachable && !slices.Contains(r.wroteOn, w.Shard) {
			r.wroteOn = append(r.wroteOn, w.Shard)
		}
	}
}

// acknowledge adds a writeConcernError to the reply of a write that was applied, if one is due.
func (r *request) acknowledge(reply object) object {
	var failures []error
	for _, id := range r.wroteOn {
		set, err := r.cluster.ReplicaSet(id)
		if err != nil {
			continue // it has been removed since
		}
		if err := r.concern.check(id, set); err != nil {
			failures = append(failures, err)
		}
	}
	if failures == nil {
		return reply
	}
	code, message, _ := describe(failures[0])
	if len(failures) > 1 {
		code = mongoerr.WriteConcernFailed
		message = fmt.Sprintf("%d shards could not meet the write concern; the first: %s", len(failures), message)
	}
	failure := object{}.Count("code", int(code)).Text("codeName", code.Name()).Text("errmsg", message)
	return reply.Object("writeConcernError", failure.Object("errInfo", nil))
}
