package extjson

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/rawbson"
)

// FuzzParse checks that whatever is read is valid BSON, and is what the driver reads from the same JSON.
func FuzzParse(f *testing.F) {
	f.Add([]byte(exportedOrder))
	f.Add([]byte("// pasted\n{a: ObjectId('6774858047f2df0a60000001'), b: /x/i, c: [1, .5, NumberLong(2),], d: 'it'}"))
	f.Add([]byte(`{"a": {"$date": "2024-01-31 08:00"}, "b": NaN, "c": 9223372036854775808}`))
	for seed, scalar := range scalars {
		f.Add([]byte(`{"a": [` + scalar.Example(seed) + `], "b": {"c": ` + scalar.Example(seed+1) + `}}`))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		piece, err := NewScanner(bytes.NewReader(text)).Next()
		if err != nil {
			return
		}
		got, err := piece.Parse()
		if err != nil {
			require.ErrorContains(t, err, "line ")
			return
		}
		if rawbson.CheckDepth(got) != nil {
			return
		}
		require.NoError(t, got.Validate())
		var want bson.Raw
		if json.Valid(piece.Text) && bson.UnmarshalExtJSON(piece.Text, false, &want) == nil {
			require.Equal(t, want, got, "%s", piece.Text)
		}
	})
}
