package report

import (
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
)

// palette is after Okabe and Ito's, for readers without full colour vision.
var palette = []string{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8a6fd1", "#8c8c3a"}

// namedLanes is how many lanes are each tall enough for text.
const namedLanes = 20

// lanes give each shard a row of a drawing.
type lanes struct {
	shards  []cluster.ShardID
	sharing int // shards in each lane
	count   int
	pitch   int // pixels from one lane to the next
}

func newLanes(shards []cluster.ShardID) lanes {
	sharing := scene.Sharing(len(shards))
	l := lanes{shards: shards, sharing: sharing, count: (len(shards) + sharing - 1) / sharing}
	l.pitch = max(400/max(l.count, 1), 4)
	if l.named() {
		l.pitch = min(l.pitch, 36)
	}
	return l
}

func (l lanes) named() bool      { return l.count <= namedLanes }
func (l lanes) height() int      { return l.count * l.pitch }
func (l lanes) of(shard int) int { return shard / l.sharing }

// thinnest is the fewest columns that a chunk gets in a lane. Among thin lanes, more would hide a large chunk's size.
func (l lanes) thinnest() int {
	if l.named() {
		return 3
	}
	return 1
}

// thickness leaves a gap between lanes that have room for one.
func (l lanes) thickness() int { return l.pitch - (l.pitch+1)/5 }

func (l lanes) name(lane int) string { return string(l.shards[lane*l.sharing]) }

func (l lanes) colour(lane int) string {
	if l.sharing == 1 {
		lane = scene.Colour(l.shards[lane], lane)
	}
	return palette[lane%len(palette)]
}

// peaks returns each lane's highest value, of those of its shards.
func (l lanes) peaks(value func(shard int) float64) []float64 {
	peaks := make([]float64, l.count)
	for i := range l.shards {
		peaks[l.of(i)] = max(peaks[l.of(i)], value(i))
	}
	return peaks
}

// draw adds the lanes' names and grounds. The grounds span a share of the width.
// Thin lanes are named and ruled off in groups.
func (l lanes) draw(c *canvas, top int, span float64) {
	if l.named() {
		for lane := range l.count {
			c.track(span, top+lane*l.pitch, l.thickness())
			c.label(top+lane*l.pitch+l.thickness()/2, plain, l.name(lane))
		}
		return
	}
	c.track(span, top, l.height())
	step := 10
	for step*l.pitch < 20 {
		step *= 2
	}
	for lane := 0; lane < l.count; lane += step {
		c.rule(top + lane*l.pitch - 1)
		c.label(top+lane*l.pitch+l.pitch/2, plain, l.name(lane))
	}
}
