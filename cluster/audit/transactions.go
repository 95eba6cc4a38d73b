package audit

import (
	"slices"
	"strings"

	"github.com/shardarium/shardarium/router"
)

// A place is where documents are sure to lie together: under one key value of one collection, or unsharded on one
// shard. The same value in two collections is two places, since each collection's chunks are placed on their own.
type place struct{ collection, value string }

// A reach is the places that a transaction came to: none, one, or several.
type reach struct {
	first   *place
	several bool
}

func (r *reach) add(places []place, unbounded bool) {
	r.several = r.several || unbounded
	for _, p := range places {
		if r.first == nil {
			r.first = &p
		}
		r.several = r.several || p != *r.first
	}
}

// So many of a transaction's writes are shown.
const shownWrites = 6

// A transaction is one that has not ended.
type transaction struct {
	reached, wrote reach
	// first is its first write, without any bytes that belong to the client.
	first            router.Operation
	shapes, examples []string
}

func (a *Audit) noteInTransaction(s *subject) {
	t := a.open[s.Transaction]
	if t == nil {
		if s.Err != nil {
			return // it may have ended already, and then nothing would remove it
		}
		t = &transaction{}
		a.open[s.Transaction] = t
	}
	places := a.placesOf(s)
	spreads := s.route == MultiShard || s.route == ScatterGather
	t.reached.add(places, spreads)
	if s.Command.Reads() {
		return
	}
	if t.shapes == nil {
		t.first = router.Operation{
			Namespace: s.Namespace, Command: "transaction", Application: s.Application, Comment: s.Comment, CallSite: s.CallSite,
		}
	}
	wasSeveral := t.wrote.several
	t.wrote.add(places, spreads && s.Multi)
	if t.examples == nil || t.wrote.several && !wasSeveral {
		t.examples = append(t.examples, s.example())
	}
	shape := string(s.Command) + " " + s.Namespace.Collection()
	if s.Command != router.Insert {
		shape += " " + s.shape
	}
	if len(t.shapes) < shownWrites && !slices.Contains(t.shapes, shape) {
		t.shapes = append(t.shapes, shape)
	}
}

// placesOf returns those that an operation is known to have come to.
func (a *Audit) placesOf(s *subject) (places []place) {
	if s.key.IsZero() {
		for _, shard := range s.Route.Shards {
			places = append(places, place{value: string(shard)})
		}
		return places
	}
	values := keysOf(s.key, s.Documents)
	if s.forecast.Key != nil {
		values = append(values, string(s.forecast.Key))
	}
	for _, value := range values {
		places = append(places, place{string(s.Namespace), value})
	}
	return places
}

func (a *Audit) endTransaction(status router.TransactionStatus) {
	t := a.open[status.ID]
	delete(a.open, status.ID)
	switch {
	case t == nil || status.Phase != router.TransactionCommitted:
		return
	case !t.reached.several:
		a.seen.transactions.SingleShard++
		return
	}
	a.seen.transactions.MultiShard++
	if t.wrote.several {
		s := &subject{Operation: &t.first, count: 1, shape: strings.Join(t.shapes, "; ")}
		s.example = func() string { return strings.Join(t.examples, "; ") }
		_, general := a.keys.names(s.Namespace)
		a.addFinding(s, general, found{TransactionAcrossShards, explainTransaction})
	}
}
