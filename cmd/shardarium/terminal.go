package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/term"

	"github.com/shardarium/shardarium/internal/bytesize"
)

// printable spells out the characters that could steer a terminal or reorder a line. All text from a file passes through it.
func printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// printJSON writes one indented object to standard output.
func (con *console) printJSON(value any) error {
	encoder := json.NewEncoder(con.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// bar draws a share from 0 to 1, in eighths of a character, padded to a width.
func bar(share float64, width int) string {
	eighths := int(math.Ceil(min(max(share, 0), 1) * float64(8*width)))
	drawn := strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
	return fmt.Sprintf("%-*s", width, drawn)
}

// A progress is one line on standard error that redraws itself. It shows only on a terminal, and only for work that takes a while.
type progress struct {
	mu    sync.Mutex
	out   io.Writer // nil if there is no terminal, or once cleared
	label string
	next  time.Time
}

const redrawEvery = 200 * time.Millisecond

func (con *console) progress(label string) *progress {
	p := &progress{label: label, next: time.Now().Add(redrawEvery)}
	if file, ok := con.err.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.out = file
	}
	return p
}

// show draws how much is done. Without a total, done counts bytes.
func (p *progress) show(done, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.out == nil || time.Now().Before(p.next) {
		return
	}
	p.next = time.Now().Add(redrawEvery)
	state := bytesize.Format(done)
	if share := float64(done) / float64(total); total > 0 {
		state = fmt.Sprintf("%s %3.0f%%", bar(share, 20), 100*share)
	}
	p.draw(p.label + " " + state)
}

// clear wipes the line for good.
func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.out != nil {
		p.draw("")
	}
	p.out = nil
}

func (p *progress) draw(line string) { fmt.Fprintf(p.out, "\r%-60s\r", line) }
