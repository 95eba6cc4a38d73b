package report

import (
	"strconv"
	"strings"

	"github.com/shardarium/shardarium/cluster"
)

// palette is after Okabe and Ito's, for readers without full colour vision.
var palette = []string{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8a6fd1", "#8c8c3a"}

const (
	maxLanes   = 128 // past this, neighbouring shards share a lane
	namedLanes = 20  // up to this, each is tall enough for text
)

// lanes give each shard a row of a drawing.
type lanes struct {
	shards  []cluster.ShardID
	sharing int // shards in each lane
	count   int
	pitch   int // pixels from one lane to the next
}

func atMostLanes(most int, shards []cluster.ShardID) lanes {
	sharing := max((len(shards)+most-1)/most, 1)
	return lanes{shards: shards, sharing: sharing, count: (len(shards) + sharing - 1) / sharing}
}

func newLanes(shards []cluster.ShardID) lanes {
	l := atMostLanes(maxLanes, shards)
	if l.pitch = max(400/max(l.count, 1), 4); l.named() {
		l.pitch = min(l.pitch, 36)
	}
	return l
}

// compactLanes are as low as they can be and still be read.
func compactLanes(shards []cluster.ShardID) lanes {
	l := atMostLanes(50, shards)
	if l.pitch = max(100/max(l.count, 1), 2); l.named() {
		l.pitch = 18
	}
	return l
}

func shardNames(shards []cluster.ShardShare) []cluster.ShardID {
	names := make([]cluster.ShardID, len(shards))
	for i, s := range shards {
		names[i] = s.Name
	}
	return names
}

func (l lanes) named() bool      { return l.count <= namedLanes }
func (l lanes) height() int      { return l.count * l.pitch }
func (l lanes) of(shard int) int { return shard / l.sharing }

// thinnest is the fewest columns that a chunk gets in a lane, so that it shows on a phone.
func (l lanes) thinnest() int {
	if l.named() {
		return 3
	}
	return 5
}

// thickness leaves a gap between lanes that have room for one.
func (l lanes) thickness() int { return l.pitch - (l.pitch+1)/5 }

func (l lanes) name(lane int) string { return string(l.shards[lane*l.sharing]) }

// colour goes by the number in a name such as shard3, so that a shard keeps its colour when another is removed.
func (l lanes) colour(lane int) string {
	if n, err := strconv.ParseUint(strings.TrimPrefix(l.name(lane), "shard"), 10, 16); err == nil && l.sharing == 1 {
		lane = int(n)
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
