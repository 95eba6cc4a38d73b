package ingest

import (
	"bytes"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// FuzzRead checks that a file of any form is refused, or gives valid documents that read back the same as a dump.
func FuzzRead(f *testing.F) {
	for _, name := range []string{
		"several.archive", "parcels/dump.archive", "parcels/dump.archive.gz", "parcels/dump/shop/parcels.bson",
		"parcels/export.csv", "parcels/array.json",
	} {
		file, err := os.ReadFile("../../cluster/workload/testdata/" + name)
		require.NoError(f, err)
		f.Add(file, "parcels")
	}
	for _, text := range []string{
		"Report\n\nid;day.date(2/1/2006);sum;to.city;items[0].sku\n1;31/01/2024;1.234,5;Köln;A\n2;1/2/2024;(3);;\n",
		"_id.$oid\tn.int32()\tv.auto()\tat\ttags.0\n6774858047f2df0a60000001\t1,234\t[1]\t31 Jan 2024 1:05 PM\tNULL\n",
		`{"cursor": {"firstBatch": [{"_id": 1}, {_id: Long('2')}]}}`,
	} {
		f.Add([]byte(text), "")
	}
	for _, bundle := range bundles(f, "shop/a.bson", encoded(f, `{v: 1}`), "shop/a.metadata.json", cappedMetadata) {
		f.Add([]byte(bundle), "a")
	}
	f.Fuzz(func(t *testing.T, file []byte, collection string) {
		sample, err := Read(t.Context(), input.Stream(bytes.NewReader(file)), wanting(collection))
		if err != nil {
			return
		}
		var dump bytes.Buffer
		for _, doc := range sample.Docs {
			require.NoError(t, rawbson.Validate(doc))
			dump.Write(doc)
		}
		require.LessOrEqual(t, int64(dump.Len()), sample.Bytes)
		again, err := Read(t.Context(), input.Source{Reader: &dump, Extension: ".bson"}, wanting(""))
		require.NoError(t, err)
		require.Equal(t, sample.Docs, again.Docs)
	})
}
