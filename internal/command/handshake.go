package command

import (
	"strings"

	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const sessionTimeoutMinutes = 30

func isHandshake(name string) bool { return name == "hello" || strings.EqualFold(name, "isMaster") }

// hello offers no topologyVersion, so drivers poll and hold no waiting hello that a disconnect would have to end.
func hello(r *request) action {
	r.RefuseIfSet("loadBalanced")
	r.IgnoreAll() // a handshake makes offers, and a server passes over those that it does not take up
	reply := object{}.Flag("isWritablePrimary", true)
	if r.Owner != "hello" {
		reply = object{}.Flag("ismaster", true).Flag("helloOk", true)
	}
	if name, ok := rawbson.Follow(r.Doc, []string{"client", "application", "name"}).StringValueOK(); ok {
		r.connection.application = name
	}
	return func() (object, error) {
		return reply.Text("msg", "isdbgrid").
			Count("maxBsonObjectSize", rawbson.MaxSize).
			Count("maxMessageSizeBytes", MaxMessageSize).
			Count("maxWriteBatchSize", fields.MaxBatchSize).
			Date("localTime", r.deployment.PeekTime()).
			Count("logicalSessionTimeoutMinutes", sessionTimeoutMinutes).
			Count("connectionId", int(r.connection.ID)).
			Count("maxWireVersion", r.release.WireVersion).
			Count("minWireVersion", 0), nil
	}
}

func buildInfo(r *request) action {
	reply := object{}.Text("version", r.release.String()).Text("gitVersion", "shardarium").Texts("modules", nil)
	reply = rawbson.AppendArray(reply, "versionArray", []int{r.release.Major, 0, r.release.Patch, 0}, object.Count)
	return replying(reply.Count("bits", 64).Flag("debug", false).Count("maxBsonObjectSize", rawbson.MaxSize))
}

func connectionStatus(r *request) action {
	nobody := object{}.Texts("authenticatedUsers", nil).Texts("authenticatedUserRoles", nil)
	if r.Flag("showPrivileges") {
		nobody = nobody.Texts("authenticatedUserPrivileges", nil)
	}
	return replying(object{}.Object("authInfo", nobody))
}

func getLog(r *request) action {
	if log := r.subject(); log != "startupWarnings" {
		r.Fail(mongoerr.Unsupported("the log %q", log))
	}
	return replying(object{}.Count("totalLinesWritten", 0).Texts("log", nil))
}
