package report

import (
	"github.com/shardarium/shardarium/cluster"
)

// palette is after Okabe and Ito's, for readers without full colour vision. Lanes take its colours in turn.
var palette = []string{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8a6fd1", "#8c8c3a"}

func laneColour(lane int) string { return palette[lane%len(palette)] }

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

func newLanes(shards []cluster.ShardID) lanes {
	l := lanes{shards: shards, sharing: max((len(shards)+maxLanes-1)/maxLanes, 1)}
	l.count = (len(shards) + l.sharing - 1) / l.sharing
	if l.pitch = max(400/max(l.count, 1), 4); l.named() {
		l.pitch = min(l.pitch, 30)
	}
	return l
}

// compact makes the lanes as low as they can be and still be read.
func (l lanes) compact() lanes {
	if l.pitch = max(200/max(l.count, 1), 2); l.named() {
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

// thickness leaves a gap between lanes that have room for one.
func (l lanes) thickness() int { return l.pitch - l.pitch/5 }

func (l lanes) name(lane int) string { return string(l.shards[lane*l.sharing]) }

// peaks returns each lane's highest value, of those of its shards.
func (l lanes) peaks(value func(shard int) float64) []float64 {
	peaks := make([]float64, l.count)
	for i := range l.shards {
		peaks[l.of(i)] = max(peaks[l.of(i)], value(i))
	}
	return peaks
}

// draw adds the lanes' names and grounds. Thin lanes are named and striped in groups.
func (l lanes) draw(c *canvas, top int) {
	if l.named() {
		for lane := range l.count {
			c.track(top+lane*l.pitch, l.thickness())
			c.label(top+lane*l.pitch+l.thickness()/2, plain, l.name(lane))
		}
		return
	}
	step := 5
	for step*l.pitch < 36 {
		step *= 2
	}
	for lane := 0; lane < l.count; lane += step {
		if lane/step%2 == 0 {
			c.track(top+lane*l.pitch, min(step, l.count-lane)*l.pitch)
		}
		c.label(top+lane*l.pitch+l.pitch/2, plain, l.name(lane))
	}
}
