package audit

import (
	"encoding/json"
	"io"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/clusterfile"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/router"
)

// Options adjust an audit. The zero value works.
type Options struct {
	// File is the cluster file that the cluster follows, if any.
	File *clusterfile.File
	// Accepted lists the shapes that are known to be slow or risky.
	Accepted *Accepted
	// Stir splits and moves chunks and holds elections between clients' commands, in the balancer's place.
	// The cluster's Seed decides how.
	Stir bool
	// Save receives each operation as a line that workload.ReadQueries reads. It is written to under
	// the cluster's lock, so it should be buffered, and its errors are the caller's to find.
	Save io.Writer
}

// An Audit watches one cluster. It is safe for concurrent use.
type Audit struct {
	// The cluster's lock covers everything here.
	d       *deployment.Deployment
	router  *router.Router
	options Options
	keys    *keys
	seen    *tally
	open    map[uint64]*transaction
	stirrer *stirrer // nil without Options.Stir
}

// Start begins to audit all that a cluster's routers serve. A cluster can have one audit.
func Start(c *cluster.Cluster, o Options) (*Audit, error) {
	if o.File == nil {
		o.File = &clusterfile.File{}
	}
	d := deployment.Of(c)
	a := &Audit{
		d: d, router: router.Of(c.Router()), options: o,
		keys: newKeys(d, o.File), seen: newTally(), open: map[uint64]*transaction{},
	}
	if o.Stir {
		if err := c.StopBalancer(); err != nil { // its migrations would leave orphans, which some counts include
			return nil, err
		}
		a.stirrer = newStirrer(d)
	}
	defer a.lock()()
	if !d.Watch(watcher{a}) {
		return nil, mongoerr.New(mongoerr.IllegalOperation, "the cluster has an audit already; call its Reset")
	}
	a.router.Observe(a.observe)
	a.router.ObserveTransactions(a.endTransaction)
	return a, nil
}

func (a *Audit) lock() (unlock func()) {
	a.d.LockToRead()
	return a.d.Unlock
}

// Report tells what the audit has seen so far.
func (a *Audit) Report() *Report {
	defer a.lock()()
	return a.report()
}

// Reset forgets the operations seen so far, such as those that set a test up.
func (a *Audit) Reset() {
	defer a.lock()()
	a.seen = newTally()
}

func (a *Audit) observe(op *router.Operation) {
	if isAboutTheCluster(op) {
		return
	}
	if a.options.Save != nil {
		save(a.options.Save, op)
	}
	a.judge(op, 1)
}

// A watcher is an audit as the deployment sees it. Its methods are no part of the public API.
type watcher struct{ *Audit }

func (w watcher) RuleFollowed(ns cluster.Namespace, err error) {
	w.keys.use(ns)
	if err != nil {
		w.cannotShard(ns, err)
	}
}

func (w watcher) BeforeCommand(c deployment.ClientCommand) {
	if w.stirrer != nil {
		w.stirrer.before(c)
	}
}

func (w watcher) CommandFailed(c deployment.ClientCommand, err error) { w.judgeCommand(c, err) }

func (w watcher) ReportJSON(reset bool) ([]byte, error) {
	defer w.lock()()
	report := w.report()
	if reset {
		w.seen = newTally()
	}
	return json.Marshal(report)
}
