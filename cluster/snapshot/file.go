package snapshot

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/ingest/extjson"
	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// A saved snapshot is JSON, one object a line, so that whoever shares one can read what is in it. The first line
// is the cluster. Each collection has a line, and after it one for each chunk, zone range and past migration.
// Every line that heads others counts them, so a file that lost any is refused.
const (
	formatField   = "shardariumSnapshot"
	formatVersion = 1
)

type clusterLine struct {
	Format int `json:"shardariumSnapshot"`
	*Snapshot
	Collections int `json:"collections"`
}

type collectionLine struct {
	*Collection
	Key        shardkey.Pattern `json:"key,omitzero"`
	Chunks     int              `json:"chunks,omitempty"`
	Zones      int              `json:"zoneRanges,omitempty"`
	Migrations int              `json:"migrations,omitempty"`
}

// A rangeLine is a chunk, a zone range or a migration. Its bounds are canonical Extended JSON, which keeps their types.
type rangeLine struct {
	Min json.RawMessage `json:"min"`
	Max json.RawMessage `json:"max,omitempty"` // a chunk ends where the next begins

	Zone  string        `json:"zone,omitempty"`
	Shard chunk.ShardID `json:"shard,omitempty"` // the owner, or the donor
	To    chunk.ShardID `json:"to,omitempty"`

	Major uint32 `json:"major,omitempty"`
	Minor uint32 `json:"minor,omitempty"`
	Jumbo bool   `json:"jumbo,omitempty"`

	At     int64       `json:"at,omitempty"` // when it moved, in milliseconds since 1970
	Millis int64       `json:"millis,omitempty"`
	Failed bool        `json:"failed,omitempty"`
	Size   *chunk.Size `json:"size,omitempty"`
}

// Save writes the snapshot in the form that [Read] reads. It holds no documents, hosts or credentials, but the
// chunks' bounds are values of the shard keys: see [Snapshot.Disguise].
func (s *Snapshot) Save(w io.Writer) error {
	buffer := bufio.NewWriter(w)
	lines := &lineWriter{Encoder: json.NewEncoder(buffer)}
	lines.write(clusterLine{formatVersion, s, len(s.Collections)})
	for _, c := range s.Collections {
		lines.writeCollection(c)
	}
	return errors.Join(lines.err, buffer.Flush())
}

type lineWriter struct {
	*json.Encoder
	err error // the first
}

func (w *lineWriter) write(line any) {
	if w.err == nil {
		w.err = w.Encode(line)
	}
}

func (w *lineWriter) bound(key shardkey.Key) (text json.RawMessage) {
	if w.err == nil {
		text, w.err = bson.MarshalExtJSON(key.Position(), true, false)
	}
	return text
}

func (w *lineWriter) writeCollection(c *Collection) {
	if c.Chunks == nil {
		w.write(collectionLine{Collection: c})
		return
	}
	w.write(collectionLine{c, c.Chunks.Pattern(), c.Chunks.Len(), c.Zones.Len(), len(c.Migrations)})
	position := 0
	for ch := range c.Chunks.All() {
		line := rangeLine{
			Min:   w.bound(ch.Min),
			Shard: ch.Shard,
			Major: ch.Version.Major,
			Minor: ch.Version.Minor,
			Jumbo: ch.Jumbo,
		}
		if !ch.MovedAt.IsZero() {
			line.At = ch.MovedAt.UnixMilli()
		}
		if size, measured := c.Measured[position]; measured {
			line.Size = &size
		}
		w.write(line)
		position++
	}
	for zone := range c.Zones.All() {
		w.write(rangeLine{Min: w.bound(zone.Min), Max: w.bound(zone.Max), Zone: zone.Name})
	}
	for _, m := range c.Migrations {
		w.write(rangeLine{
			Min: w.bound(m.Min), Max: w.bound(m.Max), Shard: m.From, To: m.To,
			At: m.Ended.UnixMilli(), Millis: m.Took.Milliseconds(), Failed: m.Failed, Size: &m.Size,
		})
	}
}

// A lineReader reads a saved snapshot's objects in turn.
type lineReader struct {
	*extjson.Scanner
	line   int
	shards map[string]chunk.ShardID // so that all chunks of a shard share its name
}

func readSaved(text io.Reader) (*Snapshot, error) {
	r := &lineReader{Scanner: extjson.NewScanner(text), shards: map[string]chunk.ShardID{}}
	header := clusterLine{Snapshot: &Snapshot{}}
	err := r.decode("the cluster", &header)
	if header.Format > formatVersion {
		return nil, mongoerr.Unsupported("version %d of the snapshot's format, which a later release wrote,", header.Format)
	}
	if err != nil {
		return nil, err
	}
	s := header.Snapshot
	if err := s.setRelease(s.Release); err != nil {
		return nil, err
	}
	for _, shard := range s.Shards {
		r.shards[string(shard.Name)] = shard.Name
	}
	for i := range header.Collections {
		line := collectionLine{Collection: &Collection{}}
		if err := r.decode(fmt.Sprintf("collection %d of %d", i+1, header.Collections), &line); err != nil {
			return nil, err
		}
		if err := r.readRanges(line); err != nil {
			return nil, input.Within(string(line.Namespace), err)
		}
		s.Collections = append(s.Collections, line.Collection)
	}
	if _, err := r.Next(); !errors.Is(err, io.EOF) {
		return nil, errors.Join(err, input.Refuse(r.line+1, "the snapshot goes on after its last collection"))
	}
	if err := s.check(); err != nil {
		return nil, err
	}
	return s, nil
}

