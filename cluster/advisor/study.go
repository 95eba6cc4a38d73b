package advisor

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/ingest/dump"
	"github.com/shardarium/shardarium/internal/keystats"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/router"
)

// A study is a checked request, with what all its candidates share. They only read it.
type study struct {
	Request
	options cluster.Options // with the defaults filled in
	shards  []cluster.Shard
	size    int64

	docs      []bson.Raw // each with an _id
	whole     chunk.Size // of the file
	drawnFrom int64      // the file's documents, if docs is a sample of them
	indexes   []cluster.Index

	queries       []workload.Operation
	statements    []keystats.Statement // the same, compiled
	reads, writes float64              // their weights

	notes []string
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

func newStudy(r Request) (*study, error) {
	if r.Data == nil || len(r.Data.Docs) == 0 {
		return nil, mongoerr.New(mongoerr.BadValue, "there are no documents to advise on")
	}
	c, err := cluster.New(r.Cluster)
	if err != nil {
		return nil, err
	}
	s := &study{Request: r, options: c.Options(), shards: c.Shards(), notes: slices.Clone(r.Data.Notes)}
	s.Namespace = cmp.Or(r.Data.Namespace, r.Namespace)
	for _, step := range []func() error{s.admitDocuments, s.admitIndexes, s.admitQueries, s.settleSize} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *study) admitDocuments() error {
	given := s.Data.Docs
	if err := s.Data.Validate(); err != nil {
		return err
	}
	whole := s.Data.WithIDs()
	s.docs, s.whole = whole.Docs, chunk.Size{Documents: whole.Documents, Bytes: whole.Bytes}
	if s.Data.Sampled() {
		s.drawnFrom = s.whole.Documents
		s.notef("The counts of distinct and of most common values are those of the sample of %s documents, not of all %s. An array in any of the others would be missed.",
			humanize.Comma(int64(len(given))), humanize.Comma(s.whole.Documents))
	}
	if &s.docs[0] != &given[0] {
		s.notef("Documents without an _id were given a rising ObjectId, as a driver would.")
	}
	return nil
}

func (s *study) admitIndexes() error {
	s.indexes = []cluster.Index{store.IDIndex}
	for _, index := range s.Data.Indexes {
		if err := rawbson.Validate(index.Key); err != nil || len(rawbson.Body(index.Key)) == 0 {
			return mongoerr.New(mongoerr.BadValue, "the index %q has no valid key", index.Name)
		}
		s.indexes = append(s.indexes, cluster.Index{Name: index.Name, Key: index.Key, Unique: index.Unique, Sparse: index.Sparse, PartialFilter: index.PartialFilter})
	}
	return nil
}

// admitQueries keeps the collection's own queries that can be routed.
func (s *study) admitQueries() error {
	var refusals []error
	chosen, foreign := s.Namespace != "", 0
	for _, op := range s.Queries {
		if op.Namespace != "" && s.Namespace != "" && !dump.Names(s.Namespace, op.Namespace) && !dump.Names(op.Namespace, s.Namespace) {
			if !chosen {
				return mongoerr.New(mongoerr.BadValue, "there are queries on both %s and %s; name the documents' collection", s.Namespace, op.Namespace)
			}
			foreign++
			continue
		}
		if len(op.Namespace) > len(s.Namespace) {
			s.Namespace = op.Namespace
		}
		if op.Kind == workload.Insert {
			continue
		}
		statement, err := compile(op)
		if err != nil {
			refusals = append(refusals, err)
			continue
		}
		s.queries, s.statements = append(s.queries, op), append(s.statements, statement)
		if statement.Command.Reads() {
			s.reads += statement.Weight
		} else {
			s.writes += statement.Weight
		}
	}
	if math.IsInf(s.reads+s.writes, 0) {
		return mongoerr.New(mongoerr.BadValue, "the queries' weights are too large to add up; scale them down")
	}
	if foreign > 0 {
		s.notef("Operations on collections other than %s, which are left out: %d.", s.Namespace, foreign)
	}
	if len(refusals) > 0 {
		s.notef("%d of the %d queries could not be routed, and are left out. The first: %v.", len(refusals), len(refusals)+len(s.queries), refusals[0])
	}
	if len(s.queries) == 0 {
		s.notef("Without queries, keys are judged only on how they spread inserts and data. Give the application's queries before choosing: the most even key may send each of them to every shard.")
	}
	return nil
}

func compile(op workload.Operation) (keystats.Statement, error) {
	filter, err := op.Compile()
	for _, doc := range append([]bson.Raw{op.Update}, op.Pipeline...) {
		if err == nil && doc != nil {
			err = rawbson.ValidateCommand(doc)
		}
	}
	return keystats.Statement{
		Command: router.Command(cmp.Or(op.Command, string(op.Kind), "find")), Filter: filter, Weight: cmp.Or(op.Weight, 1),
		Update: op.Update, Pipeline: op.Pipeline, Multi: op.Multi, Upsert: op.Upsert,
	}, err
}

func (s *study) settleSize() error {
	shards := int64(len(s.shards))
	picked := s.options.ChunkSize * shards * min(usualChunksPerShard, max(leastChunksPerShard, usualChunks/shards))
	s.size = cmp.Or(s.Size, max(picked, s.whole.Bytes))
	switch {
	case s.size < s.whole.Bytes && (s.size < 0 || !s.Data.Sampled()):
		return mongoerr.New(mongoerr.BadValue, "the documents take %s, so they cannot stand for %s; give a larger size, or none",
			bytesize.Format(s.whole.Bytes), bytesize.Format(s.size))
	case s.FiguresOnly:
	case len(s.docs) < smallSample:
		s.notef("With only %s, the shares are rough and rarer values are missed. Tens of thousands tell more.", prose.Count(len(s.docs), "document"))
	}
	return nil
}

// located warns that an error counts documents within the sample, if there is one.
func (s *study) located(err error) error {
	if err == nil || s.drawnFrom == 0 {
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
	a := &Advice{
		Namespace: s.Namespace, Documents: s.whole.Documents, Bytes: s.whole.Bytes, Sampled: len(s.docs), Queries: len(s.queries),
		Shards: len(s.shards), Version: s.options.Version, ChunkSize: s.options.ChunkSize,
		Rule: ruleOfFigures, Candidates: ranked,
		Notes: append(s.notes, "The documents' order is taken as their order of insertion. If they were exported sorted, the field that they were sorted on looks like a hotspot, and a real one may not."),
	}
	if !s.FiguresOnly {
		a.Rule, a.Size, a.SizePicked = ruleOfSimulation, s.size, s.Size == 0
	}
	a.Conclusion = a.conclude()
	return a
}
