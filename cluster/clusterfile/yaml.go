package clusterfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/prose"
)

// The file is read as a tree of nodes, which keep their lines and the order of a key's fields.

func mistake(at *yaml.Node, format string, args ...any) error {
	return mongoerr.New(mongoerr.FailedToParse, "line %d: %s", at.Line, fmt.Sprintf(format, args...))
}

func mistakeOf(at *yaml.Node, cause error) error {
	if e, ok := errors.AsType[*mongoerr.Error](cause); ok {
		return mistake(at, "%s", e.Message)
	}
	return mistake(at, "%v", cause)
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

type field struct{ name, value *yaml.Node }

// fieldsOf lists a map's entries. cure says what to write if the node is no map.
func fieldsOf(n *yaml.Node, cure string) ([]field, error) {
	n = resolved(n)
	if n.Kind != yaml.MappingNode {
		return nil, mistake(n, "%s", cure)
	}
	var fields []field
	lines := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		name := pair[0]
		if line, seen := lines[name.Value]; seen {
			return nil, mistake(name, "%s is on line %d too; remove one", prose.Abridged(name.Value), line)
		}
		lines[name.Value] = name.Line
		fields = append(fields, field{name, resolved(pair[1])})
	}
	return fields, nil
}

// namedFields reads a map that may have only some names. It leaves out those with no value.
func namedFields(n *yaml.Node, what string, names ...string) (map[string]*yaml.Node, error) {
	cure := fmt.Sprintf("%s is a map that has %s", what, strings.Join(names, ", "))
	fields, err := fieldsOf(n, cure)
	values := map[string]*yaml.Node{}
	for _, f := range fields {
		if !slices.Contains(names, f.name.Value) {
			return nil, mistake(f.name, "%q is not known here; %s; check its spelling and its indent",
				prose.Abridged(f.name.Value), cure)
		}
		if f.value.Tag != "!!null" {
			values[f.name.Value] = f.value
		}
	}
	return values, err
}

// valueOf returns a map's value under a name, or nil.
func valueOf(n *yaml.Node, name string) *yaml.Node {
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if n.Content[i].Value == name {
			return resolved(n.Content[i+1])
		}
	}
	return nil
}

// shellText returns a document as it is typed in the shell.
// The file has it as such a text, or as a map of plain values.
func shellText(n *yaml.Node) (string, error) {
	if n.Kind == yaml.ScalarNode {
		return n.Value, nil
	}
	const cure = `write a document in quotes, as in the shell: '{customerId: 1}'`
	fields, err := fieldsOf(n, cure)
	var parts []string
	for _, f := range fields {
		switch {
		case f.value.Kind != yaml.ScalarNode:
			return "", mistake(f.value, cure)
		case f.value.Value == "" && f.value.Tag == "!!null":
			parts = append(parts, f.name.Value) // to YAML, {a:1} is a name with no value
		default:
			parts = append(parts, strconv.Quote(f.name.Value)+": "+shellValue(f.value))
		}
	}
	return "{" + strings.Join(parts, ", ") + "}", err
}

var shellWord = regexp.MustCompile(`^(MinKey|MaxKey|\w+\(.*\))$`)

func shellValue(n *yaml.Node) string {
	var date time.Time
	switch {
	case n.Tag == "!!timestamp" && n.Decode(&date) == nil:
		return fmt.Sprintf("ISODate(%q)", date.Format(time.RFC3339Nano))
	case n.Tag != "!!str", n.Style == 0 && shellWord.MatchString(n.Value):
		return n.Value
	}
	return strconv.Quote(n.Value)
}
