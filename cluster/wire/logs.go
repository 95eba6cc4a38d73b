package wire

import (
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
)

// changes gives the entries that config.changelog has for each kind of event.
var changes = map[cluster.EventKind][]string{
	cluster.DatabaseDropped:    {"dropDatabase"},
	cluster.PrimaryMoved:       {"movePrimary.commit"},
	cluster.CollectionSharded:  {"shardCollection.end"},
	cluster.CollectionDropped:  {"dropCollection"},
	cluster.KeyRefined:         {"refineCollectionShardKey.end"},
	cluster.Resharded:          {"reshardCollection.end"},
	cluster.ChunkSplit:         {"split"},
	cluster.ChunksMerged:       {"merge"},
	cluster.MigrationStarted:   {"moveChunk.start"},
	cluster.MigrationCommitted: {"moveChunk.commit", "moveChunk.from"},
	cluster.MigrationAborted:   {"moveChunk.error", "moveChunk.from"},
	cluster.ShardAdded:         {"addShard"},
	cluster.ShardDraining:      {"removeShard.start"},
	cluster.ShardRemoved:       {"removeShard"},
}

func changelogView(s *Server, _ bson.Raw) (docs []object) {
	for _, e := range s.cluster.Events() {
		for _, what := range changes[e.Kind] {
			docs = append(docs, object{}.text("_id", fmt.Sprintf("%d-%s", e.Serial, what)).text("server", hostName).
				date("time", e.At).text("what", what).text("ns", string(e.Namespace)).object("details", details(e)))
		}
	}
	return docs
}

func details(e cluster.Event) object {
	o := object{}.text("reason", e.Reason)
	if !e.Key.IsZero() {
		o = o.document("key", e.Key.Document())
	}
	if !e.Range.Min.IsZero() {
		o = o.document("min", e.Range.Min.Document()).document("max", e.Range.Max.Document())
	}
	if e.To != "" {
		o = o.text("from", string(e.Shard)).text("to", string(e.To))
	} else if e.Shard != "" {
		o = o.text("shard", string(e.Shard))
	}
	if len(e.Chunks) > 1 {
		o = o.count("numChunks", len(e.Chunks))
	}
	if e.Size.Documents > 0 {
		o = o.object("counts", object{}.long("cloned", e.Size.Documents).long("clonedBytes", e.Size.Bytes))
	}
	if e.Err != nil {
		o = o.text("note", "aborted").text("errmsg", e.Err.Error())
	} else if e.Kind == cluster.MigrationCommitted {
		o = o.text("note", "success")
	}
	return o
}

func actionlogView(s *Server, _ bson.Raw) (docs []object) {
	status := s.cluster.BalancerStatus()
	for i, round := range status.Recent {
		// Shells read the flag under both of the spellings that MongoDB has used.
		outcome := object{}.flag("errorOccurred", round.Err != nil).flag("errorOccured", round.Err != nil)
		if round.Err != nil {
			outcome = outcome.text("errmsg", round.Err.Error())
		}
		docs = append(docs, object{}.text("_id", fmt.Sprint("round-", status.Rounds-int64(len(status.Recent)-1-i))).text("server", hostName).
			date("time", round.Ended).text("what", "balancer.round").text("ns", "").object("details", outcome))
	}
	return docs
}
