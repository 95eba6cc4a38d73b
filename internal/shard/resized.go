package shard

import (
	"sync"

	"github.com/shardarium/shardarium/chunk"
)

// A sizeWatch lists the parts of one collection that have changed in size, so that the balancer need not ask them all.
type sizeWatch struct {
	ns      chunk.Namespace // empty while there is no watch
	mu      sync.Mutex      // shards are written side by side
	resized []*Collection
}

// WatchSizes begins to note which of a collection's parts change in size, in place of any other collection's.
func (set *Set) WatchSizes(ns chunk.Namespace) {
	set.watch.take(func(*Collection) {})
	set.watch.ns = ns
}

// Resized visits the parts that may own more or less than at the last call. It reports false if the
// collection is not watched, as after the loss of a part: then any may have changed.
func (set *Set) Resized(ns chunk.Namespace, visit func(*Collection)) bool {
	if set.watch.ns != ns {
		return false
	}
	set.watch.take(visit)
	return true
}

func (w *sizeWatch) note(c *Collection) {
	if c.resized || c.ns != w.ns {
		return
	}
	c.resized = true
	w.mu.Lock()
	defer w.mu.Unlock()
	w.resized = append(w.resized, c)
}

func (w *sizeWatch) take(visit func(*Collection)) {
	for _, c := range w.resized {
		c.resized = false
		visit(c)
	}
	clear(w.resized)
	w.resized = w.resized[:0]
}
