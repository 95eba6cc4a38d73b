package command

import (
	"maps"
	"os"
	"runtime"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// serverStatus has the sections that have a meaning here. A field of the command that is 0 leaves its section out.
func serverStatus(r *request) action {
	choices := r.Rest()
	return func() (object, error) {
		uptime := time.Since(r.statistics.started)
		reply := object{}.Text("host", routerHost).Text("version", r.release.String()).Text("process", "mongos").
			Long("pid", int64(os.Getpid())).Double("uptime", uptime.Truncate(time.Second).Seconds()).
			Long("uptimeMillis", uptime.Milliseconds()).Long("uptimeEstimate", int64(uptime.Seconds())).
			Date("localTime", r.deployment.PeekTime())
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		sections := r.statistics.sections(r.router.OpenCursors()).
			Object("mem", object{}.Count("bits", 64).Number("resident", int64(memory.Sys-memory.HeapReleased)>>20).
				Number("virtual", int64(memory.Sys>>20)).Flag("supported", true)).
			Object("sharding", object{}.Text("configsvrConnectionString", configserver.ShardHost(configserver.Name)))
		if !isOff(rawbson.Lookup(choices, "transactions")) { // the only section that waits for the cluster's lock
			sections = sections.Object("transactions", r.transactionStatistics())
		}
		for name, section := range rawbson.Elements(sections.Raw()) {
			if !isOff(rawbson.Lookup(choices, string(name))) {
				reply = reply.Value(string(name), section)
			}
		}
		return reply, nil
	}
}

func isOff(v bson.RawValue) bool {
	if on, ok := v.BooleanOK(); ok {
		return !on
	}
	n, ok := v.AsFloat64OK()
	return ok && n == 0
}

func hostInfo(r *request) action {
	system := object{}.Date("currentTime", r.deployment.PeekTime()).Text("hostname", routerHost).
		Count("cpuAddrSize", 64).Count("numCores", runtime.NumCPU()).Text("cpuArch", runtime.GOARCH).
		Flag("numaEnabled", false)
	host := object{}.Text("type", runtime.GOOS).Text("name", "Shardarium").Text("version", runtime.Version())
	return replying(object{}.Object("system", system).Object("os", host).Object("extra", nil))
}

func listCommands(r *request) action {
	var list object
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		if r.release.CheckCommand(name) != nil {
			continue
		}
		var versions []string
		if r.isStable(name) {
			versions = []string{"1"}
		}
		list = list.Object(name, object{}.Text("help", "").Texts("apiVersions", versions))
	}
	return replying(object{}.Object("commands", list))
}
