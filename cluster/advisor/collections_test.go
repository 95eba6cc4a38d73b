package advisor_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

// A collection is a recipe for a year of documents: {_id, at, bucket, owner, user, pad}.
type collection struct {
	Documents int
	ID        string        // ObjectId, UUIDv7, ULID, counter or UUIDv4
	Bucket    time.Duration // to which the field bucket rounds the time
	Owners    int
	Skew      float64 // 0 for equal owners, or else Zipf's exponent
	// One more owner sends Surge of the inserts, while the collection is between From and To of its size.
	Surge, From, To float64
	Growth          float64 // traffic rises with the age of the collection to this power
	LargeShare      float64 // of the documents, which are ten times the others' size
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func between(r *rand.Rand, low, high float64) float64 { return low + (high-low)*r.Float64() }

func drawCollection(r *rand.Rand, documents int) collection {
	const day = 24 * time.Hour
	c := collection{
		Documents:  documents,
		ID:         oneOf(r, "ObjectId", "UUIDv7", "ULID", "counter", "UUIDv4"),
		Bucket:     oneOf(r, time.Hour, day, 7*day, 30*day),
		Owners:     int(math.Pow(10, between(r, 1.3, 6))),
		Skew:       oneOf(r, 0, 0, between(r, 0.5, 1.1)),
		Growth:     oneOf(r, 0, 0, 1.0),
		LargeShare: oneOf(r, 0, 0.02, 0.2),
	}
	switch r.IntN(4) {
	case 0: // a late arrival
		c.Surge, c.From, c.To = between(r, 0.1, 0.95), between(r, 0.5, 0.96), 1
	case 1: // a burst
		c.From = between(r, 0, 0.8)
		c.Surge, c.To = between(r, 0.3, 0.95), c.From+between(r, 0.005, 0.1)
	}
	return c
}

// documents returns them in order of insertion.
func (c collection) documents(r *rand.Rand) []bson.Raw {
	start, year := time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC), float64(365*24*time.Hour)
	small, large := strings.Repeat("x", 10), strings.Repeat("x", 1000)
	docs := make([]bson.Raw, c.Documents)
	for i := range docs {
		grown := (float64(i) + r.Float64()) / float64(c.Documents)
		at := start.Add(time.Duration(year * math.Pow(grown, 1/(1+c.Growth))))
		owner := c.owner(r)
		if grown >= c.From && grown < c.To && r.Float64() < c.Surge {
			owner = -1
		}
		pad := small
		if r.Float64() < c.LargeShare {
			pad = large
		}
		docs[i] = bson.Raw(bsoncore.NewDocumentBuilder().
			AppendValue("_id", c.id(r, i, at)).
			AppendDateTime("at", at.UnixMilli()).
			AppendDateTime("bucket", at.Truncate(c.Bucket).UnixMilli()).
			AppendString("owner", fmt.Sprintf("o%08x", uint32(owner+c.Owners)*0x9e3779b1)).
			AppendInt64("user", r.Int64N(1e9)).
			AppendString("pad", pad).
			Build())
	}
	return docs
}

func (c collection) owner(r *rand.Rand) int {
	if c.Skew == 0 {
		return r.IntN(c.Owners)
	}
	power := 1 - c.Skew // inverts the distribution of a density that falls as x^-Skew
	return int(math.Pow(1+r.Float64()*(math.Pow(float64(c.Owners), power)-1), 1/power))
}

func (c collection) id(r *rand.Rand, i int, at time.Time) bsoncore.Value {
	uuid := func(high, version uint64) bsoncore.Value {
		id := binary.BigEndian.AppendUint64(nil, high&^0xf000|version<<12)
		id = binary.BigEndian.AppendUint64(id, r.Uint64()>>2|1<<63)
		return bsoncore.Value{Type: bsoncore.TypeBinary, Data: bsoncore.AppendBinary(nil, bson.TypeBinaryUUID, id)}
	}
	switch c.ID {
	case "ObjectId":
		id := binary.BigEndian.AppendUint32(nil, uint32(at.Unix()))
		return bsoncore.Value{Type: bsoncore.TypeObjectID, Data: binary.BigEndian.AppendUint64(id, r.Uint64())}
	case "UUIDv7":
		return uuid(uint64(at.UnixMilli())<<16|r.Uint64()>>48, 7)
	case "ULID":
		var text []byte
		for _, fifty := range []int64{at.UnixMilli(), r.Int64(), r.Int64()} {
			for shift := 45; shift >= 0; shift -= 5 {
				text = append(text, "0123456789ABCDEFGHJKMNPQRSTVWXYZ"[fifty>>shift&31])
			}
		}
		return bsoncore.Value{Type: bsoncore.TypeString, Data: bsoncore.AppendString(nil, string(text[:26]))}
	case "counter":
		return bsoncore.Value{Type: bsoncore.TypeInt64, Data: bsoncore.AppendInt64(nil, int64(i))}
	}
	return uuid(r.Uint64(), 4)
}
