package snapshot

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/ingest/extjson"
	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// SizesCommand returns the shell command that writes what [Snapshot.ReadSizes] reads.
// $URI stands for the address of a router.
func (s *Snapshot) SizesCommand() string {
	rows := `db.getSiblingDB("admin").aggregate([{$shardedDataDistribution: {}}]).toArray()`
	if !s.reportsDistribution() {
		rows = `db.getSiblingDB("config").collections.find().toArray().map(({_id}) => {` +
			` const [name, ...rest] = _id.split(".");` +
			` return db.getSiblingDB(name).runCommand({collStats: rest.join(".")}) })`
	}
	return `mongosh "$URI" --quiet --eval 'EJSON.stringify(` + rows + `)' > distribution.json`
}

func (s *Snapshot) reportsDistribution() bool {
	return s.release().CheckStage("$shardedDataDistribution") == nil
}

// ReadSizes adds what each shard holds of each collection. It reads the documents of $shardedDataDistribution,
// collStats or $collStats, as JSON or as the shell prints them. After an error the snapshot is as it was.
func (s *Snapshot) ReadSizes(ctx context.Context, r io.Reader) error {
	content, err := input.Source{Reader: r}.Open(ctx, nil)
	if err != nil {
		return err
	}
	scanner := extjson.NewScanner(input.Text(content))
	sizes := sizeReader{}
	for {
		piece, err := scanner.Next()
		if errors.Is(err, io.EOF) {
			return s.adoptSizes(sizes)
		}
		if err == nil {
			err = sizes.addText(piece)
		}
		if err != nil {
			return cmp.Or(ctx.Err(), refuse("%v; get the sizes with: %s", err, s.SizesCommand()))
		}
	}
}

// A sizeReader gathers sizes by namespace and shard.
type sizeReader map[string]*reportedSizes

type reportedSizes struct {
	shards    map[chunk.ShardID]Stored
	unsharded bool
}

func (r sizeReader) addText(piece extjson.Piece) error {
	if !piece.IsDocument() {
		return input.OnLine(piece.Line, errors.New(input.Excerpt(string(piece.Text))+" is not a document"))
	}
	doc, err := piece.Parse()
	if err == nil {
		err = r.add(doc)
	}
	return input.OnLine(piece.Line, err)
}

func (r sizeReader) add(doc bson.Raw) error {
	if cursor := input.Document(doc, "cursor"); cursor != nil {
		if input.Int(cursor, "id") != 0 {
			return errors.New("this is only the first batch of the answer")
		}
		return eachDocument(input.Field(cursor, "firstBatch"), func(_ string, row bson.Raw) error { return r.add(row) })
	}
	namespace := cmp.Or(input.String(input.Document(doc, "timeseries"), "bucketsNs"), input.String(doc, "ns"))
	shards, storage := input.Field(doc, "shards"), input.Document(doc, "storageStats")
	if namespace == "" || shards.Type == 0 && storage == nil {
		return errors.New(input.Excerpt(rawbson.FormatDocument(doc)) + " does not give a collection's size on each shard")
	}
	if r[namespace] == nil {
		r[namespace] = &reportedSizes{shards: map[chunk.ShardID]Stored{}}
	}
	sizes := r[namespace]
	sharded, says := input.Field(doc, "sharded").BooleanOK()
	sizes.unsharded = says && !sharded
	if storage != nil {
		return sizes.addStats(input.String(doc, "shard"), storage, 1)
	}
	return eachDocument(shards, func(name string, row bson.Raw) error {
		if shards.Type == bson.TypeArray {
			return sizes.addDistribution(row)
		}
		return sizes.addStats(name, row, input.Int(doc, "scaleFactor"))
	})
}

// eachDocument visits the members of an array or a document.
func eachDocument(list bson.RawValue, visit func(name string, doc bson.Raw) error) error {
	if list.Type != bson.TypeArray && list.Type != bson.TypeEmbeddedDocument {
		return errors.New("a list is missing")
	}
	for name, v := range rawbson.Elements(list.Value) {
		doc, ok := v.DocumentOK()
		if !ok {
			return errors.New(input.Excerpt(rawbson.Format(v)) + " is not a document")
		}
		if err := visit(string(name), doc); err != nil {
			return err
		}
	}
	return nil
}

