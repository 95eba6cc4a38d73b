package prose

import (
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Count prints a number of things: "1 chunk", "2,048 chunks".
func Count[N int | int64](n N, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

// Ratio divides, and takes a part of nothing to be no share.
func Ratio(part, whole int64) float64 { return float64(part) / float64(max(whole, 1)) }

// Rounded prints a positive number whole, or to two digits if it is small.
func Rounded(x float64) string {
	if x < 10 || x > 1e15 {
		return strconv.FormatFloat(x, 'g', 2, 64)
	}
	return humanize.Comma(int64(x + 0.5))
}

// Roughly prints a duration in one unit.
func Roughly(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= 2*day:
		return Count(int64(d.Round(day)/day), "day")
	case d >= 2*time.Hour:
		return Count(int64(d.Round(time.Hour)/time.Hour), "hour")
	case d >= 2*time.Minute:
		return Count(int64(d.Round(time.Minute)/time.Minute), "minute")
	}
	seconds := Rounded(d.Seconds())
	if seconds == "1" {
		return "1 second"
	}
	return seconds + " seconds"
}