func (r *lineReader) next() (extjson.Piece, error) {
	piece, err := r.Next()
	if errors.Is(err, io.EOF) {
		return piece, input.Refuse(r.line, "the snapshot ends here; copy the whole file")
	}
	r.line = piece.Line
	return piece, err
}

func (r *lineReader) decode(what string, line any) error {
	piece, err := r.next()
	if err != nil {
		return input.Within(what, err)
	}
	decoder := json.NewDecoder(bytes.NewReader(piece.Text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(line); err != nil {
		return input.Refuse(r.line, "%q should be %s: %v", input.Excerpt(string(piece.Text)), what, err)
	}
	return nil
}

// each reads so many range lines, as BSON: there may be a million, and their bounds are needed in that form.
func (r *lineReader) each(what string, count int, visit func(line bson.Raw) error) error {
	for i := range count {
		piece, err := r.next()
		var line bson.Raw
		if err == nil {
			line, err = piece.Parse()
		}
		if err == nil {
			err = input.OnLine(r.line, rawbson.Validate(line))
		}
		if err == nil {
			err = input.OnLine(r.line, visit(line))
		}
		if err != nil {
			return fmt.Errorf("%s %d of %d: %w", what, i+1, count, err)
		}
	}
	return nil
}

func (r *lineReader) readRanges(header collectionLine) error {
	c := header.Collection
	if header.Key.IsZero() {
		return nil
	}
	if err := r.readChunks(header); err != nil {
		return err
	}
	c.Zones = &chunk.Zones{}
	err := r.each("zone range", header.Zones, func(line bson.Raw) error {
		return c.addZoneRange(input.String(line, "zone"), input.Document(line, "min"), input.Document(line, "max"))
	})
	if err != nil {
		return err
	}
	return r.each("migration", header.Migrations, func(line bson.Raw) (err error) {
		m := Migration{
			From: chunk.ShardID(input.String(line, "shard")), To: chunk.ShardID(input.String(line, "to")),
			Ended: time.UnixMilli(input.Int(line, "at")).UTC(), Took: time.Duration(input.Int(line, "millis")) * time.Millisecond,
			Failed: input.Flag(line, "failed"),
		}
		if m.Size, err = savedSize(line); err != nil {
			return err
		}
		m.Range, err = rangeOf(header.Key, input.Document(line, "min"), input.Document(line, "max"))
		c.Migrations = append(c.Migrations, m)
		return err
	})
}

func (r *lineReader) readChunks(header collectionLine) error {
	c := header.Collection
	var chunks []chunk.Chunk
	err := r.each("chunk", header.Chunks, func(line bson.Raw) (err error) {
		ch := chunk.Chunk{
			Shard: r.shards[input.String(line, "shard")], Jumbo: input.Flag(line, "jumbo"),
			Version: chunk.Version{Major: uint32(input.Int(line, "major")), Minor: uint32(input.Int(line, "minor"))},
		}
		if ch.Min, err = header.Key.Bound(input.Document(line, "min")); err != nil {
			return err
		}
		if ch.Shard == "" {
			return refuse("the chunk at %s is on %q, which is not among the shards", ch.Min, input.String(line, "shard"))
		}
		if at := input.Int(line, "at"); at != 0 {
			ch.MovedAt = time.UnixMilli(at).UTC()
		}
		if input.Document(line, "size") != nil {
			if c.Measured == nil {
				c.Measured = map[int]chunk.Size{}
			}
			c.Measured[len(chunks)], err = savedSize(line)
		}
		if len(chunks) > 0 {
			chunks[len(chunks)-1].Max = ch.Min
		}
		chunks = append(chunks, ch)
		return err
	})
	if err != nil {
		return err
	}
	if len(chunks) > 0 {
		chunks[len(chunks)-1].Max = header.Key.Max()
	}
	c.Chunks, err = chunk.NewTable(header.Key, chunks)
	return err
}

func savedSize(line bson.Raw) (chunk.Size, error) {
	saved := input.Document(line, "size")
	size := chunk.Size{Documents: input.Int(saved, "documents"), Bytes: input.Int(saved, "bytes")}
	if !isPossible(size) {
		return size, refuse("its size is negative, or over a petabyte")
	}
	return size, nil
}
