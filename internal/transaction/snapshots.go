package transaction

import (
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/oplog"
	"github.com/shardarium/shardarium/internal/shard"
)

// Outside a transaction, a read can ask for the data as of a cluster time. MongoDB keeps every version
// for a while. Here a snapshot is kept only once somebody has read it, so that other writes pay nothing.
const (
	// SnapshotWindow is MongoDB's minSnapshotHistoryWindowInSeconds.
	SnapshotWindow = 5 * time.Minute
	// MaxSnapshots bounds those that are kept. The one that has gone longest unread makes room.
	MaxSnapshots = 128
)

// A keptSnapshot is the data at all the cluster times between two commits.
type keptSnapshot struct {
	*shard.Snapshot
	from, to bson.Timestamp
	position oplog.Position
	expires  time.Time
}

// SnapshotAt returns the data as of a cluster time, which must be one that was
// asked for before, or one since which nothing has been committed.
func (mg *Manager) SnapshotAt(at bson.Timestamp) (*shard.Snapshot, error) {
	mg.Expire()
	covers := func(k *keptSnapshot) bool { return !at.Before(k.from) && !at.After(k.to) }
	if !slices.ContainsFunc(mg.kept, covers) {
		if err := mg.keepPresent(at); err != nil {
			return nil, err
		}
	}
	i := slices.IndexFunc(mg.kept, covers)
	found := mg.kept[i]
	mg.kept = append(slices.Delete(mg.kept, i, i+1), found)
	return found.Snapshot, nil
}

// KeepSnapshot keeps the data as it is now, and returns a cluster time by which to ask for it.
func (mg *Manager) KeepSnapshot() bson.Timestamp {
	log := mg.parts.Shards.Oplog
	log.SetWall(mg.parts.DocumentTime())
	now := log.Tick()       // no earlier snapshot has this time, and one may no longer know where the data is
	_ = mg.keepPresent(now) // the present can always be kept
	return now
}

// keepPresent keeps the data as it is now, if that is how it was at a time.
func (mg *Manager) keepPresent(at bson.Timestamp) error {
	log := mg.parts.Shards.Oplog
	if at.After(log.Now()) {
		return mongoerr.New(mongoerr.InvalidOptions, "atClusterTime %v is later than the cluster's time, %v", at, log.Now())
	}
	if log.End() > 0 && log.At(log.End()-1).Time.After(at) {
		return mongoerr.New(mongoerr.SnapshotTooOld, "the data as of %v is not kept; read a new snapshot", at)
	}
	i := slices.IndexFunc(mg.kept, func(k *keptSnapshot) bool { return k.position == log.End() && !k.IsBehind() })
	if i < 0 {
		if len(mg.kept) == MaxSnapshots {
			mg.kept[0].Release()
			mg.kept = slices.Delete(mg.kept, 0, 1)
		}
		i = len(mg.kept)
		present := mg.parts.Shards.NewSnapshot(0, true)
		mg.kept = append(mg.kept, &keptSnapshot{Snapshot: present, from: at, position: log.End()})
	}
	k := mg.kept[i]
	if at.Before(k.from) {
		k.from = at
	}
	k.to = log.Now()
	k.expires = mg.parts.DocumentTime().Add(SnapshotWindow)
	return nil
}

func (mg *Manager) expireSnapshots(now time.Time) {
	mg.kept = slices.DeleteFunc(mg.kept, func(k *keptSnapshot) bool {
		if now.Before(k.expires) {
			return false
		}
		k.Release()
		return true
	})
}

// KeepsSnapshots reports whether any is kept for reads outside a transaction.
func (mg *Manager) KeepsSnapshots() bool { return len(mg.kept) > 0 }
