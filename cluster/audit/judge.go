package audit

import (
	"errors"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/router"
	"github.com/shardarium/shardarium/shardkey"
)

// A subject is one operation, or many alike, while it is judged.
type subject struct {
	*router.Operation
	count    int64
	key      shardkey.Pattern
	shape    string
	forecast router.Forecast
	route    Route
	// example prints it. That is costly, so it is done only for the first of a finding.
	example func() string
	found   []found
}

// found is a finding whose words are not written yet.
type found struct {
	kind    Kind
	explain func() explanation
}

func (s *subject) find(kind Kind, explain func() explanation) {
	if !slices.ContainsFunc(s.found, func(f found) bool { return f.kind == kind }) {
		s.found = append(s.found, found{kind, explain})
	}
}

var blamed = map[mongoerr.Blame]Kind{
	mongoerr.UniqueIndex: UniqueIndex, mongoerr.WriteWithoutKey: WriteWithoutKey, mongoerr.KeyChange: KeyChange,
	mongoerr.BadKeyValue: BadKeyValue, mongoerr.NeedsUnsharded: NeedsUnsharded,
}

func isBlamed(err error) bool { return mongoerr.BlameOf(err) != mongoerr.NotSharding }

// fail records an error if sharding is to blame for it.
func (a *Audit) fail(s *subject, err error) {
	if kind, is := blamed[mongoerr.BlameOf(err)]; is {
		s.find(kind, func() explanation { return explainFailure(kind, s, err, a.d.Release) })
	}
}

func (a *Audit) judge(op *router.Operation, count int64) {
	s := &subject{Operation: op, count: count, key: a.keys.of(op.Namespace), shape: shapeOf(op), route: Unsharded}
	s.example = func() string { return exampleOf(op) }
	for _, err := range errorsOf(op.Err) {
		a.fail(s, err)
		// The refusal of any other statement is its whole command's, and is counted there.
		if feature, is := mongoerr.UnsupportedFeature(err); is && !op.Command.Reads() && op.Command != router.FindAndModify {
			a.seen.refuse(feature, s)
		}
	}
	if !s.key.IsZero() && !a.judgeByKey(s) {
		return
	}
	if op.Command == router.Aggregate {
		a.judgeStages(s, op.Namespace.Database(), op.Pipeline, nil)
	}
	if op.Transaction != 0 {
		a.noteInTransaction(s)
	}
	a.record(s)
}

// errorsOf lists the refusals of a batch, or the one error.
func errorsOf(err error) []error {
	if err == nil {
		return nil
	}
	if batch, ok := errors.AsType[*router.BatchError](err); ok {
		return batch.Unwrap()
	}
	return []error{err}
}

// judgeByKey judges an operation on a sharded collection. It reports false for one that is too malformed to route.
func (a *Audit) judgeByKey(s *subject) bool {
	if s.Command == router.Insert {
		s.route = SingleShard
		if len(keysOf(s.key, s.Documents)) > 1 {
			s.route = MultiShard
		}
		a.judgeIDs(s)
		return true
	}
	var err error
	if s.forecast, err = a.router.Forecast(s.Operation, a.keys.table(s.key)); err != nil {
		if s.Err == nil { // it comes from a log
			a.seen.unreadable += s.count
		}
		return false
	}
	s.route = Route(s.forecast.Kind)
	a.fail(s, s.forecast.Refusal)
	if len(s.found) > 0 {
		return true // it goes nowhere, and the cure is the same
	}
	if s.Upsert {
		a.judgeIDs(s)
	}
	if s.route != SingleShard && !s.forecast.NamesID && reliesOnOrder(s.Operation) {
		s.find(UnsortedPage, explainUnsortedPage)
	}
	if s.route == ScatterGather {
		s.find(Scatter, func() explanation { return explainScatter(s) })
	}
	return true
}

