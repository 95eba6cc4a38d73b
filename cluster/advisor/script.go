package advisor

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/javascript"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/shardkey"
)

// A Plan is how to shard a real collection. Namespace and Key are required.
type Plan struct {
	Namespace string
	Key       shardkey.Pattern
	// Cluster gives the Version, the ChunkSize and the number of Shards.
	Cluster cluster.Options
	// Zones and Presplits name the simulated shards. The script takes a real shard of the same name
	// or, unless all have one, the real shards in name order.
	Zones     []workload.Zone
	Presplits []workload.Presplit
}

// Plan returns the layout that one of the advice's candidates was simulated with.
func (a *Advice) Plan(c *Candidate) Plan {
	if c == nil {
		return Plan{} // which Script refuses
	}
	return Plan{
		Namespace: a.Namespace, Key: c.Key, Zones: slices.Clone(c.zones), Presplits: slices.Clone(c.presplits),
		Cluster: cluster.Options{Shards: a.Shards, ChunkSize: a.ChunkSize, Version: a.Version},
	}
}

//go:embed script.js.tmpl
var scriptText string

var scriptTemplate = template.Must(template.New("script").
	Funcs(template.FuncMap{"text": javascript.String, "document": javascript.Document}).
	Parse(scriptText))

// A script is what the template fills in. All text from users passes through package javascript there.
type script struct {
	Version                         cluster.Version
	Database, Collection, IndexName string
	Key                             bson.Raw
	// ChunkMB is 0 for the version's default, and for a size that MongoDB cannot have.
	ChunkMB      int64
	OddChunkSize bool
	Shards       []cluster.ShardID // nil unless the script names some
	Members      []placement       // of shards in zones
	Ranges       []placement       // of zones
	Splits       []bson.Raw
	Moves        []placement
}

type placement struct {
	Min, Max bson.Raw
	Zone     string
	Shard    int
}

// Script returns a mongosh script that builds the key's index, shards the collection, and sets its zones.
// An empty collection is also pre-split; a filled one is left to the balancer or, if the script is told
// that it may, resharded. The plan is first carried out on a simulated cluster, so one that MongoDB would
// refuse is refused here. What depends on the real collection's indexes and options, the script checks as it runs.
func (p Plan) Script() (string, error) {
	if !strings.Contains(p.Namespace, ".") {
		return "", mongoerr.New(mongoerr.InvalidNamespace,
			"a script needs the database and the collection, as in shop.orders, and %q is not both", p.Namespace)
	}
	layout := workload.Simulation{Namespace: p.Namespace, Key: p.Key, Cluster: p.Cluster, Zones: p.Zones}
	unsplit, err := layout.LayOut()
	if err != nil {
		return "", err
	}
	layout.Presplits = p.Presplits
	collection, err := layout.LayOut()
	if err != nil {
		return "", err
	}
	index, err := store.NewIndexSpec(store.IndexSpec{Key: p.Key.Document()})
	if err != nil {
		return "", err
	}
	s := script{Version: collection.Cluster().Options().Version, Key: p.Key.Document(), IndexName: index.Name}
	s.Database, s.Collection, _ = strings.Cut(p.Namespace, ".")
	s.setChunkSize(collection.Cluster().Options())
	s.place(p, collection, unsplit.Table())
	var text strings.Builder
	if err := scriptTemplate.Execute(&text, s); err != nil {
		return "", fmt.Errorf("writing the script: %w", err)
	}
	return text.String(), nil
}

func (s *script) setChunkSize(o cluster.Options) {
	const megabyte = 1 << 20
	s.OddChunkSize = o.ChunkSize%megabyte != 0
	if !s.OddChunkSize && o.ChunkSize != o.Version.ChunkSize() {
		s.ChunkMB = o.ChunkSize / megabyte
	}
}

// place reads the zones and pre-splits off the simulated collection, where their bounds are whole keys.
func (s *script) place(p Plan, collection *cluster.Collection, unsplit *chunk.Table) {
	var names []cluster.ShardID
	for i, shard := range collection.Cluster().Shards() {
		names = append(names, shard.Name)
		for _, zone := range shard.Zones {
			s.Members = append(s.Members, placement{Zone: zone, Shard: i})
		}
	}
	for _, zone := range collection.Zones() {
		s.Ranges = append(s.Ranges, placement{Min: zone.Min.Document(), Max: zone.Max.Document(), Zone: zone.Name})
	}
	table := collection.Table()
	for ch := range table.All() {
		if unsplit.Find(ch.Min).Min.Compare(ch.Min) != 0 {
			s.Splits = append(s.Splits, ch.Min.Document())
		}
	}
	for _, presplit := range p.Presplits {
		if presplit.To == "" {
			continue
		}
		at, _ := p.Key.Bound(presplit.At) // the layout has checked it
		ch := table.Find(at)
		shard := slices.Index(names, presplit.To)
		s.Moves = append(s.Moves, placement{Min: ch.Min.Document(), Max: ch.Max.Document(), Shard: shard})
	}
	if len(s.Members)+len(s.Moves) > 0 {
		s.Shards = names
	}
}
