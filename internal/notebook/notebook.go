// Package notebook turns a lesson's program into a notebook for GoNB, Jupyter's Go kernel, and
// runs a notebook's cells as that kernel would.
//
// GoNB compiles each cell as a program of its own. Declarations carry over from earlier cells, and
// values do not. So a lesson is a list of steps that share only declarations, and each step
// becomes a cell. [FromProgram] says how a lesson is laid out.
package notebook

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A Notebook is the part of nbformat 4.5 that the lessons use.
type Notebook struct {
	Cells       []Cell   `json:"cells"`
	Metadata    metadata `json:"metadata"`
	Format      int      `json:"nbformat"`
	FormatMinor int      `json:"nbformat_minor"`
}

type metadata struct {
	Kernel   map[string]string `json:"kernelspec"`
	Language map[string]string `json:"language_info"`
}

// A Kind says what a cell holds.
type Kind string

// The kinds of cell.
const (
	Markdown Kind = "markdown"
	Code     Kind = "code"
)

// A Cell is prose or code. The format demands Count and Outputs of code, and forbids them on prose.
type Cell struct {
	Kind     Kind     `json:"cell_type"`
	Count    int      `json:"execution_count,omitzero"`
	ID       string   `json:"id"`
	Metadata struct{} `json:"metadata"`
	Outputs  []Output `json:"outputs,omitzero"`
	Source   Lines    `json:"source"`
}

// An Output is printed text, or a picture.
type Output struct {
	Data     map[string]Lines `json:"data,omitzero"`
	Metadata *struct{}        `json:"metadata,omitzero"`
	Name     string           `json:"name,omitzero"`
	Type     string           `json:"output_type"`
	Text     Lines            `json:"text,omitzero"`
}

// Lines is text as notebooks store it: each line with its line break, so that changes make short diffs.
type Lines []string

func linesOf(text string) Lines { return slices.Collect(strings.Lines(text)) }

func (l Lines) String() string { return strings.Join(l, "") }

func empty() *Notebook {
	return &Notebook{Format: 4, FormatMinor: 5, Metadata: metadata{
		Kernel:   map[string]string{"name": "gonb", "display_name": "Go (gonb)", "language": "go"},
		Language: map[string]string{"name": "go", "file_extension": ".go", "mimetype": "text/x-go"},
	}}
}

func (n *Notebook) add(kind Kind, source string) {
	cell := Cell{Kind: kind, ID: fmt.Sprintf("cell-%d", len(n.Cells)+1), Source: linesOf(source)}
	if kind == Code {
		cell.Count, cell.Outputs = len(n.CodeCells())+1, []Output{}
	}
	n.Cells = append(n.Cells, cell)
}

// CodeCells returns the cells that can be run, in order.
func (n *Notebook) CodeCells() []*Cell {
	var cells []*Cell
	for i := range n.Cells {
		if n.Cells[i].Kind == Code {
			cells = append(cells, &n.Cells[i])
		}
	}
	return cells
}

// File returns the contents of an .ipynb file, indented as Jupyter saves it.
func (n *Notebook) File() ([]byte, error) {
	var file bytes.Buffer
	encoder := json.NewEncoder(&file)
	encoder.SetIndent("", " ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(n)
	return file.Bytes(), err
}

// Store replaces a cell's outputs with what it printed, and then the HTML that it displayed.
//
// That HTML must be an SVG in a div, as report.Show sends it. It is stored as an image and not as
// HTML, because viewers prefer HTML when there are both, and code hosts strip the SVG out of it.
func (c *Cell) Store(printed string, displayed []string) error {
	c.Outputs = []Output{}
	if printed != "" {
		c.Outputs = append(c.Outputs, Output{Type: "stream", Name: "stdout", Text: linesOf(printed)})
	}
	for _, html := range displayed {
		if !strings.HasPrefix(html, "<div><svg ") || !strings.HasSuffix(html, "</div>") {
			return fmt.Errorf("%s displays %.40q, which is not an SVG in a div", c.ID, html)
		}
		svg := html[len("<div>") : len(html)-len("</div>")]
		c.Outputs = append(c.Outputs, Output{Type: "display_data", Metadata: &struct{}{}, Data: map[string]Lines{"image/svg+xml": linesOf(svg)}})
	}
	return nil
}
