package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report/internal/page"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/cluster/snapshot"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/prose"
)

// drawnCollections is how many collections have their chunks drawn: those with findings, and then the largest.
const drawnCollections = 8

// WriteInspection writes one self-contained HTML page on what [snapshot.Snapshot.Inspect] returned.
func WriteInspection(w io.Writer, found *snapshot.Report) error {
	if found == nil || len(found.Shards) == 0 {
		return mongoerr.New(mongoerr.BadValue, "the report has no shards; pass one that Snapshot.Inspect returned")
	}
	headline, _ := firstSentence(found.Conclusion) // the findings and the tables say the rest
	setting := fmt.Sprintf("%s on %s of MongoDB %s", prose.Count(len(found.Collections), "collection"),
		prose.Count(len(found.Shards), "shard"), found.Release)
	if !found.Taken.IsZero() {
		setting += ", as of " + found.Taken.UTC().Format(time.DateTime) + " UTC"
	}
	r := &page.Report{
		Subject: "An inspection of your cluster", Headline: scene.Brief(headline, 300),
		Setting:     []string{sentence(setting)},
		Findings:    slices.Concat(explain(found.Causes, scene.Bad), explain(found.Warnings, scene.Care)),
		Assumptions: sentences(found.Assumptions),
	}
	if found.SizesCommand != "" {
		r.Findings = append(r.Findings, page.Finding{
			Tone:    scene.Care,
			What:    "Some sizes are not known.",
			Why:     "A dump of the config database has the chunks, but not how much they hold.",
			Do:      "Run this, and give its file with `--distribution`.",
			Command: found.SizesCommand,
		})
	}
	if len(r.Findings) == 0 {
		r.Findings = []page.Finding{
			{
				Tone: scene.Good,
				What: sentence(found.Conclusion),
				Do:   "Nothing. To see what a change would do, use `shardarium plan`.",
				Why:  "No setting, zone or jumbo chunk holds the balancer up.",
			},
		}
	}
	r.Tone = r.Findings[0].Tone
	r.Sections = append(chunkSections(found), clusterSection(found), collectionsSection(found))
	return page.Write(w, r)
}

// symptoms say in a few words what each kind of finding is.
var symptoms = map[snapshot.Kind]string{
	snapshot.BalancerOff:          "The balancer is off",
	snapshot.OutsideWindow:        "The balancer is outside its window",
	snapshot.CollectionDisabled:   "Balancing is disabled",
	snapshot.MigrationsDisallowed: "Migrations are disallowed",
	snapshot.Jumbo:                "Jumbo chunks cannot move",
	snapshot.Zone:                 "A zone holds data in place",
	snapshot.PrimaryOfDatabase:    "A database's primary shard cannot leave",
	snapshot.UnshardedCollection:  "An unsharded collection lies on one shard",
	snapshot.Orphans:              "Orphans take up room",
	snapshot.BelowThreshold:       "The gap is too small for the balancer to act",
	snapshot.FailingMigrations:    "Migrations keep failing",
	snapshot.RisingKey:            "A rising key makes a hotspot",
	snapshot.OutsideZone:          "Chunks lie outside their zone",
	snapshot.Fragmentation:        "Chunks are many and small",
}

func symptomOf(f snapshot.Finding) string {
	return cmp.Or(symptoms[f.Kind], scene.Capital(string(f.Kind)))
}

func explain(findings []snapshot.Finding, tone scene.Tone) (explained []page.Finding) {
	for _, f := range findings[:min(len(findings), page.MaxRows)] {
		what := symptomOf(f)
		where := slices.DeleteFunc([]string{f.Namespace, string(f.Shard)}, func(s string) bool { return s == "" })
		if len(where) > 0 {
			what += ": " + brief(strings.Join(where, " on "))
		}
		finding := page.Finding{
			Tone:    tone,
			What:    sentence(what),
			Why:     sentence(f.Text),
			Do:      sentence(cmp.Or(f.Cure, "Nothing needs doing")),
			Command: f.Command,
		}
		if f.Kind == snapshot.BelowThreshold {
			finding.Tone = scene.Care // the balancer is working as it should
		}
		explained = append(explained, finding)
	}
	return explained
}

