package migration

import (
	"bytes"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/shardkey"
)

// MongoDB lets no resharding finish sooner.
const minReshardTime = 5 * time.Minute

// TooFewKeyValues refuses a key whose values cannot fill the ranges that are asked for.
const TooFewKeyValues mongoerr.Code = 4952606

// A Resharding is a collection rewritten under another key, beside the present one.
type Resharding struct {
	Size chunk.Size
	// Took is how long the copying takes. Let it pass, and then call [Manager.CommitResharding].
	Took time.Duration

	col   *configserver.Collection
	table *chunk.Table
	zones *chunk.Zones
	parts map[chunk.ShardID]*shard.Collection

	// Of a collection without documents, which has no parts yet.
	target Target
	owned  map[chunk.ShardID]chunk.Size
}

// A Target is what a collection is to become.
type Target struct {
	Key     shardkey.Pattern
	Zones   *chunk.Zones
	Chunks  int
	Indexes []store.IndexSpec
	// Model is the collection under the new key, if it has no documents.
	Model shard.Model
}

type keyedDocument struct {
	key []byte
	doc bson.Raw
}

// Reshard copies a collection's documents into chunks of equal count. The cluster does not change yet.
func (mg *Manager) Reshard(col *configserver.Collection, target Target) (*Resharding, error) {
	if target.Model != nil {
		return mg.reshardModel(col, target)
	}
	docs, err := mg.keyedDocuments(col, target.Key)
	if err != nil {
		return nil, err
	}
	points, err := quantiles(target.Key, docs, target.Chunks)
	if err != nil {
		return nil, err
	}
	r := &Resharding{col: col, zones: target.Zones, parts: map[chunk.ShardID]*shard.Collection{}}
	if r.table, err = mg.spread(target, points); err != nil {
		return nil, err
	}
	for _, record := range mg.config.Shards() {
		id := record.Name
		if r.table.CountOn(id) == 0 && mg.shards.On(id, col.Namespace) == nil {
			continue
		}
		if r.parts[id], err = mg.emptyPart(id, col.Namespace, target); err != nil {
			return nil, err
		}
	}
	for _, d := range docs {
		if _, err := r.parts[r.table.Owner(d.key)].Store().Insert(d.doc, d.key); err != nil {
			return nil, err
		}
		r.Size = r.Size.Add(chunk.Size{Documents: 1, Bytes: int64(len(d.doc))})
	}
	r.Took = mg.RewriteTime(r.Size.Bytes / int64(len(r.table.Shards())))
	return r, nil
}

// RewriteTime is how long resharding takes, or moving a whole collection, when a recipient copies so much.
func (mg *Manager) RewriteTime(bytes int64) time.Duration {
	return max(minReshardTime, mg.copyTime(bytes))
}

func (mg *Manager) reshardModel(col *configserver.Collection, target Target) (*Resharding, error) {
	all := chunk.Range{Min: target.Key.Min(), Max: target.Key.Max()}
	r := &Resharding{col: col, zones: target.Zones, target: target, Size: target.Model.SizeOf(all), owned: map[chunk.ShardID]chunk.Size{}}
	if err := checkEnoughDocuments(r.Size.Documents, target.Chunks); err != nil {
		return nil, err
	}
	var points []shardkey.Key
	last, _, _ := target.Model.Nth(all, 0)
	for i := 1; i < target.Chunks; i++ {
		point, _, found := target.Model.Nth(all, r.Size.Documents/int64(target.Chunks)*int64(i))
		if point.Compare(last) <= 0 { // one value fills several chunks' worth
			point, _, found = target.Model.Nth(chunk.Range{Min: last.After(), Max: all.Max}, 0)
		}
		if !found {
			return nil, tooFewValues(target.Key, i, target.Chunks)
		}
		points, last = append(points, point), point
	}
	var err error
	if r.table, err = mg.spread(target, points); err != nil {
		return nil, err
	}
	for ch := range r.table.All() {
		r.owned[ch.Shard] = r.owned[ch.Shard].Add(target.Model.SizeOf(ch.Range))
	}
	for _, size := range r.owned {
		r.Took = max(r.Took, mg.RewriteTime(size.Bytes))
	}
	return r, nil
}

// checkEnoughDocuments follows from how MongoDB finds its points: it cuts a sample at every tenth document.
func checkEnoughDocuments(documents int64, chunks int) error {
	const samplesPerChunk = 10
	if documents < samplesPerChunk*int64(chunks-1) {
		return mongoerr.New(TooFewKeyValues,
			"the collection has %s, too few for %d chunks, which take about %d each; ask for fewer initial chunks",
			prose.Count(documents, "document"), chunks, samplesPerChunk)
	}
	return nil
}

