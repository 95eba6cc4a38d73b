package arrival_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/arrival"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const count = 500

var start = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)

// timeOf is when document i was inserted: eight a day.
func timeOf(i int) time.Time { return start.Add(time.Duration(i) * (3*time.Hour + time.Second)) }

// documents numbers each in its field n, with gaps, so that the number itself is no evidence.
func documents(t *testing.T, fields func(i int, r *rand.Rand) bson.M) []bson.Raw {
	r := rand.New(rand.NewPCG(1, 1))
	docs := make([]bson.Raw, count)
	for i := range docs {
		doc := fields(i, r)
		doc["n"] = 7 * i
		var err error
		docs[i], err = rawbson.From(doc)
		require.NoError(t, err)
	}
	return docs
}

func shuffled(docs []bson.Raw) []bson.Raw {
	docs = slices.Clone(docs)
	rand.New(rand.NewPCG(2, 2)).Shuffle(len(docs), func(i, j int) { docs[i], docs[j] = docs[j], docs[i] })
	return docs
}

func uuid(high uint64, version uint64, r *rand.Rand) bson.Binary {
	id := binary.BigEndian.AppendUint64(nil, high&^0xf000|version<<12)
	return bson.Binary{Subtype: bson.TypeBinaryUUID, Data: binary.BigEndian.AppendUint64(id, r.Uint64()>>2|1<<63)}
}

func objectID(at time.Time, r *rand.Rand) (id bson.ObjectID) {
	binary.BigEndian.PutUint32(id[:], uint32(at.Unix()))
	binary.BigEndian.PutUint64(id[4:], r.Uint64())
	return id
}

func ulid(at time.Time) (text string) {
	for shift := 45; shift >= 0; shift -= 5 {
		text += string("0123456789ABCDEFGHJKMNPQRSTVWXYZ"[at.UnixMilli()>>shift&31])
	}
	return text + strings.Repeat("Z", 16)
}

func recovered(t *testing.T, docs []bson.Raw, by string) *arrival.Order {
	o, err := arrival.Recover(docs, by)
	require.NoError(t, err)
	return o
}

func TestTimeOfTheStandardsExamples(t *testing.T) {
	for text, want := range map[string]int64{
		// RFC 9562's test vectors, and the example of the ULID specification.
		"C232AB00-9414-11EC-B3C8-9F6BDECED846": 1645557742000,
		"1EC9414C-232A-6B00-B3C8-9F6BDECED846": 1645557742000,
		"017F22E2-79B0-7CC3-98C4-DC0C0C07398F": 1645557742000,
		"01ARYZ6S41TSV4RRFFQ69G5FAV":           1469918176385,
		"2022-02-22T14:22:22-05:00":            1645557742000,
		"919108f7-52d1-4320-9bac-f847db4148a8": 0,
	} {
		v, err := rawbson.ValueOf(text)
		require.NoError(t, err)
		got, ok := arrival.TimeOf(v)
		assert.Equal(t, want != 0, ok, text)
		assert.True(t, !ok || got.UnixMilli() == want, text)
	}
}

func TestIDsThatTellTheOrder(t *testing.T) {
	for name, id := range map[string]func(int, *rand.Rand) any{
		"ObjectId":         func(i int, r *rand.Rand) any { return objectID(timeOf(i), r) },
		"ObjectId as text": func(i int, r *rand.Rand) any { return objectID(timeOf(i), r).Hex() },
		"UUIDv7":           func(i int, r *rand.Rand) any { return uuid(uint64(timeOf(i).UnixMilli())<<16, 7, r) },
		"ULID":             func(i int, _ *rand.Rand) any { return ulid(timeOf(i)) },
		"sampled counter":  func(i int, r *rand.Rand) any { return 1000*i + r.IntN(1000) },
	} {
		docs := documents(t, func(i int, r *rand.Rand) bson.M {
			return bson.M{"_id": id(i, r), "born": time.Unix(r.Int64N(1e9), 0)}
		})
		o := recovered(t, shuffled(docs), "")
		assert.True(t, o.Known(), name)
		assert.Equal(t, docs, o.Docs, name)
		first, last, timed := o.Span()
		assert.Equal(t, name != "sampled counter", timed, name)
		assert.True(t, !timed || first.Equal(timeOf(1)) && last.Equal(timeOf(count-2)), name)
		assert.False(t, o.Consecutive(), name)
	}
}

func TestIDsThatTellNothing(t *testing.T) {
	for name, id := range map[string]func(*rand.Rand) any{
		"UUIDv4":          func(r *rand.Rand) any { return uuid(r.Uint64(), 4, r) },
		"random ObjectId": func(r *rand.Rand) any { return objectID(time.Unix(int64(r.Uint32()), 0), r) },
		"random number":   func(r *rand.Rand) any { return r.Int64N(1e12) },
		"imported":        func(r *rand.Rand) any { return objectID(start.Add(time.Duration(r.IntN(60))*time.Second), r) },
	} {
		docs := documents(t, func(i int, r *rand.Rand) bson.M {
			return bson.M{"_id": id(r), "createdAt": timeOf(i), "device": fmt.Sprint("d", r.IntN(20))}
		})
		backwards := slices.Clone(docs)
		slices.Reverse(backwards)
		for _, file := range [][]bson.Raw{docs, backwards} {
			o := recovered(t, file, "")
			assert.True(t, o.Known(), name)
			assert.Equal(t, docs, o.Docs, name)
		}

		o := recovered(t, shuffled(docs), "")
		assert.False(t, o.Known(), name)
		assert.Contains(t, o.Text, "--order-by createdAt", name)
		assert.True(t, o.Field("createdAt").MayRise && o.Field("n").MayRise, name)
		assert.False(t, o.Field("device").MayRise, name)

		o = recovered(t, shuffled(docs), "createdAt")
		assert.Equal(t, docs, o.Docs, name)
		assert.False(t, o.Field("n").MayRise, name)
	}
}

func TestAFileSortedByTheWrongDateIsNotBelieved(t *testing.T) {
	docs := documents(t, func(i int, r *rand.Rand) bson.M { return bson.M{"due": timeOf(i), "opened": timeOf(r.IntN(count))} })
	assert.True(t, recovered(t, docs, "").Field("opened").MayRise)
	assert.False(t, recovered(t, docs, arrival.Natural).Field("opened").MayRise)
}

func TestValuesThatComeInTurn(t *testing.T) {
	o := recovered(t, documents(t, func(i int, r *rand.Rand) bson.M {
		return bson.M{"_id": i, "at": timeOf(i), "day": timeOf(i).Format(time.DateOnly), "batch": i / 10 * 7919 % 101, "user": r.IntN(50)}
	}), "")
	assert.True(t, o.Consecutive())
	assert.Equal(t, arrival.Trend{Values: 63, Documents: count, InTurn: true, Period: 24 * time.Hour}, o.Field("day"))
	assert.True(t, o.Field("batch").InTurn)
	assert.False(t, o.Field("user").InTurn)
}

func TestOrderByNeedsTheField(t *testing.T) {
	_, err := arrival.Recover(documents(t, func(i int, _ *rand.Rand) bson.M { return bson.M{"at": i} }), "At")
	assert.ErrorContains(t, err, `cannot order by "At"`)
}
