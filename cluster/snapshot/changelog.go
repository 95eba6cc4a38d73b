package snapshot

import (
	"bytes"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver/configdb"
	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/shardkey"
)

// A logReader keeps the migrations of config.changelog. It takes what it can and refuses nothing,
// since the log only informs estimates and warnings.
type logReader struct {
	moves  map[string][]loggedMove // by namespace
	latest time.Time
	// offset is the config server's time zone, as of its latest entry.
	offset   time.Duration
	offsetAt time.Time
}

// A loggedMove is a commit, which has the size, or the donor's summary, which has the time and the outcome.
type loggedMove struct {
	configdb.Move
	at time.Time
}

func (r *logReader) add(doc bson.Raw) {
	at, _ := input.Field(doc, "time").TimeOK()
	at = at.UTC()
	if at.After(r.latest) {
		r.latest = at
	}
	if input.String(doc, "shard") == "config" && at.After(r.offsetAt) {
		if offset, found := configdb.ZoneOffset(input.String(doc, "_id")); found {
			r.offset, r.offsetAt = offset, at
		}
	}
	if what := input.String(doc, "what"); what != configdb.MoveCommit && what != configdb.MoveFrom {
		return
	}
	move, _ := configdb.Decode[configdb.Move](input.Document(doc, "details"))
	move.Min, move.Max = bytes.Clone(move.Min), bytes.Clone(move.Max)
	if r.moves == nil {
		r.moves = map[string][]loggedMove{}
	}
	namespace := input.String(doc, "ns")
	r.moves[namespace] = append(r.moves[namespace], loggedMove{move, at})
}

// migrations returns those of a collection, and none of an earlier one that had its name.
func (r *logReader) migrations(collection configdb.Collection, key shardkey.Pattern) (all []Migration) {
	moves := slices.Clone(r.moves[collection.Namespace])
	slices.SortStableFunc(moves, func(a, b loggedMove) int { return a.at.Compare(b.at) })
	committed := map[string]int{} // by donor, the migration whose summary is to come
	for _, move := range moves {
		bounds, err := rangeOf(key, move.Min, move.Max)
		if err != nil || bounds.IsEmpty() || move.at.Before(configdb.TimeOf(collection.Timestamp)) {
			continue
		}
		m := Migration{Range: bounds, From: chunk.ShardID(move.From), To: chunk.ShardID(move.To), Ended: move.at}
		switch i, follows := committed[move.From]; {
		case move.Counts != nil:
			m.Size = (chunk.Size{Documents: move.Counts.Cloned, Bytes: move.Counts.ClonedBytes})
			if isPossible(m.Size) {
				committed[move.From] = len(all)
				all = append(all, m)
			}
		case follows && all[i].Equal(bounds):
			all[i].Took = max(move.Took(), 0)
			delete(committed, move.From)
		case move.Note == configdb.Aborted:
			m.Failed = true
			all = append(all, m)
		}
	}
	return all
}
