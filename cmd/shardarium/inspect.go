package main

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/cluster/snapshot"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
)

type inspectCommand struct {
	Source string `arg:"" name:"dump|snapshot|uri" help:"What 'mongodump --db config' wrote, a saved snapshot, or a router's URI, which is only read."`
	snapshotFlags
	Save     string `placeholder:"OUT" help:"Write a snapshot: one file, with no documents and no credentials. A name in .gz is compressed."`
	Disguise bool   `help:"Replace the key values in the saved snapshot by numbers in the same order."`
	All      bool   `help:"Print every collection and finding, and not only the first."`
	JSON     bool   `name:"json" help:"Print one JSON object."`
	HTML     string `name:"html" placeholder:"OUT" help:"Write a report with pictures, as one HTML page."`
}

func (c *inspectCommand) Run(ctx context.Context, con *console) error {
	if c.Disguise && c.Save == "" {
		return usagef("--disguise applies to the file that --save writes")
	}
	outputs := map[string]string{"--html": c.HTML, "--save": c.Save}
	if err := con.checkOutputs(outputs, c.Source, c.Distribution); err != nil {
		return err
	}
	s, err := c.readSnapshot(ctx, con, c.Source)
	if err != nil {
		return err
	}
	if err := writeOutput(c.Save, c.save, s); err != nil {
		return err
	}
	found := s.Inspect()
	if err := writeOutput(c.HTML, report.WriteInspection, found); err != nil {
		return err
	}
	if c.JSON {
		return con.printJSON(found)
	}
	_, err = io.WriteString(con.out, describeInspection(found, c.All))
	return err
}

func (c *inspectCommand) save(w io.Writer, s *snapshot.Snapshot) error {
	if c.Disguise {
		s = s.Disguise()
	}
	if !strings.HasSuffix(c.Save, ".gz") {
		return s.Save(w)
	}
	zipped := gzip.NewWriter(w)
	err := s.Save(zipped)
	return errors.Join(err, zipped.Close())
}

// Unless all are asked for, a page shows so many collections, and so many findings of each list.
const shownCollections, shownFindings = 10, 15

func describeInspection(r *snapshot.Report, all bool) string {
	var p page
	p.say(r.Conclusion)
	p.items(r.Assumptions)
	if r.SizesCommand != "" {
		p.heading("Get the sizes with this, and give the file with --distribution:")
		p.command(r.SizesCommand)
	}
	p.diagnoses("Causes", r.Causes, all)
	p.diagnoses("Warnings", r.Warnings, all)

	p.heading("MongoDB %s, %s", r.Release, prose.Count(len(r.Shards), "shard"))
	var total int64
	for _, shard := range r.Shards {
		total += shard.Bytes
	}
	rows := [][]string{{"shard", "chunks", "data", "", "orphans", ""}}
	for _, shard := range r.Shards {
		var remarks []string
		if shard.Draining {
			remarks = append(remarks, "draining")
		}
		if len(shard.Zones) > 0 {
			remarks = append(remarks, "in "+strings.Join(shard.Zones, ", "))
		}
		rows = append(rows, []string{
			string(shard.Name), humanize.Comma(int64(shard.Chunks)), sizeIf(total > 0, shard.Bytes), shareBar(shard.Bytes, total),
			sizeIf(shard.OrphanBytes > 0, shard.OrphanBytes), strings.Join(remarks, "; "),
		})
	}
	p.table("lrrlrl", rows)

	collections := slices.DeleteFunc(slices.Clone(r.Collections), func(c snapshot.CollectionSummary) bool {
		return !all && c.Namespace.Database() == "config"
	})
	for i, c := range collections {
		if i == shownCollections && !all {
			p.heading("--all shows %s.", prose.Count(len(collections)-i, "smaller collection"))
			break
		}
		p.collection(c)
	}
	return p.String()
}

func (p *page) collection(c snapshot.CollectionSummary) {
	if c.State == snapshot.Unsharded {
		p.heading("%s: not sharded, %s", c.Namespace, strings.TrimSpace(sizeIf(c.Sized, c.Bytes)+" on "+string(c.Shards[0].Shard)))
		return
	}
	p.heading("%s, sharded on %s: %s", c.Namespace, c.Key, c.State)
	rows := [][]string{{"shard", "chunks", "jumbo", "documents", "data", "", "orphans"}}
	for _, h := range c.Shards {
		rows = append(rows, []string{
			string(h.Shard), humanize.Comma(int64(h.Chunks)), countIf(h.Jumbo > 0, int64(h.Jumbo)), countIf(c.Sized, h.Documents),
			sizeIf(c.Sized, h.Bytes), shareBar(h.Bytes, c.Bytes), sizeIf(h.OrphanBytes > 0, h.OrphanBytes),
		})
	}
	p.table("lrrrrlr", rows)
	if c.Next != "" {
		p.items([]string{"The balancer's next step: " + c.Next + "."})
	}
}

func (p *page) diagnoses(title string, findings []snapshot.Finding, all bool) {
	if len(findings) > 0 {
		p.heading("%s", title)
	}
	for i, f := range findings {
		if i > 0 {
			p.WriteString("\n")
		}
		if i == shownFindings && !all {
			p.items([]string{fmt.Sprintf("--all shows %d more.", len(findings)-i)})
			return
		}
		p.items([]string{fmt.Sprintf("[%s] %s %s", f.Kind, f.Text, f.Cure)})
		p.command(f.Command)
	}
}

func sizeIf(known bool, bytes int64) string {
	if !known {
		return ""
	}
	return bytesize.Format(bytes)
}

func countIf(known bool, n int64) string {
	if !known {
		return ""
	}
	return humanize.Comma(n)
}

func shareBar(part, whole int64) string {
	if whole == 0 {
		return ""
	}
	share := prose.Ratio(part, whole)
	return fmt.Sprintf("%s %4s", prose.Bar(share, 20), prose.Percent(share))
}
