// Package running lists the commands that a cluster's routers are serving, for currentOp and killOp.
//
// The list has a lock of its own, so that a command which holds the cluster's can be seen and ended.
package running

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// An Operation is one command under way. It does not change once it is listed.
type Operation struct {
	ID          int32
	Router      any // tells the routers apart
	Connection  int32
	Application string
	Name        string
	Namespace   string
	Command     bson.Raw
	Started     time.Time

	interrupt context.CancelFunc
}

// A List is safe for concurrent use. The zero value is empty.
type List struct {
	mu     sync.Mutex
	byID   map[int32]*Operation
	lastID int32
}

// Add numbers an operation, and returns the context that Kill ends.
func (l *List) Add(ctx context.Context, op *Operation) context.Context {
	ctx, op.interrupt = context.WithCancel(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byID == nil {
		l.byID = map[int32]*Operation{}
	}
	l.lastID = l.lastID%math.MaxInt32 + 1
	op.ID = l.lastID
	l.byID[op.ID] = op
	return ctx
}

// Remove forgets an operation that has ended.
func (l *List) Remove(op *Operation) {
	op.interrupt()
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.byID, op.ID)
}

// Kill interrupts an operation, if it is still under way.
func (l *List) Kill(id int32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if op := l.byID[id]; op != nil {
		op.interrupt()
	}
}

// All returns the operations in the order of their numbers.
func (l *List) All() []*Operation {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.SortedFunc(maps.Values(l.byID), func(a, b *Operation) int { return int(a.ID - b.ID) })
}