// keysOf returns up to two different values of a key among some documents, as ordered bytes.
func keysOf(key shardkey.Pattern, docs []bson.Raw) (values []string) {
	var room [64]byte
	for _, doc := range docs {
		value, err := key.AppendKey(room[:0], doc)
		if err == nil && (values == nil || values[0] != string(value)) {
			values = append(values, string(value))
		}
		if len(values) == 2 {
			break
		}
	}
	return values
}

// judgeIDs finds a new document whose _id another has, under another value of the key.
// Whether that was refused depends only on where the two lie.
func (a *Audit) judgeIDs(s *subject) {
	fields := s.key.Fields()
	if len(fields) == 1 && fields[0].Path == "_id" {
		return
	}
	if s.Upsert && s.forecast.NamesID && s.route != SingleShard {
		s.find(DuplicateID, func() explanation { return explainUpsertByID(s) })
	}
	col := a.d.Config.Collection(s.Namespace)
	if col == nil || !col.IsSharded() || s.Upsert && len(s.Documents) > 1 { // with two, the upsert was an update
		return
	}
	for _, part := range a.d.Shards.Holders(s.Namespace) {
		if part.Store() == nil {
			continue
		}
		for _, doc := range s.Documents {
			id := rawbson.Lookup(doc, "_id")
			if id.IsZero() {
				continue
			}
			_, other, exists := part.Store().ByID(id)
			if !exists {
				continue
			}
			values := keysOf(s.key, []bson.Raw{doc, other})
			if isOwned := len(values) == 2 && col.Table.Owner([]byte(values[1])) == part.Shard(); isOwned {
				s.example = func() string { return string(s.Command) + " " + rawbson.FormatDocument(doc) }
				s.find(DuplicateID, func() explanation { return explainDuplicateID(s) })
				return
			}
		}
	}
}

// These commands' statements have been judged as operations.
var operationCommands = []string{
	"find", "count", "distinct", "aggregate", "insert", "update", "delete", "findAndModify", "explain",
}

// judgeCommand sees the error of a whole command. It takes the lock only for one that the report must have.
func (a *Audit) judgeCommand(c deployment.ClientCommand, err error) {
	feature, isRefused := mongoerr.UnsupportedFeature(err)
	isNews := isBlamed(err) && !slices.Contains(operationCommands, c.Name)
	if !isRefused && !isNews {
		return
	}
	defer a.lock()()
	newSubject := func(shape, example string) *subject {
		op := &router.Operation{
			Namespace: c.Namespace, Command: router.Command(c.Name), Err: err,
			Application: c.Application, Comment: c.Comment, CallSite: c.CallSite,
		}
		return &subject{
			Operation: op, count: 1, key: a.keys.of(c.Namespace), shape: shape, route: ScatterGather,
			example: func() string { return example },
		}
	}
	if isRefused {
		a.seen.refuse(feature, newSubject("", c.Name+" on "+string(c.Namespace)))
		return
	}
	subjects := []*subject{newSubject("{}", c.Name+" on "+string(c.Namespace))}
	if c.Name == "createIndexes" { // MongoDB stops at the first, but each must be cured
		subjects = nil
		for _, doc := range documentsOf(rawbson.Lookup(c.Body, "indexes")) {
			if spec, bad := store.ParseIndexSpec(doc); bad == nil && !spec.UniqueAllows(a.keys.of(c.Namespace)) {
				shape := rawbson.FormatDocument(spec.Key) + " unique"
				subjects = append(subjects, newSubject(shape, "createIndexes "+rawbson.FormatDocument(doc)))
			}
		}
	}
	for _, s := range subjects {
		a.fail(s, err)
		a.recordFindings(s)
	}
}

func (a *Audit) cannotShard(ns cluster.Namespace, err error) {
	s := &subject{
		Operation: &router.Operation{Namespace: ns, Command: "create"}, count: 1, shape: "{}", route: Unsharded,
		example: func() string { return "create " + string(ns) },
	}
	s.find(CannotShard, func() explanation { return explainCannotShard(err) })
	a.recordFindings(s)
}
