package command

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// stableCommands are those of the Stable API's version 1, each with its options that are not part of it.
var stableCommands = map[string][]string{
	"abortTransaction": nil, "bulkWrite": nil, "collMod": nil, "commitTransaction": nil,
	"count": nil, "createIndexes": nil, "delete": nil, "drop": nil, "dropDatabase": nil, "dropIndexes": nil,
	"endSessions": nil, "explain": nil, "findAndModify": nil, "getMore": nil, "hello": nil, "insert": nil,
	"killCursors": nil, "listCollections": nil, "listDatabases": nil, "listIndexes": nil, "ping": nil,
	"refreshSessions": nil, "update": nil,

	"aggregate": {"explain"},
	"create":    {"autoIndexId", "indexOptionDefaults", "storageEngine"},
	"find":      {"awaitData", "max", "min", "noCursorTimeout", "oplogReplay", "returnKey", "showRecordId", "tailable"},
}

var unstableStages = []string{"$currentOp", "$indexStats", "$listLocalSessions", "$listSessions", "$planCacheStats"}

func (s *Service) isStable(name string) bool {
	_, stable := stableCommands[name]
	return stable && !slices.Contains(s.release.UnstableCommands, name)
}

// readAPIVersion holds a command to the version of the API that its client has declared.
func (r *request) readAPIVersion() {
	const codeVersionRequired, codeVersionMissing mongoerr.Code = 498870, 4886600
	declared := r.Has("apiVersion")
	version := r.Text("apiVersion")
	strict := r.Flag("apiStrict")
	r.Ignore("apiDeprecationErrors") // version 1 deprecates nothing
	switch {
	case declared && version != "1":
		r.Failf(mongoerr.APIVersionError, "the only version of the API is 1, not %q", version)
	case !declared && (r.Has("apiStrict") || r.Has("apiDeprecationErrors")):
		r.Failf(codeVersionMissing, "apiStrict and apiDeprecationErrors need apiVersion")
	case !declared && r.settings.requireAPIVersion.Load() != 0 && !isHandshake(r.name):
		r.Failf(codeVersionRequired, "the parameter requireApiVersion is set, so %s needs apiVersion", r.Owner)
	case strict && commands[r.name] != nil:
		if what := r.unstablePart(); what != "" {
			r.Failf(mongoerr.APIStrictError, "%s is not in version 1 of the API, and apiStrict is set", what)
		}
	}
}

// unstablePart names what the command uses beyond the Stable API, if anything.
func (r *request) unstablePart() string {
	if !r.isStable(r.name) {
		return "the command " + r.name
	}
	for _, option := range stableCommands[r.name] {
		if r.Has(option) {
			return "the option " + option
		}
	}
	for _, stage := range documentsIn(r.Doc, "pipeline") {
		for name, spec := range rawbson.Elements(stage) {
			if slices.Contains(unstableStages, string(name)) || string(name) == "$collStats" && !onlyCounts(spec) {
				return "the stage " + string(name)
			}
		}
	}
	for _, index := range documentsIn(r.Doc, "indexes") {
		key, _ := rawbson.Lookup(index, "key").DocumentOK()
		if key == nil {
			continue
		}
		for _, kind := range rawbson.Elements(key) {
			if text, _ := kind.StringValueOK(); text == "text" {
				return "a text index"
			}
		}
	}
	return ""
}

func onlyCounts(collStats bson.RawValue) bool {
	if options, ok := collStats.DocumentOK(); ok {
		for name := range rawbson.Elements(options) {
			if string(name) != "count" {
				return false
			}
		}
	}
	return true
}

// documentsIn returns the documents in an array field. The command itself refuses whatever else is there.
func documentsIn(command bson.Raw, field string) []bson.Raw {
	f := fields.Reader{Doc: command}
	return f.Documents(field)
}
