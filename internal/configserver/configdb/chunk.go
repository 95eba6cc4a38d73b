package configdb

import (
	"fmt"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/rawbson"
)

// A Chunk is a document of config.chunks. A cluster may have a million, so it is read and written without reflection.
type Chunk struct {
	ID       bson.ObjectID
	UUID     UUID // of its collection
	Min, Max bson.Raw
	Shard    string
	LastMod  bson.Timestamp // its version: T is the major part, and I the minor
	Jumbo    Flag
	// OnCurrentShardSince is absent, and zero here, on 5.0.
	OnCurrentShardSince bson.Timestamp
	History             []Owner // newest first
}

// An Owner is a shard that had a chunk from some time on.
type Owner struct {
	ValidAfter bson.Timestamp
	Shard      string
}

// A Flag is a boolean field that may be absent.
type Flag uint8

// The states of a flag.
const (
	Absent Flag = iota
	False
	True
)

// Append appends the chunk's document to dst.
func (c Chunk) Append(dst []byte) bson.Raw {
	start, dst := bsoncore.ReserveLength(dst)
	dst = bsoncore.AppendObjectIDElement(dst, "_id", c.ID)
	dst = bsoncore.AppendBinaryElement(dst, "uuid", bson.TypeBinaryUUID, c.UUID[:])
	dst = bsoncore.AppendDocumentElement(dst, "min", c.Min)
	dst = bsoncore.AppendDocumentElement(dst, "max", c.Max)
	dst = bsoncore.AppendStringElement(dst, "shard", c.Shard)
	dst = appendTimestamp(dst, "lastmod", c.LastMod)
	if c.Jumbo != Absent {
		dst = bsoncore.AppendBooleanElement(dst, "jumbo", c.Jumbo == True)
	}
	if !c.OnCurrentShardSince.IsZero() {
		dst = appendTimestamp(dst, "onCurrentShardSince", c.OnCurrentShardSince)
	}
	history, dst := bsoncore.AppendArrayElementStart(dst, "history")
	for i, owner := range c.History {
		var entry int32
		entry, dst = bsoncore.AppendDocumentElementStart(dst, strconv.Itoa(i))
		dst = appendTimestamp(dst, "validAfter", owner.ValidAfter)
		dst = rawbson.End(bsoncore.AppendStringElement(dst, "shard", owner.Shard), entry)
	}
	return rawbson.End(rawbson.End(dst, history), start)
}

func appendTimestamp(dst []byte, name string, ts bson.Timestamp) []byte {
	return bsoncore.AppendTimestampElement(dst, name, ts.T, ts.I)
}

// Read replaces c with a well-formed document's chunk. Its bounds point into doc, and it reuses the room of
// c.History, so a loop that reads into one Chunk allocates only the shards' names.
func (c *Chunk) Read(doc bson.Raw) error {
	*c = Chunk{History: c.History[:0]}
	for name, v := range rawbson.Elements(doc) {
		ok := true
		switch string(name) {
		case "_id":
			c.ID, _ = v.ObjectIDOK() // a string, in a chunk that is older than 4.4
		case "uuid":
			ok = c.UUID.UnmarshalBSONValue(byte(v.Type), v.Value) == nil
		case "min":
			c.Min, ok = v.DocumentOK()
		case "max":
			c.Max, ok = v.DocumentOK()
		case "shard":
			c.Shard, ok = v.StringValueOK()
		case "lastmod":
			c.LastMod.T, c.LastMod.I, ok = v.TimestampOK()
		case "jumbo":
			c.Jumbo, ok = readFlag(v)
		case "onCurrentShardSince":
			c.OnCurrentShardSince.T, c.OnCurrentShardSince.I, ok = v.TimestampOK()
		case "history":
			ok = c.readHistory(v)
		}
		if !ok {
			return malformed(doc, fmt.Sprintf("its field %q has the wrong type", name))
		}
	}
	if c.Min == nil || c.Max == nil || c.Shard == "" {
		return malformed(doc, "a chunk has a min, a max and a shard")
	}
	return nil
}

func readFlag(v bson.RawValue) (Flag, bool) {
	set, ok := v.BooleanOK()
	if set {
		return True, ok
	}
	return False, ok
}

func (c *Chunk) readHistory(v bson.RawValue) bool {
	entries, ok := v.ArrayOK()
	for _, value := range rawbson.Elements(bson.Raw(entries)) {
		entry, _ := value.DocumentOK()
		var owner Owner
		owner.Shard, _ = rawbson.Lookup(entry, "shard").StringValueOK()
		if owner.ValidAfter.T, owner.ValidAfter.I, ok = rawbson.Lookup(entry, "validAfter").TimestampOK(); !ok {
			return false
		}
		c.History = append(c.History, owner)
	}
	return ok
}