func chunkSections(found *snapshot.Report) (sections []page.Section) {
	findings := map[cluster.Namespace][]snapshot.Finding{}
	for _, f := range slices.Concat(found.Causes, found.Warnings) {
		findings[cluster.Namespace(f.Namespace)] = append(findings[cluster.Namespace(f.Namespace)], f)
	}
	sharded := slices.DeleteFunc(slices.Clone(found.Collections),
		func(c snapshot.CollectionSummary) bool { return c.Table == nil })
	slices.SortStableFunc(sharded, func(a, b snapshot.CollectionSummary) int {
		return cmp.Compare(min(len(findings[b.Namespace]), 1), min(len(findings[a.Namespace]), 1))
	})
	for i, c := range sharded[:min(len(sharded), drawnCollections)] {
		sections = append(sections, page.Section{
			Title:  brief(fmt.Sprintf("%s, sharded on %s", c.Namespace, c.Key)),
			Lead:   sentence(scene.Capital(c.Next)),
			Folded: i >= 2,
			Film:   stillOf(found.Shards, c, faultsOf(c, findings)),
		})
	}
	return sections
}

// faultsOf picks the findings that a collection's picture marks in red. A gap below the balancer's threshold is
// no fault, and a setting of the whole cluster is one only where it holds work up.
func faultsOf(c snapshot.CollectionSummary, findings map[cluster.Namespace][]snapshot.Finding) []snapshot.Finding {
	faults := slices.Clone(findings[c.Namespace])
	if c.State == snapshot.Held || c.State == snapshot.CannotTell {
		faults = append(faults, findings[""]...)
	}
	return slices.DeleteFunc(faults, func(f snapshot.Finding) bool { return f.Kind == snapshot.BelowThreshold })
}

// stillOf draws a collection's chunks, and points at the causes of its first faults.
func stillOf(shards []snapshot.ShardSummary, c snapshot.CollectionSummary, faults []snapshot.Finding) *page.Film {
	holdings := map[cluster.ShardID]snapshot.Holding{}
	for _, h := range c.Shards {
		holdings[h.Shard] = h
	}
	var sizes []chunk.Size
	for ch := range c.Table.All() {
		sizes = append(sizes, chunk.Size{Bytes: holdings[ch.Shard].Bytes / int64(max(holdings[ch.Shard].Chunks, 1))})
	}
	var zones []chunk.Zone
	if c.Zones != nil {
		zones = slices.Collect(c.Zones.All())
	}
	var cuts scene.Cuts
	cuts.AddZones(zones)
	var shares []cluster.ShardShare
	for _, s := range shards {
		shares = append(shares,
			cluster.ShardShare{Name: s.Name, Bytes: holdings[s.Name].Bytes, Chunks: holdings[s.Name].Chunks})
	}
	b := scene.NewBuilder(scene.NewAxis(c.Table, sizes, &cuts, nil), shardNames(shares), zones)
	if len(b.Lanes) == len(shards) {
		for i, s := range shards {
			b.Lanes[i].Zones, b.Lanes[i].Draining = s.Zones, s.Draining
		}
	}
	frame := b.Frame(c.Table, shares, nil)
	frame.Orphans = scene.ByLane(len(shards), func(i int) int64 { return holdings[shards[i].Name].OrphanBytes })
	if len(faults) == 0 && c.State != snapshot.Balancing {
		frame.Full = nil // the balancer is right to leave it so
	}
	const marked = 3
	for _, f := range faults[:min(len(faults), marked)] {
		frame.Causes = append(frame.Causes, b.Cause(culpritOf(f, c, shards), symptomOf(f)))
	}
	caption := "Keys rise from left to right, and each block is a chunk, in the lane of its shard. "
	if c.Sized {
		caption += "Only each shard's total is known, so its chunks share that width equally."
	} else {
		caption += "Their sizes are not known, so all are equally wide."
		frame.Bytes = nil
	}
	if frame.Sampled {
		caption += " They are too many to draw, so each hairline is the chunk at that place."
	}
	b.Frames = []scene.Frame{frame}
	return &page.Film{Scene: &b.Scene, Caption: caption}
}

