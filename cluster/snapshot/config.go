package snapshot

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/configserver/configdb"
	"github.com/shardarium/shardarium/internal/ingest/dump"
	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/parallel"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/shardkey"
)

// A configReader turns the documents of a config database into a snapshot. They come in no fixed order,
// so it holds them until it has them all: the small collections whole, and the large ones in brief.
type configReader struct {
	docs   configdb.Documents
	chunks chunkReader
	log    logReader
	seen   map[string]bool
	err    error // the first
}

var configCollections = []string{"shards", "databases", "collections", "chunks", "tags", "settings", "mongos", "changelog"}

func (r *configReader) selection() dump.Selection {
	return dump.Selection{Database: "config", Collections: configCollections, Sink: r.sink}
}

func (r *configReader) sink(collection string) input.Sink {
	if r.seen == nil {
		r.seen = map[string]bool{}
	}
	r.seen[collection] = true
	return func(docs []bson.Raw) {
		for i := 0; i < len(docs) && r.err == nil; i++ {
			r.err = input.Within("config."+collection, r.add(collection, docs[i]))
		}
	}
}

func (r *configReader) add(collection string, doc bson.Raw) error {
	switch collection {
	case "chunks":
		return r.chunks.add(doc)
	case "changelog":
		r.log.add(doc)
		return nil
	}
	return r.docs.Add(collection, doc)
}

// snapshot puts the documents together. release is the server's version, if the source gave it.
func (r *configReader) snapshot(release string) (*Snapshot, error) {
	s := &Snapshot{Taken: r.log.latest}
	var routerRelease string
	var lastPing time.Time
	for _, router := range r.docs.Mongos {
		if router.Ping.After(lastPing) {
			lastPing, routerRelease = router.Ping, router.MongoVersion
		}
	}
	if lastPing.After(s.Taken) {
		s.Taken = lastPing.UTC()
	}
	if len(r.docs.Shards) == 0 && r.err == nil {
		return nil, refuse("there is no config.shards here, so this is no dump of a sharded cluster's config database; "+
			"make one through a router with: %s", DumpCommand)
	}
	if err := s.setRelease(cmp.Or(release, routerRelease, r.releaseByForm())); err != nil {
		return nil, err
	}
	if r.err != nil {
		return nil, r.err
	}
	if !r.seen["settings"] {
		s.note("The dump has no config.settings, so MongoDB's defaults are assumed.")
	}
	if err := r.readSettings(s); err != nil {
		return nil, fmt.Errorf("config.settings: %w", err)
	}
	r.readTopology(s)
	if err := r.readCollections(s); err != nil {
		return nil, err
	}
	if err := s.check(); err != nil {
		return nil, err
	}
	return s, nil
}

// releaseByForm tells the versions apart by their documents, for a dump that lacks config.mongos.
func (r *configReader) releaseByForm() string {
	switch {
	case len(r.docs.Databases) == 0 || r.docs.Databases[0].Partitioned == nil:
		return "8.0"
	case r.chunks.last.OnCurrentShardSince.IsZero():
		return "5.0"
	}
	return "7.0"
}

func (r *configReader) readSettings(s *Snapshot) (err error) {
	settings := configserver.DefaultSettings(s.release())
	settings.Window.Offset = r.log.offset
	for _, setting := range r.docs.Settings {
		switch setting.ID {
		case configdb.ChunkSizeSetting:
			megabytes, isNumber := setting.Megabytes()
			if !isNumber || !(megabytes > 0 && megabytes <= cluster.MaxChunkSize>>20) {
				return refuse("the chunk size is %v, and must be a number of megabytes up to 1024", setting.Value)
			}
			settings.ChunkSize = int64(megabytes * (1 << 20))
		case configdb.AutoSplitSetting:
			settings.AutoSplit = settings.AutoSplit && !setting.Disables()
		case configdb.AutoMergeSetting:
			settings.AutoMerge = settings.AutoMerge && !setting.Disables()
		case configdb.BalancerSetting:
			if settings, err = configserver.WithBalancerSetting(settings, setting); err != nil {
				return err
			}
		}
	}
	s.Settings = Settings(settings)
	return nil
}

