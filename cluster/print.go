package cluster

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
)

// As in the shell, a longer list of chunks is cut short.
const printedChunks = 20

// String prints the shards, the balancer, the databases and each collection.
func (s Status) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "MongoDB %s at %s, chunk size %s\n", s.Version, s.Now.Format(time.DateTime), bytesize.Format(s.Settings.ChunkSize))
	fmt.Fprintf(&b, "config server: %s\nshards\n", s.ConfigServer)
	for _, shard := range s.Shards {
		fmt.Fprintf(&b, "  %s: %s", shard.Name, shard.ReplicaSet)
		if len(shard.Zones) > 0 {
			fmt.Fprintf(&b, "; zones %s", strings.Join(shard.Zones, ", "))
		}
		if shard.Draining {
			b.WriteString("; draining")
		}
		b.WriteString("\n")
	}
	s.printBalancer(&b)
	b.WriteString("databases\n")
	for _, db := range s.Databases {
		fmt.Fprintf(&b, "  %s: primary shard %s\n", db.Name, db.Primary)
	}
	for _, col := range s.Collections {
		b.WriteString(col.String() + "\n")
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func (s Status) printBalancer(w io.Writer) {
	onOff := map[bool]string{true: "on", false: "off"}
	fmt.Fprintf(w, "balancer: %s; auto-split %s; auto-merge %s\n", onOff[s.Balancer.Enabled], onOff[s.Settings.AutoSplit], onOff[s.Settings.AutoMerge])
	fmt.Fprintf(w, "  failed rounds in the last 5: %d\n", s.Balancer.FailedRounds)
	if s.Balancer.LastError != nil {
		fmt.Fprintf(w, "  last error: %v\n", s.Balancer.LastError)
	}
	for _, m := range s.Balancer.Migrations {
		fmt.Fprintf(w, "  migrating %s\n", m)
	}
	for _, r := range s.Results {
		if r.Aborted {
			fmt.Fprintf(w, "  migrations in the last 24 hours: %d aborted, from %s to %s (%s)\n", r.Count, r.Donor, r.Recipient, r.Code.Name())
		} else {
			fmt.Fprintf(w, "  migrations in the last 24 hours: %d succeeded\n", r.Count)
		}
	}
}

// String prints the distribution, the first chunks, the zones and what the balancer will do.
func (s CollectionStatus) String() string {
	lines := strings.Split(s.Distribution.String(), "\n")
	for _, ch := range s.Chunks[:min(len(s.Chunks), printedChunks)] {
		lines = append(lines, "chunk "+ch.String())
	}
	if more := len(s.Chunks) - printedChunks; more > 0 {
		lines = append(lines, "and "+prose.Count(more, "more chunk"))
	}
	for _, zone := range s.Zones {
		lines = append(lines, fmt.Sprintf("zone %s %s", zone.Name, zone.Range))
	}
	for _, sentence := range s.Balancing {
		lines = append(lines, "balancer: "+sentence)
	}
	title := fmt.Sprintf("%s: sharded on %s", s.Namespace, s.Key)
	if s.Key.IsZero() {
		title = fmt.Sprintf("%s: not sharded", s.Namespace)
	} else if s.Unique {
		title += ", unique"
	}
	return title + "\n  " + strings.Join(lines, "\n  ")
}

// String prints a table with a row for each shard. Inserts and reads are those that it has served.
func (d Distribution) String() string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	row := func(s ShardShare) {
		fmt.Fprintf(w, "%s\t%d\t%s\t%.1f%%\t%d\t%d\t%d\t%d\n", s.Name, s.Documents, bytesize.Format(s.Bytes),
			100*float64(s.Bytes)/float64(max(d.Bytes, 1)), s.Chunks, s.Inserts, s.Reads, s.Orphans.Documents)
	}
	fmt.Fprintln(w, "shard\tdocuments\tdata\tshare\tchunks\tinserts\treads\torphans")
	total := ShardShare{Name: "total", Documents: d.Documents, Bytes: d.Bytes, Chunks: d.Chunks}
	for _, s := range d.Shards {
		row(s)
		total.Inserts, total.Reads, total.Orphans = total.Inserts+s.Inserts, total.Reads+s.Reads, total.Orphans.Add(s.Orphans)
	}
	row(total)
	_ = w.Flush() // a strings.Builder cannot fail
	return strings.TrimSuffix(b.String(), "\n")
}
