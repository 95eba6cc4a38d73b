package workload

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/splitmix"
)

// parcels were stored in MongoDB 8.0, and Database Tools 100.13 wrote them to testdata/parcels.
func parcels(t testing.TB) []bson.Raw {
	return documents(t, New(
		Field("_id", ObjectID()),
		Field("number", Counter(1<<31-10)),
		Field("at", Time()),
		Field("kilos", Choice(0.5, 2.0, 12.25)),
		Field("fragile", Choice(true, false)),
		Field("to", Object(Field("name", Choice("Zoë", `Ann "Nan" Lee, Jr.`, "two\nlines")), Field("postcode", Choice("01234", "90210")))),
		Field("tags", Choice(bson.A{}, bson.A{"gift", 2})),
		Field("box", Object(Field("side", Uniform(1, 9)))),
	), 20)
}

var (
	textForms   = []string{"export.jsonl", "canonical.jsonl", "array.json", "pretty.json", "export.csv"}
	binaryForms = []string{"dump.archive", "dump/shop/parcels.bson"}
)

func fixture(t testing.TB, path ...string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", filepath.Join(path...)))
	require.NoError(t, err)
	return data
}

func zipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	w.Close()
	return out.Bytes()
}

func readBytes(data []byte, options ...ReadOptions) (*Dataset, error) {
	return Read(context.Background(), bytes.NewReader(data), options...)
}

func asJSONLines(docs []bson.Raw) (text []byte) {
	for _, doc := range docs {
		line, _ := bson.MarshalExtJSON(doc, false, false)
		text = append(append(text, line...), '\n')
	}
	return text
}

func TestEveryFormGivesTheSameDocuments(t *testing.T) {
	want := parcels(t)
	for _, name := range slices.Concat(textForms, binaryForms, []string{"dump", "dump/shop", "dump-gzip", "dump-gzip/shop/parcels.bson.gz", "dump.archive.gz"}) {
		data, err := ReadFile(t.Context(), filepath.Join("testdata", "parcels", name))
		require.NoError(t, err, name)
		assert.Equal(t, want, data.Docs, name)
		assert.Equal(t, []int64{20, int64(len(slices.Concat(want...)))}, []int64{data.Documents, data.Bytes}, name)
		assert.False(t, data.Sampled())
		if strings.HasPrefix(name, "dump") {
			assert.Equal(t, "shop.parcels", data.Namespace, name)
			require.Len(t, data.Indexes, 2, name)
			index := data.Indexes[1]
			assert.Equal(t, "number_1 {number: 1} true", fmt.Sprint(index.Name, " ", rawbson.FormatDocument(index.Key), " ", index.Unique))
		}
	}
}

func TestStreamsAsPeopleSaveThem(t *testing.T) {
	for _, name := range slices.Concat(textForms, binaryForms) {
		clean := fixture(t, "parcels", name)
		variants := map[string][]byte{"clean": clean, "gzip": zipped(clean)}
		if slices.Contains(textForms, name) {
			variants["mark"] = append([]byte("\xef\xbb\xbf"), clean...)
			variants["crlf"] = bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n"))
			variants["blank"] = slices.Concat([]byte("\n \n"), clean, []byte("\n\n"))
			variants["utf16le"], _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(clean)
			variants["utf16be"], _ = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes(clean)
		}
		for variant, content := range variants {
			data, err := Read(t.Context(), iotest.OneByteReader(bytes.NewReader(content)))
			require.NoError(t, err, "%s %s", name, variant)
			assert.Equal(t, parcels(t), data.Docs, "%s %s", name, variant)
		}
	}
}

