package table

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/shardarium/shardarium/internal/ingest/input"
)

// A layout is how a file was saved, as its first lines show.
type layout struct {
	delimiter rune
	width     int  // the commonest number of cells in a row, less the empty ones that end every row
	padded    bool // spaces follow the delimiters
}

func detectLayout(head []byte) layout {
	best := layout{delimiter: ',', width: 1}
	bestRows := 0
	for _, delimiter := range ",;\t|" {
		l := layout{delimiter: delimiter}
		if rows := l.measure(head); l.width > 1 && cmp.Or(rows-bestRows, l.width-best.width) > 0 {
			best, bestRows = l, rows
		}
	}
	if names, err := best.rows(bytes.NewReader(head)).header(); err == nil && best.delimiter != '\t' {
		best.padded = len(names) > 1 && strings.TrimSpace(names[1]) != names[1]
	}
	return best
}

// measure sets the width that the delimiter gives, and returns how many rows agree on it.
func (l *layout) measure(head []byte) (agreeing int) {
	const enough = 100
	reader := l.rows(bytes.NewReader(head)).reader
	reader.TrimLeadingSpace = l.delimiter != '\t'
	rowsOf, usedBy := map[int]int{}, map[int]int{}
	for range enough {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if n := len(cells); err == nil && filled(cells) > 0 {
			rowsOf[n]++
			usedBy[n] = max(usedBy[n], len(trimEnd(cells)))
			if cmp.Or(rowsOf[n]-agreeing, usedBy[n]-l.width) >= 0 {
				agreeing, l.width = rowsOf[n], usedBy[n]
			}
		}
	}
	return agreeing
}

func isBlank(cell string) bool { return strings.TrimSpace(cell) == "" }

// isRule reports a row of nothing but dashes, such as one that underlines the header.
func isRule(cells []string) bool {
	return len(cells) > 1 && !slices.ContainsFunc(cells, func(cell string) bool {
		return strings.Trim(cell, "- ") != ""
	})
}

func filled(cells []string) (n int) {
	for _, cell := range cells {
		if !isBlank(cell) {
			n++
		}
	}
	return n
}

func trimEnd(cells []string) []string {
	for len(cells) > 0 && isBlank(cells[len(cells)-1]) {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// rows reads a table's header and then its rows, each as wide as the header.
type rows struct {
	layout
	text   io.Reader
	reader *csv.Reader
	budget int      // the bytes that the current row may still take
	line   int      // where the last row starts
	title  string   // the first thing above the header
	names  []string // the header's cells
}

var errEndlessRow = errors.New("endless row")

func (l layout) rows(text io.Reader) *rows {
	r := &rows{layout: l, text: text, budget: input.MaxText}
	r.reader = csv.NewReader(bufio.NewReaderSize(r, input.HeadSize))
	r.reader.Comma, r.reader.FieldsPerRecord, r.reader.ReuseRecord = l.delimiter, -1, true
	r.reader.TrimLeadingSpace = l.padded
	return r
}

// Read feeds the CSV parser, which by itself would buffer a row of any length.
func (r *rows) Read(p []byte) (int, error) {
	if r.budget <= 0 {
		return 0, errEndlessRow
	}
	n, err := r.text.Read(p)
	r.budget -= n
	return n, err
}

// record returns the next row that is not empty.
func (r *rows) record() ([]string, error) {
	for {
		r.budget = input.MaxText
		cells, err := r.reader.Read()
		if r.budget <= 0 {
			return nil, input.Refuse(r.line+1, "the row is still going after 64MB of text; "+
				"look for a quotation mark that is not closed")
		}
		if fault, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, input.Refuse(fault.StartLine,
				"%v; put the whole cell in quotation marks, and double those inside it", fault.Err)
		}
		if err != nil {
			return nil, err
		}
		r.line, _ = r.reader.FieldPos(0)
		for _, cell := range cells {
			if !utf8.ValidString(cell) {
				return nil, input.NotUTF8(r.line)
			}
		}
		isFence := len(cells) == 1 && strings.HasPrefix(cells[0], "```") // of Markdown, around text that was pasted
		if filled(cells) > 0 && !isFence {
			return cells, nil
		}
	}
}

// header returns the first row that is not a title: a # comment, or a row that fills few of the table's columns.
func (r *rows) header() ([]string, error) {
	for {
		cells, err := r.record()
		if err != nil {
			return nil, err
		}
		n := filled(cells)
		isComment := strings.HasPrefix(cells[0], "#") && (n != r.width || strings.HasPrefix(cells[0], "# "))
		lacksFirstName := isBlank(cells[0]) && n == r.width-1 // as pandas and R leave it
		if !isComment && (n >= r.width || n > 1 && 2*n > r.width || lacksFirstName) {
			r.names = slices.Clone(cells)
			return cells, nil
		}
		if r.title == "" {
			r.title = strings.Join(trimEnd(cells), string(r.delimiter))
		}
	}
}

func (r *rows) next() ([]string, error) {
	for {
		cells, err := r.record()
		if err != nil {
			return nil, err
		}
		if slices.Equal(cells, r.names) || isRule(cells) { // files that were joined repeat the header
			continue
		}
		if len(cells) < len(trimEnd(r.names)) || len(trimEnd(cells)) > len(r.names) {
			return nil, input.Refuse(r.line, "the row %q has %d cells, and the header %d; complete or remove it, "+
				"and quote cells that hold %q",
				input.Excerpt(strings.Join(cells, string(r.delimiter))), len(cells), len(r.names), r.delimiter)
		}
		for len(cells) < len(r.names) {
			cells = append(cells, "")
		}
		return cells, nil
	}
}
