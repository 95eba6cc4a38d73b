package router

import (
	"bytes"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/project"
	"github.com/shardarium/shardarium/internal/query/update"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/transaction"
)

// writeOptions say how a statement was sent.
type writeOptions struct {
	retryable, dryRun, inBatch bool
	position                   int // in its batch
	form                       updateForm
	let, sort, projection      any
}

// A statement is one update, delete or findAndModify.
type statement struct {
	request
	options    writeOptions
	write      shard.Write
	projection *project.Projection

	result        WriteResult
	movedTo       chunk.ShardID // the shard that a change of key took a document to
	before, after bson.Raw      // the last document that was reached
}

func (c *Collection) newStatement(command Command, w Write, o writeOptions) (*statement, error) {
	switch {
	case w.Delete == (w.Update != nil):
		return nil, malformed("a write must either update or delete")
	case w.Delete && w.Upsert:
		return nil, malformed("a delete cannot upsert")
	case w.Multi && (o.retryable || c.call.Retry != nil):
		return nil, mongoerr.New(mongoerr.InvalidOptions, "a write to many documents cannot be retryable")
	}
	var a arguments
	s := &statement{options: o, request: c.newRequest(Operation{
		Command: command, Filter: a.filter(w.Filter), Multi: w.Multi, Upsert: w.Upsert,
		Sort: a.sort(o.sort), Projection: a.optional(o.projection),
		Hint: a.hint(w.Hint), Collation: a.optional(w.Collation), Let: a.optional(o.let),
	})}
	a.change(&s.op, w.Update, w.ArrayFilters)
	s.explain = o.dryRun
	s.options.retryable = o.retryable || c.call.Retry != nil
	if c.call.Transaction != nil {
		s.op = s.op.Clone() // the update is logged at the commit, and the caller may change its bytes before
	}
	return s, a.err
}

func (s *statement) finish() WriteResult {
	s.result.Route = s.op.Route
	return s.result
}

func (s *statement) compile() (err error) {
	if s.write.Check, err = s.admitWrite(!s.op.updates()); err != nil {
		return err
	}
	if s.write.Query, err = s.compileQuery(); err != nil {
		return err
	}
	if !s.op.Multi {
		s.write.Query.Limit = 1
	}
	if s.projection, err = s.compileProjection(); err != nil {
		return err
	}
	return s.compileUpdate()
}

func (s *statement) compileUpdate() (err error) {
	if !s.op.updates() {
		return nil
	}
	spec := bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: s.op.Update}
	if s.op.Pipeline != nil {
		spec = rawbson.Object{}.Documents("", s.op.Pipeline).Raw().Index(0).Value()
	}
	how := update.Options{ArrayFilters: s.op.ArrayFilters, RefuseMixture: s.op.Command == Update && s.routerParsesUpdate()}
	if s.write.Update, err = update.Compile(spec, how, s.env); err != nil {
		return err
	}
	replaces := s.write.Update.IsReplacement()
	if err := s.options.form.check(replaces); err != nil {
		return err
	}
	if s.op.Multi && replaces {
		return mongoerr.New(mongoerr.InvalidOptions, "a replacement applies to one document, so it cannot be multi")
	}
	s.write.KeyChange = s.noteKeyChange
	return nil
}

func (s *statement) run() error {
	if err := s.compile(); err != nil {
		return err
	}
	var earlier []Work
	err := s.try()
	for busy := blockedBy(err); busy != nil; busy = blockedBy(err) {
		if err = s.awaitTransaction(busy); err == nil {
			earlier = append(earlier, s.op.Route.Work...)
			err = s.try()
		}
	}
	s.op.Route.addWritten(earlier)
	return err
}

// try routes the statement and runs it, to its end or until it meets a document that a transaction holds.
func (s *statement) try() error {
	for {
		if err := s.dispatch(s.op.Upsert && !s.explain, s.byWriteRules); err != nil {
			return err
		}
		in, err := s.reachSession()
		if err != nil {
			return err
		}
		if before := s.outcome(in, s.options.position); before != nil && len(s.write.Passed) == 0 {
			return s.replay(before)
		}
		err = s.execute()
		// Only the shard that a document moves to is reached so late, and nothing has been written by then.
		if err == nil || s.writesOnEveryShard() || !s.await(err) {
			err = s.conclude(err)
			s.rememberIfWritten(in)
			return err
		}
	}
}

