package cluster

import (
	"bytes"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/router"
)

// backend is the Cluster as a [router.Cluster], under a type that keeps these methods from users.
type backend Cluster

func (b *backend) Lock()          { b.mu.Lock() }
func (b *backend) Unlock()        { b.mu.Unlock() }
func (b *backend) Now() time.Time { return b.clock.now }

func (b *backend) Placement(ns Namespace, create bool) (router.Placement, error) {
	c := (*Cluster)(b)
	if err := c.configSet.readable(); err != nil {
		return router.Placement{}, err
	}
	col := c.collections[ns]
	if col == nil && !create {
		return router.Placement{Primary: c.database(ns.Database()).Primary}, checkNamespace(ns)
	}
	col, err := c.draft(ns)
	if err != nil {
		return router.Placement{}, err
	}
	c.keep(col)
	placement := router.Placement{Epoch: col.epoch, Primary: col.primary()}
	if col.table != nil {
		placement.Table = col.table.Clone()
	}
	return placement, nil
}

var errStale = mongoerr.New(mongoerr.StaleConfig, "the router's routing table is out of date")

func (b *backend) Connect(id ShardID, ns Namespace, epoch router.Epoch, believed chunk.Version) (router.Shard, error) {
	// With every config member down, even a warm mongos stops serving.
	if err := b.configSet.readable(); err != nil {
		return nil, err
	}
	s, col := b.shardByID[id], b.collections[ns]
	if s == nil {
		return nil, errStale
	}
	if err := s.reachable(); err != nil {
		return nil, err
	}
	if col == nil && epoch == 0 {
		return absent{}, nil
	}
	// Only a migration changes what a shard owns, and it raises the major version of both its shards.
	if col == nil || col.epoch != epoch || col.table != nil && col.table.ShardVersion(id).Major != believed.Major {
		return nil, errStale
	}
	return col.part(id), nil
}

// absent is a collection that does not exist. A router creates one before it writes, so it only reads this.
type absent struct{ router.Shard }

func (absent) Stored() int64 { return 0 }
func (absent) Find(dst []bson.Raw, _ router.Query) ([]bson.Raw, router.Work, error) {
	return dst, router.Work{}, nil
}

func (b *backend) Served(op router.Operation) {
	c := (*Cluster)(b)
	for _, p := range c.profilers {
		kept := op
		kept.Filter, kept.Route = bytes.Clone(op.Filter), op.Route.Clone()
		p.operations = append(p.operations, kept)
	}
	col := c.collections[op.Namespace]
	if col == nil {
		return
	}
	wrote := false
	for _, w := range op.Route.Work {
		if w.Unreachable {
			continue
		}
		wrote = wrote || w.Written > 0
		switch counts := &col.part(w.Shard).counts; {
		case op.Command == router.Insert:
			counts.Inserts += int64(w.Written)
		case op.Command.Reads():
			counts.Reads++
		default:
			counts.Writes++
		}
	}
	if wrote {
		c.wake(col)
	}
	col.reclaim() // a batch that was taken back leaves waste too
}