func TestADumpOfSeveralCollectionsAsksWhich(t *testing.T) {
	for _, path := range []string{"testdata/several", "testdata/several.archive"} {
		read := func(name string) (*Dataset, error) { return ReadFile(t.Context(), path, ReadOptions{Collection: name}) }
		for _, name := range []string{"", "absent"} {
			var choice *ChoiceError
			_, err := read(name)
			require.ErrorAs(t, err, &choice)
			assert.Equal(t, []string{"plant.ts", "shop.depots", "shop.parcels"}, choice.Namespaces)
		}
		for _, name := range []string{"parcels", "shop.parcels"} {
			data, err := read(name)
			require.NoError(t, err)
			assert.Equal(t, parcels(t), data.Docs)
		}
		_, err := read("heavy")
		assert.ErrorContains(t, err, "is a view")
		_, err = read("ts")
		assert.ErrorIs(t, err, mongoerr.CommandNotSupported)
	}
}

func TestACutFileIsRefusedWithThePlace(t *testing.T) {
	for name, whole := range map[string][]byte{
		"archive": fixture(t, "parcels", "dump.archive"),
		"gzip":    fixture(t, "parcels", "dump.archive.gz"),
		"array":   bytes.TrimSpace(fixture(t, "parcels", "array.json")),
	} {
		for n := len(whole) - 1; n > 8; n -= 1 + (len(whole)-n)/40 {
			_, err := readBytes(whole[:n])
			require.Error(t, err, "%s cut at %d", name, n)
			require.Regexp(t, `byte \d+|line 1|\d+ unpacked bytes`, err.Error())
		}
	}
}

func TestDamageIsRefusedWithThePlace(t *testing.T) {
	docs := parcels(t)
	archive, raw := fixture(t, "parcels", "dump.archive"), slices.Concat(docs...)
	changed := func(data []byte, at int, to byte) []byte {
		return slices.Replace(slices.Clone(data), at, at+1, to)
	}
	packed, second := zipped(raw), fmt.Sprintf("byte %d: ", len(docs[0]))
	for want, content := range map[string][]byte{
		"checksum":                       changed(archive, bytes.Index(archive, []byte("90210")), '8'),
		"gzip data":                      changed(packed, len(packed)-6, ^packed[len(packed)-6]),
		second + "a document claims":     changed(raw, len(docs[0])+3, 2),
		second + "the file is cut short": raw[:len(docs[0])+9],
		"the document at " + second:      changed(raw, len(docs[0])+4, 0x77),
		"no documents":                   nil,
		"zip file is cut short":          []byte("PK\x03\x04...."),
		"with zstd -d":                   []byte("\x28\xb5\x2f\xfd\x04\x58"),
		"with bzip2 -d":                  []byte("BZh91AY&SY...."),
	} {
		_, err := readBytes(content)
		assert.ErrorContains(t, err, want)
	}
}

func TestChangedBytesNeverPanicOrYieldBadBSON(t *testing.T) {
	var forms [][]byte
	for _, name := range slices.Concat(textForms, binaryForms) {
		forms = append(forms, fixture(t, "parcels", name))
	}
	forms = append(forms, fixture(t, "queries", "commands.txt"), fixture(t, "queries", "mongod.log"))
	rapid.Check(t, func(t *rapid.T) {
		content := slices.Clone(rapid.SampledFrom(forms).Draw(t, "form"))
		for range rapid.IntRange(1, 3).Draw(t, "changes") {
			content[splitmix.Scramble(rapid.Uint64().Draw(t, "at"))%uint64(len(content))] = rapid.SampledFrom([]byte("\x00\xff\n{}[]\"'\\/#,.:-0 ")).Draw(t, "to")
		}
		_, _ = ReadQueries(context.Background(), bytes.NewReader(content))
		if data, err := readBytes(content); err == nil {
			for _, doc := range data.Docs {
				require.NoError(t, rawbson.Validate(doc))
			}
		}
	})
}

