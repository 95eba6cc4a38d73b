package conformance

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
)

// A Transcript is a header line followed by one step a line.
type Transcript struct {
	Header
	Steps []Step
}

// A Header describes the cluster that a transcript needs.
type Header struct {
	Versions    []string `json:"versions"` // of MongoDB, on which it is recorded
	Shards      int      `json:"shards"`
	Spare       int      `json:"spare,omitempty"`
	ChunkSizeMB int      `json:"chunkSizeMB,omitempty"`
}

// A Step sets one field of the first group; the second group qualifies it.
type Step struct {
	line int

	Case     string          `json:"case,omitempty"`
	Admin    json.RawMessage `json:"admin,omitempty"`
	Run      json.RawMessage `json:"run,omitempty"`
	Route    json.RawMessage `json:"route,omitempty"`
	Hash     json.RawMessage `json:"hash,omitempty"`
	Load     *Load           `json:"load,omitempty"`
	AddShard int             `json:"addShard,omitempty"`
	Settle   bool            `json:"settle,omitempty"`
	WaitMs   int             `json:"waitMs,omitempty"`
	Chunks   string          `json:"chunks,omitempty"`
	Take     int             `json:"take,omitempty"`

	DB      string   `json:"db,omitempty"`
	Keep    []string `json:"keep,omitempty"`
	Scan    bool     `json:"scan,omitempty"`
	Types   bool     `json:"types,omitempty"`
	Session string   `json:"session,omitempty"`
	Cursor  string   `json:"cursor,omitempty"`
	Only    []string `json:"only,omitempty"`
	Compare string   `json:"compare,omitempty"`
	Slack   Slack    `json:"slack,omitzero"`

	Want  *want              `json:"want,omitempty"`  // where all versions agree
	Wants PerVersion[*want]  `json:"wants,omitempty"` // where they do not
	Fails PerVersion[string] `json:"fails,omitempty"` // why the simulator is known to disagree
}

// Read reads the transcript in a file.
func Read(path string) (*Transcript, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	t := &Transcript{}
	for i, line := range bytes.Split(bytes.TrimSpace(text), []byte("\n")) {
		var into any = &t.Header
		if i > 0 {
			t.Steps = append(t.Steps, Step{line: i + 1})
			into = &t.Steps[i-1]
		}
		d := json.NewDecoder(bytes.NewReader(line))
		d.DisallowUnknownFields()
		if err := d.Decode(into); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	if len(t.Versions) == 0 {
		return nil, errors.New(`line 1 must list "versions"`)
	}
	if len(t.Steps) == 0 || t.Steps[0].Case == "" {
		return nil, errors.New(`line 2 must be a "case"`)
	}
	return t, nil
}

// Write writes the transcript to a file.
func (t *Transcript) Write(path string) error {
	text := append(toJSON(t.Header), '\n')
	for _, s := range t.Steps {
		text = append(append(text, toJSON(s)...), '\n')
	}
	return os.WriteFile(path, text, 0o644)
}

// toJSON encodes values that this program built, so it cannot fail.
func toJSON(v any) json.RawMessage {
	var b bytes.Buffer
	e := json.NewEncoder(&b)
	e.SetEscapeHTML(false)
	if err := e.Encode(v); err != nil {
		panic(err)
	}
	return bytes.TrimSpace(b.Bytes())
}
