package command

import (
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// MongoDB has none of these commands. They let a client in any language steer the simulation.

// advance takes a number of seconds.
func advance(r *request) action {
	const mostSeconds = 100 * 365 * 24 * 60 * 60
	v, _ := r.Take(r.Owner)
	seconds, isNumber := v.AsFloat64OK()
	if !isNumber || !(seconds >= 0 && seconds <= mostSeconds) {
		r.Failf(mongoerr.BadValue, "%s takes a number of seconds, from 0 up to a hundred years", r.Owner)
	}
	return func() (object, error) {
		r.cluster.Advance(time.Duration(seconds * float64(time.Second)))
		return object{}.Date("localTime", r.deployment.PeekTime()), nil
	}
}

func settle(r *request) action {
	return okOnly(func() error { return r.cluster.SettleContext(r.call.Context) })
}

// switchMembers returns the command that stops members of a replica set, or the one that starts them.
func switchMembers(start bool) command {
	return func(r *request) action {
		fault := cluster.Fault{Set: cluster.ShardID(r.subject()), Start: start}
		if r.Has("member") {
			fault.Members = []int{r.Size("member")}
		}
		if !start {
			fault.Primary = r.Flag("primary")
		}
		return okOnly(func() error { return r.cluster.Schedule(fault) })
	}
}

func auditReport(r *request) action {
	reset := r.Flag("reset")
	return func() (object, error) {
		watcher := r.deployment.Watcher()
		if watcher == nil {
			return nil, mongoerr.New(mongoerr.IllegalOperation,
				"this cluster has no audit; start it with audit, or with serve --cluster")
		}
		text, err := watcher.ReportJSON(reset)
		if err != nil {
			return nil, err
		}
		var report bson.Raw
		if err := bson.UnmarshalExtJSON(text, false, &report); err != nil {
			return nil, err
		}
		return rawbson.Body(report), nil
	}
}

// IsAudited reports whether the cluster has an audit.
func (s *Service) IsAudited() bool { return s.deployment.Watcher() != nil }

// announce tells the cluster's audit, if it has one, of a command that is about to run.
func (r *request) announce() {
	if watcher := r.deployment.Watcher(); watcher != nil {
		watcher.BeforeCommand(r.described())
	}
}

// reportFailure tells the cluster's audit, if it has one, of a command's error.
func (r *request) reportFailure(err error) {
	if watcher := r.deployment.Watcher(); watcher != nil && r.Owner != "" {
		watcher.CommandFailed(r.described(), err)
	}
}

func (r *request) described() deployment.ClientCommand {
	return deployment.ClientCommand{
		Name: r.name, Namespace: cluster.Namespace(r.target()), Body: r.Doc,
		Application: r.call.Application, Comment: r.call.Comment, CallSite: r.call.CallSite,
	}
}
