package configdb

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

// testdata/real.bson has one document of each form that 8.0.23, 7.0.34 and 5.0.3 wrote, as {collection: document}.
func TestRealDocumentsAreWrittenBackByteForByte(t *testing.T) {
	rest, err := os.ReadFile("testdata/real.bson")
	require.NoError(t, err)
	seen := map[string]bool{}
	for len(rest) > 0 {
		wrapper, after, ok := bsoncore.ReadDocument(rest)
		require.True(t, ok)
		rest = after
		name, doc := wrapper.Index(0).Key(), bson.Raw(wrapper.Index(0).Value().Document())
		seen[name] = true

		var all Documents
		require.NoError(t, all.Add(name, doc))
		assert.Equal(t, doc.String(), all.Encode(name)[0].String())
		for _, entry := range all.Changelog {
			assertRoundTrip[Move](t, entry.Details)
		}
		for _, entry := range all.Actionlog {
			assertRoundTrip[Round](t, entry.Details)
		}
	}
	assert.GreaterOrEqual(t, len(seen), len(Names)-1)
}

func assertRoundTrip[T Document](t *testing.T, doc bson.Raw) {
	t.Helper()
	decoded, err := Decode[T](doc)
	require.NoError(t, err)
	assert.Equal(t, doc.String(), Encode(decoded).String())
}

func TestAFieldOfTheWrongTypeIsRefusedWithItsDocument(t *testing.T) {
	for name, doc := range map[string]bson.D{
		"chunks":      {{Key: "min", Value: bson.M{"k": 17}}, {Key: "max", Value: 4}},
		"shards":      {{Key: "_id", Value: "s17"}, {Key: "draining", Value: "yes"}},
		"collections": {{Key: "_id", Value: "a.c17"}, {Key: "uuid", Value: "text"}},
	} {
		raw, err := bson.Marshal(doc)
		require.NoError(t, err)
		assert.ErrorContains(t, new(Documents).Add(name, raw), "17", name)
	}
}
