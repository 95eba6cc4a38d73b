package chunk_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/shardkey"
)

var (
	shardIDs = []chunk.ShardID{"shard1", "shard2", "shard10"}
	anyShard = rapid.SampledFrom(shardIDs)
	// The keys share their first bytes, which the table compares apart from the rest.
	anyKey = rapid.Map(rapid.IntRange(0, 600), func(k int) shardkey.Key { return key(1<<60 + k) })
)

// A model is a routing table as a slice, without versions.
type model []chunk.Chunk

func (m model) find(k shardkey.Key) int {
	return slices.IndexFunc(m, func(c chunk.Chunk) bool { return c.Contains(k) })
}

func (m *model) cut(k shardkey.Key) bool {
	i := m.find(k)
	if i < 0 || (*m)[i].Min.Compare(k) == 0 {
		return false
	}
	(*m)[i].Jumbo = false
	*m = slices.Insert(*m, i, (*m)[i])
	(*m)[i].Max, (*m)[i+1].Min = k, k
	return true
}

// A machine changes a table and its model alike.
type machine struct {
	table *chunk.Table
	model model
	zones *chunk.Zones
	now   time.Time
}

func (m *machine) split(t *rapid.T) {
	for _, k := range rapid.SliceOfN(anyKey, 1, 12).Draw(t, "points") {
		_, err := m.table.Split(k)
		require.Equal(t, m.model.cut(k), err == nil)
	}
}

func (m *machine) move(t *rapid.T) {
	k, to := anyKey.Draw(t, "key"), anyShard.Draw(t, "to")
	old := m.model[m.model.find(k)]
	r := rapid.SampledFrom([]chunk.Range{old.Range, {Min: k, Max: old.Max}, {Min: k, Max: k.After()}}).Draw(t, "range")
	if r.Max.Compare(old.Max) > 0 || to == old.Shard {
		t.Skip()
	}
	m.now = m.now.Add(time.Second)
	collection, donor := m.table.Version(), m.table.ShardVersion(old.Shard)
	require.Equal(t, chunk.Version{Major: collection.Major + 1}, must(m.table.Move(r, to, m.now)).Version)
	if m.table.CountOn(old.Shard) > 0 {
		require.Greater(t, m.table.ShardVersion(old.Shard).Major, donor.Major)
	}
	m.model.cut(r.Min)
	m.model.cut(r.Max)
	for i, c := range m.model {
		m.model[i].Jumbo = c.Jumbo || old.Jumbo && old.Covers(c.Range)
	}
	moved := &m.model[m.model.find(k)]
	moved.Shard, moved.MovedAt = to, m.now
}

func (m *machine) merge(t *rapid.T) {
	i := m.model.find(anyKey.Draw(t, "key"))
	if i+1 == len(m.model) {
		t.Skip()
	}
	a, b := m.model[i], m.model[i+1]
	a.Max, a.Jumbo, a.MovedAt = b.Max, false, slices.MaxFunc([]time.Time{a.MovedAt, b.MovedAt}, time.Time.Compare)
	_, err := m.table.Merge(a.Range)
	require.Equal(t, a.Shard == b.Shard, err == nil)
	if err == nil {
		m.model = slices.Replace(m.model, i, i+2, a)
	}
}

func (m *machine) flag(t *rapid.T) {
	k, jumbo := anyKey.Draw(t, "key"), rapid.Bool().Draw(t, "jumbo")
	m.table.SetJumbo(k, jumbo)
	m.model[m.model.find(k)].Jumbo = jumbo
}

func (m *machine) zone(t *rapid.T) {
	r := chunk.Range{Min: anyKey.Draw(t, "min"), Max: anyKey.Draw(t, "max")}
	if m.zones.Add(chunk.Zone{Range: r, Name: rapid.SampledFrom([]string{"EU", "US"}).Draw(t, "zone")}) != nil {
		t.Skip()
	}
}

