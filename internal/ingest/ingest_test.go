package ingest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func wanting(collection string) input.Options {
	return input.Options{Collection: collection, MaxCount: 1000, MaxBytes: 1 << 20}
}

func readText(t *testing.T, text, collection string) (*Sample, error) {
	return Read(t.Context(), input.Stream(strings.NewReader(text)), wanting(collection))
}

func printed(s *Sample) string {
	var docs []string
	for _, doc := range s.Docs {
		docs = append(docs, rawbson.FormatDocument(doc))
	}
	return strings.Join(docs, " ")
}

func encoded(t testing.TB, doc string) string {
	raw, err := rawbson.ParseShell(doc)
	require.NoError(t, err)
	return string(raw)
}

// bundles returns a zip file and a gzipped tar file of names and their contents.
func bundles(t testing.TB, files ...string) []string {
	var zipped, tarred bytes.Buffer
	packer := gzip.NewWriter(&tarred)
	zipWriter, tarWriter := zip.NewWriter(&zipped), tar.NewWriter(packer)
	for i := 0; i < len(files); i += 2 {
		member, err := zipWriter.Create(files[i])
		require.NoError(t, err)
		require.NoError(t, tarWriter.WriteHeader(&tar.Header{Name: files[i], Size: int64(len(files[i+1]))}))
		_, err = io.WriteString(io.MultiWriter(member, tarWriter), files[i+1])
		require.NoError(t, err)
	}
	for _, w := range []io.Closer{zipWriter, tarWriter, packer} {
		require.NoError(t, w.Close())
	}
	return []string{zipped.String(), tarred.String()}
}

const cappedMetadata = `{"options": {"capped": true}, "indexes": [{"key": {"_id": 1}, "name": "_id_"}], "type": "collection"}`

func TestADumpInAZipOrTarFile(t *testing.T) {
	for _, bundle := range bundles(t,
		"dump/admin/system.version.bson", encoded(t, `{v: 0}`),
		"__MACOSX/dump/shop/._a.bson", "junk",
		"dump/shop/empty.bson", "",
		"dump/shop/a.bson", encoded(t, `{v: 1}`), "dump/shop/a.metadata.json", cappedMetadata,
		"dump/shop/prelude.json", `{"ServerVersion": "8.0.23"}`,
	) {
		sample, err := readText(t, bundle, "a")
		require.NoError(t, err)
		assert.Equal(t, "{v: 1}", printed(sample))
		assert.Equal(t, "shop.a", sample.Namespace())
		assert.Len(t, sample.Indexes, 1)
		assert.True(t, input.Flag(sample.Options, "capped"))

		_, err = readText(t, bundle, "")
		assert.ErrorContains(t, err, "name one of shop.a, shop.empty")
		_, err = readText(t, bundle[:len(bundle)-6], "a")
		assert.ErrorContains(t, err, "cut short")
	}
}

func TestAnExportInAZipOrTarFile(t *testing.T) {
	for _, bundle := range bundles(t, "README.txt", "hello", "out/orders.csv", "a,b\n1,x\n") {
		sample, err := readText(t, bundle, "")
		require.NoError(t, err)
		assert.Equal(t, `{a: 1, b: "x"}`, printed(sample))
	}
	_, err := readText(t, bundles(t, "a.json", "{}", "b.json", "{}")[0], "")
	assert.ErrorContains(t, err, "2 exports")
	_, err = readText(t, bundles(t, "[Content_Types].xml", "")[0], "")
	assert.ErrorContains(t, err, "save it as CSV")
}

func TestALoneBSONFileTakesTheGivenDatabase(t *testing.T) {
	stem := filepath.Join(t.TempDir(), "orders")
	require.NoError(t, os.WriteFile(stem+".bson", []byte(encoded(t, `{v: 1}`)), 0o600))
	require.NoError(t, os.WriteFile(stem+".metadata.json", []byte(cappedMetadata), 0o600))
	sample, err := ReadFile(t.Context(), stem+".bson", wanting("shop.orders"))
	require.NoError(t, err)
	assert.Equal(t, "shop.orders", sample.Namespace())

	_, err = ReadFile(t.Context(), stem+".metadata.json", wanting(""))
	assert.ErrorContains(t, err, "give the .bson file")
}

