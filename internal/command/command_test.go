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
