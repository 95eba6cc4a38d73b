// Package querylog reads an application's operations from the records that MongoDB keeps of them.
package querylog

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/dump"
	"github.com/shardarium/shardarium/internal/ingest/extjson"
	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/reservoir"
)

// A Capture is the operations that a file records, or a uniform sample of them.
// workload.Capture describes the fields.
type Capture struct {
	Operations        []Operation
	Total, Unreadable int64
	Namespaces        []string
	Notes, Doubts     []string
}

// Read reads a capture of any kind.
func Read(ctx context.Context, s input.Source, o input.Options) (*Capture, error) {
	content, err := s.Open(ctx, o.Progress)
	if err != nil {
		return nil, err
	}
	r := captureReader{collection: o.Collection, namespaces: map[string]bool{}, sample: reservoir.Sampler[Operation]{
		MaxCount: int64(o.MaxCount), MaxBytes: o.MaxBytes, Size: Operation.size,
		Detach: func(op Operation) Operation { return op },
	}}
	scanner := extjson.NewScanner(input.Text(content))
	scanner.Shell = true
	if err := r.scan(scanner); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return r.result()
}

type captureReader struct {
	collection string
	sample     reservoir.Sampler[Operation]
	namespaces map[string]bool
	unreadable int64
	echoes     echoes
	isLog      bool
	isRecord   bool // a server wrote the file, so nothing in it is a bare filter

	// The last entry waits here, since its weight may follow it.
	held      []Operation
	heldUntil int // the line where it ends
	weighted  bool
}

func (r *captureReader) scan(scanner *extjson.Scanner) error {
	// A log's lines may have prefixes, and a few words between them, but a file of words is no log.
	const mostWords = 1000
	var words []extjson.Piece
	for {
		piece, err := scanner.Next()
		switch {
		case errors.Is(err, io.EOF) && (len(words) == 0 || r.isLog):
			r.release()
			return nil
		case errors.Is(err, io.EOF), len(words) > mostWords, err != nil && len(words) > 0 && !r.isLog && !isWeight(words[0]):
			return refuseWord(words[0])
		case err != nil:
			return err
		case piece.IsDocument():
			err, words = r.entry(words, piece), words[:0]
		case piece.Line == r.heldUntil && !r.isLog:
			err = r.weigh(piece)
		default:
			words = append(words, piece)
		}
		if err != nil {
			return err
		}
	}
}

func refuseWord(word extjson.Piece) error {
	return input.Refuse(word.Line, "cannot read %q; write one filter a line, after its weight if it has one, as in 5 {status: \"new\"}, and start comments with #; logs must be JSON, as since MongoDB 4.4", input.Excerpt(string(word.Text)))
}

var weightWord = regexp.MustCompile(`^[x×*]?((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)[x×%]?[:,;]?$`)

func isWeight(word extjson.Piece) bool { return weightWord.Match(word.Text) }

func (r *captureReader) weigh(word extjson.Piece) error {
	parts := weightWord.FindSubmatch(word.Text)
	if parts == nil || r.weighted {
		return refuseWord(word)
	}
	weight, err := strconv.ParseFloat(string(parts[1]), 64)
	if err != nil {
		return refuseWord(word)
	}
	for i := range r.held {
		r.held[i].Weight *= weight
	}
	r.weighted = true
	return nil
}

// logPrefix starts each line of a server's log.
var logPrefix = []byte(`{"t":{"$date":`)

// entry reads one document, and the words before it.
func (r *captureReader) entry(words []extjson.Piece, piece extjson.Piece) error {
	r.release()
	// Most of a log is about other things, and need not be parsed.
	if bytes.HasPrefix(piece.Text, logPrefix) && bytes.Contains(piece.Text, []byte(`"ctx":`)) && !bytes.Contains(piece.Text, []byte(slowQuery)) && json.Valid(piece.Text) {
		r.isLog, r.isRecord = true, true
		return nil
	}
	doc, err := parseEntry(piece)
	if err != nil {
		return err
	}
	r.held, err = r.operations(doc)
	if errors.Is(err, errUnreadable) {
		r.unreadable++
	} else if err != nil {
		return input.OnLine(piece.Line, err)
	}
	r.heldUntil, r.weighted = piece.LastLine(), false
	for i := range r.held {
		r.held[i] = r.held[i].detached()
		r.held[i].Line = piece.Line
	}
	for _, word := range words {
		if r.isLog {
			break
		}
		if word.Line != piece.Line {
			return refuseWord(word)
		}
		if err := r.weigh(word); err != nil {
			return err
		}
	}
	return nil
}

func parseEntry(piece extjson.Piece) (bson.Raw, error) {
	if !json.Valid(piece.Text) {
		if err := piece.CheckUTF8(); err != nil {
			return nil, err
		}
		doc, err := rawbson.ParseShell(string(piece.Text))
		return doc, input.OnLine(piece.Line, err)
	}
	doc, err := piece.Parse()
	if err != nil {
		return nil, err
	}
	return doc, input.OnLine(piece.Line, rawbson.ValidateCommand(doc))
}

// release passes the held operations on to the sample, if they are wanted.
func (r *captureReader) release() {
	const mostNamespaces = 10_000
	r.sample.Add(slices.DeleteFunc(r.held, func(op Operation) bool {
		if op.Weight == 0 || dump.IsInternal(op.Namespace) {
			return true
		}
		if op.Namespace == "" {
			return false
		}
		if len(r.namespaces) < mostNamespaces {
			r.namespaces[op.Namespace] = true
		}
		// Either name may lack the database.
		return r.collection != "" && !dump.Names(r.collection, op.Namespace) && !dump.Names(op.Namespace, r.collection)
	}))
	r.held = nil
}

func (r *captureReader) result() (*Capture, error) {
	c := &Capture{
		Operations: r.sample.Finish(), Total: r.sample.Count,
		Unreadable: r.unreadable, Namespaces: slices.Sorted(maps.Keys(r.namespaces)),
	}
	switch {
	case c.Total > 0:
	case len(c.Namespaces) > 0:
		return nil, mongoerr.New(mongoerr.NamespaceNotFound, "there are no operations on %s, only on %s", r.collection, strings.Join(c.Namespaces[:min(20, len(c.Namespaces))], ", "))
	case c.Unreadable > 0:
		return nil, mongoerr.New(mongoerr.BadValue, "the server redacted or cut short all %d operations; capture them with the profiler or configureQueryAnalyzer", c.Unreadable)
	default:
		return nil, mongoerr.New(mongoerr.BadValue, "there are no operations to read; a log holds only those slower than slowms, so lower it while you capture")
	}
	for i := range c.Operations {
		c.Operations[i].Weight *= float64(c.Total) / float64(len(c.Operations))
	}
	return c, nil
}
