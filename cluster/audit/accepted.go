package audit

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/prose"
)

// Accepted is a list of shapes that are known to be slow or risky, so that only a new one fails a build.
// Its file has a shape on each line, as in `shop.orders find {status: ?}`, and comments that begin with #.
type Accepted struct{ lines map[string]bool }

// lineOf prints a shape as the list has it. A field's name cannot break the line.
func lineOf(id shapeID) string {
	return tidy(prose.Printable(id.namespace + " " + id.command + " " + id.shape))
}

func tidy(line string) string { return strings.Join(strings.Fields(line), " ") }

func (a *Accepted) has(line string) bool { return a != nil && a.lines[line] }

// ReadAccepted reads a list of accepted shapes.
func ReadAccepted(path string) (*Accepted, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	accepted := &Accepted{lines: map[string]bool{}}
	scanner := bufio.NewScanner(input.Text(file))
	scanner.Buffer(nil, 16<<20)
	for number := 1; scanner.Scan(); number++ {
		line, _, _ := strings.Cut(" "+tidy(scanner.Text())+" ", " # ")
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		if words := strings.Fields(line); len(words) < 3 || !strings.Contains(line, ".") {
			return nil, fmt.Errorf("%s: %w", path, input.Refuse(number,
				"%q is not a shape; write the collection, the command and the shape, as in shop.orders find {status: ?}",
				prose.Abridged(line)))
		}
		accepted.lines[line] = true
	}
	if err := scanner.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return accepted, nil
}

// WriteAccepted writes, sorted, the lines that would accept the findings that are not accepted yet.
func (r *Report) WriteAccepted(w io.Writer) error {
	var lines []string
	for _, f := range r.Findings {
		if f.Line != "" && !f.Accepted {
			lines = append(lines, f.Line+"\n")
		}
	}
	slices.Sort(lines)
	_, err := io.WriteString(w, strings.Join(slices.Compact(lines), ""))
	return err
}

// NewScatter returns the share of the operations on sharded collections that go to every shard and are not accepted.
func (r *Report) NewScatter() float64 {
	o := r.Operations
	return prose.Ratio(o.ScatterGather-o.Accepted, o.Total-o.Unsharded)
}

// Unaccepted returns the findings that are not accepted, and are of a severity or a worse one.
func (r *Report) Unaccepted(least Severity) []Finding {
	worstFirst := []Severity{Fails, Risky, Slower}
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool {
		return f.Accepted || slices.Index(worstFirst, f.Severity) > slices.Index(worstFirst, least)
	})
}