func isFalse(flag *bool) bool { return flag != nil && !*flag }

func (r *configReader) readTopology(s *Snapshot) {
	for _, doc := range r.docs.Shards {
		shard := Shard{Name: chunk.ShardID(doc.Name), Draining: doc.Draining}
		if doc.Zones != nil && len(*doc.Zones) > 0 {
			shard.Zones = *doc.Zones
		}
		s.Shards = append(s.Shards, shard)
	}
	slices.SortFunc(s.Shards, func(a, b Shard) int { return chunk.CompareShards(a.Name, b.Name) })
	for _, doc := range r.docs.Databases {
		if doc.Name != "config" && doc.Name != "admin" { // an upgraded cluster may list them, on the config server
			s.Databases = append(s.Databases, Database{doc.Name, chunk.ShardID(doc.Primary)})
		}
	}
	slices.SortFunc(s.Databases, func(a, b Database) int { return cmp.Compare(a.Name, b.Name) })
}

func (r *configReader) readCollections(s *Snapshot) error {
	docs := slices.DeleteFunc(r.docs.Collections, func(doc configdb.Collection) bool { return doc.Dropped })
	named := map[configdb.UUID]string{}
	for _, doc := range docs {
		if other, taken := named[doc.UUID]; taken {
			return refuse("%s and %s have the same uuid %s, so their chunks cannot be told apart", other, doc.Namespace, doc.UUID)
		}
		named[doc.UUID] = doc.Namespace
	}
	tags := map[string][]configdb.Tag{}
	for _, tag := range r.docs.Tags {
		tags[tag.Namespace] = append(tags[tag.Namespace], tag)
	}
	s.Collections = make([]*Collection, len(docs))
	errs := make([]error, len(docs))
	parallel.Each(len(docs), func(i int) {
		s.Collections[i], errs[i] = r.readCollection(docs[i], tags[docs[i].Namespace])
		errs[i] = input.Within(docs[i].Namespace, errs[i])
	})
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	s.sortCollections()
	if strays, example := r.chunks.strays(docs); strays > 0 {
		s.note("Left out: %s whose collection is not in config.collections, such as %s. A drain still counts them.",
			prose.Count(strays, "chunk"), example)
	}
	return nil
}

func (r *configReader) readCollection(doc configdb.Collection, tags []configdb.Tag) (*Collection, error) {
	key, err := shardkey.FromDocument(doc.Key)
	if err != nil {
		return nil, err
	}
	table, err := r.chunks.table(doc, key)
	if err != nil {
		return nil, err
	}
	c := &Collection{Namespace: cluster.Namespace(doc.Namespace)}
	if doc.Unsplittable {
		c.Home, c.Tracked = table.Shards()[0], true
		return c, nil
	}
	c.Chunks, c.Zones, c.Unique = table, &chunk.Zones{}, doc.Unique
	c.ChunkSize, c.Defragmenting = doc.MaxChunkSizeBytes, doc.Defragment
	c.NoBalance, c.NoAutoMerge = doc.NoBalance, isFalse(doc.EnableAutoMerge)
	c.NoMigrations = isFalse(doc.PermitMigrations) || isFalse(doc.AllowMigrations)
	c.Migrations = r.log.migrations(doc, key)
	for _, tag := range tags {
		if err := c.addZoneRange(tag.Zone, tag.Min, tag.Max); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Collection) addZoneRange(zone string, lower, upper any) error {
	r, err := rangeOf(c.Chunks.Pattern(), lower, upper)
	if err != nil {
		return fmt.Errorf("a range of zone %s: %w", zone, err)
	}
	return c.Zones.Add(chunk.Zone{Range: r, Name: zone})
}

// rangeOf reads a range whose bounds may lack the key's last fields, as those from before a key was refined do.
func rangeOf(key shardkey.Pattern, lower, upper any) (r chunk.Range, err error) {
	if r.Min, err = key.PrefixBound(lower); err != nil {
		return r, err
	}
	r.Max, err = key.PrefixBound(upper)
	return r, err
}