func TestSamplesAreUniformOrderedAndTheSameInEveryForm(t *testing.T) {
	const n, size = 30_000, 12
	docs := documents(t, New(Field("i", Counter(0))), n)
	csv := []byte("i\n")
	for i := range n {
		csv = fmt.Appendln(csv, i)
	}
	var first []bson.Raw
	for _, content := range [][]byte{slices.Concat(docs...), asJSONLines(docs), csv} {
		for _, limit := range []ReadOptions{{MaxCount: 2000}, {MaxBytes: 2000*size + 5}} {
			data, err := readBytes(content, limit)
			require.NoError(t, err)
			assert.True(t, data.Sampled())
			assert.Equal(t, []int64{n, n * size}, []int64{data.Documents, data.Bytes})
			if first == nil {
				first = data.Docs
			}
			require.Equal(t, first, data.Docs)
		}
	}
	require.Len(t, first, 2000)
	var tenths, lastDigits [10]int
	previous := int32(-1)
	for _, doc := range first {
		i := doc.Lookup("i").Int32()
		require.Greater(t, i, previous)
		previous = i
		tenths[i/(n/10)]++
		lastDigits[i%10]++
	}
	for _, count := range slices.Concat(tenths[:], lastDigits[:]) {
		assert.InDelta(t, 200, count, 45) // over three deviations
	}
}

// endless repeats its text for ever.
type endless struct {
	text []byte
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func repeating(start, text string) io.Reader {
	return io.MultiReader(strings.NewReader(start), &endless{text: bytes.Repeat([]byte(text), 10_000)})
}

func TestProgressCanStopAnEndlessStream(t *testing.T) {
	for _, r := range []io.Reader{repeating("", "{\"a\":1}\n"), repeating("a\n", "1\n"), repeating("", "\x05\x00\x00\x00\x00")} {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := Read(ctx, r, ReadOptions{Progress: func(read, _ int64) {
			if read > 100_000 {
				cancel()
			}
		}})
		cancel()
		assert.ErrorIs(t, err, context.Canceled)
	}
}

func TestProgressEndsAtTheFileSize(t *testing.T) {
	var last [2]int64
	_, err := ReadFile(t.Context(), "testdata/parcels/dump.archive.gz", ReadOptions{Progress: func(read, total int64) { last = [2]int64{read, total} }})
	require.NoError(t, err)
	size := int64(len(fixture(t, "parcels", "dump.archive.gz")))
	assert.Equal(t, [2]int64{size, size}, last)
}

func TestAnEndlessLineIsRefused(t *testing.T) {
	for want, r := range map[string]io.Reader{
		"line 2: this document is still open": repeating("{}\n{\"a\":\"", "x"),
		"line 3: the row is still going":      repeating("a,b\n1,2\n", "x"),
		"line 1: the document is nested":      repeating("", `{"a":`),
	} {
		_, err := Read(t.Context(), r)
		assert.ErrorContains(t, err, want)
	}
}

// BenchmarkReadFile reads a million documents of 100 bytes.
func BenchmarkReadFile(b *testing.B) {
	docs := documents(b, New(
		Field("_id", ObjectID()), Field("createdAt", Time()), Field("customer", Uniform(1, 1e6)),
		Field("cents", Uniform(1, 1e4)), Field("origin", Choice("DE", "US")), Field("status", Choice("placed", "posted")),
	), 1_000_000)
	for name, encode := range map[string]func() []byte{
		"bson":  func() []byte { return slices.Concat(docs...) },
		"jsonl": func() []byte { return asJSONLines(docs) },
		"csv": func() []byte {
			text := []byte("_id,createdAt,customer,cents,origin,status\n")
			for _, doc := range docs {
				v, _ := doc.Values()
				text = fmt.Appendf(text, "ObjectId(%s),%s,%d,%d,%s,%s\n", v[0].ObjectID().Hex(),
					v[1].Time().UTC().Format("2006-01-02T15:04:05.000Z"), v[2].Int32(), v[3].Int32(), v[4].StringValue(), v[5].StringValue())
			}
			return text
		},
	} {
		b.Run(name, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "orders."+name)
			require.NoError(b, os.WriteFile(path, encode(), 0o600))
			for b.Loop() {
				data, err := ReadFile(b.Context(), path)
				require.NoError(b, err)
				require.Equal(b, []int64{1e6, 100e6}, []int64{int64(len(data.Docs)), data.Bytes})
			}
		})
	}
}