// conclude tells the deployment of what was written.
func (s *statement) conclude(err error) error {
	if s.explain {
		return err
	}
	for i, conn := range s.conns {
		if conn.err != nil {
			continue
		}
		conn.part.Activity.Writes++
		if s.op.Route.Work[i].Written == 0 {
			continue
		}
		if refusal := s.router.deployment.Wrote(s.op.Namespace, conn.part); refusal != nil {
			s.result = WriteResult{}
			return refusal
		}
	}
	return err
}

func (s *statement) execute() (err error) {
	s.write.Query.Key = s.key
	s.write.DryRun = s.explain
	s.write.Explain = s.explain
	s.write.TouchOrphans = s.op.Route.Broadcast && s.router.deployment.Release.BroadcastsTouchOrphans
	var matched bool
	if s.writesOnEveryShard() {
		if s.write.Passed == nil && s.call.Transaction == nil && !s.router.deployment.Transactions.Idle() {
			s.write.Passed = map[string]bool{}
		}
		matched, err = s.writeEverywhere()
	} else {
		matched, err = s.writeOne()
	}
	if err != nil || matched || len(s.write.Passed) > 0 || !s.op.Upsert || s.explain {
		return err
	}
	return s.insertUpsert()
}

// writeEverywhere has each shard write its own matches. One that fails does not stop the others.
func (s *statement) writeEverywhere() (matched bool, firstError error) {
	for i := range s.conns {
		if s.op.Route.Shards[i] == s.movedTo {
			continue // it would write the document again
		}
		found, err := s.writeOn(i)
		matched = matched || found
		if blockedBy(err) != nil {
			return matched, err
		}
		if firstError == nil {
			firstError = err
		}
	}
	return matched, firstError
}

// writeOne writes one document. With several shards, it first asks each for its candidate.
func (s *statement) writeOne() (matched bool, err error) {
	if err := s.unreachable(); err != nil {
		return false, err
	}
	if len(s.conns) == 1 {
		return s.writeOn(0)
	}
	if s.op.Command == Update { // MongoDB 8.0 drops an update's sort here, and keeps a findAndModify's
		s.write.Query.Sort = nil
	}
	holder, found, err := s.findHolder()
	switch {
	case err != nil:
		return false, err
	case s.explain: // names only that shard, as MongoDB's does
		s.op.Route.Shards = s.op.Route.Shards[holder : holder+1]
		s.op.Route.Work = s.op.Route.Work[holder : holder+1]
		return found, nil
	case !found:
		return false, nil
	}
	matched, err = s.writeOn(holder)
	if err == nil && s.movedTo == "" {
		s.countAsTransaction(transaction.SingleWriteShard)
	}
	return matched, err
}

// findHolder returns the shard with the first match in the sort's order, or else the first that has one.
func (s *statement) findHolder() (position int, found bool, err error) {
	search := s.write
	search.DryRun = true
	candidates := make([]bson.Raw, len(s.conns))
	err = s.eachShard(func(i int, part *shard.Collection) error {
		done, err := part.Write(&search)
		s.noteWork(i, done.Work, done.Plan)
		candidates[i] = done.Before
		return err
	})
	if err != nil {
		return 0, false, err
	}
	var lowest []byte
	for i, doc := range candidates {
		if doc == nil {
			continue
		}
		if search.Query.Sort == nil {
			return i, true, nil
		}
		key, err := search.Query.Sort.AppendKey(nil, doc)
		if err != nil {
			return 0, false, err
		}
		if !found || bytes.Compare(key, lowest) < 0 {
			position, found, lowest = i, true, key
		}
	}
	return position, found, nil
}

