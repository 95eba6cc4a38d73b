package workload

import (
	"context"
	"math"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/ingest"
	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/release"
)

// A Dataset is a collection's documents, or a uniform sample of them.
type Dataset struct {
	Docs []bson.Raw // valid BSON, in the file's order
	// Documents and Bytes count the whole file, as BSON, or the whole collection if it is Live.
	Documents, Bytes int64
	// Live says that Docs were drawn at random from a running collection, and so are in no order.
	Live bool
	// Version is the one that behaves as that server does, or empty. A simulation takes it unless it is given another.
	Version cluster.Version
	Notes   []string // what a reader decided or left out, for the user to see

	// The rest is known only from a dump or a server.
	Namespace string
	Indexes   []Index
	Capped    bool
	Collation bson.Raw // the collection's default; nil for the simple one
	Options   bson.Raw // all of the collection's options, as listCollections gives them

	validated fingerprint // of Docs, as a reader left them
}

// An Index is one that the collection has.
type Index struct {
	Name                   string
	Key                    bson.Raw
	Unique, Sparse, Hidden bool
	PartialFilter          bson.Raw // nil if it covers every document
	Collation              bson.Raw // nil for the simple one
	Spec                   bson.Raw // all of its options, as listIndexes gives them
}

// A fingerprint tells, all but surely, whether a list of documents is still the same.
type fingerprint struct {
	first *bson.Raw
	size  chunk.Size
}

func fingerprintOf(docs []bson.Raw) fingerprint { return fingerprint{&docs[0], sizeOf(docs)} }

func newDataset(sample *ingest.Sample) *Dataset {
	d := &Dataset{
		Docs: sample.Docs, Documents: sample.Documents, Bytes: sample.Bytes, Notes: sample.Notes,
		Namespace: sample.Namespace(),
		Options:   sample.Options,
		Capped:    input.Flag(sample.Options, "capped"),
		Collation: collationOf(sample.Options),
		validated: fingerprintOf(sample.Docs),
	}
	if like, err := release.Like(sample.ServerVersion); err == nil {
		d.Version = cluster.Version(like.Name)
	}
	for _, spec := range sample.Indexes {
		d.Indexes = append(d.Indexes, Index{
			Name:          input.String(spec, "name"),
			Key:           input.Document(spec, "key"),
			Unique:        input.Flag(spec, "unique"),
			Sparse:        input.Flag(spec, "sparse"),
			Hidden:        input.Flag(spec, "hidden"),
			PartialFilter: input.Document(spec, "partialFilterExpression"),
			Collation:     collationOf(spec),
			Spec:          spec,
		})
	}
	return d
}

func collationOf(options bson.Raw) bson.Raw {
	collation := input.Document(options, "collation")
	if locale := input.String(collation, "locale"); locale == "" || locale == "simple" {
		return nil
	}
	return collation
}

// Validate returns an error that names the first of Docs that is not valid BSON.
// It does not check a reader's documents again, so leave their bytes as they are.
func (d *Dataset) Validate() error {
	if len(d.Docs) == 0 || d.validated == fingerprintOf(d.Docs) {
		return nil
	}
	return checkEach(context.Background(), d.Docs, func(run []bson.Raw) (int, error) {
		for i, doc := range run {
			if err := rawbson.Validate(doc); err != nil {
				return i, err
			}
		}
		return 0, nil
	})
}

// Sampled reports whether Docs holds only some of the documents.
func (d *Dataset) Sampled() bool { return int64(len(d.Docs)) < d.Documents }

// TTL returns the date field by which all documents expire, and how long after that date they are kept.
// Of several TTL indexes it takes the shortest. A partial one expires only some documents, and does not count.
// The field is _id for a clustered collection with expireAfterSeconds.
func (d *Dataset) TTL() (field string, keep time.Duration, ok bool) {
	consider := func(path string, options bson.Raw) {
		const longest = math.MaxInt32
		seconds, isNumber := input.Field(options, "expireAfterSeconds").AsFloat64OK()
		if !isNumber || !(seconds >= 0 && seconds <= longest) {
			return
		}
		if after := time.Duration(seconds) * time.Second; !ok || after < keep {
			field, keep, ok = path, after, true
		}
	}
	consider("_id", d.Options)
	for _, index := range d.Indexes {
		if len(index.Key) == 0 || index.PartialFilter != nil {
			continue
		}
		if paths := rawbson.Names(index.Key); len(paths) == 1 {
			consider(paths[0], index.Spec)
		}
	}
	return field, keep, ok
}
