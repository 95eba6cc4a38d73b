package prose

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestPercentNeedsNoExponent(t *testing.T) {
	for share, want := range map[float64]string{0: "0%", 1e-10: "<0.01%", 0.0001: "0.01%", 0.042: "4.2%", 0.5: "50%"} {
		assert.Equal(t, want, Percent(share))
	}
}

func TestRoughlyUsesOneUnit(t *testing.T) {
	for d, want := range map[time.Duration]string{
		time.Second: "1 second", 1500 * time.Millisecond: "1.5 seconds", 90 * time.Minute: "90 minutes", 50 * time.Hour: "2 days",
	} {
		assert.Equal(t, want, Roughly(d))
	}
}

func TestPrintableSpellsOutControls(t *testing.T) {
	assert.Equal(t, `é\x1b[2J\n\u009b\u202e�`, Printable("é\x1b[2J\n\u009b\u202e\xff"))
}