// sizeIn reads a count and a number of bytes, which must both be there.
func sizeIn(row bson.Raw, documents, bytes string) (chunk.Size, error) {
	for _, name := range []string{documents, bytes} {
		if !input.Field(row, name).IsNumber() {
			return chunk.Size{}, errors.New(input.Excerpt(rawbson.FormatDocument(row)) + " lacks the number " + name)
		}
	}
	return chunk.Size{Documents: input.Int(row, documents), Bytes: input.Int(row, bytes)}, nil
}

func (r *reportedSizes) addDistribution(row bson.Raw) error {
	shard := chunk.ShardID(input.String(row, "shardName"))
	if shard == "" {
		return errors.New(input.Excerpt(rawbson.FormatDocument(row)) + " lacks the shardName")
	}
	owned, err := sizeIn(row, "numOwnedDocuments", "ownedSizeBytes")
	orphans := chunk.Size{Documents: input.Int(row, "numOrphanedDocs"), Bytes: input.Int(row, "orphanedSizeBytes")}
	r.shards[shard] = Stored{owned, orphans}
	return err
}

// addStats reads a shard's collStats, whose count includes orphans and whose size may be in KB or MB.
func (r *reportedSizes) addStats(shard string, row bson.Raw, scale int64) error {
	count := "count"
	if series := input.Document(row, "timeseries"); series != nil && !input.Field(row, count).IsNumber() {
		row, _ = rawbson.From(bson.M{count: input.Int(series, "bucketCount"), "size": input.Int(row, "size")})
	}
	held, err := sizeIn(row, count, "size")
	held.Bytes *= max(1, cmp.Or(input.Int(row, "scaleFactor"), scale))
	orphans := chunk.Size{Documents: min(input.Int(row, "numOrphanDocs"), held.Documents)}
	if held.Documents > 0 {
		orphans.Bytes = orphans.Documents * (held.Bytes / held.Documents)
	}
	r.shards[chunk.ShardID(shard)] = Stored{held.Sub(orphans), orphans}
	return err
}

// adoptSizes gives the collections their sizes, and adds the unsharded ones that only the sizes name.
func (s *Snapshot) adoptSizes(sizes sizeReader) error {
	next := *s
	next.Collections, next.Notes = slices.Clone(s.Collections), slices.Clone(s.Notes)
	var unknown, misplaced []string
	for i, old := range s.Collections {
		if reported := sizes[string(old.Namespace)]; reported != nil {
			c := *old
			c.Sizes = reported.shards
			if c.disownStrays() {
				misplaced = append(misplaced, string(c.Namespace))
			}
			next.Collections[i] = &c
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(sizes)) {
		switch reported := sizes[namespace]; {
		case s.Collection(namespace) != nil:
		case reported.unsharded && len(reported.shards) == 1:
			home := slices.Collect(maps.Keys(reported.shards))[0]
			next.Collections = append(next.Collections,
				&Collection{Namespace: cluster.Namespace(namespace), Home: home, Sizes: reported.shards})
		default:
			unknown = append(unknown, namespace)
		}
	}
	if len(unknown) == len(sizes) && len(s.Collections) > 0 {
		return refuse("none of the dump's collections has a size here; get the sizes from the same cluster with: %s",
			s.SizesCommand())
	}
	if len(unknown) > 0 {
		next.note("Left out: the sizes of %s, which the dump does not list.", prose.FirstFew(unknown, 5))
	}
	if len(misplaced) > 0 {
		next.note("Documents of %s lie on shards that own no chunk of them, and count as orphans.",
			prose.FirstFew(misplaced, 5))
	}
	next.sortCollections()
	if err := next.check(); err != nil {
		return err
	}
	*s = next
	return nil
}

// disownStrays counts as orphans whatever a shard without chunks holds, and reports whether there was any.
func (c *Collection) disownStrays() (found bool) {
	for shard, stored := range c.Sizes {
		if c.Chunks != nil && c.Chunks.CountOn(shard) == 0 && stored.Owned.Documents > 0 {
			c.Sizes[shard], found = Stored{Orphans: stored.Orphans.Add(stored.Owned)}, true
		}
	}
	return found
}
