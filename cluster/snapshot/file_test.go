package snapshot

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASavedSnapshotReadsBackTheSame(t *testing.T) {
	eachRealCluster(t, func(t *testing.T, s *Snapshot, _ truth) {
		text := saved(t, s)
		again, err := Read(t.Context(), strings.NewReader(text))
		require.NoError(t, err)
		assert.Equal(t, text, saved(t, again))
		assert.Equal(t, s.Inspect().Causes, again.Inspect().Causes)
		assert.NotContains(t, text, "127.0.0.1")
	})
}

func versionOne(t testing.TB) string {
	text, err := os.ReadFile("testdata/version-1.jsonl")
	require.NoError(t, err)
	return string(text)
}

func TestVersionOneStaysReadable(t *testing.T) {
	s, err := Read(t.Context(), strings.NewReader(versionOne(t)))
	require.NoError(t, err)
	users := s.Collection("app.users")
	assert.Equal(t, `[{region: "eu", n: MinKey}, {region: "eu", n: 500}) on a at 2|0, jumbo`,
		users.Chunks.Find(users.Migrations[0].Min).String())
	assert.Equal(t, "23:00 to 06:00", s.Settings.Window.String())
	assert.Equal(t, versionOne(t), saved(t, s), "nothing of it is lost")
}

func TestASnapshotIsKnownWhereverItsVersionStands(t *testing.T) {
	text := strings.Replace(versionOne(t), `"shardariumSnapshot":1,`, "", 1)
	text = strings.Replace(text, `"collections":2`, `"collections":2,"shardariumSnapshot":1`, 1)
	s, err := Read(t.Context(), strings.NewReader(text))
	require.NoError(t, err)
	assert.Equal(t, versionOne(t), saved(t, s))
}

func TestADamagedSnapshotIsRefusedWhereItIsDamaged(t *testing.T) {
	text := versionOne(t)
	lines := strings.SplitAfter(text, "\n")
	for i := 1; i < len(lines)-1; i++ {
		_, err := Read(t.Context(), strings.NewReader(strings.Join(lines[:i], "")+strings.Join(lines[i+1:], "")))
		assert.Error(t, err, "without line %d", i+1)
	}
	for _, c := range []struct{ old, new, want string }{
		{`"shard":"a","major":2`, `"shard":"z","major":2`, `app.users: chunk 2 of 3: line 5: the chunk at {region: "eu", n: MinKey} is on "z"`},
		{`{"min":{"region":"eu","n":{"$numberInt":"500"}}`, `{"min":{"region":"a","n":1}`, `chunk [{region: "eu", n: MinKey}, {region: "a", n: 1})`},
		{`"shardariumSnapshot":1`, `"shardariumSnapshot":2,"more":1`, "version 2 of the snapshot's format"},
		{`"chunkSize":1048576`, `"chunkSize":0`, "chunk size"},
	} {
		require.Contains(t, text, c.old)
		_, err := Read(t.Context(), strings.NewReader(strings.Replace(text, c.old, c.new, 1)))
		assert.ErrorContains(t, err, c.want)
	}
}

func TestADisguisedSnapshotHasTheSameCausesAndNoKeyValue(t *testing.T) {
	eachRealCluster(t, func(t *testing.T, s *Snapshot, _ truth) {
		text := saved(t, s.Disguise())
		disguised, err := Read(t.Context(), strings.NewReader(text))
		require.NoError(t, err)
		assert.Equal(t, subjects(s.Inspect().Causes), subjects(disguised.Inspect().Causes))
		for _, c := range s.Collections {
			if c.Chunks == nil {
				continue
			}
			for r := range c.ranges() {
				bound := new(lineWriter).bound(r.Min)
				if !r.Min.IsMin() && !strings.Contains(string(bound), `"0"`) {
					assert.NotContains(t, text, string(bound))
				}
			}
		}
	})
}
