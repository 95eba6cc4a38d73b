// Package prose fits numbers and values into sentences.
package prose

import (
	"fmt"
	"strings"
)

// Percent prints a share from 0 to 1 as a whole percentage, or to two digits if it is under a tenth.
func Percent(share float64) string {
	switch {
	case share > 0 && share < 0.0001:
		return "<0.01%"
	case share < 0.095:
		return fmt.Sprintf("%.2g%%", 100*share)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// Abridged keeps a long value from swamping a sentence.
func Abridged(text string) string {
	if short := fmt.Sprintf("%.60s", text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

// FirstFew lists at most so many names, each abridged, and shows if there are more.
func FirstFew(names []string, most int) string {
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, Abridged(name))
	}
	if len(names) > most {
		shown = append(shown, "…")
	}
	return strings.Join(shown, ", ")
}
