package command

import (
	"cmp"
	"context"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/pipeline"
)

// currentOp takes its fields as a filter.
func currentOp(r *request) action {
	r.Ignore("$all", "$ownOps", "$truncateOps") // there are no users, and idle connections are not listed
	conditions := r.Rest()
	return func() (object, error) {
		filter, err := match.Compile(conditions, r.localEnv())
		if err != nil {
			return nil, err
		}
		var found []bson.Raw
		for _, op := range r.operations(false) {
			matches, err := filter.Matches(op)
			if err != nil {
				return nil, err
			}
			if matches {
				found = append(found, op)
			}
		}
		return object{}.Documents("inprog", found), nil
	}
}

// operationKinds gives currentOp's and opcounters' word for the commands that have one of their own.
var operationKinds = map[string]string{
	"find": "query", "getMore": "getmore", "insert": "insert", "update": "update", "delete": "delete",
}

// operations describes the commands under way, on this router or on all. It takes no lock of the cluster's.
func (r *request) operations(onlyLocal bool) (docs []bson.Raw) {
	const longestCommand = 8 << 10
	now := time.Now()
	for _, op := range r.deployment.Running.All() {
		if onlyLocal && op.Router != r.Service {
			continue
		}
		o := object{}.Text("type", "op").Text("host", routerHost).
			Text("desc", "conn"+strconv.Itoa(int(op.Connection))).Count("connectionId", int(op.Connection))
		if op.Application != "" {
			o = o.Text("appName", op.Application)
		}
		command := op.Command
		if len(command) > longestCommand {
			command = object{}.Text("$truncated", op.Name).Raw()
		}
		ns := op.Namespace
		if !strings.Contains(ns, ".") {
			ns += ".$cmd"
		}
		elapsed := now.Sub(op.Started)
		docs = append(docs, o.Flag("active", true).Text("currentOpTime", now.UTC().Format(time.RFC3339Nano)).
			Count("opid", int(op.ID)).
			Long("secs_running", int64(elapsed.Seconds())).Long("microsecs_running", elapsed.Microseconds()).
			Text("op", strings.Replace(cmp.Or(operationKinds[op.Name], "command"), "delete", "remove", 1)).
			Text("ns", ns).Document("command", command).Raw())
	}
	return docs
}

var routerHost = configserver.HostName + ":" + strconv.Itoa(configserver.RouterPort)

func killOp(r *request) action {
	const codeNoOperation mongoerr.Code = 50759
	if !r.Has("op") {
		r.Failf(codeNoOperation, "killOp needs op, which is an opid from currentOp")
	}
	id := int32(r.Size("op"))
	return func() (object, error) {
		r.deployment.Running.Kill(id)
		return nil, nil
	}
}

func (r *request) localEnv() *expr.Env {
	return &expr.Env{Now: r.deployment.PeekTime(), Random: rand.Float64, Version: r.release.Major}
}

// localStages begin a pipeline with what the router knows of its clients.
var localStages = map[string]func(*request, *fields.Reader) []bson.Raw{
	"$currentOp": func(r *request, f *fields.Reader) []bson.Raw {
		if r.database != "admin" {
			f.Failf(mongoerr.InvalidNamespace, "run $currentOp on the admin database")
		}
		f.Ignore("allUsers", "idleConnections", "idleSessions", "idleCursors")
		f.Ignore("truncateOps", "backtrace", "targetAllNodes")
		return r.operations(f.Flag("localOps"))
	},
	"$listLocalSessions": func(r *request, f *fields.Reader) []bson.Raw {
		f.Ignore("allUsers")
		return r.statistics.sessionDocuments()
	},
}

// aggregateLocally runs a pipeline that begins with a local stage, and reports whether this one does.
// It does not wait for the cluster's lock, which the operation that it looks for may hold.
func (r *request) aggregateLocally(ns cluster.Namespace, stages []bson.Raw) (docs []bson.Raw, is bool, err error) {
	if len(stages) == 0 || isEmpty(stages[0]) {
		return nil, false, nil
	}
	source := localStages[stages[0].Index(0).Key()]
	if source == nil {
		return nil, false, nil
	}
	p, err := pipeline.Compile(stages, r.localEnv())
	if err != nil {
		return nil, true, err
	}
	name, spec := p.Origin()
	if ns.Collection() != "" {
		return nil, true, mongoerr.New(mongoerr.InvalidNamespace, "%s runs on a database, not on a collection", name)
	}
	if err := fields.Read(name, spec.Document(), func(f *fields.Reader) { docs = source(r, f) }); err != nil {
		return nil, true, err
	}
	docs, err = pipeline.ReadAll(p.Open(pipeline.Documents(docs), localRuntime{ctx: r.call.Context}))
	return docs, true, err
}

// localRuntime lets a pipeline be interrupted, and reach no collection.
type localRuntime struct {
	pipeline.Isolated
	ctx context.Context
}

func (rt localRuntime) Interrupted() error { return mongoerr.Interruption(rt.ctx.Err()) }
