package report_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/cluster/snapshot"
)

const realClusters = "../snapshot/testdata/clusters"

func readCluster(t *testing.T, name string, sized bool) *snapshot.Snapshot {
	s, err := snapshot.ReadFile(t.Context(), filepath.Join(realClusters, name, "config.archive.gz"))
	require.NoError(t, err)
	if sized {
		sizes, err := os.Open(filepath.Join(realClusters, name, "distribution.json"))
		require.NoError(t, err)
		defer sizes.Close()
		require.NoError(t, s.ReadSizes(t.Context(), sizes))
	}
	return s
}

func TestInspectionPageHasEachCause(t *testing.T) {
	clusters, err := os.ReadDir(realClusters)
	require.NoError(t, err)
	for _, entry := range clusters {
		for _, sized := range []bool{true, false} {
			found := readCluster(t, entry.Name(), sized).Inspect()
			_, r := pageOf(t, report.WriteInspection, found)
			for i, cause := range found.Causes {
				assert.Equal(t, []string{cause.Text, cause.Command}, []string{r.Findings[i].Why, r.Findings[i].Command})
			}
			assert.Len(t, sectionOf(t, r, "The collections").Table.Rows, len(found.Collections))
			assert.Equal(t, sized, r.Sections[0].Film.Scene.Frames[0].Bytes != nil, "sizes are shown only if they are known")
		}
	}
}

func TestInspectionPagePointsAtTheJumboChunk(t *testing.T) {
	_, r := pageOf(t, report.WriteInspection, readCluster(t, "8.0-jumbo-drain", true).Inspect())
	frame := r.Sections[0].Film.Scene.Frames[0]
	var flagged []scene.Cause
	for i := 0; i < len(frame.Blocks); i += 4 {
		if b := frame.Blocks[i:]; scene.Flags(b[3]) == scene.Jumbo {
			flagged = append(
				flagged,
				scene.Cause{Span: scene.Span{From: b[0], To: b[1]}, Lane: b[2], Text: "Jumbo chunks cannot move"},
			)
		}
	}
	assert.Contains(t, flagged, frame.Causes[0])
}

func TestInspectionPageDoesNotMarkAHarmlessGap(t *testing.T) {
	c, collection := byValue(t, cluster.Options{Shards: 2, ChunkSize: 1 << 10})
	for i := range 70 { // about two chunk sizes, and the balancer waits for three
		_, err := collection.InsertOne(v(i))
		require.NoError(t, err)
	}
	require.NoError(t, c.StopBalancer())
	found := snapshot.Take(c).Inspect()
	require.Len(t, found.Causes, 1)
	require.Equal(t, snapshot.BelowThreshold, found.Causes[0].Kind)

	_, r := pageOf(t, report.WriteInspection, found)
	frame := r.Sections[0].Film.Scene.Frames[0]
	assert.Empty(t, frame.Causes)
	assert.Empty(t, frame.Full)
}

func TestForecastPageRunsFromBeforeToAfter(t *testing.T) {
	f, err := readCluster(t, "8.0-add-two", true).Plan(t.Context(), snapshot.Change{AddShards: 2})
	require.NoError(t, err)
	_, r := pageOf(t, report.WriteForecast, f)
	assert.Equal(t, scene.Good, r.Tone)
	charts := r.Sections[0].Charts
	whole := charts[len(charts)-1].Values
	for i, s := range f.Shards {
		assert.EqualValues(t, s.Before, whole[0][i])
		assert.EqualValues(t, s.After, whole[len(whole)-1][i])
	}

	f, err = readCluster(t, "8.0-jumbo-drain", true).Plan(t.Context(), snapshot.Change{})
	require.NoError(t, err)
	_, r = pageOf(t, report.WriteForecast, f)
	assert.Equal(t, scene.Bad, r.Tone)
	assert.Contains(t, r.Findings[0].What, "Jumbo")
}
