package snapshot

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/internal/proptest"
)

func TestMain(m *testing.M) { proptest.Main(m) }

// realCluster reads one of testdata/clusters, with its sizes.
func realCluster(t testing.TB, name string) *Snapshot {
	t.Helper()
	s, err := ReadFile(t.Context(), filepath.Join("testdata/clusters", name, "config.archive.gz"))
	require.NoError(t, err)
	sizes, err := os.Open(filepath.Join("testdata/clusters", name, "distribution.json"))
	require.NoError(t, err)
	defer sizes.Close()
	require.NoError(t, s.ReadSizes(t.Context(), sizes))
	return s
}

type truth struct {
	MongoDB string
	Causes  []struct {
		Finding
		InDump *bool
	}
	Change json.RawMessage
	After  Outcome
}

func eachRealCluster(t *testing.T, test func(t *testing.T, s *Snapshot, want truth)) {
	folders, err := os.ReadDir("testdata/clusters")
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) {
			text, err := os.ReadFile(filepath.Join("testdata/clusters", folder.Name(), "truth.json"))
			require.NoError(t, err)
			var want truth
			require.NoError(t, json.Unmarshal(text, &want))
			test(t, realCluster(t, folder.Name()), want)
		})
	}
}

// subjects gives each finding's kind and namespace.
func subjects(findings []Finding) (all []string) {
	for _, f := range findings {
		all = append(all, string(f.Kind)+" "+f.Namespace)
	}
	return slices.Compact(all)
}

func TestRealClustersGetTheirCausesAndNoOthers(t *testing.T) {
	eachRealCluster(t, func(t *testing.T, s *Snapshot, want truth) {
		var causes []Finding
		for _, cause := range want.Causes {
			if cause.InDump == nil {
				causes = append(causes, cause.Finding)
			}
		}
		report := s.Inspect()
		assert.EqualValues(t, want.MongoDB, s.Version)
		assert.ElementsMatch(t, subjects(causes), subjects(report.Causes))
		for _, cause := range report.Causes {
			assert.NotEmpty(t, cause.Command, cause.Text)
		}
	})
}
