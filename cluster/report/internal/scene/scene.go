// Package scene turns a collection's chunks, shards and events into what the pages' stage draws.
//
// The stage lays the key space out from left to right and gives each shard a lane. Keys have an order but no
// distances, so an [Axis] makes a range as wide as the data in it. A [Scene] is one axis and some frames on it: a saved
// report has a frame for each step, and the live page is sent a scene of one frame several times a second.
//
// All that needs MongoDB's rules is decided here, or in the cluster. The page's scripts only draw.
package scene

// A Scene is some frames of one collection. Frames name lanes and bounds by their index.
type Scene struct {
	Lanes  []Lane  `json:"lanes"`
	Bounds []Bound `json:"bounds"`
	Ticks  []Tick  `json:"ticks,omitempty"`
	Zones  []Zone  `json:"zones,omitempty"`
	Frames []Frame `json:"frames"`
	// Holds introduces a chunk's size, as "holds" or "ends up with" do. It is empty if sizes are unknown.
	Holds string `json:"holds,omitempty"`
}

// A Lane is a shard's row or, where they are very many, that of some neighbours.
type Lane struct {
	Name   string `json:"name"`
	Colour int    `json:"colour"`
	// The rest is known only of a running cluster.
	Members  []Member `json:"members,omitempty"`
	Zones    []string `json:"zones,omitempty"`
	Draining bool     `json:"draining,omitempty"`
}

// A Member is the state of one server of a replica set.
type Member string

// The states.
const (
	Primary   Member = "primary"
	Secondary Member = "secondary"
	Stopped   Member = "stopped"
)

// A Bound is a key at which something begins or ends.
type Bound struct {
	At    float64 `json:"at"`              // from 0 to 1
	Below int64   `json:"below,omitempty"` // bytes
	Key   string  `json:"key"`
}

// A Tick is a key that may label the axis. Key is whole and as typed in the shell, so it can bound a zone.
type Tick struct {
	At    float64 `json:"at"`
	Label string  `json:"label"`
	Key   string  `json:"key"`
}

// A Span is a range of keys, between two bounds.
type Span struct {
	From int `json:"from"`
	To   int `json:"to"`
}

// A Zone is a range that must lie on certain shards.
type Zone struct {
	Span
	Name string `json:"name"`
}

// A Frame is the collection at one moment, and what led up to it.
type Frame struct {
	When    string `json:"when"`
	Summary string `json:"summary,omitempty"`
	// Blocks has four numbers for each chunk that is drawn: its two bounds, its lane, and its [Flags].
	Blocks []int `json:"blocks"`
	// Sampled is set if there are more chunks than blocks.
	Sampled bool `json:"sampled,omitempty"`

	// These have a value for each lane. Inserts are shares, and Reads count since the frame before.
	// Bytes is nil if the sizes are not known.
	Bytes   []int64   `json:"bytes"`
	Chunks  []int     `json:"chunks"`
	Orphans []int64   `json:"orphans,omitempty"`
	Inserts []float64 `json:"inserts,omitempty"`
	Reads   []int64   `json:"reads,omitempty"`
	// Hot lists the lanes with far too much of the inserts, and Full those with far too much of the data.
	Hot  []int `json:"hot,omitempty"`
	Full []int `json:"full,omitempty"`

	Dots []Dot `json:"dots,omitempty"`
	// Written is the part of the axis that has documents yet, if that is not all of it.
	Written []float64 `json:"written,omitempty"`
	Events  []Event   `json:"events,omitempty"`
	// Moving has the migrations under way.
	Moving []Event `json:"moving,omitempty"`
	Causes []Cause `json:"causes,omitempty"`
}

// Flags are warnings on a chunk.
type Flags int

// The flags.
const (
	Jumbo  Flags = 1 << iota // the balancer has flagged it
	TooBig                   // it holds a value that cannot move, and is not flagged yet
)

// A Dot is one insert.
type Dot struct {
	At      float64 `json:"at"`
	Lane    int     `json:"lane"`
	Refused bool    `json:"refused,omitempty"`
}

// A Cause points at what is to blame for a finding.
type Cause struct {
	Span
	Lane int    `json:"lane"`
	Text string `json:"text"`
}
