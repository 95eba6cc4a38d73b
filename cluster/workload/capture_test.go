package workload

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

func readText(text string, options ...ReadOptions) (*Capture, error) {
	return ReadQueries(context.Background(), strings.NewReader(text), options...)
}

// summary gives each operation with the options that it has.
func summary(c *Capture) (lines []string) {
	for _, op := range c.Operations {
		line := op.String()
		if op.Command == "findAndModify" {
			line += " as " + string(op.Kind)
		}
		for i, set := range []bool{op.Multi, op.Upsert, op.Pipeline != nil, op.Sort != nil, op.Limit > 0, op.Collation != nil} {
			if set {
				line += " " + []string{"multi", "upsert", "pipeline", "sort", "limit", "collation"}[i]
			}
		}
		lines = append(lines, line)
	}
	return lines
}

// MongoDB 8.0 ran commands.txt and wrote the other two files, from which timings and addresses were removed.
func TestEveryCaptureGivesTheSameOperations(t *testing.T) {
	reads := []string{
		`find {"to.postcode": /^01/, at: {$gte: ISODate("2025-01-01T00:00:00Z")}} sort limit`,
		`find {kilos: {$type: "double"}} collation`,
		`count {fragile: true}`,
		`distinct {tags: "gift"}`,
		`aggregate {$and: [{fragile: false}, {kilos: {$gt: 1}}]} pipeline`,
	}
	writes := []string{
		`update {_id: 1} {$set: {kilos: 3}} upsert`,
		`update {_id: 2} pipeline`,
		`update {fragile: true} {$inc: {kilos: 1}} multi`,
		`findAndModify {_id: 3} as delete`,
		`findAndModify {_id: 2} {$set: {fragile: true}} as update`,
		`delete {_id: 1}`,
		`delete {number: {$lt: 9}} multi`,
	}
	inFull := []string{"insert {_id: 1, number: 1}", "insert {_id: 2, number: 2}", "insert {_id: 3, number: 3}"}
	for name, inserts := range map[string][]string{
		"commands.txt":  inFull,
		"mongod.log":    {"insert ×3"},
		"profile.jsonl": inFull,
	} {
		for _, content := range [][]byte{fixture(t, "queries", name), zipped(fixture(t, "queries", name))} {
			c, err := ReadQueries(t.Context(), bytes.NewReader(content), ReadOptions{Collection: "shop.parcels"})
			require.NoError(t, err, name)
			assert.Equal(t, slices.Concat(reads, inserts, writes), summary(c), name)
			assert.Len(t, c.Namespaces, 2)
		}
	}
}

// The log ends with a find whose filter the server cut short, and a bulkWrite.
func TestALogWithABulkWriteAndACutFilter(t *testing.T) {
	c, err := ReadQueryFile(t.Context(), "testdata/queries/mongod.log", ReadOptions{Collection: "depots"})
	require.NoError(t, err)
	assert.Equal(t, []string{"find {}", "insert {_id: 9}", "update {_id: 9} {$set: {a: 1}} multi", "delete {_id: 9}"}, summary(c))
	assert.Equal(t, []string{"shop.depots", "shop.parcels"}, c.Namespaces)

	assert.Zero(t, c.Unreadable)

	c, err = ReadQueryFile(t.Context(), "testdata/queries/mongod.log", ReadOptions{Collection: "parcels"})
	require.NoError(t, err)
	assert.EqualValues(t, 1, c.Unreadable)

	_, err = ReadQueryFile(t.Context(), "testdata/queries/mongod.log", ReadOptions{Collection: "other.depots"})
	assert.ErrorIs(t, err, mongoerr.NamespaceNotFound)
}

func logLine(connection int, kind, namespace, command string) string {
	return fmt.Sprintf(`{"t":{"$date":"2025-01-01T00:00:00.000+00:00"},"s":"I","c":"COMMAND","id":51803,"ctx":"conn%d","msg":"Slow query","attr":{"type":%q,"ns":%q,"command":%s}}`+"\n",
		connection, kind, namespace, command)
}

func TestEachStatementOfALogCountsOnce(t *testing.T) {
	const one, two = `{"q":{"k":1},"limit":1}`, `{"q":{"k":2},"limit":1}`
	both := `{"delete":"c","deletes":[` + one + "," + two + `]}`
	for name, log := range map[string]string{
		"a router logs commands":   logLine(1, "command", "d.c", both),
		"a shard logs both":        logLine(1, "remove", "d.c", one) + logLine(1, "remove", "d.c", two) + logLine(1, "command", "d.$cmd", both),
		"or a batch's size":        logLine(1, "remove", "d.c", one) + logLine(1, "remove", "d.c", two) + logLine(1, "command", "d.$cmd", `{"delete":"c","deletes":2}`),
		"only one statement slow":  logLine(1, "remove", "d.c", one) + logLine(1, "command", "d.$cmd", both),
		"connections interleave":   logLine(1, "remove", "d.c", one) + logLine(2, "remove", "d.c", two) + logLine(1, "command", "d.$cmd", `{"delete":"c","deletes":[`+one+`]}`),
		"a container adds its tag": "mongos-1  | " + logLine(1, "command", "d.c", both) + "mongos-1 exited with code 0\n",
		"the server's own work":    logLine(1, "command", "config.chunks", `{"find":"chunks"}`) + logLine(1, "command", "d.c", `{"getMore":7,"collection":"c"}`) + logLine(1, "command", "d.c", both),
		"a bulkWrite":              logLine(1, "command", "admin.$cmd", `{"bulkWrite":1,"ops":[{"delete":0,"filter":{"k":1}},{"delete":0,"filter":{"k":2}}],"nsInfo":[{"ns":"d.c"}]}`),
	} {
		c, err := readText(log)
		require.NoError(t, err, name)
		assert.Equal(t, []string{"delete {k: 1}", "delete {k: 2}"}, summary(c), name)
		assert.Equal(t, []string{"d.c"}, c.Namespaces, name)
		assert.Zero(t, c.Unreadable, name)
	}
}

