package report

import (
	"encoding/xml"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/internal/prose"
)

// A drawing is SVG shapes. Across, it measures in shares of the plot's width, and down, in pixels.
// Row labels hang in a gutter to the left of 0.
type drawing struct {
	height int
	shapes string
}

// In pixels.
const (
	gutter      = 68
	lineHeight  = 18
	letterWidth = 7 // a generous mean, since the font is the reader's
)

// Attributes of text.
const (
	plain   = ""
	muted   = ` opacity=".72"`
	bold    = ` font-weight="600"`
	toEnd   = ` text-anchor="end"`
	centred = ` text-anchor="middle"`
	haloed  = ` stroke="#fff" stroke-width="3" stroke-linejoin="round" paint-order="stroke"`
)

// Colours other than the shards'.
const (
	hot  = "#d9480f"
	cool = "#1c7ed6"
)

// A length is an SVG attribute's value.
type length string

func pixels(n int) length         { return length(strconv.Itoa(n)) }
func across(share float64) length { return length(decimal(100*share) + "%") }

func decimal(x float64) string { return strconv.FormatFloat(math.Round(100*x)/100, 'f', -1, 64) }

// A canvas gathers a drawing. Text reaches the markup only through escape.
type canvas struct{ strings.Builder }

func (c *canvas) printf(format string, args ...any) { fmt.Fprintf(c, format, args...) }

func (c *canvas) finish(height int) drawing { return drawing{height, c.String()} }

func (c *canvas) text(x length, baseline int, attributes, text string) {
	c.printf(`<text x="%s" y="%d"%s>%s</text>`+"\n", x, baseline, attributes, escape(text))
}

// label writes in the gutter, level with y.
func (c *canvas) label(y int, attributes, text string) {
	c.text(pixels(-8), y+4, toEnd+attributes, fit(text, gutter-4))
}

func (c *canvas) rect(from, width float64, y, height int, attributes string) {
	c.printf(`<rect x="%s" y="%d" width="%s" height="%d"%s/>`+"\n", across(from), y, across(width), height, attributes)
}

// track is the faint ground of a lane.
func (c *canvas) track(span float64, y, height int) { c.rect(0, span, y, height, ` opacity=".05"`) }

func (c *canvas) rule(y int) { c.rect(0, 1, y, 1, ` opacity=".2"`) }

func (c *canvas) tick(at float64, y, height int) {
	c.printf(`<line x1="%s" x2="%[1]s" y1="%d" y2="%d" stroke="currentColor" opacity=".5"/>`+"\n", across(at), y, y+height)
}

// stretched lets draw work on a grid of columns and rows that is stretched over the whole width.
func (c *canvas) stretched(y, height, columns, rows int, draw func()) {
	c.printf(`<svg y="%d" width="100%%" height="%d" viewBox="0 0 %d %d" preserveAspectRatio="none">`+"\n", y, height,
		columns, rows)
	draw()
	c.WriteString("</svg>\n")
}

// ends writes a label at each end of a line.
func (c *canvas) ends(baseline int, left, right string) {
	c.text(across(0), baseline, muted, left)
	c.text(across(1), baseline, muted+toEnd, right)
}

func fill(colour string) string { return ` fill="` + colour + `"` }

// escape makes any bytes safe as XML or HTML text, or as an attribute's value.
func escape(text string) string {
	var safe strings.Builder
	_ = xml.EscapeText(&safe, []byte(prose.Printable(text))) // a strings.Builder cannot fail
	return safe.String()
}

// fit cuts the middle out of text that is wider than so many pixels. Names and keys often differ only at the end.
func fit(text string, width int) string {
	return scene.Brief(prose.Printable(text), width/letterWidth)
}

// brief keeps a long value or name to a line or two.
func brief(text string) string { return fit(text, 120*letterWidth) }
