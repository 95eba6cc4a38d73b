package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report/internal/page"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/cluster/snapshot"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/prose"
)

// WriteForecast writes one self-contained HTML page on what a change to a real cluster will do.
func WriteForecast(w io.Writer, f *snapshot.Forecast) error {
	if f == nil || len(f.Shards) == 0 {
		return mongoerr.New(mongoerr.BadValue, "the forecast has no shards; pass one that Snapshot.Plan returned")
	}
	headline, _ := firstSentence(f.Conclusion) // the findings and the tiles say the rest
	r := &page.Report{
		Subject: "A plan for your cluster of MongoDB " + f.Release, Headline: scene.Brief(headline, 300),
		Setting:  sentences(f.Changes),
		Findings: explain(f.Obstacles, scene.Bad), Assumptions: sentences(f.Assumptions), Tiles: costTiles(f),
	}
	moves := f.After.Migrations > 0 || f.After.MovedBytes > 0
	switch {
	case moves:
		r.Findings = append(r.Findings, courseOf(f))
	case len(r.Findings) == 0:
		r.Findings = []page.Finding{{
			What: "No data will move.", Do: "`shardarium inspect` says why the balancer rests.",
			Why: "The change gives the balancer nothing that it is both due and free to move.",
		}}
	}
	r.Tone = r.Findings[0].Tone
	if moves && len(f.Timeline) > 1 {
		r.Sections = append(r.Sections, timelineSection(f))
	}
	r.Sections = append(r.Sections, forecastShards(f))
	return page.Write(w, r)
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

// courseOf says which shard gives most and which takes most, and where room is needed on the way.
func courseOf(f *snapshot.Forecast) page.Finding {
	byGain := func(a, b snapshot.ShardForecast) int { return cmp.Compare(a.After-a.Before, b.After-b.Before) }
	donor, recipient := slices.MinFunc(f.Shards, byGain), slices.MaxFunc(f.Shards, byGain)
	fullest := slices.MaxFunc(f.Shards, func(a, b snapshot.ShardForecast) int { return cmp.Compare(a.Peak, b.Peak) })
	course := page.Finding{
		What: fmt.Sprintf("%s will move, in about %s.", bytesize.Format(f.After.MovedBytes),
			prose.Roughly(seconds(f.After.Seconds))),
		Why: fmt.Sprintf("%s gives up most, %s, and %s gains most, %s. A shard takes part in one migration at a time.",
			prose.Abridged(string(donor.Name)), bytesize.Format(max(donor.Before-donor.After, 0)),
			prose.Abridged(string(recipient.Name)), bytesize.Format(max(recipient.After-recipient.Before, 0))),
		Do: fmt.Sprintf(
			"Check that each shard has room for its peak below: the highest is %s, on %s. `--script` writes the commands.",
			bytesize.Format(fullest.Peak), prose.Abridged(string(fullest.Name))),
	}
	if f.Finishes {
		course.Tone = scene.Good
	}
	return course
}

func between(low, high string) string {
	if low == high {
		return ""
	}
	return "between " + low + " and " + high
}

func costTiles(f *snapshot.Forecast) []page.Tile {
	tile := func(name string, format func(snapshot.Cost) string) page.Tile {
		return page.Tile{Value: format(f.After.Cost), Name: name, Remark: between(format(f.Low), format(f.High))}
	}
	finishes := page.Tile{Value: "Finishes", Name: "with no further step", Tone: scene.Good}
	if !f.Finishes {
		finishes = page.Tile{Value: "Stuck", Name: "the change does not finish", Tone: scene.Bad}
	}
	return []page.Tile{
		finishes,
		tile("to move", func(c snapshot.Cost) string { return bytesize.Format(c.MovedBytes) }),
		tile("migrations", func(c snapshot.Cost) string { return humanize.Comma(int64(c.Migrations)) }),
		tile("until the last migration ends", func(c snapshot.Cost) string { return briefly(seconds(c.Seconds)) }),
	}
}

func timelineSection(f *snapshot.Forecast) page.Section {
	s := page.Section{
		Title: "Data stored on each shard",
		Lead:  "A donor keeps its copy of what it gave away for a while, so it shrinks later than the recipient grows.",
	}
	span := f.Timeline[len(f.Timeline)-1].Seconds
	if f.After.Seconds > 0 && span > 2*f.After.Seconds { // the moves would be lost in the wait that follows
		s.Charts = append(s.Charts, timelineChart(f, "While it moves", f.After.Seconds))
	}
	const beyond = 1.1 // or the last change would be a sliver at the edge
	s.Charts = append(s.Charts, timelineChart(f, "Until the donors' copies are gone", span*beyond))
	return s
}

// timelineChart reads the timeline at equal times, so that a wait looks as long as it is.
func timelineChart(f *snapshot.Forecast, title string, span float64) page.Chart {
	const steps = 120
	var names []cluster.ShardID
	for _, s := range f.Shards {
		names = append(names, s.Name)
	}
	c := page.Chart{Title: title, Unit: page.Bytes, Lanes: scene.Lanes(names)}
	moments := f.Timeline
	for step := range steps + 1 {
		at := span * (float64(step) / steps)
		for step > 0 && len(moments) > 1 && moments[1].Seconds <= at {
			moments = moments[1:]
		}
		values := scene.ByLane(len(names), func(i int) float64 { return float64(moments[0].Bytes[i]) })
		c.Steps = append(c.Steps, "after "+scene.Clock(seconds(at), seconds(span/steps)))
		c.Values, c.Peak = append(c.Values, values), max(c.Peak, highest(values))
	}
	c.Steps[0] = "now"
	return c
}

func forecastShards(f *snapshot.Forecast) page.Section {
	most := slices.MaxFunc(f.Shards, func(a, b snapshot.ShardForecast) int { return cmp.Compare(a.Peak, b.Peak) }).Peak
	size := func(bytes int64) page.Cell {
		c := page.Size(bytes)
		c.Bar = new(scene.Round(prose.Ratio(bytes, most)))
		return c
	}
	row := func(s snapshot.ShardForecast) []page.Cell {
		name, after := page.Text(s.Name), size(s.After).Noted(between(bytesize.Format(s.Low), bytesize.Format(s.High)))
		switch {
		case s.Added:
			name = name.Noted("new")
		case s.Removed && s.After > 0:
			name, after = name.Noted("to be removed"), after.Toned(scene.Bad).Noted("this cannot leave")
		case s.Removed:
			name = name.Noted("to be removed")
		}
		return []page.Cell{name, size(s.Before), after, size(s.Peak)}
	}
	columns := []string{"Shard", "Before", "After", "Peak on the way, with orphans"}
	return page.Section{Title: "Each shard, before and after", Table: page.TableOf(f.Shards, "`--json`", columns, row)}
}
