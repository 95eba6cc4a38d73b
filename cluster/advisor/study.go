package advisor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/keystats"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/store"
)

// A study is a checked request, with what all its candidates share. They only read it.
type study struct {
	Request
	options             cluster.Options // with the defaults filled in
	shards              []cluster.Shard
	singleWritesNeedKey bool // on this version

	prepared *workload.Prepared
	thinned  *workload.Prepared // the same, or a part that is enough for most simulations
	docs     []bson.Raw         // the prepared ones
	indexes  []store.IndexSpec

	queries       []workload.Operation
	statements    []keystats.Statement // the same, compiled
	reads, writes float64              // their weights

	assumptions []workload.Assumption
	notes       []string

	measuring sync.Mutex
}

// Without a size, each shard gets this many chunks' worth: 128 GB at MongoDB's default.
// Many shards get less, down to the least, so that the work stays within seconds.
const (
	usualChunksPerShard = 1024
	leastChunksPerShard = 32
	usualChunks         = 16 * usualChunksPerShard
)

// With fewer documents than this, chance shows in the shares.
const smallSample = 5000

func newStudy(ctx context.Context, r Request) (*study, error) {
	if r.Data == nil || len(r.Data.Docs) == 0 {
		return nil, mongoerr.New(mongoerr.BadValue, "there are no documents to advise on")
	}
	r.Cluster.Version = cmp.Or(r.Cluster.Version, r.Data.Version)
	c, err := cluster.New(r.Cluster)
	if err != nil {
		return nil, err
	}
	s := &study{Request: r, options: c.Options(), shards: c.Shards(), notes: slices.Clone(r.Data.Notes)}
	s.singleWritesNeedKey = deployment.Of(c).Release.SingleWritesNeedKey
	s.Namespace = cmp.Or(r.Data.Namespace, r.Namespace)
	if err := s.admitDocuments(ctx); err != nil {
		return nil, err
	}
	if err := s.admitIndexes(); err != nil {
		return nil, err
	}
	return s, s.admitQueries()
}

func (s *study) admitDocuments(ctx context.Context) (err error) {
	shards := int64(len(s.shards))
	picked := s.options.ChunkSize * shards * min(usualChunksPerShard, max(leastChunksPerShard, usualChunks/shards))
	s.prepared, err = s.Data.Prepare(ctx, workload.Scope{
		OrderBy: s.OrderBy, Size: s.Size, GrowTo: s.GrowTo, DefaultGrowTo: picked, Keep: s.Keep,
	})
	if err != nil {
		return s.located(err)
	}
	s.docs, s.assumptions = s.prepared.Docs, slices.Clone(s.prepared.Assumptions)
	s.thinned = s.thin()
	if s.Data.Sampled() {
		s.notef("The counts of values are those of the sample of %s documents, not of all %s. "+
			"An array in any of the others would be missed.",
			humanize.Comma(int64(len(s.docs))), humanize.Comma(s.Data.Documents))
	}
	s.notes = append(s.notes, s.prepared.Notes...)
	if len(s.docs) < smallSample && !s.FiguresOnly {
		s.notef("With only %s, the shares are rough and rarer values are missed. Tens of thousands tell more.",
			prose.Count(len(s.docs), "document"))
	}
	return nil
}

// size returns the bytes that the collection ends with.
func (s *study) size() int64 {
	return cmp.Or(s.prepared.Retain, max(s.prepared.Size, s.prepared.GrowTo))
}

func (s *study) admitIndexes() error {
	s.indexes = []store.IndexSpec{store.IDIndex}
	for _, index := range s.Data.Indexes {
		if err := rawbson.Validate(index.Key); err != nil || len(rawbson.Body(index.Key)) == 0 {
			return mongoerr.New(mongoerr.BadValue, "the index %q has no valid key", index.Name)
		}
		s.indexes = append(s.indexes, store.IndexSpec{
			Name: index.Name, Key: index.Key, Unique: index.Unique, Sparse: index.Sparse, PartialFilter: index.PartialFilter,
		})
	}
	return nil
}

// located warns that an error counts documents within the sample, if there is one.
func (s *study) located(err error) error {
	if err == nil || !s.Data.Sampled() {
		return err
	}
	return fmt.Errorf("in the sample, %w", err)
}

func (s *study) notef(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

// fullNamespace is empty unless both the database and the collection are known.
func (s *study) fullNamespace() string {
	if strings.Contains(s.Namespace, ".") {
		return s.Namespace
	}
	return ""
}

func (s *study) advice(ranked []*Candidate) *Advice {
	s.assumeOfChunks(ranked)
	a := &Advice{
		Namespace: s.Namespace, Documents: s.prepared.Whole.Documents, Bytes: s.prepared.Whole.Bytes,
		Sampled: len(s.docs), Queries: len(s.queries),
		Shards: len(s.shards), Version: s.options.Version, ChunkSize: s.options.ChunkSize,
		Rule: ruleOfFigures, Candidates: ranked, Assumptions: s.assumptions, Notes: append([]string{}, s.notes...),
	}
	if !s.FiguresOnly {
		a.Rule, a.Size = ruleOfSimulation, s.size()
		a.SizePicked = s.Size == 0 && s.GrowTo == 0 && a.Size > a.Bytes
	}
	if best := ranked[0].Outcome; best != nil { // it adds those that depend on the key
		a.Assumptions = append(a.Assumptions, best.Assumptions[len(s.prepared.Assumptions):]...)
	}
	a.Ties = tiesOf(ranked)
	a.Conclusion, a.Why = a.conclude(), a.why()
	if len(s.Doubts) > 0 && ranked[0].Has(Scatters) {
		a.Conclusion += " But the queries are in doubt. " + s.Doubts[0]
	}
	return a
}
