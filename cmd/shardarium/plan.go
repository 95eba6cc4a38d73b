package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/cluster/snapshot"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/shardkey"
)

type planCommand struct {
	Source string `arg:"" name:"dump|snapshot|uri" help:"What 'mongodump --db config' wrote, a saved snapshot, or a router's URI, which is only read."`
	snapshotFlags

	AddShards     int               `placeholder:"N" help:"Add so many shards."`
	RemoveShard   []cluster.ShardID `sep:"none" placeholder:"NAME" help:"Drain a shard; may be repeated."`
	Zone          []zoneChangeFlag  `sep:"none" placeholder:"ZONE" help:"Add shards or a range to a zone; may be repeated: '{namespace: \"app.users\", name: \"EU\", shards: [\"shard0\"], min: {region: \"EU\"}, max: {region: \"EV\"}}'."`
	RemoveZone    []string          `sep:"none" placeholder:"NAME" help:"Free all ranges of a zone; may be repeated."`
	ChunkSize     byteSize          `placeholder:"64MB" help:"Change the cluster's chunk size."`
	StartBalancer bool              `help:"Start the balancer."`
	Reshard       []reshardFlag     `sep:"none" placeholder:"NS=KEY" help:"Reshard a collection, as in shop.orders='{customer: 1}'; may be repeated. It needs --sample."`
	Sample        []string          `sep:"none" placeholder:"FILE" help:"An export or dump of some of the documents, for each --reshard in turn."`

	MigrationRate byteSize      `placeholder:"20MB" help:"What one migration copies in a second (default: the changelog's own rate)."`
	OrphanDelay   time.Duration `default:"15m" placeholder:"15m" help:"The shards' orphanCleanupDelaySecs (default: ${default})."`
	Seed          uint64        `placeholder:"N" help:"Decides what MongoDB decides at random."`

	Script string `placeholder:"OUT" help:"Write the mongosh script that makes the change."`
	JSON   bool   `name:"json" help:"Print one JSON object."`
	HTML   string `name:"html" placeholder:"OUT" help:"Write a report with pictures, as one HTML page."`
}

type reshardFlag struct{ snapshot.Resharding }

func (r *reshardFlag) UnmarshalText(text []byte) (err error) {
	namespace, key, found := strings.Cut(string(text), "=")
	if !found || !strings.Contains(namespace, ".") {
		return fmt.Errorf("%s is not a namespace and a key; write them as shop.orders='{customer: 1}'", text)
	}
	r.Namespace = strings.TrimSpace(namespace)
	r.Key, err = shardkey.Parse(key)
	return err
}

func (c *planCommand) check(con *console) error {
	switch {
	case c.AddShards < 0:
		return usagef("--add-shards cannot be negative; to take a shard away, use --remove-shard")
	case c.ChunkSize%(1<<20) != 0 || c.ChunkSize > cluster.MaxChunkSize:
		return usagef("--chunk-size must be a whole number of megabytes, up to 1GB, as on MongoDB")
	case c.OrphanDelay < 0:
		return usagef("--orphan-delay cannot be negative")
	case len(c.Sample) != len(c.Reshard):
		return usagef("each --reshard needs one --sample of the collection's documents, which tells how the new key divides them")
	}
	inputs := append([]string{c.Source, c.Distribution}, c.Sample...)
	return con.checkOutputs(map[string]string{"--html": c.HTML, "--script": c.Script}, inputs...)
}

func (c *planCommand) change(ctx context.Context) (snapshot.Change, error) {
	change := snapshot.Change{
		AddShards: c.AddShards, RemoveShards: c.RemoveShard, RemoveZones: c.RemoveZone,
		ChunkSize: int64(c.ChunkSize), StartBalancer: c.StartBalancer,
	}
	for _, zone := range c.Zone {
		change.Zones = append(change.Zones, zone.ZoneChange)
	}
	for i, flag := range c.Reshard {
		const enough = 200_000
		sample, err := workload.ReadFile(ctx, c.Sample[i], workload.ReadOptions{Collection: flag.Namespace, MaxCount: enough})
		if err != nil {
			return change, err
		}
		flag.Sample = sample.Docs
		change.Reshard = append(change.Reshard, flag.Resharding)
	}
	return change, nil
}

