package router

import (
	"context"
	"maps"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/replicaset"
)

// A Router is one mongos, with its own cache of routing tables and its own open cursors.
// The cluster's lock covers it. Methods that take that lock themselves say so.
type Router struct {
	deployment *deployment.Deployment
	shared     *shared
	cache      map[Namespace]configserver.Placement
	nextID     uint64 // the last eight bytes of the next generated ObjectId
	random     func() float64
	cursors    cursorTable
}

// shared is what the routers of one cluster have in common.
type shared struct {
	observers    observers[*Operation]
	endObservers observers[TransactionStatus]
}

// New returns a deployment's first router. Package cluster calls it.
func New(d *deployment.Deployment) *Router {
	r := newRouter(d, &shared{})
	r.drawIdentity()
	return r
}

// Sibling returns another router of the same cluster, with an empty cache.
func (r *Router) Sibling() *Router {
	sibling := newRouter(r.deployment, r.shared)
	sibling.drawIdentity()
	return sibling
}

// Clone returns a router with the same cache, in front of a clone of the deployment. It has no cursors or sessions.
func (r *Router) Clone(d *deployment.Deployment) *Router {
	clone := newRouter(d, &shared{})
	clone.nextID = r.nextID
	maps.Copy(clone.cache, r.cache)
	return clone
}

func newRouter(d *deployment.Deployment, s *shared) *Router {
	return &Router{deployment: d, shared: s, cache: map[Namespace]configserver.Placement{}, random: d.Random.Float64}
}

// drawIdentity chooses what sets the router's ObjectIds apart from another's.
func (r *Router) drawIdentity() { r.nextID = r.deployment.Random.Uint64() >> 33 << 32 }

// Flush forgets the routing tables of a collection or a database or, given "", all of them.
func (r *Router) Flush(scope string) {
	if ns := Namespace(scope); ns.Collection() != "" {
		delete(r.cache, ns)
		return
	}
	maps.DeleteFunc(r.cache, func(ns Namespace, _ configserver.Placement) bool { return scope == "" || scope == ns.Database() })
}

func (r *Router) load(ns Namespace, create bool) (configserver.Placement, error) {
	placement, err := r.deployment.Placement(ns, create)
	if err == nil && placement.Epoch != 0 {
		r.cache[ns] = placement
	} else if err == nil {
		delete(r.cache, ns)
	}
	return placement, err
}

// A Handle is embedded in cluster.Router. It lets the module's other packages reach the Router, by [Of].
type Handle struct{ router *Router }

// Handle returns the handle.
func (r *Router) Handle() Handle { return Handle{r} }

func (h Handle) unwrap() *Router { return h.router }

// Of returns the Router behind a *cluster.Router.
func Of(front interface{ unwrap() *Router }) *Router { return front.unwrap() }

// A Collection is a collection as seen through one router. Its methods take the cluster's lock.
// Those of cluster.Collection have the same names, and their documentation.
type Collection struct {
	router *Router
	ns     Namespace
	call   CallOptions
}

// CallOptions apply to every operation of a collection's handle.
type CallOptions struct {
	// Context ends a long operation: with code 50 at its deadline, and otherwise with 11601.
	Context context.Context
	// MaxTime shortens the wait for a primary, which is 15 s of virtual time. Running out gives code 50.
	// It also limits a write's wait for an open transaction, which is in real time.
	MaxTime time.Duration
	// ReadPreference lets reads go to secondaries. The default is Primary.
	ReadPreference ReadPreference
	// ShowOrphans is the read concern "available": a read also gives what its shards hold and do not own.
	ShowOrphans bool
	// BypassValidation writes documents that the collection's validator would refuse.
	BypassValidation bool
	// LendDocuments spares a cursor's batches their copy. The caller must not change their bytes.
	LendDocuments bool
	// Application, Comment and CallSite are passed on in each [Operation].
	Application, Comment, CallSite string

	// Transaction makes each operation a statement of one.
	Transaction *Transaction
	// AtClusterTime reads the data as it was at a time that KeepSnapshot returned.
	AtClusterTime bson.Timestamp
	// Retry names a write, so that it can be sent again without being applied again.
	Retry *WriteID
}

// A ReadPreference says which members of a shard may serve a read.
type ReadPreference string

// MongoDB's read preferences. No member lags, so they differ only in an outage.
const (
	Primary            ReadPreference = "primary"
	PrimaryPreferred   ReadPreference = "primaryPreferred"
	Secondary          ReadPreference = "secondary"
	SecondaryPreferred ReadPreference = "secondaryPreferred"
	Nearest            ReadPreference = "nearest"
)

func (p ReadPreference) need() (replicaset.Need, error) {
	switch p {
	case "", Primary:
		return replicaset.Primary, nil
	case Secondary:
		return replicaset.Secondary, nil
	case PrimaryPreferred, SecondaryPreferred, Nearest:
		return replicaset.AnyMember, nil
	}
	return 0, mongoerr.New(mongoerr.FailedToParse, "%q is not a read preference", string(p))
}

// Collection returns a handle. The collection need not exist. A namespace with no collection,
// such as "shop", takes the pipelines that run on a whole database.
func (r *Router) Collection(ns Namespace, call CallOptions) *Collection {
	if call.Context == nil {
		call.Context = context.Background()
	}
	return &Collection{router: r, ns: ns, call: call}
}

// Namespace returns the collection's full name.
func (c *Collection) Namespace() Namespace { return c.ns }

// Options returns those of the handle.
func (c *Collection) Options() CallOptions { return c.call }
