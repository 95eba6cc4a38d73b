package querylog

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/proptest"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func TestMain(m *testing.M) { proptest.Main(m) }

func read(t *testing.T, text, collection string) *Capture {
	t.Helper()
	c, err := Read(t.Context(), input.Stream(strings.NewReader(text)), input.Options{Collection: collection, MaxCount: 1000, MaxBytes: 1 << 20})
	require.NoError(t, err, text)
	return c
}

// fixture returns what MongoDB 8.0.23 wrote, less its timings and sessions.
func fixture(t testing.TB, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(text)
}

func summary(c *Capture) (lines []string) {
	for _, op := range c.Operations {
		words := []string{string(op.Kind), op.Namespace}
		for _, doc := range []bson.Raw{op.Document, op.Filter, op.Update, op.Collation, op.Let} {
			if doc != nil {
				words = append(words, rawbson.FormatDocument(doc))
			}
		}
		for i, isSet := range []bool{op.Multi, op.Upsert, op.Weight != 1} {
			if isSet {
				words = append(words, []string{"multi", "upsert", fmt.Sprint("×", op.Weight)}[i])
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

func logLine(command, more string) string {
	return `{"t":{"$date":"2025-01-01T00:00:00.000+00:00"},"s":"I","c":"COMMAND","id":51803,"ctx":"conn1","msg":"Slow query",` +
		`"attr":{"type":"command","ns":"d.c","command":` + command + `,"locks":{}` + more + "}}\n"
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

const find = `{"find":"c","filter":{"k":1},"$db":"d"}`

func TestEnvelopesAreOpened(t *testing.T) {
	line := logLine(find, "")
	docker := func(text string) string {
		return `{"log":` + quoted(text) + `,"stream":"stdout","time":"2025-01-01T00:00:00Z"}` + "\n"
	}
	long := logLine(find, `,"pad":"`+strings.Repeat("x", 20_000)+`"`)
	var zipped bytes.Buffer
	w := zip.NewWriter(&zipped)
	member, _ := w.Create("logs/mongos.log")
	_, _ = member.Write([]byte(line))
	require.NoError(t, w.Close())
	profiled, err := rawbson.ParseShell(`{op: "query", ns: "d.c", command: ` + find + `}`)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"Docker":           docker("starting up\n") + docker(line),
		"Docker's chunks":  docker(strings.Replace(line, "Slow query", "Started", 1)) + docker(long[:16384]) + docker(long[16384:]),
		"Kubernetes":       "2025-01-01T00:00:00Z stdout F " + line,
		"journald":         `{"PRIORITY":"6","MESSAGE":` + quoted(line) + "}",
		"Cloud Logging":    "[\n {\n  \"insertId\": \"x\",\n  \"jsonPayload\":\n" + strings.ReplaceAll(line, ",", ",\n") + "}]",
		"getLog":           `{"totalLinesWritten":1,"log":[` + quoted(line) + `],"ok":1}`,
		"a log's attr":     `{"type":"command","ns":"d.c","command":` + find + `}`,
		"jq":               "[{\n\"time\": \"2024-01-01\", \"duration\": 400,\n\"command\": " + find + "}]",
		"monitoring":       `{commandName: "find", databaseName: "d", command: {find: "c", filter: {k: 1}}}`,
		"a driver's log":   `{"message":"Command started","command":` + quoted(find) + `}`,
		"a zip file":       zipped.String(),
		"a dumped profile": string(profiled),
	} {
		c := read(t, text, "")
		assert.Equal(t, []string{"find d.c {k: 1}"}, summary(c), name)
		assert.Empty(t, c.Notes, name)
	}
	assert.Equal(t, []string{"find d.c {k: 1} ×7"}, summary(read(t, `{count: 7, command: `+find+`}`, "")))
	assert.Equal(t, []string{`find  {stock: {count: "low"}}`}, summary(read(t, `{stock: {count: "low"}}`, "")))
}

func TestALogCutAnywhereGivesItsWholeLines(t *testing.T) {
	line := logLine(find, "")
	for at := 1; at < len(line)-2; at++ {
		for where, text := range map[string]string{"first": line[at:] + line + line, "last": line + line + line[:at]} {
			c := read(t, text, "")
			require.Equal(t, []string{"find d.c {k: 1}", "find d.c {k: 1}"}, summary(c), text)
			require.Len(t, c.Notes, 1, text)
			require.Contains(t, c.Notes[0], "The "+where+" line")
		}
	}
}

func TestWhatALogLosesIsCounted(t *testing.T) {
	line := logLine(find, "")
	malformed := logLine(`{"find":"c","filter":{"_id":{"$oid":"123"}}}`, `,"ok":0,"errName":"BadValue"`)
	c := read(t, line+malformed+line[:80]+"\n"+line, "")
	assert.Len(t, c.Operations, 2)
	assert.EqualValues(t, 2, c.Unreadable)
	assert.Contains(t, c.Notes[0], "unreadable")
	assert.Empty(t, c.Doubts)

	assert.Len(t, read(t, line+strings.Repeat(malformed, 11), "").Doubts, 1)

	c = read(t, line+logLine(`{"update":"c","ordered":true,"$db":"d"}`, `,"nShards":1`), "")
	require.Len(t, c.Doubts, 1)
	assert.Contains(t, c.Doubts[0], "mongos does not log")
	assert.Contains(t, c.Doubts[0], "configureQueryAnalyzer")
}

func TestToolsAndRetriesAreNotTheApplication(t *testing.T) {
	log := logLine(find, `,"appName":"mongoexport"`) + logLine(find, `,"appName":"shardarium"`) +
		logLine(find, `,"errName":"StaleConfig"`) + logLine(find, `,"appName":"shop"`)
	assert.Len(t, read(t, log, "").Operations, 1)
}

// The application wrote by v, and the key is k. This shard had no match for v: 6 or v: 99.
func TestAShardsProfileGivesTheWritesAsTheyWereSent(t *testing.T) {
	c := read(t, fixture(t, "shard-profile.jsonl"), "p.o")
	const simple = ` {locale: "simple"}`
	assert.Equal(t, []string{
		"update p.o {v: 4} {$set: {z: 1}}",
		"delete p.o {v: 5}",
		"update p.o {v: 6} {$set: {}}",
		"delete p.o {v: 7}",
		"update p.o {v: 99} {$set: {}}",
		"update p.o {_id: 3} {$set: {z: 1}}",
		`find p.o {k: {$eq: "?value"}}` + simple,
		`find p.o {$expr: {$eq: ["$k", "?value"]}}` + simple,
		`find p.o {k: 3}` + simple,
		`find p.o {k: "a"}`,
		`find p.o {k: 1}` + simple,
		`find p.o {k: 2}`,
		`find p.o {$or: [{k: 1}, {v: 2}]}`,
	}, summary(c))
}

func TestShapesAreWeighedAndFilled(t *testing.T) {
	text := strings.ReplaceAll(fixture(t, "querystats.jsonl"), `"execCount":1`, `"execCount":12`)
	var docs [DocumentsPerFill]bson.Raw
	for i := range docs {
		docs[i] = mustEncode(bson.M{"k": 10 + i, "t": 5 - i, "v": bson.A{"x"}})
	}
	c := read(t, text, "p.o")
	var filled []string
	for _, op := range c.Operations {
		assert.True(t, op.Placeholders)
		assert.Equal(t, 12.0, op.Weight)
		filled = append(filled, rawbson.FormatDocument(Fill(op.Filter, docs)))
	}
	require.Len(t, filled, 6)
	long := filled[2]
	assert.Equal(t, []string{
		`{$expr: {$eq: ["$k", {$literal: 10}]}}`, `{k: {$eq: 10}}`, `{k: {$eq: 10}}`, `{k: {$eq: 10}}`, `{$or: [{k: {$eq: 10}}, {v: {$eq: "x"}}]}`,
	}, slices.Delete(filled, 2, 3))
	for _, part := range []string{`{k: {$in: [10, 11, 12]}}`, `{t: {$gt: 4}}, {t: {$lte: 5}}`, `{n: {$eq: null}}`, `{$size: 1}`, `{$exists: true}`} {
		assert.Contains(t, long, part)
	}
}

func TestJoinsAreQueriesOnTheirCollection(t *testing.T) {
	const text = `3 db.orders.aggregate([{$sort: {at: 1}}, {$match: {status: "new"}}, {$facet: {a: [
		{$lookup: {from: "users", localField: "by", foreignField: "name", pipeline: [{$match: {active: true}}], as: "u"}},
		{$graphLookup: {from: "users", startWith: "$by", connectFromField: "boss", connectToField: "name", as: "g"}},
	]}}, {$unionWith: "users"}])`
	assert.Equal(t, []string{
		`find users {$and: [{name: {$eq: "?value"}}, {active: true}]} ×3`, `find users {name: {$eq: "?value"}} ×3`, `find users {} ×3`,
	}, summary(read(t, text, "users")))

	c := read(t, text, "")
	assert.Equal(t, []string{`find orders {status: "new"} ×3`}, summary(c))
	assert.Equal(t, []string{"orders"}, c.Namespaces)
}

func TestNoMisplacedValueCausesAPanic(t *testing.T) {
	var entries []bson.Raw
	for line := range strings.Lines(fixture(t, "shard-profile.jsonl") + fixture(t, "querystats.jsonl") + logLine(find, "") +
		`{ns: "d.c", cmdName: "find", cmd: {filter: {k: 1}}}` + "\n" + `{count: 2, command: {q: {k: 1}, u: {}}}`) {
		entry, err := parseLine([]byte(line))
		require.NoError(t, err)
		entries = append(entries, entry)
	}
	strays := rapid.SampledFrom([]any{nil, 1, "", "a\x00", "insert", "?array<>", "$$r", bson.D{}, bson.A{}, bson.A{1}, bson.M{"$and": 1}})
	rapid.Check(t, func(t *rapid.T) {
		r := NewReader(input.Options{MaxCount: 100, MaxBytes: 1 << 20})
		for _, entry := range entries {
			var spoil func(doc bson.Raw) bson.D
			spoil = func(doc bson.Raw) (fields bson.D) {
				for name, value := range rawbson.Elements(doc) {
					field := bson.E{Key: string(name), Value: value}
					if rapid.IntRange(0, 15).Draw(t, "chance") == 7 {
						field.Value = strays.Draw(t, "stray")
					} else if value.Type == bson.TypeEmbeddedDocument || value.Type == bson.TypeArray {
						field.Value = bson.RawValue{Type: value.Type, Value: mustEncode(append(bson.D{}, spoil(value.Value)...))}
					}
					fields = append(fields, field)
				}
				return fields
			}
			_ = r.Add(mustEncode(spoil(entry)))
		}
		c, err := r.Finish()
		require.NoError(t, err)
		for _, op := range c.Operations {
			if op.Kind != Insert {
				require.NoError(t, rawbson.ValidateCommand(Fill(op.Filter, [DocumentsPerFill]bson.Raw(entries))))
			}
		}
	})
}

func TestShellStatements(t *testing.T) {
	c := read(t, `use shop
		db.c.createIndex({k: 1});
		db.c.find({k: ')'}, {v: 1}) // a comment (
		    .collation({locale: "fr"})
		    .sort({at: -1}).toArray();
		5 db.getCollection('c').findOne()
		const found = await db["c"].countDocuments({k: /\(/}); db.c.distinct("v", {k: 2}) x2
		db.c.explain("executionStats").aggregate({$match: {k: 3}}, {$limit: 1})
		db.c.updateOne({k: 4}, {$set: {v: 1}}, {upsert: true})
		db.c.updateMany({$expr: {$eq: ["$k", "$$k"]}}, {$inc: {v: 1}}, {let: {k: 5}})
		db.c.remove({k: 6}, {justOne: true})
		db.c.deleteMany({$text: {$search: "x"}})
		db.c.findOneAndDelete({k: 7})
		db.c.insertOne({k: 8})
		db.c.bulkWrite([{replaceOne: {filter: {k: 9}, replacement: {v: 2}, upsert: true}}, {deleteOne: {filter: {k: 10}}}])
		db.getSiblingDB("other").runCommand({count: "c", query: {k: 11}})`, "c")
	assert.Equal(t, []string{
		`find shop.c {k: ")"} {locale: "fr"}`,
		`find shop.c {} ×5`,
		`find shop.c {k: /\(/}`,
		`find shop.c {k: 2} ×2`,
		`find shop.c {k: 3}`,
		`update shop.c {k: 4} {$set: {v: 1}} upsert`,
		`update shop.c {$expr: {$eq: ["$k", "$$k"]}} {$inc: {v: 1}} {k: 5} multi`,
		`delete shop.c {k: 6}`,
		`delete shop.c {$text: {$search: "x"}} multi`,
		`delete shop.c {k: 7}`,
		`insert shop.c {k: 8}`,
		`update shop.c {k: 9} {v: 2} upsert`,
		`delete shop.c {k: 10}`,
		`find other.c {k: 11}`,
	}, summary(c))
	assert.Equal(t, `{at: -1}`, rawbson.FormatDocument(c.Operations[0].Sort))
	assert.Equal(t, 6, c.Operations[1].Line)
}