func (c *planCommand) Run(ctx context.Context, con *console) error {
	if err := c.check(con); err != nil {
		return err
	}
	change, err := c.change(ctx)
	if err != nil {
		return err
	}
	s, err := c.readSnapshot(ctx, con, c.Source)
	if err != nil {
		return err
	}
	options := snapshot.PlanOptions{MigrationRate: int64(c.MigrationRate), OrphanDelay: c.OrphanDelay, Seed: c.Seed}
	if c.OrphanDelay == 0 {
		options.OrphanDelay = cluster.NoDelay
	}
	forecast, err := s.Plan(ctx, change, options)
	if err != nil {
		return err
	}
	if err := writeOutput(c.Script, writeScript, forecast); err != nil {
		return err
	}
	if err := writeOutput(c.HTML, report.WriteForecast, forecast); err != nil {
		return err
	}
	if c.JSON {
		return con.printJSON(forecast)
	}
	_, err = io.WriteString(con.out, describeForecast(forecast))
	return err
}

func describeForecast(f *snapshot.Forecast) string {
	var p page
	p.say(f.Conclusion)
	p.items(f.Assumptions)
	if len(f.Changes) > 0 {
		p.heading("The change")
		p.items(f.Changes[:min(len(f.Changes), shownFindings)])
		if more := len(f.Changes) - shownFindings; more > 0 {
			p.items([]string{"And " + prose.Count(more, "more step") + "."})
		}
	}
	p.diagnoses("What keeps it from finishing", f.Obstacles, true)

	seconds := func(s float64) string { return prose.Roughly(time.Duration(s * float64(time.Second))) }
	p.heading("The cost")
	p.table("lrrr", [][]string{
		{"", "likely", "from", "to"},
		{"moved", bytesize.Format(f.After.MovedBytes), bytesize.Format(f.Low.MovedBytes), bytesize.Format(f.High.MovedBytes)},
		{"migrations", humanize.Comma(int64(f.After.Migrations)), humanize.Comma(int64(f.Low.Migrations)), humanize.Comma(int64(f.High.Migrations))},
		{"time", seconds(f.After.Seconds), seconds(f.Low.Seconds), seconds(f.High.Seconds)},
	})

	var total int64
	for _, shard := range f.Shards {
		total += shard.After
	}
	rows := [][]string{{"shard", "before", "after", "", "from", "to", "peak", ""}}
	for _, shard := range f.Shards {
		remark := ""
		if shard.Added {
			remark = "new"
		} else if shard.Removed {
			remark = "draining"
		}
		rows = append(rows, []string{
			string(shard.Name), bytesize.Format(shard.Before), bytesize.Format(shard.After), shareBar(shard.After, total),
			bytesize.Format(shard.Low), bytesize.Format(shard.High), bytesize.Format(shard.Peak), remark,
		})
	}
	p.heading("The shards (the peak includes orphans)")
	p.table("lrrlrrrl", rows)
	p.movedCollections(f)
	return p.String()
}

// movedCollections lists those whose layout changes most.
func (p *page) movedCollections(f *snapshot.Forecast) {
	type shift struct {
		namespace           cluster.Namespace
		bytes, gained, most int64
	}
	var shifts []shift
	for namespace, shards := range f.After.Bytes {
		s := shift{namespace: namespace}
		for shard, bytes := range shards {
			s.bytes, s.most = s.bytes+bytes, max(s.most, bytes)
			s.gained += max(bytes-f.Before[namespace][shard], 0)
		}
		if s.gained > 0 && namespace.Database() != "config" {
			shifts = append(shifts, s)
		}
	}
	if len(shifts) == 0 {
		return
	}
	slices.SortFunc(shifts, func(a, b shift) int {
		return cmp.Or(cmp.Compare(b.gained, a.gained), cmp.Compare(a.namespace, b.namespace))
	})
	rows := [][]string{{"collection", "data", "net shift", "shards after", "fullest's share"}}
	for _, s := range shifts[:min(len(shifts), shownCollections)] {
		rows = append(rows, []string{
			string(s.namespace), bytesize.Format(s.bytes), bytesize.Format(s.gained),
			fmt.Sprint(len(f.After.Bytes[s.namespace])), prose.Percent(prose.Ratio(s.most, s.bytes)),
		})
	}
	p.heading("The collections that shift most (--json has every one by shard)")
	p.table("lrrrr", rows)
}
