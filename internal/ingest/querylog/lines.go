package querylog

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/dump"
	"github.com/shardarium/shardarium/internal/ingest/extjson"
	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func (r *Reader) readContent(content *bufio.Reader) error {
	if head, _ := content.Peek(8); dump.LooksLikeBSON(head) { // mongodump's copy of system.profile
		return r.readBSON(content)
	}
	text := input.Text(content)
	head, _ := text.Peek(input.HeadSize)
	for line := range bytes.Lines(head) {
		if entry, err := parseLine(line); err == nil && holdsRecord(entry) {
			return r.readLines(text)
		}
	}
	return r.readTyped(text)
}

func (r *Reader) readBSON(content *bufio.Reader) error {
	var first error
	err := dump.ReadBSON(content, 0, func(entries []bson.Raw) {
		for _, entry := range entries {
			if first == nil {
				first = r.Add(entry)
			}
		}
	})
	return errors.Join(first, err)
}

// readLines reads a server's record, which has an entry on each line. A line may be damaged or have a prefix,
// and other output may stand between the lines.
func (r *Reader) readLines(text *bufio.Reader) error {
	r.fromServer = true
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, input.MaxText)
	var chunks dockerChunks
	number, damaged := 0, 0 // damaged is the last line with text in it, if that could not be read
	for lines.Scan() {
		number++
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		if damaged > 0 {
			r.lose("", errUnreadable)
			damaged = 0
		}
		err := r.readLine(chunks.join(lines.Bytes()), number)
		switch {
		case err == nil:
		case number == 1:
			r.note("The first line of the queries is cut short, and was skipped.")
		default:
			damaged = number
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return input.Refuse(number+1, "the line is still going after 64MB of text, so it is no log entry")
	}
	if damaged > 0 {
		r.note("The last line of the queries, line %d, is cut short, as in a log that is still being written. "+
			"It was skipped.", damaged)
	}
	return lines.Err()
}

// logPrefix starts each line of a server's log.
var logPrefix = []byte(`{"t":{"$date":`)

func (r *Reader) readLine(line []byte, number int) error {
	// Most of a log is about other things, and need not be parsed.
	isOtherLogLine := bytes.HasPrefix(line, logPrefix) && bytes.Contains(line, []byte(`"msg":`)) &&
		!bytes.Contains(line, []byte(slowQuery)) && json.Valid(line)
	if isOtherLogLine || !bytes.ContainsAny(line, "{}") {
		return nil
	}
	entry, err := parseLine(line)
	if err != nil {
		return err
	}
	ops, err := r.operations(entry)
	r.keep(ops, number)
	if err != nil {
		r.lose("", err)
	}
	return nil
}

// parseLine parses the document on a line, after any prefix such as a container's name or a time.
func parseLine(line []byte) (bson.Raw, error) {
	start := bytes.IndexByte(line, '{')
	if start < 0 {
		return nil, errUnreadable
	}
	text := bytes.TrimRight(line[start:], ",] \t\r\n") // it may be an element of an array
	entry, err := extjson.Piece{Text: text, Line: 1}.ParseRecord()
	if err != nil {
		return nil, err
	}
	return entry, rawbson.ValidateCommand(entry)
}

// dockerChunks opens the envelopes of Docker's json-file log, which cuts a line into chunks of 16 KB.
type dockerChunks struct{ pending []byte }

// join returns the whole line that the container wrote, or nil while more is to come. Other lines pass as they are.
func (d *dockerChunks) join(line []byte) []byte {
	const chunkSize = 16_000
	var envelope struct{ Log, Stream string }
	if !bytes.HasPrefix(line, []byte(`{"log"`)) || json.Unmarshal(line, &envelope) != nil || envelope.Stream == "" {
		return line
	}
	whole := append(d.pending, envelope.Log...)
	d.pending = nil
	if len(envelope.Log) >= chunkSize && !bytes.HasSuffix(whole, []byte("\n")) && len(whole) < input.MaxText {
		d.pending = whole
		return nil
	}
	return whole
}
