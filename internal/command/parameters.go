package command

import (
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
)

// settings are the parameters that setParameter can change on one router. A flag is 0 or 1.
type settings struct {
	cursorTimeoutMillis, requireAPIVersion atomic.Int64
	// There is no log, so these two are only remembered.
	logLevel, quiet atomic.Int64
}

func (s *settings) cursorTimeout() time.Duration {
	return time.Duration(s.cursorTimeoutMillis.Load()) * time.Millisecond
}

// A parameter has a fixed value, or else a setting.
type parameter struct {
	name    string
	fixed   any
	setting *atomic.Int64
	isFlag  bool
}

func (s *Service) parameters() []parameter {
	list := []parameter{
		{name: "authenticationMechanisms", fixed: bson.A{}},
		{name: "cursorTimeoutMillis", setting: &s.settings.cursorTimeoutMillis},
		{name: "enableTestCommands", fixed: true},
		{name: "localLogicalSessionTimeoutMinutes", fixed: int32(sessionTimeoutMinutes)},
		{name: "logLevel", setting: &s.settings.logLevel},
		{name: "maxSessions", fixed: int32(router.MaxSessions)},
		{name: "quiet", setting: &s.settings.quiet, isFlag: true},
		{name: "requireApiVersion", setting: &s.settings.requireAPIVersion, isFlag: true},
	}
	if s.release.RouterKnowsCompatibility {
		list = append(list, parameter{name: "featureCompatibilityVersion", fixed: bson.M{"version": s.release.Name}})
	}
	return list
}

// appendTo writes the parameter's value under a name.
func (p parameter) appendTo(o object, name string) object {
	switch {
	case p.isFlag:
		return o.Flag(name, p.setting.Load() != 0)
	case p.setting != nil:
		return o.Number(name, p.setting.Load())
	}
	v, _ := rawbson.ValueOf(p.fixed) // each is a constant that has a BSON form
	return o.Value(name, v)
}

// getParameter passes over the names that it does not know, as MongoDB does.
func getParameter(r *request) action {
	how, _ := r.Take(r.Owner)
	text, _ := how.StringValueOK()
	all, detailed := text == "*", false
	if options, ok := how.DocumentOK(); ok {
		r.Within(r.Owner, options, func(f *fields.Reader) {
			all = f.Flag("allParameters")
			detailed = f.Flag("showDetails")
		})
	}
	r.IgnoreAll()
	var reply object
	for _, p := range r.parameters() {
		switch {
		case !all && !r.Has(p.name):
		case detailed:
			details := p.appendTo(nil, "value").Flag("settableAtRuntime", p.setting != nil)
			reply = reply.Object(p.name, details.Flag("settableAtStartup", false))
		default:
			reply = p.appendTo(reply, p.name)
		}
	}
	if reply == nil {
		r.Failf(mongoerr.InvalidOptions, `there is no such parameter; {getParameter: "*"} lists them`)
	}
	return replying(reply)
}

func setParameter(r *request) action {
	var changed []parameter
	var values []int64
	for _, p := range r.parameters() {
		var value int64
		switch {
		case !r.Has(p.name):
			continue
		case p.setting == nil:
			r.Failf(mongoerr.IllegalOperation, "the parameter %s cannot be changed", p.name)
		case !p.isFlag:
			value = int64(r.Size(p.name))
		case r.Flag(p.name):
			value = 1
		}
		changed = append(changed, p)
		values = append(values, value)
	}
	for name := range rawbson.Elements(r.Rest()) {
		r.Failf(mongoerr.InvalidOptions, `there is no parameter %s; {getParameter: "*"} lists them`, name)
	}
	if changed == nil {
		r.Failf(mongoerr.InvalidOptions, "setParameter needs a parameter and its value")
	}
	return func() (object, error) {
		reply := changed[0].appendTo(nil, "was")
		for i, p := range changed {
			p.setting.Store(values[i])
		}
		return reply, nil
	}
}
