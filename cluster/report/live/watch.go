package live

import (
	"fmt"
	"slices"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/audit"
	"github.com/shardarium/shardarium/cluster/report/internal/auditpage"
	"github.com/shardarium/shardarium/cluster/report/internal/page"
)

// Watch returns a page that shows a cluster under traffic from elsewhere. It sends no operations, and does not advance
// the clock, but the reader can add and drain shards, stop members and draw zones.
func Watch(c *cluster.Cluster) *Page { return WatchAudit(c, nil) }

// WatchAudit is [Watch], with an audit of the traffic below the cluster. It asks for the report about once a second.
func WatchAudit(c *cluster.Cluster, report func() *audit.Report) *Page {
	return &Page{source: &watcher{side: newSide(c), report: report}}
}

// fading is how much of the count of recent inserts is kept from one frame with inserts to the next.
const fading = 0.8

type watcher struct {
	*side
	shown int // counts the changes of collection

	report   func() *audit.Report // may be nil
	audit    *page.Report
	auditAge time.Duration

	// Of the last view.
	sides     []sideView
	documents map[string]int64 // by a chunk's lowest key
	inserts   map[cluster.ShardID]float64
}

func (w *watcher) advance(elapsed time.Duration) {
	w.auditAge += elapsed
	w.finishDrains()
}

func (w *watcher) latestAudit() *page.Report {
	if w.report != nil && (w.audit == nil || w.auditAge >= time.Second) {
		w.audit, w.auditAge = auditpage.Of(w.report()), 0
	}
	return w.audit
}

func (w *watcher) do(c command) error {
	if c.Do != showCollection {
		return administer([]*side{w.side}, c)
	}
	if !slices.Contains(w.sharded(), c.Text) {
		return fmt.Errorf("no collection %q is sharded", c.Text)
	}
	w.show(w.cluster.Collection(c.Text))
	return nil
}

func (w *watcher) show(collection *cluster.Collection) {
	w.follow(collection)
	w.sides, w.documents, w.inserts = nil, nil, map[cluster.ShardID]float64{}
	w.shown++
}

func (w *watcher) sharded() []string {
	names := []string{}
	for _, info := range w.cluster.Collections() {
		if !info.Key.IsZero() {
			names = append(names, string(info.Namespace))
		}
	}
	return names
}

func (w *watcher) view() *view {
	names := w.sharded()
	if w.collection != nil && !slices.Contains(names, w.collection.FullName()) {
		w.show(nil)
	}
	if w.collection == nil && len(names) > 0 {
		w.show(w.cluster.Collection(names[0]))
	}
	v := &view{Run: w.shown, Watch: &watchView{Collections: names, Audit: w.latestAudit()}, Sides: []sideView{}}
	if w.collection == nil {
		v.Notice = "No collection is sharded yet. Shard one, as with `sh.shardCollection`, and it will appear here."
		return v
	}
	v.Watch.Shown = w.collection.FullName()
	if k := w.sketch(nil); k != nil { // or else the last view stands
		w.addInserts(k)
		w.sides = []sideView{k.finish()}
	}
	v.Sides = append(v.Sides, w.sides...)
	return v
}

// addInserts has only counts to go by. It sends each shard's dots to the chunks that have grown there.
func (w *watcher) addInserts(k *sketch) {
	grown := map[cluster.ShardID][]chunk.Chunk{}
	documents := make(map[string]int64, len(k.sizes))
	for ch := range k.table.All() {
		now := k.sizes[len(documents)].Documents
		documents[ch.Min.Ordered()] = now
		if now > w.documents[ch.Min.Ordered()] {
			grown[ch.Shard] = append(grown[ch.Shard], ch)
		}
	}
	w.documents = documents

	var total int64
	for _, done := range k.done {
		total += done.Inserts
	}
	counts := make([]float64, len(k.done))
	for i, shard := range k.distribution.Shards {
		inserts := k.done[i].Inserts
		if total > 0 {
			w.inserts[shard.Name] = fading*w.inserts[shard.Name] + float64(inserts)
		}
		counts[i] = w.inserts[shard.Name]
		if len(w.inserts) == 0 { // none has come since the page turned to this collection
			counts[i] = float64(shard.Inserts)
		}
		chunks := grown[shard.Name]
		if inserts == 0 || len(chunks) == 0 {
			continue
		}
		for n := range int(max(inserts*min(total, dotsPerFrame)/total, 1)) {
			number := int(shard.Inserts) + n
			k.frame.Dots = append(k.frame.Dots, k.DotIn(chunks[number%len(chunks)], number))
		}
	}
	k.setInserts(counts)
}
