package snapshot

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzRead checks that a snapshot or a dump, with its sizes, is refused, or is inspected alike after it is saved.
func FuzzRead(f *testing.F) {
	f.Add([]byte(versionOne(f)), "")
	f.Add([]byte(versionOne(f)), `{ns: "app.users", scaleFactor: 1024, shards: {a: {count: 8, size: 9000, numOrphanDocs: 2}}}`)
	for _, name := range []string{"5.0-add-one", "8.0-jumbo-drain", "8.0-zones"} {
		dump, err := os.ReadFile("testdata/clusters/" + name + "/config.archive.gz")
		require.NoError(f, err)
		sizes, err := os.ReadFile("testdata/clusters/" + name + "/distribution.json")
		require.NoError(f, err)
		f.Add(dump, string(sizes))
		s, err := Read(f.Context(), bytes.NewReader(dump))
		require.NoError(f, err)
		for _, c := range s.Collections {
			c.Migrations = c.Migrations[:min(5, len(c.Migrations))] // a short seed is explored sooner
		}
		f.Add([]byte(saved(f, s)), string(sizes))
	}
	f.Fuzz(func(t *testing.T, file []byte, sizes string) {
		s, err := Read(t.Context(), bytes.NewReader(file))
		if err != nil {
			return
		}
		_ = s.ReadSizes(t.Context(), strings.NewReader(sizes)) // after a refusal, the snapshot must still be sound
		report, text := s.Inspect(), saved(t, s)
		again, err := Read(t.Context(), strings.NewReader(text))
		require.NoError(t, err, text)
		require.Equal(t, report.Causes, again.Inspect().Causes)
		_, err = Read(t.Context(), strings.NewReader(saved(t, s.Disguise())))
		require.NoError(t, err)
	})
}