func TestDocumentsAsShellsPrintThem(t *testing.T) {
	const want = `{"_id": {"$oid": "6774858047f2df0a60000001"}, "at": {"$date": "2025-01-01T00:00:00Z"}, "n": {"$numberLong": "5"},
		"ts": {"$timestamp": {"t": 1, "i": 2}}, "bin": {"$binary": {"base64": "AP8=", "subType": "00"}},
		"ref": {"$ref": "c", "$id": 7}, "text": "it's\n\"so\" }"}`
	clean, err := readText(t, want+want, "")
	require.NoError(t, err)
	mongosh := `{
		_id: ObjectId('6774858047f2df0a60000001'), at: ISODate('2025-01-01T00:00:00.000Z'), n: Long('5'),
		ts: Timestamp({ t: 1, i: 2 }), bin: Binary.createFromBase64('AP8=', 0), ref: DBRef('c', 7),
		text: "it's\n" +
		  ` + "`\"so\" }`\n}"
	robo3T := `{
		"_id" : ObjectId("6774858047f2df0a60000001"), "at" : ISODate("2025-01-01T01:00:00.000+0100"), "n" : NumberLong(5),
		"ts" : Timestamp(1, 2), "bin" : BinData(0,"AP8="), "ref" : DBRef("c", NumberInt(7)), "text" : "it's\n\"so\" }"
	}`
	for _, text := range []string{"[\n" + mongosh + ",\n" + mongosh + "\n]", "/* 1 */\n" + robo3T + "\n\n/* 2 */\n" + robo3T} {
		sample, err := readText(t, text, "")
		require.NoError(t, err)
		assert.Equal(t, clean.Docs, sample.Docs)
	}
	for _, elided := range []string{`{ a: { b: [Object] } }`, `{ a: [ 1, ... 50 more items ] }`} {
		_, err := readText(t, elided, "")
		assert.ErrorContains(t, err, "EJSON.stringify")
	}
}

func TestAnEnvelopeGivesTheDocumentsOfItsArray(t *testing.T) {
	const docs = `[{"a": 1}, {"a": 2, "items": [{"b": 1}]}]`
	for text, collection := range map[string]string{
		`{"documents": ` + docs + `}`: "",
		`{"tags": ["x"], "cursor": {"id": 0, "firstBatch":` + "\n" + docs + `}, "ok": 1}`: "",
		`{"users": [{"u": 1}], "orders": ` + docs + `}`:                                   "shop.orders",
	} {
		sample, err := readText(t, text, collection)
		require.NoError(t, err, text)
		assert.Equal(t, "{a: 1} {a: 2, items: [{b: 1}]}", printed(sample))
		assert.Len(t, sample.Notes, 1)
	}
	for _, text := range []string{`{"items": ` + docs + `, "_id": 1}`, `{"items": ` + docs + `} {"items": []}`} {
		sample, err := readText(t, text, "")
		require.NoError(t, err)
		assert.True(t, strings.HasPrefix(printed(sample), "{items: "), text)
	}
	for text, want := range map[string]string{
		`{"users": [{"u": 1}], "orders": ` + docs + `}`: "several arrays of documents (users, orders)",
		`{"data": [{"_id": 1}]} {"data": [{"_id": 2}]}`: "pages of results",
		"{\"data\": [\n{\"a\": 1},\n{\"a\": 1e999}]}":   "line 3: ",
	} {
		_, err := readText(t, text, "")
		assert.ErrorContains(t, err, want)
	}
}

func TestAnEnvelopeMayBeLongerThanAnyDocument(t *testing.T) {
	doc := `{"pad": "` + strings.Repeat("x", 1<<20) + `"},`
	parts := []io.Reader{strings.NewReader(`{"data": [`)}
	for range 66 {
		parts = append(parts, strings.NewReader(doc))
	}
	parts = append(parts, strings.NewReader(`{"last": 1}], "count": 67}`))
	sample, err := Read(t.Context(), input.Stream(io.MultiReader(parts...)), wanting(""))
	require.NoError(t, err)
	assert.EqualValues(t, 67, sample.Documents)
}
