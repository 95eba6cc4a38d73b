package querylog

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// A phase is an operation's part in a single write that lacks the shard key. MongoDB 8.0 first searches
// every shard for one match, and then writes by its _id. A shard records both steps, and not the write as it was sent.
type phase int

const (
	alone        phase = iota
	searchMissed       // the search, on a shard without a match
	searchFound        // the search, on a shard that the write may come to
	writeByID          // the write, if a search is waiting for it
)

// keylessWrites joins the two steps into the write that the application sent.
type keylessWrites struct {
	waiting []Operation // searches, the latest last
}

// pair returns the operations that are complete now that op has come.
func (k *keylessWrites) pair(op Operation) []Operation {
	const mostWaiting = 32 // the others' writes went to another shard
	switch op.phase {
	case searchMissed:
		return []Operation{unknownWrite(op)}
	case searchFound:
		k.waiting = append(k.waiting, op)
		if len(k.waiting) <= mostWaiting {
			return nil
		}
		oldest := k.waiting[0]
		k.waiting = k.waiting[1:]
		return []Operation{unknownWrite(oldest)}
	case writeByID:
		for i, search := range slices.Backward(k.waiting) {
			if search.Namespace == op.Namespace {
				op.Filter, op.Collation, op.Let = search.Filter, search.Collation, search.Let
				k.waiting = slices.Delete(k.waiting, i, i+1)
				break
			}
		}
	case alone:
	}
	return []Operation{op}
}

// unpaired returns the writes whose second step never came.
func (k *keylessWrites) unpaired() (ops []Operation) {
	for _, search := range k.waiting {
		ops = append(ops, unknownWrite(search))
	}
	return ops
}

// unknownWrite stands for a write of which only the search is known. It is routed alike, whatever it changed.
func unknownWrite(search Operation) Operation {
	search.Kind, search.Command, search.Pipeline = Update, "update", nil
	search.Update = mustEncode(bson.D{{Key: "$set", Value: bson.D{}}})
	return search
}
