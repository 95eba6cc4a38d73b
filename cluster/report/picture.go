package report

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/shardarium/shardarium/internal/prose"
)

// A Picture is a titled drawing. It is a snapshot: later changes to the cluster do not alter it.
type Picture struct {
	// Title stands above the drawing. Set it to your own words if you like.
	Title string

	drawing
	text string
}

// Titled returns the picture under another title.
func (p Picture) Titled(title string) Picture {
	p.Title = title
	return p
}

// The measures of a picture that stands alone, in pixels.
const (
	cardWidth   = 720
	cardMargin  = 18
	titleHeight = 30
	plotWidth   = cardWidth - 2*cardMargin - gutter
)

// SVG returns the picture as an SVG document with no script, style sheet or link.
// It has its own light background, so it reads on a dark page too.
func (p Picture) SVG() string {
	const left, top = cardMargin + gutter, cardMargin + titleHeight
	height := top + p.height + cardMargin
	var c canvas
	c.printf(
		`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" `+
			`role="img" aria-label="%s" `,
		cardWidth,
		height,
		escape(p.Title),
	)
	c.WriteString(
		`font-family="system-ui,Helvetica,Arial,sans-serif" font-size="12" color="#1f2328" fill="currentColor">` + "\n")
	c.printf(`<rect x=".5" y=".5" width="%d" height="%d" rx="8" fill="#fff" stroke="#d0d7de"/>`+"\n", cardWidth-1,
		height-1)
	c.text(pixels(cardMargin), cardMargin+14, ` font-size="15"`+bold, fit(p.Title, (cardWidth-2*cardMargin)*12/15))
	c.printf(`<svg x="%d" y="%d" width="%d" height="%d" overflow="visible">`+"\n", left, top, plotWidth, p.height)
	return c.String() + p.shapes + "</svg>\n</svg>\n"
}

// String returns the picture as a few lines of text, for a terminal.
func (p Picture) String() string { return prose.Printable(p.Title) + "\n" + p.text }

// notice is a picture of nothing, which says why.
func notice(title, why string) Picture {
	var c canvas
	c.text(pixels(-gutter), 12, muted, why)
	return Picture{title, c.finish(18), "  " + why}
}

// How many characters a bar and a strip take in the text form.
const (
	barWidth   = 24
	stripWidth = 60
)

// columns lines up rows of cells, indented.
func columns(rows [][]string) string {
	var table strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(w, "\t", prose.Printable(prose.Abridged(cell)))
		}
		fmt.Fprintln(w)
	}
	_ = w.Flush() // a strings.Builder cannot fail
	var lines []string
	for line := range strings.Lines(table.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return strings.Join(lines, "\n")
}
