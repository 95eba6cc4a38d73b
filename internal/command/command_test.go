package command

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPanicIsAnErrorOfOneCommand(t *testing.T) {
	commands["explode"] = func(*request) action { panic("boom") }
	defer delete(commands, "explode")
	r := newRig(t)
	assert.Contains(t, r.refused("t", `{explode: "c"}`, 1), "boom")
	r.ok("t", `{count: "c"}`)
}

// The names are those in the table of error codes that mongod 8.0.23 carries.
func TestARefusalHasMongoDBsCodeName(t *testing.T) {
	r := newRig(t)
	for _, c := range []struct{ database, command, name string }{
		{"t", `{create: "v", viewOn: "v"}`, "GraphContainsCycle"},
		{"T", `{create: "c"}`, "DatabaseDifferCase"},
		{"t", `{distinct: "c"}`, "IDLFailedToParse"},
		{"t", `{aggregate: "c", pipeline: [{$out: "c"}], cursor: {}}`, "NamespaceCannotBeSharded"},
		{"admin", `{killOp: 1}`, "Location50759"},
	} {
		assert.Equal(t, c.name, r.run(c.database, c.command).Lookup("codeName").StringValue(), c.command)
	}
}
