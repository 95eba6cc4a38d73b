package report

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/prose"
)

// The heat map and the series both draw a history step by step, with these shades and this time axis.

// stepsOf leaves out the opening interval, in which nothing happens.
func stepsOf(h *workload.History) []workload.Interval { return h.Intervals[min(1, len(h.Intervals)):] }

// shades is how many there are above none.
const shades = 6

// shadeOfShare darkens with each doubling from a thirty-second up. The scale is fixed, so heat maps can be compared.
func shadeOfShare(share float64) int {
	if share <= 0 {
		return 0
	}
	return min(max(shades+1+int(math.Floor(math.Log2(share))), 1), shades)
}

func shadeOfPeak(share float64) int { return int(math.Ceil(min(share, 1) * shades)) }

func opacity(shade int) string { return decimal(float64(shade) / shades) }

// drawShades draws rows of cells as one path for each shade, joining neighbours that are alike.
func drawShades(c *canvas, y, height int, colour string, rows [][]float64, shadeOf func(float64) int) {
	var paths [shades + 1]strings.Builder
	for r, row := range rows {
		for from, to := 0, 0; from < len(row); from = to {
			shade := shadeOf(row[from])
			for to < len(row) && shadeOf(row[to]) == shade {
				to++
			}
			fmt.Fprintf(&paths[shade], "M%d %dh%d", from, r, to-from)
		}
	}
	c.stretched(y, height, len(rows[0]), len(rows), func() {
		for shade := 1; shade <= shades; shade++ {
			if paths[shade].Len() > 0 {
				c.printf(
					`<path transform="translate(0 .5)" shape-rendering="crispEdges" stroke="%s" opacity="%s" d="%s"/>`+"\n",
					colour, opacity(shade), &paths[shade])
			}
		}
	})
}

func drawLegend(c *canvas, y int, colour, least, most string) (bottom int) {
	const swatch = 12
	c.label(y+10, muted, least)
	for shade := 1; shade <= shades; shade++ {
		c.printf(`<rect x="%d" y="%d" width="%d" height="10" fill="%s" opacity="%s"/>`+"\n", (shade-1)*swatch, y+5,
			swatch, colour, opacity(shade))
	}
	c.text(pixels(shades*swatch+8), y+14, muted, most)
	return y + lineHeight
}

// drawTimeAxis gives each step the same width, and so labels the times at which some end.
func drawTimeAxis(c *canvas, y int, h *workload.History) (bottom int) {
	steps := len(h.Intervals) - 1
	c.ends(y+lineHeight, "start", endLabel(h))
	for quarter := 1; quarter < 4 && steps >= 4; quarter++ {
		step := quarter * steps / 4
		at := float64(step) / float64(steps)
		c.tick(at, y, 5)
		c.text(across(at), y+lineHeight, muted+centred, timeLabel(h, step))
	}
	return y + lineHeight + 4
}

func elapsed(h *workload.History, step int) time.Duration {
	return h.Intervals[step].End.Sub(h.Intervals[0].Start)
}

// timeLabel counts steps if the clock never moved.
func timeLabel(h *workload.History, step int) string {
	if elapsed(h, len(h.Intervals)-1) == 0 {
		return fmt.Sprint("step ", step)
	}
	return briefly(elapsed(h, step))
}

func briefly(d time.Duration) string {
	return strings.NewReplacer(" seconds", " s", " second", " s", " minutes", " min").Replace(prose.Roughly(d))
}

// endLabel keeps an axis even where the last step is a long wait for the balancer to rest.
func endLabel(h *workload.History) string {
	last := len(h.Intervals) - 1
	if last > 4 && elapsed(h, last)-elapsed(h, last-1) > 2*elapsed(h, last-1)/time.Duration(last-1) {
		return timeLabel(h, last-1) + "+"
	}
	return timeLabel(h, last)
}

// sparkline draws shares from 0 to 1 in stripWidth characters. The first mark is for none.
func sparkline(shares []float64, marks []rune) string {
	line := make([]rune, stripWidth)
	for i := range line {
		from := i * len(shares) / stripWidth
		group := shares[from:max((i+1)*len(shares)/stripWidth, from+1)]
		line[i] = marks[int(math.Ceil(min(highest(group), 1)*float64(len(marks)-1)))]
	}
	return string(line)
}

func timeText(h *workload.History) []string {
	return []string{"", textEnds("start", endLabel(h), stripWidth)}
}
