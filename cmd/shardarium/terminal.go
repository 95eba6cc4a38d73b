package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"

	"github.com/shardarium/shardarium/internal/bytesize"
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

func (p *page) wrap(indent, paragraph string) {
	for line := range strings.Lines(text.WrapSoft(prose.Printable(paragraph), pageWidth-len(indent))) {
		p.WriteString(indent + strings.TrimRight(line, " \n") + "\n")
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

// printJSON writes one indented object to standard output.
func (con *console) printJSON(value any) error {
	encoder := json.NewEncoder(con.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// A progress is one line on standard error that redraws itself. It shows only on a terminal, and only for work that takes a while.
type progress struct {
	mu    sync.Mutex
	out   io.Writer // nil if there is no terminal, or once cleared
	label string
	next  time.Time
}

const redrawEvery = 200 * time.Millisecond

func (con *console) progress(label string) *progress {
	p := &progress{label: label, next: time.Now().Add(redrawEvery)}
	if file, ok := con.err.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.out = file
	}
	return p
}

// show draws how much is done. Without a total, done counts bytes.
func (p *progress) show(done, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.out == nil || time.Now().Before(p.next) {
		return
	}
	p.next = time.Now().Add(redrawEvery)
	state := bytesize.Format(done)
	if share := float64(done) / float64(total); total > 0 {
		state = fmt.Sprintf("%s %3.0f%%", prose.Bar(share, 20), 100*share)
	}
	p.draw(p.label + " " + state)
}

// clear wipes the line for good.
func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.out != nil {
		p.draw("")
	}
	p.out = nil
}

func (p *progress) draw(line string) { fmt.Fprintf(p.out, "\r%-60s\r", line) }