// writeOn sends the statement to one shard. As on MongoDB, an update that fails there reports only its error.
func (s *statement) writeOn(position int) (matched bool, err error) {
	conn := s.conns[position]
	if conn.err != nil {
		return false, conn.err
	}
	done, err := conn.part.Write(&s.write)
	s.noteWork(position, done.Work, done.Plan)
	s.op.Route.Work[position].Written += int(done.Modified + done.Deleted)
	s.result.Deleted += done.Deleted
	if blockedBy(err) != nil { // it will go on from there
		s.result.Matched += done.Matched
		s.result.Modified += done.Modified
	}
	if err != nil || done.Before == nil || s.explain {
		return done.Before != nil, err
	}
	if done.Moves {
		if err := s.move(position, done.Before, done.After); err != nil {
			return true, err
		}
		done.Matched++
		done.Modified++
	}
	s.noteDocuments(done.Before, done.After)
	s.before = done.Before
	s.after = done.After
	s.result.Matched += done.Matched
	s.result.Modified += done.Modified
	return true, nil
}

// move carries a document whose key has changed to the shard that owns the new one.
func (s *statement) move(from int, old, doc bson.Raw) error {
	to, key, err := s.reachOwner(doc)
	if err != nil {
		return err
	}
	if err := s.checkShardChange(); err != nil {
		return err
	}
	if err := s.conns[to].part.InsertUnlogged(doc, key); err != nil {
		return err
	}
	if err := s.conns[from].part.Delete(old); err != nil {
		return err
	}
	s.countAsTransaction(transaction.TwoPhase)
	s.conns[to].part.LogInsert(doc) // a change stream shows the delete first
	s.op.Route.Work[from].Written++
	s.op.Route.Work[to].Written++
	s.movedTo = s.op.Route.Shards[to]
	return nil
}

// countAsTransaction notes a write for which MongoDB runs a transaction of its own.
func (s *statement) countAsTransaction(kind transaction.Kind) {
	if s.call.Transaction == nil {
		s.router.deployment.Transactions.CountInternal(kind)
	}
}

func (s *statement) insertUpsert() error {
	doc, err := s.write.Update.Upsert(s.filter)
	if err != nil {
		return err
	}
	if err := checkID(doc); err != nil {
		return err
	}
	newID := func() bson.RawValue { return objectID(s.env.Now, s.router.nextID) }
	if doc, err = update.WithIDFirst(doc, newID); err != nil {
		return err
	}
	s.router.nextID++
	if err := s.write.Check.Run(nil, doc); err != nil {
		return err
	}
	s.noteDocuments(doc)
	targeted := len(s.conns) == 1
	if !targeted { // the router places the document itself, as it does an insert
		if _, err := s.placement.Table.Pattern().AppendKey(nil, doc); err != nil {
			return err
		}
	}
	position, key, err := s.reachOwner(doc)
	if err != nil {
		return err
	}
	if targeted && position != 0 {
		if err := s.checkShardChange(); err != nil {
			return err
		}
	}
	if err := s.conns[position].part.Insert(doc, key); err != nil {
		return err
	}
	s.op.Route.Work[position].Written++
	s.conns[position].part.Trim(s.collectionOptions().Cap)
	s.after = doc
	s.result.UpsertedID = idOf(doc)
	return nil
}

// reachOwner adds the shard that owns a document to the route, and returns its position and the document's key.
func (s *statement) reachOwner(doc bson.Raw) (position int, key []byte, err error) {
	if s.placement.Table == nil {
		return 0, nil, nil
	}
	if key, err = s.placement.Table.Pattern().AppendKey(nil, doc); err != nil {
		return 0, nil, shard.ArrayInKey(s.placement.Table.Pattern())
	}
	lookup := &request{router: s.router, call: s.call, op: Operation{Namespace: s.op.Namespace}}
	err = lookup.connectFresh(false, func() error {
		lookup.op.Route.add(lookup.placement.Table.Owner(key))
		return nil
	})
	if err != nil {
		return 0, nil, err
	}
	found := lookup.op.Route
	s.op.Route.Refreshes += found.Refreshes
	position = slices.Index(s.op.Route.Shards, found.Shards[0])
	if position < 0 {
		position = s.op.Route.add(found.Shards[0])
		s.op.Route.Work[position] = found.Work[0]
		s.conns = append(s.conns, lookup.conns[0])
	}
	return position, key, s.conns[position].err
}