func TestAnInsertThatALogCutShortStillCounts(t *testing.T) {
	line := logLine(1, "command", "d.c", `{"insert":"c","documents":[{"half":1}]},"ninserted":1`)
	c, err := readText(strings.TrimSuffix(line, "}\n") + `,"truncated":{"command":{}}}`)
	require.NoError(t, err)
	assert.Equal(t, []string{"insert"}, summary(c))
}

func TestSampledQueriesAsTheShellPrintsThem(t *testing.T) {
	c, err := readText(`[
  { ns: 'd.c', cmdName: 'aggregate', cmd: { filter: { k: 1 }, collation: { locale: 'simple' }, let: {} } },
  {
    _id: UUID('4e016de1-bdaa-457a-8286-c1f4138166fc'),
    ns: 'd.c',
    cmdName: 'update',
    cmd: { update: 'c', updates: [ { q: { k: 2 }, u: { '$set': { v: 1 } }, multi: true } ], '$db': 'd' }
  }
]`)
	require.NoError(t, err)
	assert.Equal(t, []string{"aggregate {k: 1} collation", "update {k: 2} {$set: {v: 1}} multi"}, summary(c))
	assert.Equal(t, []string{"d.c"}, c.Namespaces)
}

func TestPlainFilters(t *testing.T) {
	c, err := readText("\ufeff# it's a comment {\r\n" + `80 {a: 1}
{"b": {"$numberLong": "2"}}, 0.5 // after
15% {c: /[/}]'/,  # inside }
     d: 'x"}#'}
/* {e: 1} */ 0 {f: 1}
{filter: {g: 1}, weight: 3, limit: 1}
{count: 4, weight: 9}
2x {}`)
	require.NoError(t, err)
	assert.Equal(t, []string{
		"find {a: 1} ×80", "find {b: 2} ×0.5", `find {c: RegExp("[/}]'", ""), d: "x\"}#"} ×15`,
		"find {g: 1} ×3 limit", "find {count: 4, weight: 9}", "find {} ×2",
	}, summary(c))
	assert.Equal(t, 4, c.Operations[2].Line)
}

func TestWeightsKeepToTheirLinesWhateverEndsThem(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		c, err := readText(strings.Join([]string{"```js", "# comment", "{a: 1}", "5 {b: 1}", "```"}, end))
		require.NoError(t, err)
		assert.Equal(t, []string{"find {a: 1}", "find {b: 1} ×5"}, summary(c))
	}
}

func TestCommandsAreToldFromFilters(t *testing.T) {
	c, err := readText(`
		{"documents": [{"a": 1}], "insert": "c"}
		{"filter": {"a": {"$regex": "^x", "$options": "i"}}, "find": "c"}
		{"getMore": 7, "collection": "c"}
		{count: "c"}
		{count: "high", status: "new"}
		{count: 3, query: "shoes"}`)
	require.NoError(t, err)
	assert.Equal(t, []string{
		"insert {a: 1}", `find {a: {$regex: "^x", $options: "i"}}`, "count {}",
		`find {count: "high", status: "new"}`, `find {count: 3, query: "shoes"}`,
	}, summary(c))
}

func TestBadQueriesAreRefusedWithTheLine(t *testing.T) {
	for _, test := range [][2]string{
		{"{a: 1}\n-5 {a: 1}", `line 2: cannot read "-5"`},
		{"5\n{a: 1}", `line 1: cannot read "5"`},
		{"5 {a: 1} 6", `line 1: cannot read "6"`},
		{"{a: 1}\ndb.c.fnid({a: 1})", "line 2: fnid(…) is not among"},
		{"db.c.find({a: wanted})", "line 1: in find(…): "},
		{"db.c.update({a: 1}, {$set: {b: 1}}, false, true)", "give options as one document"},
		{"db.c.find({a: 1}", "line 1: a bracket that opens here never closes"},
		{"db.c", "calls no method"},
		{"{a: 1}\n\n{a 1}", "line 3: "},
		{"{a: 1}\n{a: {$gtt: 1}}", "line 2: "},
		{"{a: 1}\n{a: 'x\xe9'}", "line 2: the text is not UTF-8"},
		{"{a: 1}\n{a: 1", "line 2: what opens here never closes"},
		{`{filter: {a: 1}, weight: "5"}`, "line 1: the weight"},
		{`{filter: {a: 1}, wieght: 5}`, `line 1: "wieght"`},
		{`{find: "c", filter: 5}`, "line 1: the command's filter"},
		{"{op: 'query', ns: 'd.c',\ncommand: {find: 'c'}}\n{a: 1}", "line 3: this document is no log line"},
		{"2019-01-01T00:00:00.000+0000 I COMMAND [conn1] command d.c command: find { find: \"c\" }", "MongoDB 4.4"},
		{logLine(1, "command", "d.c", `{"find":"###","filter":{"a":"###"}}`), "redacted"},
		{"# nothing", "no operations"},
	} {
		_, err := readText(test[0])
		assert.ErrorContains(t, err, test[1], test[0])
	}
}

func TestASampleOfQueriesKeepsTheTotalWeight(t *testing.T) {
	c, err := readText(strings.Repeat("2 {a: 1}\n", 1000), ReadOptions{MaxCount: 100})
	require.NoError(t, err)
	assert.True(t, c.Sampled())
	assert.EqualValues(t, 1000, c.Total)
	require.Len(t, c.Operations, 100)
	assert.Equal(t, 20.0, c.Operations[0].Weight)
}
