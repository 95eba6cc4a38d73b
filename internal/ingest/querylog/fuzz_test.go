package querylog

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/input"
)

// FuzzRead checks that a capture is refused, or gives the same sound operations each time that it is read.
func FuzzRead(f *testing.F) {
	for _, name := range []string{"querystats.jsonl", "shard-profile.jsonl"} {
		for line := range strings.Lines(fixture(f, name)) {
			f.Add(line)
		}
	}
	f.Add(logLine(find, "") + logLine(`{"delete":"c","deletes":[{"q":{"k":1},"limit":1}],"$db":"d"}`, ""))
	f.Add(`{"log":` + quoted(logLine(find, "")) + `,"stream":"stdout"}`)
	f.Add("# weights\n80 {k: 1, at: {$gte: ISODate('2025-01-01')}}\n{filter: {k: /a/}, weight: 2}\n{$or: [{k: 1}]} 5%")
	f.Add("use shop\n2 db.c.find({k: 1}, {a: 1}).sort({k: -1}).limit(5)\ndb['c'].updateOne({k: 1}, [{$set: {a: 1}}], {upsert: true})")
	f.Add(`1e308 {filter: {k: 1}, weight: 1e308}`)
	f.Add(`db.c.bulkWrite([{insertOne: {document: {k: 1}}}, {deleteMany: {filter: {k: 2}}}])`)
	f.Add(`{bulkWrite: 1, nsInfo: [{ns: "d.c"}], ops: [{update: 0, filter: {k: 1}, updateMods: {a: 1}}, {insert: 0, document: {}}]}`)
	f.Add(`db.c.aggregate([{$match: {k: 1}}, {$lookup: {from: "c", let: {v: "$k"}, pipeline: [{$match: {$expr: {$eq: ["$k", "$$v"]}}}], as: "x"}}])`)
	f.Fuzz(func(t *testing.T, text string) {
		readText := func() (*Capture, error) {
			return Read(t.Context(), input.Stream(strings.NewReader(text)), input.Options{MaxCount: 100, MaxBytes: 1 << 20})
		}
		c, err := readText()
		if err != nil {
			return
		}
		require.NotEmpty(t, c.Operations)
		known := mustEncode(bson.M{"k": 1})
		for _, op := range c.Operations {
			require.True(t, op.Weight > 0 && !math.IsInf(op.Weight, 0), "the weight is %v", op.Weight)
			require.Equal(t, op.Kind == Insert, op.Filter == nil)
			docs := slices.Concat(op.Pipeline, []bson.Raw{op.Document, op.Filter, op.Update, op.Sort, op.Collation, op.Let})
			if op.Placeholders {
				docs = append(docs, Fill(op.Filter, [DocumentsPerFill]bson.Raw{known, known, known}))
			}
			for _, doc := range docs {
				if doc != nil {
					require.NoError(t, doc.Validate())
				}
			}
		}
		again, err := readText()
		require.NoError(t, err)
		require.Equal(t, c, again)
	})
}
