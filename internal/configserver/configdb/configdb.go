// Package configdb is the form of the documents in MongoDB's config database.
//
// A sharded cluster keeps all that it knows of itself there: its shards, its databases, the chunks of each
// collection, and a log of what changed. Each type here is one collection's document, with the fields in
// MongoDB's order. The config server answers reads with them, and a dump of a real cluster is read with
// them, so the two cannot drift apart.
//
// A field that some version lacks, or that is absent until it is set, is a pointer or is omitted when it is
// zero; its comment says when it is there. Fields that are not listed are ignored. The package knows nothing of
// what the documents mean: keys are plain BSON here.
package configdb

import (
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// Documents holds the collections of the config database that describe a cluster.
type Documents struct {
	Version     []Version
	Shards      []Shard
	Databases   []Database
	Collections []Collection
	Chunks      []Chunk
	Tags        []Tag
	Settings    []Setting
	Mongos      []Mongos
	Changelog   []Entry
	Actionlog   []Entry
}

// Names lists the collections of [Documents].
var Names = []string{
	"version", "shards", "databases", "collections", "chunks", "tags", "settings", "mongos", "changelog", "actionlog",
}

// A list is one collection of [Documents].
type list interface {
	add(doc bson.Raw) error
	encode() []bson.Raw
}

func (d *Documents) list(name string) list {
	switch name {
	case "version":
		return listOf[Version]{&d.Version}
	case "shards":
		return listOf[Shard]{&d.Shards}
	case "databases":
		return listOf[Database]{&d.Databases}
	case "collections":
		return listOf[Collection]{&d.Collections}
	case "chunks":
		return listOf[Chunk]{&d.Chunks}
	case "tags":
		return listOf[Tag]{&d.Tags}
	case "settings":
		return listOf[Setting]{&d.Settings}
	case "mongos":
		return listOf[Mongos]{&d.Mongos}
	case "changelog":
		return listOf[Entry]{&d.Changelog}
	case "actionlog":
		return listOf[Entry]{&d.Actionlog}
	}
	return nil
}

// Add decodes a well-formed document of the named collection. It ignores collections that are not in [Names].
func (d *Documents) Add(collection string, doc bson.Raw) error {
	if l := d.list(collection); l != nil {
		return l.add(doc)
	}
	return nil
}

// Encode returns the documents of the named collection, or none if it is not in [Names].
func (d *Documents) Encode(collection string) []bson.Raw {
	if l := d.list(collection); l != nil {
		return l.encode()
	}
	return nil
}

type listOf[T Document] struct{ items *[]T }

func (l listOf[T]) add(doc bson.Raw) error {
	item, err := Decode[T](doc)
	if err == nil {
		*l.items = append(*l.items, item)
	}
	return err
}

func (l listOf[T]) encode() []bson.Raw {
	docs := make([]bson.Raw, len(*l.items))
	for i, item := range *l.items {
		docs[i] = Encode(item)
	}
	return docs
}

// A Document is any of the package's forms.
type Document interface {
	Version | Shard | Database | Collection | Chunk | Tag | Setting | Mongos | Entry | Move | Round
}

// Encode writes a document.
func Encode[T Document](document T) bson.Raw {
	switch d := any(document).(type) {
	case Chunk:
		return d.Append(nil)
	case Move:
		return d.encode()
	}
	doc, err := bson.Marshal(document)
	if err != nil {
		panic(fmt.Sprintf("encoding a %T: %v", document, err)) // every field has a BSON form
	}
	return doc
}

// Decode reads a well-formed document, and refuses one with a field of the wrong type.
// The bounds of a [Chunk] or a [Move] point into doc.
func Decode[T Document](doc bson.Raw) (document T, err error) {
	switch d := any(&document).(type) {
	case *Chunk:
		err = d.Read(doc)
	case *Move:
		d.read(doc)
	default:
		if err = bson.Unmarshal(doc, d); err != nil {
			err = malformed(doc, err.Error())
		}
	}
	return document, err
}

func malformed(doc bson.Raw, problem string) error {
	return mongoerr.New(mongoerr.FailedToParse,
		"%.300s is not as MongoDB writes it: %s", rawbson.FormatDocument(doc), problem)
}

// A UUID names a collection, whatever it is called.
type UUID [16]byte

// MarshalBSONValue writes binary data of the UUID subtype.
func (u UUID) MarshalBSONValue() (byte, []byte, error) {
	return byte(bson.TypeBinary), u.Value().Value, nil
}

// Value returns the UUID as BSON.
func (u UUID) Value() bson.RawValue {
	return bson.RawValue{Type: bson.TypeBinary, Value: append([]byte{16, 0, 0, 0, bson.TypeBinaryUUID}, u[:]...)}
}

// UnmarshalBSONValue reads what [UUID.MarshalBSONValue] writes.
func (u *UUID) UnmarshalBSONValue(kind byte, value []byte) error {
	_, data, ok := bson.RawValue{Type: bson.Type(kind), Value: value}.BinaryOK()
	if !ok || len(data) != len(u) {
		return fmt.Errorf("a %s is no UUID", bson.Type(kind))
	}
	*u = UUID(data)
	return nil
}

// String prints the UUID in its usual five groups.
func (u UUID) String() string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", u[:4], u[4:6], u[6:8], u[8:10], u[10:])
}

// TimestampOf returns the first timestamp of the second that holds t.
func TimestampOf(t time.Time) bson.Timestamp { return bson.Timestamp{T: uint32(t.Unix()), I: 1} }

// TimeOf returns the second that a timestamp lies in.
func TimeOf(ts bson.Timestamp) time.Time { return time.Unix(int64(ts.T), 0).UTC() }
