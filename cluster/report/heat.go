package report

import (
	"cmp"
	"slices"

	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/prose"
)

// HeatMap draws where in the key space the writes fell, as time went on. Each row is a range of keys, and
// busy ranges are cut finer. So a good key gives an even wash, and a rising key a diagonal line.
func HeatMap(h *workload.History) Picture {
	h = cmp.Or(h, &workload.History{})
	const height = 192
	const title = "Writes by key range and time"
	steps := stepsOf(h)
	if len(h.Bands) == 0 || len(steps) == 0 {
		return notice(title, "No write to a sharded collection was recorded.")
	}
	shares := make([][]float64, len(h.Bands)) // of each step's writes, highest band first
	for _, in := range steps {
		var total int64
		for _, n := range in.Writes {
			total += n
		}
		for band, n := range in.Writes {
			row := len(shares) - 1 - band
			shares[row] = append(shares[row], prose.Ratio(n, total))
		}
	}
	var c canvas
	c.track(1, 0, height)
	drawShades(&c, 0, height, hot, shares, shadeOfShare)
	c.label(6, muted, "high keys")
	c.label(height-6, muted, "low keys")
	drawBandNames(&c, h, height)
	bottom := drawLegend(&c, drawTimeAxis(&c, height, h), hot, "few", "most writes")
	return Picture{title, c.finish(bottom), heatText(h, shares)}
}

// drawBandNames writes the lowest key of each band if there is room, or else of those at the quarters.
func drawBandNames(c *canvas, h *workload.History, height int) {
	bands, every := h.Bands, 1
	if len(bands)*(lineHeight-2) > height {
		every = (len(bands) + 3) / 4
	}
	for band := every; band < len(bands); band += every {
		x, side := across(0.01), plain
		if 2*band < len(bands) { // clear of a rising key's diagonal
			x, side = across(0.99), toEnd
		}
		y := height - height*band/len(bands)
		c.rule(y)
		c.text(x, y-4, side+haloed, fit(scene.KeyLabel(h.Key, bands[band].Min), plotWidth/3))
	}
}

func heatText(h *workload.History, shares [][]float64) string {
	const lines = 8
	var rows [][]string
	for group := range slices.Chunk(shares, (len(shares)+lines-1)/lines) {
		sums := make([]float64, len(group[0]))
		for _, row := range group {
			for step, share := range row {
				sums[step] += share
			}
		}
		rows = append(rows, []string{"", sparkline(sums, []rune("·░▒▓█"))})
	}
	rows[len(rows)-1][0], rows[0][0] = "low keys", "high keys"
	return columns(append(rows, timeText(h)))
}
