package extjson

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/rawbson"
)

func read(text string) (docs []string, err error) {
	_, err = Read(strings.NewReader(text), "", func(batch []bson.Raw) {
		for _, doc := range batch {
			docs = append(docs, rawbson.FormatDocument(doc))
		}
	})
	return docs, err
}

func TestValues(t *testing.T) {
	for value, want := range map[string]string{
		`"}\"{\\"`:               `"}\"{\\"`,
		`"\ud83d\ude00 \\ud83d"`: `"😀 \\ud83d"`,
		`-9223372036854775808`:   `-9223372036854775808`,
		`9223372036854775808`:    `9.223372036854776e+18`,
		`NaN`:                    `NaN`, `+Infinity`: `Infinity`, `-Infinity`: `-Infinity`,
		`{"$date": "2024-01-31 08:00:00"}`:      `ISODate("2024-01-31T08:00:00Z")`,
		`{"$date": "2024-01-31T09:00+01:00"}`:   `ISODate("2024-01-31T08:00:00Z")`,
		`{"$date": "2024-01-31"}`:               `ISODate("2024-01-31T00:00:00Z")`,
		`{"$date": {"$numberLong": "-1000"}}`:   `ISODate("1969-12-31T23:59:59Z")`,
		`{"$ref": "c", "$id": 1, "more": true}`: `{$ref: "c", $id: 1, more: true}`,
	} {
		docs, err := read(`{"v": ` + value + `}`)
		require.NoError(t, err, value)
		assert.Equal(t, []string{"{v: " + want + "}"}, docs)
	}
}

func TestNothingIsQuietlyChanged(t *testing.T) {
	deep := rawbson.MaxDepth + 1
	for _, text := range []string{
		`{"a": 1} trailing`, `{"a": 1}}`, `{"a": 1]`, `{"a": 01}`, `{a: b}`, `{a: [Object]}`, `{"a": 1 "b": 2}`, `7`, `[[{}]]`, `[{}`,
		`{"a": "open`, "{\"a\": \"caf\xe9\"}", `{"a": "\ud83d"}`, `{"a": "\ude00\ud83d"}`, `{"a\u0000b": 1}`,
		`{"a": 1e999}`, `{"a": {"$numberInt": "2147483648"}}`, `{"a": {"$numberLong": "1.5"}}`,
		`{"a": {"$oid": "12"}}`, `{"a": {"$oid": "6774858047f2df0a60000000", "b": 1}}`, `{"a": {"$numberInt": "1", "b": 1}}`,
		`{"a": {"$date": "01/02/2024"}}`, `{"a": {"$date": "2024-02-30"}}`, `{"a": {"$date": 1.5}}`,
		`{"a": {"$date": "2024-01-31T08:00:00Z", "b": 1}}`, `{"a": {"$date": {"$numberLong": "1", "b": 1}}}`,
		`{"a": {"$binary": {"base64": "!", "subType": "00"}}}`, `{"a": {"$binary": {"base64": "", "subType": "100"}}}`,
		`{"a": {"$timestamp": {"t": -1, "i": 0}}}`, `{"a": {"$timestamp": {"t": 4294967296, "i": 0}}}`,
		`{"a": {"$regularExpression": {"pattern": "a\u0000", "options": ""}}}`, `{"a": {"$minKey": 1, "b": 1}}`,
		`{"a": {"$uuid": "4e016de1-bdaa-457a-8286-c1f4138166fc", "b": 1}}`, `{"a": {"$numberDecimal": "1.2.3"}}`,
		strings.Repeat(`{"a":`, deep) + "1" + strings.Repeat("}", deep),
		`{"a": "` + strings.Repeat("x", rawbson.MaxSize) + `"}`,
	} {
		docs, err := read("{}\n" + text)
		assert.ErrorContains(t, err, "line 2: ", "%.80s gave %.80s", text, docs)
	}
}

func TestTheFirstFaultIsReportedAcrossBatches(t *testing.T) {
	lines := make([]string, 6000)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"i": %d, "pad": %q}`, i, strings.Repeat(".", 200))
	}
	docs, err := read(strings.Join(lines, "\n"))
	require.NoError(t, err)
	require.Len(t, docs, len(lines))
	for i, doc := range docs {
		require.True(t, strings.HasPrefix(doc, fmt.Sprintf("{i: %d,", i)))
	}

	lines[4999] = `{"i": 1`
	_, err = read(strings.Join(lines, "\n"))
	assert.ErrorContains(t, err, "starts on line 5000")
	lines[2999] = `{"i": x}`
	_, err = read(strings.Join(lines, "\n"))
	assert.ErrorContains(t, err, "line 3000: ")
}
