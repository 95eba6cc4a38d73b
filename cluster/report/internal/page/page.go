// Package page writes the HTML pages. A page is a few lines of markup, its content as JSON, and the modules of
// the folder web, which draw that content. The saved reports and the live page share those modules.
//
// A [Report] is made of a few kinds of [Section], so a new report needs no new script.
// Every string is shown as text. Those in braces or backquotes are set as code.
package page

import "github.com/shardarium/shardarium/cluster/report/internal/scene"

// A Report opens on its findings, and goes on to the evidence.
type Report struct {
	Subject  string     `json:"subject"`
	Headline string     `json:"headline"`
	Tone     scene.Tone `json:"tone,omitempty"`
	Setting  []string   `json:"setting,omitempty"`
	Findings []Finding  `json:"findings,omitempty"`
	// FirstFindings is how many are shown before the rest are folded away, if it is not the usual three.
	FirstFindings int `json:"firstFindings,omitempty"`
	// Assumptions are what the findings rest on. They stand beside them.
	Assumptions []string  `json:"assumptions,omitempty"`
	Tiles       []Tile    `json:"tiles,omitempty"`
	Sections    []Section `json:"sections,omitempty"`
	// Still is an SVG document, with its text escaped, for a reader without scripts.
	Still string `json:"-"`
}

// A Finding says what happened, why, and what to do.
type Finding struct {
	Tone scene.Tone `json:"tone,omitempty"`
	What string     `json:"what"`
	Why  string     `json:"why"`
	Do   string     `json:"do"`
	// Command does it, where one command can.
	Command string `json:"command,omitempty"`
	// Example is one of an application's operations, and Origin says who sent it.
	Example string `json:"example,omitempty"`
	Origin  string `json:"origin,omitempty"`
}

// A Tile is one of the few figures that sum up a page.
type Tile struct {
	Value  string     `json:"value"`
	Name   string     `json:"name"`
	Remark string     `json:"remark,omitempty"`
	Tone   scene.Tone `json:"tone,omitempty"`
}

// A Section has a title, and whichever of the other parts are set.
type Section struct {
	Title string `json:"title"`
	Lead  string `json:"lead,omitempty"`
	// Folded hides it until it is asked for.
	Folded bool `json:"folded,omitempty"`

	Film       *Film       `json:"film,omitempty"`
	Charts     []Chart     `json:"charts,omitempty"`
	Table      *Table      `json:"table,omitempty"`
	Comparison *Comparison `json:"comparison,omitempty"`
	Sentences  []string    `json:"sentences,omitempty"`
	// Code is shown as it is, with a button that copies it.
	Code string `json:"code,omitempty"`
}

// A Film is a scene with a player, and charts with a column for each frame.
type Film struct {
	Scene *scene.Scene `json:"scene"`
	// Opening is the frame that shows first.
	Opening int     `json:"opening"`
	Caption string  `json:"caption"`
	Charts  []Chart `json:"charts,omitempty"`
}

// A Chart has a value for each row and step.
type Chart struct {
	Title string `json:"title"`
	Lead  string `json:"lead,omitempty"`
	Unit  Unit   `json:"unit"`
	// Lanes are the rows, or else Bands are: ranges of keys, the highest first.
	Lanes []scene.Lane `json:"lanes,omitempty"`
	Bands []string     `json:"bands,omitempty"`
	Steps []string     `json:"steps"`
	// Values are by step, and then by row. A step may have none. Peak fills a row.
	Values [][]float64 `json:"values"`
	Peak   float64     `json:"peak"`
}

// A Unit says how to print a chart's values.
type Unit string

// The units.
const (
	Bytes Unit = "bytes"
	Share Unit = "share"
)

// A Table can be sorted by any column. A long one shows its first rows, and the rest when asked.
type Table struct {
	Columns []string `json:"columns"`
	Rows    [][]Cell `json:"rows"`
	// Lanes names the parts of a cell's Reach.
	Lanes []string `json:"lanes,omitempty"`
	// Beyond says where to find the rows that the page has no room for.
	Beyond string `json:"beyond,omitempty"`
}

// A Cell is text, with a figure and a small picture if they are set.
type Cell struct {
	Text string     `json:"text"`
	Note string     `json:"note,omitempty"`
	Tone scene.Tone `json:"tone,omitempty"`
	// Order is what the cell sorts by, in place of its text.
	Order *float64 `json:"order,omitempty"`
	// Bar is a share to draw, and Even where to mark an even one.
	Bar  *float64 `json:"bar,omitempty"`
	Even float64  `json:"even,omitempty"`
	// Reach has, for each lane, the share of some queries that reach it.
	Reach []float64 `json:"reach,omitempty"`
}

// A Comparison ranks some choices, and sets any two or three side by side.
type Comparison struct {
	// Ranking has a row for each choice.
	Ranking Table    `json:"ranking"`
	Choices []Choice `json:"choices"`
	// Opening lists the choices that are compared at first.
	Opening []int `json:"opening"`
}

// A Choice is one of the things compared. Facts with one name share a row, which is hidden while they agree.
type Choice struct {
	Name   string  `json:"name"`
	Facts  []Fact  `json:"facts"`
	Charts []Chart `json:"charts,omitempty"`
}

// A Fact is one thing known of a choice.
type Fact struct {
	Name string `json:"name"`
	Cell
	// Class, if it is set, is compared in place of the text.
	Class string `json:"class,omitempty"`
}
