package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/shardarium/shardarium/internal/prose"
)

// A page gathers text for standard output.
type page struct{ strings.Builder }

const pageWidth = 100

// say adds a paragraph, wrapped to the page. An empty one adds nothing.
func (p *page) say(paragraph string) { p.wrap("", paragraph) }

// items adds indented paragraphs.
func (p *page) items(paragraphs []string) {
	for _, paragraph := range paragraphs {
		p.wrap("  ", paragraph)
	}
}

// bullets adds paragraphs that hang from a dash.
func (p *page) bullets(paragraphs []string) {
	for _, paragraph := range paragraphs {
		p.wrap("  - ", paragraph)
	}
}

// wrap adds a paragraph after a label. Its later lines are indented as far as the label reaches.
func (p *page) wrap(label, paragraph string) {
	for line := range strings.Lines(text.WrapSoft(prose.Printable(paragraph), pageWidth-len(label))) {
		p.WriteString(label + strings.TrimRight(line, " \n") + "\n")
		label = strings.Repeat(" ", len(label))
	}
}

// command adds a line to be copied, and so does not wrap it.
func (p *page) command(line string) {
	if line != "" {
		p.WriteString("    " + prose.Printable(line) + "\n")
	}
}

// heading begins a section.
func (p *page) heading(format string, args ...any) {
	p.WriteString("\n")
	p.say(fmt.Sprintf(format, args...))
}

// table adds indented columns, without lines. The first row is the header, and align has
// an l or an r for each column.
func (p *page) table(align string, rows [][]string) {
	const widestCell = 60
	t := table.NewWriter()
	t.Style().Options, t.Style().Box.PaddingLeft, t.Style().Box.PaddingRight = table.OptionsNoBordersAndSeparators, "  ", ""
	var columns []table.ColumnConfig
	for i, side := range align {
		if side == 'r' {
			columns = append(columns, table.ColumnConfig{Number: i + 1, Align: text.AlignRight})
		}
	}
	t.SetColumnConfigs(columns)
	t.SuppressTrailingSpaces()
	for _, cells := range rows {
		var row table.Row
		for _, cell := range cells {
			row = append(row, text.Snip(prose.Printable(cell), widestCell, "…"))
		}
		t.AppendRow(row)
	}
	p.WriteString(t.Render() + "\n")
}

// longTable is a table of at most so many rows, which says how many more there are.
func (p *page) longTable(align string, rows [][]string, most int) {
	p.table(align, rows[:min(len(rows), most+1)])
	if more := len(rows) - 1 - most; more > 0 {
		p.items([]string{fmt.Sprintf("… and %s more, which --json lists", humanize.Comma(int64(more)))})
	}
}

// printJSON writes one indented object to standard output.
func (con *console) printJSON(value any) error {
	encoder := json.NewEncoder(con.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
