package clustertest

import (
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A history is what a failure prints. Its lines are formatted only then.
type history struct {
	options cluster.Options
	lines   []line
	steps   int
}

func (h *history) String() string {
	var text strings.Builder
	o := h.options
	fmt.Fprintf(&text, "history on MongoDB %s (Shards %d, Members %d, ChunkSize %d, OrphanDelay %v, MigrationRate %d, Seed %d):",
		o.Version, o.Shards, o.Members, o.ChunkSize, max(o.OrphanDelay, 0), o.MigrationRate, o.Seed)
	for i, l := range h.lines {
		fmt.Fprintf(&text, "\n%3d. %v", i+1, l)
	}
	return text.String()
}

type line struct {
	prefix, format string
	args           []any
	refusal        error
}

// String prints documents as the shell does.
func (l line) String() string {
	args := slices.Clone(l.args)
	for i, arg := range args {
		switch arg.(type) {
		case bson.D, bson.M, bson.Raw, bson.RawValue, []bson.D, []bson.Raw, []bson.RawValue:
			if value, err := rawbson.ValueOf(arg); err == nil {
				args[i] = rawbson.Format(value)
			}
		}
	}
	text := l.prefix + fmt.Sprintf(l.format, args...)
	if l.refusal != nil {
		text += " → " + l.refusal.Error()
	}
	return text
}

// A chain is the optional parts of a line.
type chain []line

func (c *chain) add(present bool, format string, args ...any) *chain {
	if present {
		*c = append(*c, line{format: format, args: args})
	}
	return c
}

func (c chain) String() (text string) {
	for _, part := range c {
		text += part.String()
	}
	return text
}
