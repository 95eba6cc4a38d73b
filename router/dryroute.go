package router

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// Target returns the route that a read with this filter would take, and reads nothing.
func (c *Collection) Target(filter any) (Route, error) {
	var a arguments
	op := Operation{Command: Find, Filter: a.filter(filter)}
	if a.err != nil {
		return Route{}, a.err
	}
	return c.Route(op)
}

// Route returns where an operation would go, or the error with which the release would refuse to send it.
// It reads no document, so it also takes filters that cannot be run here, such as $text and $near.
func (c *Collection) Route(op Operation) (Route, error) {
	s := &statement{request: c.newRequest(op), options: writeOptions{retryable: !op.Multi}}
	s.op.Route = Route{}
	if op.Command == Insert {
		return Route{}, mongoerr.New(mongoerr.BadValue, "an insert goes to the owner of each document's key, and has no filter to route")
	}
	for _, doc := range slices.Concat([]bson.Raw{op.Filter, op.Update, op.Collation, op.Let}, op.Pipeline, op.ArrayFilters) {
		if _, err := rawbson.FromCommand(doc); err != nil {
			return Route{}, err
		}
	}
	d := c.router.deployment
	d.LockToRead()
	defer d.Unlock()
	if err := s.compileForRouting(); err != nil {
		return Route{}, err
	}
	choose := s.byFilter
	if s.writes {
		choose = s.byWriteRules
	}
	err := s.connectFresh(false, choose)
	return s.op.Route, err
}

func (s *statement) compileForRouting() error {
	if err := s.begin(); err != nil {
		return err
	}
	if s.readsView() && s.writes {
		return s.router.deployment.Config.RefuseView(s.op.Namespace)
	}
	if s.readsView() && s.op.Pipeline == nil {
		s.becomeAggregation()
	}
	if s.op.Command == Aggregate && (s.op.Filter == nil || s.readsView()) {
		p, err := s.compilePipeline()
		if err == nil {
			_, err = s.throughViews(p)
		}
		return err
	}
	filter, err := match.CompileForRouting(s.op.Filter, s.env)
	if err != nil {
		return err
	}
	s.useFilter(filter)
	// Of an update, only whether it is a replacement bears on the route. A log may hold one that cannot be compiled.
	if s.op.Command == Update && s.compileUpdate() != nil {
		s.write.Update = nil
	}
	return nil
}
