package router

import (
	"bytes"
	"cmp"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/update"
)

// manner is how a statement was sent.
type manner struct {
	retryable, explain, inBatch bool
	findAndModify               bool
	form                        updateForm
}

// A statement is one update, delete or findAndModify.
type statement struct {
	request
	manner
	command       Command
	query         Query
	update        *update.Update // nil for a delete
	multi, upsert bool
	env           expr.Env

	result        WriteResult
	before, after bson.Raw // the last document touched
}

func malformed(problem string) error { return mongoerr.New(mongoerr.FailedToParse, "%s", problem) }

func (c *Collection) compileStatement(w Write, sort any, m manner) (*statement, error) {
	switch {
	case w.Delete == (w.Update != nil):
		return nil, malformed("a write must either update or delete")
	case w.Delete && w.Upsert:
		return nil, malformed("a delete cannot upsert")
	case w.Multi && m.retryable:
		return nil, mongoerr.New(mongoerr.InvalidOptions, "a write to many documents cannot be retryable")
	}
	s := &statement{request: request{Collection: c}, manner: m, command: Delete, multi: w.Multi, upsert: w.Upsert}
	var err error
	if s.query, err = c.compileQuery(w.Filter, sort, w.Hint, m.explain); err != nil {
		return nil, err
	}
	if !w.Multi {
		s.query.Limit = 1
	}
	if w.Delete {
		return s, nil
	}
	s.command = Update
	compile := func(spec bson.Raw, _ *expr.Env) (*update.Update, error) {
		document := bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: spec}
		return update.Compile(document, update.Options{RefuseMixture: !m.findAndModify}, &s.env)
	}
	if s.update, err = compileOptional(w.Update, compile); err != nil {
		return nil, err
	}
	if err := m.form.check(s.update.IsReplacement()); err != nil {
		return nil, err
	}
	if w.Multi && s.update.IsReplacement() {
		return nil, mongoerr.New(mongoerr.InvalidOptions, "a replacement applies to one document, so it cannot be multi")
	}
	return s, nil
}

func (s *statement) run() error {
	s.router.cluster.Lock()
	defer s.router.cluster.Unlock()
	s.env.Now = s.router.cluster.Now()
	if err := s.dispatch(s.upsert && !s.explain, s.byWriteRules); err != nil {
		return err
	}
	err := s.execute()
	s.result.Route = s.route
	if !s.explain {
		s.served(s.command, s.query.Filter)
	}
	return err
}

func (s *statement) execute() error {
	everyShard := s.writesOnEveryShard()
	if err := s.unreachable(); err != nil && !everyShard {
		return err
	}
	// All matches are found first, so that a document which moves is not met twice.
	matches, err := s.askAll(s.query)
	if err != nil {
		return err
	}
	if !everyShard {
		if err := s.chooseOne(matches); err != nil {
			return err
		}
	}
	if s.explain {
		return nil
	}
	matched := false
	for i, docs := range matches {
		matched = matched || len(docs) > 0
		err = cmp.Or(err, s.legs[i].err, s.writeOn(i, docs))
	}
	if err == nil && !matched && s.upsert {
		return s.insertUpsert()
	}
	return err
}

// chooseOne keeps the first match in the sort's order, or else the first shard's.
// An explain names only that shard, as MongoDB's does.
func (s *statement) chooseOne(matches [][]bson.Raw) error {
	var chosen bson.Raw
	var lowest, key []byte
	holder := 0
	for i, docs := range matches {
		for _, doc := range docs {
			if s.query.Sort != nil {
				var err error
				if key, err = s.query.Sort.AppendKey(key[:0], doc); err != nil {
					return err
				}
			}
			if chosen == nil || bytes.Compare(key, lowest) < 0 {
				chosen, holder, lowest = doc, i, append(lowest[:0], key...)
			}
		}
		matches[i] = nil
	}
	if chosen != nil {
		matches[holder] = []bson.Raw{chosen}
	}
	if s.explain {
		s.route.Shards, s.route.Work = s.route.Shards[holder:holder+1], s.route.Work[holder:holder+1]
	}
	return nil
}

// writeOn changes one shard's matches. As on MongoDB, a shard that meets an error
// keeps what it has done, and reports only the error.
func (s *statement) writeOn(leg int, docs []bson.Raw) error {
	var modified int64
	for _, doc := range docs {
		s.before = doc
		if s.update == nil {
			s.legs[leg].shard.Delete(doc)
			s.route.Work[leg].Written++
			s.result.Deleted++
			continue
		}
		var err error
		if s.after, err = s.update.Apply(doc, s.query.Filter); err != nil {
			return err
		}
		if !s.update.Modifies(doc, s.after) {
			continue
		}
		if err := s.replace(leg, doc, s.after); err != nil {
			return err
		}
		s.route.Work[leg].Written++
		modified++
	}
	if s.update != nil {
		s.result.Matched += int64(len(docs))
		s.result.Modified += modified
	}
	return nil
}

func (s *statement) insertUpsert() error {
	doc, err := s.update.Upsert(s.query.Filter)
	if err != nil {
		return err
	}
	if err := checkID(doc); err != nil {
		return err
	}
	if doc, err = withIDFirst(doc, s.router.cluster.Now(), s.router.nextID); err != nil {
		return err
	}
	s.router.nextID++
	targeted := len(s.legs) == 1
	if !targeted { // the router places the document itself, as it does an insert
		if _, err := s.placement.Table.Pattern().AppendKey(nil, doc); err != nil {
			return err
		}
	}
	leg, key, err := s.reachOwner(doc)
	if err != nil {
		return err
	}
	if targeted && leg != 0 {
		if err := s.mayChangeShard(); err != nil {
			return err
		}
	}
	if err := s.legs[leg].shard.Insert(doc, key); err != nil {
		return err
	}
	s.route.Work[leg].Written++
	s.after, s.result.UpsertedID = doc, idOf(doc)
	return nil
}
