package router

import (
	"bytes"

	"github.com/shardarium/shardarium/chunk"
)

// A Forecast is where an operation would go if each value of the shard key lay on a shard of its own.
// That is how it goes once the collection is large, wherever its few documents lie today.
type Forecast struct {
	Kind Kind
	// Key is the one value that the filter fixes, as ordered bytes, or nil.
	Key []byte
	// Lacks lists the fields of the shard key on which the filter has no equality.
	Lacks []string
	// NamesID is set if the filter has an equality on _id.
	NamesID bool
	// Refusal is the error with which the release would refuse the operation.
	Refusal error
}

// Forecast judges a read, an update or a delete by the key of a table, whose chunks it ignores.
// The collection need not exist. An error means that the operation is malformed. The caller holds the lock.
func (r *Router) Forecast(op *Operation, table *chunk.Table) (Forecast, error) {
	s := &statement{request: r.Collection(op.Namespace, CallOptions{}).newRequest(*op)}
	if err := s.compileForForecast(); err != nil {
		return Forecast{}, err
	}
	s.placement.Table = table
	s.op.Route = Route{}
	if err := s.byFilter(); err != nil {
		return Forecast{}, err
	}
	f := Forecast{Kind: SingleShard, Key: bytes.Clone(s.key), NamesID: s.namesID()}
	if s.key == nil {
		f.Kind = s.spread()
		for path := range table.Pattern().Paths() {
			if !fixesField(s.filter, path) {
				f.Lacks = append(f.Lacks, path)
			}
		}
	}
	if !s.writes {
		return f, nil
	}
	if f.Kind != SingleShard {
		s.op.Route.add("another") // the rules for writes go by the number of shards, and the table may have one
	}
	f.Refusal = s.checkTargeting()
	if f.Refusal == nil {
		f.Refusal = op.refusalIfMoved
	}
	if len(s.op.Route.Shards) == 1 {
		f.Kind = SingleShard // some releases send a replacement to the key that it holds
	}
	return f, nil
}

// compileForForecast spares an operation that has just been served a second reading, if its filter is all that counts.
func (s *statement) compileForForecast() error {
	mindsReplacements := s.op.Command == Update && s.router.deployment.Release.SingleWritesNeedKey
	if s.op.compiled == nil || s.op.Command == Aggregate || mindsReplacements {
		return s.compileForRouting()
	}
	s.filter = s.op.compiled
	s.ownEnv.Collator = s.filter.Collator()
	s.env = &s.ownEnv
	return nil
}

// spread tells how many values of the key a filter allows, once it has been routed and found to fix none.
func (q *request) spread() Kind {
	if q.op.Route.Untargeted {
		return ScatterGather
	}
	spans, _ := q.placement.Table.Pattern().Ranges(q.filter) // routing has read them without an error
	if len(spans) == 0 || len(spans) == 1 && spans[0].Min.Compare(spans[0].Max) == 0 {
		return SingleShard
	}
	return MultiShard
}
