package wire

import (
	"fmt"
	"math"
	"strings"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// hostName stands where MongoDB names a machine. Nothing resolves it.
const hostName = "shardarium.invalid"

const sessionTimeoutMinutes = 30

// A release is how a version of MongoDB presents itself to clients.
type release struct {
	major, patch, wireVersion int
	// automatic is the one of "autosplit" and "automerge" that config.settings has.
	automatic string
	// byID is the stage that finds a document by its _id alone.
	byID string
	// negativeCount is the code for a find's skip or limit below 0.
	negativeCount mongoerr.Code
}

// The patch releases are those that the conformance suite was recorded on.
var releases = map[cluster.Version]release{
	cluster.MongoDB80: {major: 8, patch: 23, wireVersion: 25, automatic: "automerge", byID: "EXPRESS_IXSCAN", negativeCount: mongoerr.BadValue},
	cluster.MongoDB50: {major: 5, patch: 3, wireVersion: 13, automatic: "autosplit", byID: "IDHACK", negativeCount: 51024},
}

func (r release) String() string { return fmt.Sprintf("%d.0.%d", r.major, r.patch) }

func isHandshake(name string) bool { return name == "hello" || strings.EqualFold(name, "isMaster") }

// hello offers no topologyVersion, so drivers poll and hold no waiting hello that a disconnect would have to end.
func hello(r *request) action {
	r.refuseIfSet("loadBalanced")
	r.read = math.MaxUint64 // a handshake makes offers, and a server passes over those that it does not take up
	reply := object{}.flag("isWritablePrimary", true)
	if r.owner != "hello" {
		reply = object{}.flag("ismaster", true).flag("helloOk", true)
	}
	return func() (object, error) {
		return reply.text("msg", "isdbgrid").
			count("maxBsonObjectSize", rawbson.MaxSize).
			count("maxMessageSizeBytes", MaxMessageSize).
			count("maxWriteBatchSize", MaxBatchSize).
			date("localTime", r.cluster.Now()).
			count("logicalSessionTimeoutMinutes", sessionTimeoutMinutes).
			count("connectionId", int(r.connection)).
			count("maxWireVersion", r.release.wireVersion).
			count("minWireVersion", 0), nil
	}
}

func buildInfo(r *request) action {
	reply := object{}.text("version", r.release.String()).text("gitVersion", "shardarium").texts("modules", nil)
	reply = appendArray(reply, "versionArray", []int{r.release.major, 0, r.release.patch, 0}, object.count)
	return replying(reply.count("bits", 64).flag("debug", false).count("maxBsonObjectSize", rawbson.MaxSize))
}

func connectionStatus(r *request) action {
	nobody := object{}.texts("authenticatedUsers", nil).texts("authenticatedUserRoles", nil)
	if r.flag("showPrivileges") {
		nobody = nobody.texts("authenticatedUserPrivileges", nil)
	}
	return replying(object{}.object("authInfo", nobody))
}

func getLog(r *request) action {
	if log := r.subject(); log != "startupWarnings" {
		r.fail(mongoerr.Unsupported("the log %q", log))
	}
	return replying(object{}.count("totalLinesWritten", 0).texts("log", nil))
}

func getParameter(r *request) action {
	const name = "featureCompatibilityVersion"
	if _, asked := r.take(name); !asked {
		r.failf(mongoerr.InvalidOptions, "the only parameter that Shardarium has is %s", name)
	}
	return replying(object{}.object(name, object{}.text("version", string(r.cluster.Options().Version))))
}