func tooFewValues(key shardkey.Pattern, values, chunks int) error {
	return mongoerr.New(TooFewKeyValues,
		"%s has %s, too few for %d chunks; ask for fewer initial chunks or choose another key",
		key, prose.Count(values, "value"), chunks)
}

// CommitResharding swaps the rewritten collection in.
func (mg *Manager) CommitResharding(r *Resharding) {
	if r.target.Model != nil {
		mg.shards.InstallModel(r.col.Namespace, r.target.Model, r.target.Indexes, r.owned)
	}
	for _, part := range r.parts {
		mg.shards.Replace(part)
	}
	mg.config.Reshard(r.col, r.table, r.zones, r.Size)
}

func (mg *Manager) emptyPart(id chunk.ShardID, ns chunk.Namespace, target Target) (*shard.Collection, error) {
	part := mg.shards.NewCollection(id, ns)
	for _, index := range target.Indexes {
		if err := part.Data().CreateIndex(index); err != nil {
			return nil, err
		}
	}
	return part, part.SetShardKey(target.Key)
}

func (mg *Manager) keyedDocuments(col *configserver.Collection, key shardkey.Pattern) ([]keyedDocument, error) {
	var keyed []keyedDocument
	for ch := range col.Table.All() {
		docs, err := mg.shards.On(ch.Shard, col.Namespace).Documents()
		if err != nil {
			return nil, err
		}
		for _, doc := range docs.InRange(ch.Range) {
			ordered, err := key.AppendKey(nil, doc)
			if err != nil {
				return nil, err
			}
			keyed = append(keyed, keyedDocument{ordered, doc})
		}
	}
	return keyed, nil
}

// quantiles returns the points that cut the documents into so many chunks of about equal count.
// MongoDB takes them from a random sample.
func quantiles(key shardkey.Pattern, docs []keyedDocument, chunks int) ([]shardkey.Key, error) {
	sorted := slices.SortedStableFunc(slices.Values(docs), func(a, b keyedDocument) int { return bytes.Compare(a.key, b.key) })
	var firsts []int // where each value begins
	for i := range sorted {
		if i == 0 || !bytes.Equal(sorted[i].key, sorted[i-1].key) {
			firsts = append(firsts, i)
		}
	}
	if chunks+chunks/3 > max(len(firsts), 1) { // MongoDB's sample must meet a new value at each cut, which fails well before they run out
		return nil, tooFewValues(key, len(firsts), chunks)
	}
	if err := checkEnoughDocuments(int64(len(docs)), chunks); err != nil {
		return nil, err
	}
	points := make([]shardkey.Key, chunks-1)
	value := 0
	for i := range points {
		nearest, _ := slices.BinarySearch(firsts, int(int64(i+1)*int64(len(sorted))/int64(chunks)))
		value = min(max(nearest, value+1), len(firsts)-len(points)+i) // leaves a value for each later chunk
		point, err := key.KeyOf(sorted[firsts[value]].doc)
		if err != nil {
			return nil, err
		}
		points[i] = point
	}
	return points, nil
}

// spread cuts at the points and at zone bounds, and gives each chunk to the shard with fewest that its zone allows.
func (mg *Manager) spread(target Target, points []shardkey.Key) (*chunk.Table, error) {
	for zone := range target.Zones.All() {
		points = append(points, zone.Min, zone.Max)
	}
	slices.SortFunc(points, shardkey.Key.Compare)
	points = slices.CompactFunc(points, func(a, b shardkey.Key) bool { return a.Compare(b) == 0 })
	points = slices.DeleteFunc(points, func(k shardkey.Key) bool { return k.IsMin() || k.IsMax() })

	allowed := mg.config.ZoneRecipients()
	allowed[""] = mg.config.Recipients()
	given := map[chunk.ShardID]int{}
	chunks := CutAt(target.Key, points)
	for i, ch := range chunks {
		zone := target.Zones.Of(ch.Range)
		if len(allowed[zone]) == 0 {
			return nil, mongoerr.New(mongoerr.ShardNotFound, "every shard of zone %q is draining", zone)
		}
		chunks[i].Shard = slices.MinFunc(allowed[zone], func(a, b chunk.ShardID) int { return given[a] - given[b] })
		given[chunks[i].Shard]++
	}
	return chunk.NewTable(target.Key, chunks)
}

// CutAt returns the chunks, as yet on no shard, that ascending points make of a key's whole space.
func CutAt(key shardkey.Pattern, points []shardkey.Key) []chunk.Chunk {
	bounds := slices.Concat([]shardkey.Key{key.Min()}, points, []shardkey.Key{key.Max()})
	chunks := make([]chunk.Chunk, len(points)+1)
	for i := range chunks {
		chunks[i].Range = chunk.Range{Min: bounds[i], Max: bounds[i+1]}
	}
	return chunks
}
