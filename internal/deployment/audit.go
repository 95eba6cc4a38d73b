package deployment

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
)

// A Watcher is an audit, as the deployment and its commands see it.
type Watcher interface {
	// RuleFollowed is called under the lock, with the reason if the new collection could not be sharded.
	RuleFollowed(ns chunk.Namespace, err error)
	// BeforeCommand and CommandFailed are called without the lock, as are the others.
	BeforeCommand(ClientCommand)
	CommandFailed(ClientCommand, error)
	// ReportJSON returns the report and, with reset, starts the next.
	ReportJSON(reset bool) ([]byte, error)
}

// A ClientCommand is one that a client sent.
type ClientCommand struct {
	Name string
	// Namespace is the collection that it names, or else its database.
	Namespace                      chunk.Namespace
	Body                           bson.Raw
	Application, Comment, CallSite string
}

// Watch sets the watcher, unless there is one, and reports whether it did. It needs no lock.
func (d *Deployment) Watch(w Watcher) bool { return d.watcher.CompareAndSwap(nil, &w) }

// Watcher returns the watcher, or nil. It needs no lock.
func (d *Deployment) Watcher() Watcher {
	if w := d.watcher.Load(); w != nil {
		return *w
	}
	return nil
}