// culpritOf returns the chunk that a finding is about or, for a whole shard, the key space on it.
func culpritOf(f snapshot.Finding, c snapshot.CollectionSummary, shards []snapshot.ShardSummary) chunk.Chunk {
	zonesOf := map[cluster.ShardID][]string{}
	for _, s := range shards {
		zonesOf[s.Name] = s.Zones
	}
	for ch := range c.Table.All() {
		if f.Shard != "" && ch.Shard != f.Shard {
			continue
		}
		var zone string
		if c.Zones != nil {
			zone = c.Zones.Of(ch.Range)
		}
		switch {
		case f.Kind == snapshot.Jumbo && ch.Jumbo,
			f.Kind == snapshot.RisingKey && ch.Max.IsMax(),
			f.Kind == snapshot.Zone && zone != "",
			f.Kind == snapshot.OutsideZone && zone != "" && !slices.Contains(zonesOf[ch.Shard], zone):
			return ch
		}
	}
	fullest := slices.MaxFunc(c.Shards, func(a, b snapshot.Holding) int {
		return cmp.Or(cmp.Compare(a.Bytes, b.Bytes), cmp.Compare(a.Chunks, b.Chunks))
	})
	return chunk.Chunk{Range: chunk.Range{Min: c.Key.Min(), Max: c.Key.Max()}, Shard: cmp.Or(f.Shard, fullest.Shard)}
}

func clusterSection(found *snapshot.Report) page.Section {
	var total int64
	staying := 0
	for _, s := range found.Shards {
		total += s.Bytes
		if !s.Draining {
			staying++
		}
	}
	row := func(s snapshot.ShardSummary) []page.Cell {
		name, data, orphans := page.Text(s.Name), page.Text("–"), page.Text("–")
		if s.Draining {
			name = name.Noted("draining")
		}
		if total > 0 {
			data, orphans = page.Load(prose.Ratio(s.Bytes, total), max(staying, 1)), page.Size(s.OrphanBytes)
			data.Text = fmt.Sprintf("%s, or %s", bytesize.Format(s.Bytes), data.Text)
		}
		return []page.Cell{name, data, page.Count(s.Chunks), orphans, page.Text(cmp.Or(strings.Join(s.Zones, ", "), "–"))}
	}
	return page.Section{
		Title: "The shards",
		Table: page.TableOf(found.Shards, "`--json`", []string{"Shard", "Data", "Chunks", "Orphans", "Zones"}, row),
	}
}

var stateTones = map[snapshot.State]scene.Tone{
	snapshot.Even: scene.Good, snapshot.Uneven: scene.Care, snapshot.CannotTell: scene.Care, snapshot.Held: scene.Bad,
}

func collectionsSection(found *snapshot.Report) page.Section {
	row := func(c snapshot.CollectionSummary) []page.Cell {
		key, size := page.Text("–"), page.Text("–")
		if !c.Key.IsZero() {
			key = page.Text(c.Key)
		}
		if c.Sized {
			size = page.Size(c.Bytes)
		}
		state := page.Text(c.State).Toned(stateTones[c.State])
		return []page.Cell{page.Text(c.Namespace), key, state, size, page.Count(c.Chunks), page.Count(len(c.Shards))}
	}
	columns := []string{"Collection", "Key", "State", "Data", "Chunks", "Shards"}
	return page.Section{Title: "The collections", Table: page.TableOf(found.Collections, "`--json`", columns, row)}
}
