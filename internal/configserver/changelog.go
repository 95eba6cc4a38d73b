package configserver

import (
	"cmp"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver/configdb"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// config.changelog is not stored. It is written from the events whenever it is read.

type object = rawbson.Object

// An entry is what differs between the changelog's entries for one event.
type entry struct {
	writer  chunk.ShardID
	what    string
	details bson.Raw
}

// LogEntry returns a document of config.changelog or config.actionlog. The serial must be unique there.
func LogEntry(serial uint64, at time.Time, writer chunk.ShardID, what string, ns chunk.Namespace, details bson.Raw) bson.Raw {
	if details == nil {
		details = object{}.Raw()
	}
	return configdb.Encode(configdb.Entry{
		ID: configdb.EntryID(HostName, at, ObjectID(serial)), Server: HostName, Shard: string(writer), Time: at,
		What: what, Namespace: string(ns), Details: details,
	})
}

func (s *Server) changelog() (docs []bson.Raw) {
	const entriesPerEvent = 1 << 24 // more than a split has pieces
	serverZone := time.FixedZone("", int(s.settings.Window.Offset/time.Second))
	events := s.EventsAfter(0)
	for i := range events {
		e := &events[i]
		for n, entry := range s.entriesOf(e) {
			serial := uint64(e.Serial)*entriesPerEvent + uint64(n)
			docs = append(docs, LogEntry(serial, e.At.In(serverZone), entry.writer, entry.what, e.Namespace, entry.details))
		}
	}
	return docs
}

func (s *Server) entriesOf(e *Event) []entry {
	switch e.Kind {
	case MigrationStarted, MigrationCommitted, MigrationAborted:
		return s.migrationEntries(e)
	case ChunkSplit:
		return s.splitEntries(e)
	case ChunksMerged:
		return []entry{{Name, "merge", s.mergeDetails(e).Raw()}}
	case CollectionSharded:
		return s.shardingEntries(e)
	case KeyRefined:
		return s.refiningEntries(e)
	case Resharded, CollectionMoved:
		return reshardingEntries(e)
	case PrimaryMoved:
		return s.primaryEntries(e)
	case CollectionDropped:
		id := object{}.Object("collectionUUID", object{}.Value("uuid", UUID(e.past.id).Value()))
		return []entry{{e.primary, "dropCollection.start", id.Raw()}, {e.primary, "dropCollection", nil}}
	case DatabaseDropped:
		return []entry{{e.primary, "dropDatabase.start", nil}, {e.primary, "dropDatabase", nil}}
	case DatabaseCreated:
		if s.release.LogsNewDatabases {
			return []entry{{Name, "createDatabase.start", nil}, {Name, "createDatabase", nil}}
		}
	case ShardAdded:
		return []entry{{Name, "addShard", object{}.Text("name", string(e.Shard)).Text("host", ShardHost(e.Shard)).Raw()}}
	case ShardDraining:
		return []entry{{Name, "removeShard.start", object{}.Text("shard", string(e.Shard)).Raw()}}
	case ShardRemoved:
		return []entry{{Name, "removeShard", object{}.Text("shard", string(e.Shard)).Raw()}}
	case SettingChanged:
		if e.past.permitted != nil {
			return []entry{{e.primary, "setPermitMigrations", object{}.Flag("permitMigrations", *e.past.permitted).Raw()}}
		}
	}
	return nil
}

func (s *Server) migrationEntries(e *Event) []entry {
	move := configdb.Move{Min: e.Range.Min.Position(), Max: e.Range.Max.Position(), From: string(e.Shard), To: string(e.To)}
	// summary puts all of the time in the last of the first four steps: the fourth is the copy.
	summary := func(completed, of int, note string) bson.Raw {
		m := move
		m.Steps, m.StepCount, m.Note, m.BoundsLead = make([]time.Duration, completed), of, note, s.release.OldForms
		m.Steps[min(completed, 4)-1] = e.Took
		return configdb.Encode(m)
	}
	const donorSteps = 6
	switch e.Kind {
	case MigrationStarted:
		return []entry{{e.Shard, configdb.MoveStart, configdb.Encode(move)}}
	case MigrationAborted:
		return []entry{
			{e.Shard, configdb.MoveError, configdb.Encode(move)},
			{e.Shard, configdb.MoveFrom, summary(2, donorSteps, configdb.Aborted)},
		}
	}
	recipientSteps := 8
	if s.release.OldForms {
		recipientSteps = 7
	}
	commit := move
	commit.Counts = &configdb.Counts{Cloned: e.Size.Documents, ClonedBytes: e.Size.Bytes}
	return []entry{
		{e.To, configdb.MoveTo, summary(recipientSteps, recipientSteps, configdb.Success)},
		{e.Shard, configdb.MoveCommit, configdb.Encode(commit)},
		{e.Shard, configdb.MoveFrom, summary(donorSteps, donorSteps, configdb.Success)},
	}
}

// withVersion appends a chunk's version together with its collection's epoch.
func (s *Server) withVersion(o object, name string, e *Event, v chunk.Version) object {
	epoch, created := ObjectID(uint64(e.epoch)), timestampOf(e.created, e.epoch)
	if s.release.OldForms {
		return o.Timestamp(name, v.Major, v.Minor).ObjectID(name+"Epoch", epoch).
			Timestamp(name+"Timestamp", created.T, created.I)
	}
	return o.Object(name, object{}.ObjectID("e", epoch).Timestamp("t", created.T, created.I).Timestamp("v", v.Major, v.Minor))
}

func withRange(o object, r chunk.Range) object {
	return o.Document("min", r.Min.Position()).Document("max", r.Max.Position())
}

func (s *Server) splitEntries(e *Event) (entries []entry) {
	describe := func(ch chunk.Chunk) object { return s.withVersion(withRange(nil, ch.Range), "lastmod", e, ch.Version) }
	before := func() object {
		return object{}.Object("before", describe(chunk.Chunk{Range: e.Range, Version: e.past.version}))
	}
	if len(e.Chunks) == 2 {
		details := before().Object("left", describe(e.Chunks[0])).Object("right", describe(e.Chunks[1]))
		return []entry{{Name, "split", details.Text("owningShard", string(e.Shard)).Raw()}}
	}
	for i, piece := range e.Chunks {
		details := before().Count("number", i+1).Count("of", len(e.Chunks)).Object("chunk", describe(piece))
		entries = append(entries, entry{Name, "multi-split", details.Text("owningShard", string(e.Shard)).Raw()})
	}
	return entries
}

func (s *Server) mergeDetails(e *Event) object {
	if !s.release.OldForms {
		o := s.withVersion(nil, "prevPlacementVersion", e, e.past.version)
		o = s.withVersion(o, "mergedVersion", e, e.Chunks[0].Version)
		return withRange(o.Text("owningShard", string(e.Shard)), e.Range).Count("numChunks", e.past.merged)
	}
	o := object{}.Documents("merged", encodeEach(e.past.chunks, func(ch chunk.Chunk) bson.Raw {
		return s.chunkDocument(e.Namespace, e.id, timestampOf(e.created, e.epoch), ch)
	}))
	o = s.withVersion(s.withVersion(o, "prevShardVersion", e, e.past.version), "mergedVersion", e, e.Chunks[0].Version)
	return o.Text("owningShard", string(e.Shard))
}

func (s *Server) shardingEntries(e *Event) []entry {
	start := object{}.Document("shardKey", e.Key.Document()).Text("collection", string(e.Namespace)).
		Text("primary", string(e.primary))
	created := timestampOf(e.created, e.epoch)
	version := fmt.Sprintf("%s||%s||Timestamp(%d, %d)",
		e.Chunks[len(e.Chunks)-1].Version, ObjectID(uint64(e.epoch)).Hex(), created.T, created.I)
	end := object{}.Value("uuid", UUID(e.id).Value())
	if s.release.OldForms {
		end = end.Text("version", version)
	} else {
		end = end.Text("placementVersion", "||"+version)
	}
	end = end.Flag("empty", !e.past.filled).Count("numChunks", len(e.Chunks))
	return []entry{{e.primary, "shardCollection.start", start.Raw()}, {e.primary, "shardCollection.end", end.Raw()}}
}

func (s *Server) refiningEntries(e *Event) []entry {
	writer := Name
	if s.release.RefinesOnShard {
		writer = e.primary
	}
	start := object{}.Document("oldKey", e.past.key.Document()).Document("newKey", e.Key.Document()).
		ObjectID("oldEpoch", ObjectID(uint64(e.past.epoch))).ObjectID("newEpoch", ObjectID(uint64(e.epoch)))
	return []entry{{writer, "refineCollectionShardKey.start", start.Raw()}, {writer, "refineCollectionShardKey.end", nil}}
}

var reshardingStates = []string{
	"unused", "initializing", "preparing-to-donate", "cloning", "applying", "blocking-writes", "committing", "done",
}

// reshardingEntries also serves for moving and unsharding a collection, which MongoDB does by resharding it.
func reshardingEntries(e *Event) (entries []entry) {
	old := cmp.Or(e.past.id, e.id)
	for i, state := range reshardingStates[1:] {
		details := object{}.Text("newState", state).Text("oldState", reshardingStates[i]).Text("namespace", string(e.Namespace)).
			Text("collectionUUID", UUID(old).String()).Text("reshardingUUID", UUID(e.epoch).String())
		entries = append(entries, entry{Name, "resharding.coordinator.transition", details.Raw()})
	}
	return entries
}

func (s *Server) primaryEntries(e *Event) (entries []entry) {
	stages, details := []string{"start", "commit", "end"}, object{}
	if s.release.OldForms {
		stages, details = stages[:2], details.Text("database", string(e.Namespace))
	}
	doc := details.Text("from", string(e.Shard)).Text("to", string(e.To)).Raw()
	for _, stage := range stages {
		entries = append(entries, entry{e.Shard, "movePrimary." + stage, doc})
	}
	return entries
}
