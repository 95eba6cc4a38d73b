package querylog

import (
	"errors"
	"io"
	"regexp"
	"strconv"

	"github.com/shardarium/shardarium/internal/ingest/extjson"
	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A typedList is a text of documents and shell statements, in any layout, each with a weight on its line or none.
type typedList struct {
	*Reader
	before *extjson.Piece // a word that must be the weight of the next entry

	// The last entry waits here, since its weight may follow it.
	held        []Operation
	first, last int // its lines
	hasWeight   bool
}

func (r *Reader) readTyped(text io.Reader) error {
	scanner := extjson.NewScanner(text)
	scanner.Statements = true
	list := typedList{Reader: r}
	for {
		piece, err := scanner.Next()
		switch {
		case errors.Is(err, io.EOF) && list.before != nil:
			return refuseWord(*list.before)
		case errors.Is(err, io.EOF):
			r.keep(list.held, list.first)
			return nil
		case err != nil:
		case piece.IsDocument() || piece.IsStatement():
			err = list.add(piece)
		case piece.Line == list.last:
			err = list.weigh(piece)
		case list.before != nil || !weightWord.Match(piece.Text):
			err = refuseWord(piece)
		default:
			list.before = &piece
		}
		if err != nil {
			return err
		}
	}
}

func (l *typedList) add(piece extjson.Piece) (err error) {
	l.keep(l.held, l.first)
	l.first, l.last, l.hasWeight = piece.Line, piece.LastLine(), false
	if l.held, err = l.pieceOperations(piece); err != nil || l.before == nil {
		return err
	}
	weight := *l.before
	l.before = nil
	if weight.Line != piece.Line {
		return refuseWord(weight)
	}
	return l.weigh(weight)
}

func (r *Reader) pieceOperations(piece extjson.Piece) ([]Operation, error) {
	if !piece.IsDocument() {
		return r.shellOperations(piece)
	}
	entry, err := piece.Parse()
	if err != nil {
		record, recordErr := piece.ParseRecord()
		if recordErr != nil || !holdsRecord(record) {
			return nil, err
		}
		entry = record
	}
	if err := rawbson.ValidateCommand(entry); err != nil {
		return nil, input.OnLine(piece.Line, err)
	}
	ops, err := r.operations(entry)
	return ops, input.OnLine(piece.Line, err)
}

func refuseWord(word extjson.Piece) error {
	return input.Refuse(word.Line,
		"cannot read %q; write one filter or db.NAME.find(…) a line, after its weight if it has one, "+
			`as in 5 {status: "new"}, and start comments with #; logs must be JSON, as since MongoDB 4.4`,
		input.Excerpt(string(word.Text)))
}

var weightWord = regexp.MustCompile(`^[x×*]?((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)[x×%]?[:,;]?$`)

func (l *typedList) weigh(word extjson.Piece) error {
	parts := weightWord.FindSubmatch(word.Text)
	if parts == nil || l.hasWeight {
		return refuseWord(word)
	}
	weight, err := strconv.ParseFloat(string(parts[1]), 64)
	if err != nil || weight > maxWeight {
		return input.Refuse(word.Line, "the weight %s is over %g", input.Excerpt(string(parts[1])), maxWeight)
	}
	scale(l.held, weight)
	l.hasWeight = true
	return nil
}