func (m *machine) check(t *rapid.T) {
	require.NoError(t, m.table.Check())
	chunks := slices.Collect(m.table.All())
	for i := range chunks {
		chunks[i].Version = chunk.Version{}
	}
	require.True(t, slices.Equal(m.model, chunks), "want %v\ngot %v", m.model, chunks)

	ends := []shardkey.Key{anyKey.Draw(t, "end"), anyKey.Draw(t, "end")}
	slices.SortFunc(ends, shardkey.Key.Compare)
	low, high := m.model.find(ends[0]), m.model.find(ends[1])
	require.Equal(t, m.model[low].Range, m.table.Locate([]byte(ends[0].Ordered())).Range)
	require.Len(t, slices.Collect(m.table.Overlapping(chunk.Range{Min: ends[0], Max: ends[1].After()})), high-low+1)
	owners := slices.DeleteFunc(slices.Clone(shardIDs), func(id chunk.ShardID) bool {
		return !slices.ContainsFunc(m.model[low:high+1], func(c chunk.Chunk) bool { return c.Shard == id })
	})
	require.Equal(t, owners, m.table.ShardsFor([]shardkey.Span{{Min: ends[0], Max: ends[1]}}))
	m.checkMergeable(t, m.now.Add(-2*time.Second))
	require.Equal(t, m.now, m.table.LastMove())
	m.checkPlacement(t)
}

func (m *machine) checkMergeable(t *rapid.T, settledBy time.Time) {
	var runs []chunk.Range
	for i := 0; i < len(m.model); {
		j := i
		for j < len(m.model) && m.model[j].Shard == m.model[i].Shard && !m.model[j].Jumbo && !m.model[j].MovedAt.After(settledBy) {
			j++
		}
		if j > i+1 {
			runs = append(runs, chunk.Range{Min: m.model[i].Min, Max: m.model[j-1].Max})
		}
		i = max(j, i+1)
	}
	require.Equal(t, runs, m.table.Mergeable(settledBy))
}

func (m *machine) checkPlacement(t *rapid.T) {
	placement, cut := m.table.Placement(m.zones), slices.Clone(m.model)
	var uncut []shardkey.Key
	for zone := range m.zones.All() {
		uncut = append(uncut, slices.DeleteFunc([]shardkey.Key{zone.Min, zone.Max}, func(k shardkey.Key) bool { return !cut.cut(k) })...)
	}
	require.Equal(t, uncut, placement.Uncut())

	shard := anyShard.Draw(t, "shard")
	groups, lowest := map[string]chunk.Group{}, map[string]chunk.Chunk{}
	for c := range m.table.On(shard) {
		zone := m.zones.Of(c.Range)
		g := chunk.Group{Zone: zone, Chunks: groups[zone].Chunks + 1, Jumbo: groups[zone].Jumbo}
		if c.Jumbo {
			g.Jumbo++
		} else if g.Chunks == g.Jumbo+1 {
			lowest[zone] = c
		}
		groups[zone] = g
	}
	require.ElementsMatch(t, slices.Collect(maps.Values(groups)), slices.Collect(placement.Groups(shard)))
	for _, zone := range []string{"", "EU", "US"} {
		got, _ := placement.Lowest(shard, zone)
		require.Equal(t, lowest[zone], got)
	}
}

func TestTablesAndTheirClonesFollowAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first := model{{Range: between(minKey, maxKey), Shard: shardIDs[0]}}
		m := &machine{table: must(chunk.NewTable(byK, first)), model: first, zones: &chunk.Zones{}}
		machines, version := []*machine{m}, m.table.Version()
		t.Repeat(map[string]func(*rapid.T){
			"split": func(t *rapid.T) { m.split(t) },
			"move":  func(t *rapid.T) { m.move(t) },
			"merge": func(t *rapid.T) { m.merge(t) },
			"flag":  func(t *rapid.T) { m.flag(t) },
			"zone":  func(t *rapid.T) { m.zone(t) },
			"clone": func(t *rapid.T) {
				machines = append(machines, &machine{m.table.Clone(), slices.Clone(m.model), m.zones.Clone(), m.now})
				m = machines[len(machines)-rapid.IntRange(1, 2).Draw(t, "which")]
				version = m.table.Version()
			},
			"": func(t *rapid.T) {
				require.GreaterOrEqual(t, m.table.Version().Compare(version), 0)
				version = m.table.Version()
				m.check(t)
			},
		})
		for _, m := range machines {
			m.check(t)
		}
	})
}
