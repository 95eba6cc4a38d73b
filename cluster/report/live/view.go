package live

import (
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report/internal/page"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
)

// A view is one frame of the live page.
type view struct {
	// Serial lets a tab pass over a frame that a newer one has overtaken.
	Serial int64 `json:"serial"`
	// Run changes whenever the clusters or the collection are replaced.
	Run    int        `json:"run"`
	Sides  []sideView `json:"sides"`
	Notice string     `json:"notice,omitempty"`

	Play  *playView  `json:"play,omitempty"`
	Watch *watchView `json:"watch,omitempty"`
}

// A playView is the state of the controls that only [Play] has.
type playView struct {
	Setup     setup             `json:"setup"`
	Workloads []workloadChoice  `json:"workloads"`
	Versions  []cluster.Version `json:"versions"`
	Paused    bool              `json:"paused"`
	// Pace is the operations a second that were asked for, and Achieved how many the machine manages.
	Pace     float64 `json:"pace"`
	Achieved float64 `json:"achieved"`
}

type workloadChoice struct {
	Name   string   `json:"name"`
	Fields []string `json:"fields"`
	Keys   []string `json:"keys"`
	Query  string   `json:"query"`
}

type watchView struct {
	Collections []string     `json:"collections"`
	Shown       string       `json:"shown"`
	Audit       *page.Report `json:"audit,omitempty"`
}

// A sideView is one cluster's collection.
type sideView struct {
	Namespace string `json:"namespace"`
	Key       string `json:"key"`
	Clock     string `json:"clock"`
	// Scene has one frame, whose events are the latest few.
	Scene *scene.Scene `json:"scene"`
	Tiles []page.Tile  `json:"tiles"`
	// Balancer says what it will do next, or why it rests.
	Balancer string     `json:"balancer"`
	Query    *queryView `json:"query,omitempty"`
	// Last tells of the operation that a step sent.
	Last string `json:"last,omitempty"`
	// Refused tells of those that the cluster has refused.
	Refused string `json:"refused,omitempty"`

	// The tour waits on these.
	Documents  int64 `json:"documents"`
	Migrations int   `json:"migrations"`
	Failed     int   `json:"failed"`
	Jumbo      int   `json:"jumbo"`
	Compliant  bool  `json:"compliant"`
}

// A queryView is where the reader's query would go now.
type queryView struct {
	Text  string     `json:"text"`
	Route string     `json:"route"`
	Tone  scene.Tone `json:"tone,omitempty"`
	Lanes []int      `json:"lanes"`
}
