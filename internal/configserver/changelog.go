package configserver

import (
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/configserver/configdb"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// changelogEntries gives the entries that config.changelog has for each kind of event.
var changelogEntries = map[EventKind][]string{
	DatabaseDropped:    {"dropDatabase"},
	PrimaryMoved:       {"movePrimary.commit"},
	CollectionSharded:  {"shardCollection.end"},
	CollectionDropped:  {"dropCollection"},
	KeyRefined:         {"refineCollectionShardKey.end"},
	Resharded:          {"reshardCollection.end"},
	ChunkSplit:         {"split"},
	ChunksMerged:       {"merge"},
	MigrationStarted:   {configdb.MoveStart},
	MigrationCommitted: {configdb.MoveCommit, configdb.MoveFrom},
	MigrationAborted:   {configdb.MoveError, configdb.MoveFrom},
	ShardAdded:         {"addShard"},
	ShardDraining:      {"removeShard.start"},
	ShardRemoved:       {"removeShard"},
}

func (s *Server) changelog() (docs []bson.Raw) {
	for _, e := range s.events.kept {
		for _, what := range changelogEntries[e.Kind] {
			docs = append(docs, configdb.Encode(configdb.Entry{
				ID: fmt.Sprintf("%d-%s", e.Serial, what), Server: HostName, Shard: string(Name), Time: e.At,
				What: what, Namespace: string(e.Namespace), Details: details(e).Raw(),
			}))
		}
	}
	return docs
}

func details(e Event) rawbson.Object {
	o := rawbson.Object{}.Text("reason", e.Reason)
	if !e.Key.IsZero() {
		o = o.Document("key", e.Key.Document())
	}
	if !e.Range.Min.IsZero() {
		o = o.Document("min", e.Range.Min.Document()).Document("max", e.Range.Max.Document())
	}
	if e.To != "" {
		o = o.Text("from", string(e.Shard)).Text("to", string(e.To))
	} else if e.Shard != "" {
		o = o.Text("shard", string(e.Shard))
	}
	if len(e.Chunks) > 1 {
		o = o.Count("numChunks", len(e.Chunks))
	}
	if e.Size.Documents > 0 {
		o = o.Object("counts", rawbson.Object{}.Long("cloned", e.Size.Documents).Long("clonedBytes", e.Size.Bytes))
	}
	if e.Err != nil {
		return o.Text("note", configdb.Aborted).Text("errmsg", e.Err.Error())
	}
	if e.Kind == MigrationCommitted {
		return o.Text("note", configdb.Success)
	}
	return o
}
