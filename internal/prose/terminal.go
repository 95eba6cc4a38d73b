package prose

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// Printable spells out the characters that could steer a terminal or reorder a line. All text from a file passes through it.
func Printable(raw string) string {
	var safe strings.Builder
	for _, r := range raw {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Bar draws a share from 0 to 1, in eighths of a character, padded to a width.
func Bar(share float64, width int) string {
	eighths := int(math.Ceil(min(max(share, 0), 1) * float64(8*width)))
	drawn := strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
	return fmt.Sprintf("%-*s", width, drawn)
}
