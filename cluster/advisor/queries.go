package advisor

import (
	"cmp"
	"math"
	"slices"

	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/ingest/dump"
	"github.com/shardarium/shardarium/internal/keystats"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// admitQueries keeps the collection's own queries that can be routed.
func (s *study) admitQueries() error {
	own, err := s.ownQueries()
	if err != nil {
		return err
	}
	for _, doubt := range s.Doubts {
		s.assumeOfQueries(doubt)
	}
	var refusals []error
	for _, op := range own {
		statement, err := keystats.NewStatement(op.ForCluster(s.Data.Collation), cmp.Or(op.Weight, 1))
		if err != nil {
			refusals = append(refusals, keystats.AtLine(op.Line, err))
			continue
		}
		s.queries, s.statements = append(s.queries, op), append(s.statements, statement)
		if statement.Command.Reads() {
			s.reads += statement.Weight
		} else {
			s.writes += statement.Weight
		}
	}
	if math.IsInf(s.reads+s.writes, 0) {
		return mongoerr.New(mongoerr.BadValue, "the queries' weights are too large to add up; scale them down")
	}
	if len(refusals) > 0 {
		text := keystats.LeftOut(refusals, len(s.queries))
		if 2*len(refusals) > len(own) {
			s.Doubts = append(slices.Clip(s.Doubts), text)
		}
		s.assumeOfQueries(text)
	}
	if len(s.queries) == 0 {
		s.assumeOfQueries("Without queries, keys are judged only on how they spread inserts and data. " +
			"Give the application's before choosing: the most even key may send each of them to every shard.")
	}
	return nil
}

func (s *study) assumeOfQueries(text string) {
	s.assumptions = append(s.assumptions, workload.Assumption{Topic: workload.OnQueries, Text: text})
}

// ownQueries leaves out inserts and other collections' operations, and completes the namespace from the rest.
func (s *study) ownQueries() (own []workload.Operation, err error) {
	chosen, foreign := s.Namespace != "", 0
	for _, op := range s.Queries {
		if op.Namespace != "" && s.Namespace != "" && !dump.Names(s.Namespace, op.Namespace) &&
			!dump.Names(op.Namespace, s.Namespace) {
			if !chosen {
				return nil, mongoerr.New(mongoerr.BadValue, "there are queries on both %s and %s; "+
					"name the documents' collection", s.Namespace, op.Namespace)
			}
			foreign++
			continue
		}
		if len(op.Namespace) > len(s.Namespace) {
			s.Namespace = op.Namespace
		}
		if op.Kind != workload.Insert {
			own = append(own, op)
		}
	}
	if foreign > 0 {
		s.notef("Operations on collections other than %s, which are left out: %d.", s.Namespace, foreign)
	}
	return own, nil
}
