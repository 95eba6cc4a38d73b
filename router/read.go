package router

import (
	"cmp"
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/option"
	"github.com/shardarium/shardarium/internal/parallel"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/project"
	"github.com/shardarium/shardarium/internal/query/sorting"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// FindOptions shape the result of a find.
type FindOptions struct {
	Projection, Sort any
	Skip, Limit      int64
	// Hint names the index to use, by its name or its key.
	Hint any
	// AllowPartialResults answers from the shards that can be reached.
	AllowPartialResults bool
	// Explain adds each shard's plan to the route, and leaves the operation out of the statistics.
	Explain bool
}

// A FindResult holds documents, which the caller owns.
type FindResult struct {
	Docs  []bson.Raw
	Route Route
	// Partial is set if AllowPartialResults left a shard out.
	Partial bool
}

// Find returns the documents that match a filter, merged across shards.
func (c *Collection) Find(filter any, options ...FindOptions) (FindResult, error) {
	o, err := option.One(options)
	if err != nil {
		return FindResult{}, err
	}
	ask, err := c.compileQuery(filter, o.Sort, o.Hint, o.Explain)
	if err != nil {
		return FindResult{}, err
	}
	projection, err := compileOptional(o.Projection, project.Compile)
	if err != nil {
		return FindResult{}, err
	}
	if ask.Limit, err = needed(o.Skip, o.Limit); err != nil {
		return FindResult{}, err
	}
	found, err := c.read(Find, ask, o.AllowPartialResults)
	if err != nil {
		return found, err
	}
	if ask.Sort != nil && (len(found.Route.Work) > 1 || !found.Route.Work[0].Sorted) {
		if err := ask.Sort.Order(found.Docs); err != nil {
			return found, err
		}
	}
	from, to := window(int64(len(found.Docs)), o.Skip, o.Limit)
	found.Docs = found.Docs[from:to]
	if projection != nil {
		for i, doc := range found.Docs {
			if found.Docs[i], err = projection.Apply(doc); err != nil {
				return FindResult{}, err
			}
		}
	}
	detach(found.Docs)
	return found, nil
}

// FindOne is Find with a limit of one. Docs is empty if nothing matches.
func (c *Collection) FindOne(filter any, options ...FindOptions) (FindResult, error) {
	o, err := option.One(options)
	if err != nil {
		return FindResult{}, err
	}
	o.Limit = 1
	return c.Find(filter, o)
}

// Target returns the route that a read with this filter would take, and reads nothing.
func (c *Collection) Target(filter any) (Route, error) {
	ask, err := c.compileQuery(filter, nil, nil, false)
	if err != nil {
		return Route{}, err
	}
	defer c.router.endRead()
	q, err := c.startRead(ask.Filter)
	return q.route, err
}

// read returns the shards' own bytes. Stored bytes never change, so they can be used after the lock is gone.
func (c *Collection) read(command Command, ask Query, allowPartial bool) (FindResult, error) {
	defer c.router.endRead()
	q, err := c.startRead(ask.Filter)
	if err != nil {
		return FindResult{}, err
	}
	missing := q.unreachable()
	if missing != nil && (!allowPartial || !slices.ContainsFunc(q.legs, func(l leg) bool { return l.err == nil })) {
		return FindResult{Route: q.route}, missing
	}
	found := FindResult{Route: q.route, Partial: missing != nil}
	if len(q.legs) == 1 {
		found.Docs, err = q.ask(0, ask, q.room.docs[:0])
	} else {
		var each [][]bson.Raw
		each, err = q.askAll(ask)
		found.Docs = slices.Concat(each...)
	}
	if err == nil && !ask.Plan {
		q.served(command, ask.Filter)
	}
	return found, err
}

// ask puts the query to one shard, unless that is out of reach.
func (q *request) ask(i int, ask Query, dst []bson.Raw) ([]bson.Raw, error) {
	if q.legs[i].err != nil {
		return nil, nil
	}
	ask.Key = q.key
	docs, work, err := q.legs[i].shard.Find(dst, ask)
	work.Shard = q.route.Shards[i]
	q.route.Work[i] = work
	return docs, err
}

// Below so many stored documents, starting goroutines costs more than a scan.
const parallelScan = 4096

// askAll returns each shard's matches, or the first shard's error.
func (q *request) askAll(ask Query) ([][]bson.Raw, error) {
	docs, errs := make([][]bson.Raw, len(q.legs)), make([]error, len(q.legs))
	var stored int64
	for _, l := range q.legs {
		if l.err == nil {
			stored += l.shard.Stored()
		}
	}
	run := len(q.legs)
	if stored >= parallelScan && !fixesID(ask.Filter) {
		run = 1
	}
	parallel.Runs(len(q.legs), run, func(from, to int) {
		for i := from; i < to; i++ {
			docs[i], errs[i] = q.ask(i, ask, nil)
		}
	})
	return docs, cmp.Or(errs...)
}

func (c *Collection) compileQuery(filter, sort, hint any, explain bool) (q Query, err error) {
	q.Plan = explain
	if q.Filter, err = match.FilterOf(filter, nil); err != nil {
		return q, err
	}
	if c.router.rules.FiltersAsWritten {
		q.Filter = q.Filter.AsWritten()
	}
	if err := cmp.Or(rawbson.CheckOrdered(sort, "a sort"), rawbson.CheckOrdered(hint, "a hint")); err != nil {
		return q, err
	}
	if q.Sort, err = compileOptional(sort, sorting.Compile); err != nil || hint == nil {
		return q, err
	}
	q.Hint, err = rawbson.ValueOf(hint)
	return q, err
}

// compileOptional compiles a document that the caller may have left out.
func compileOptional[T any](doc any, compile func(bson.Raw, *expr.Env) (*T, error)) (*T, error) {
	if doc == nil {
		return nil, nil
	}
	raw, err := rawbson.FromCommand(doc)
	if err != nil {
		return nil, err
	}
	return compile(raw, nil)
}

// needed returns how many documents each shard must send, since any one may hold them all.
func needed(skip, limit int64) (int, error) {
	switch {
	case skip < 0 || limit < 0:
		return 0, mongoerr.New(mongoerr.BadValue, "skip (%d) and limit (%d) cannot be negative", skip, limit)
	case limit == 0 || limit > math.MaxInt32 || skip > math.MaxInt32-limit:
		return 0, nil
	}
	return int(skip + limit), nil
}

// window returns the positions, among n results, that skip and limit leave.
func window(n, skip, limit int64) (from, to int64) {
	from = min(skip, n)
	if limit == 0 {
		return from, n
	}
	return from, from + min(limit, n-from)
}

// detach replaces each document with a copy, so that the caller cannot reach what is stored.
func detach(docs []bson.Raw) {
	size := 0
	for _, doc := range docs {
		size += len(doc)
	}
	room := make([]byte, size)
	for i, doc := range docs {
		n := copy(room, doc)
		docs[i], room = room[:n:n], room[n:]
	}
}
