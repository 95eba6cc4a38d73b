package configserver

import (
	"maps"
	"slices"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/definition"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// ViewsCollection is where MongoDB keeps a database's views. Here it can be listed, read and dropped.
const ViewsCollection = "system.views"

const maxViewDepth = 20

// View returns the view of that name, or nil.
func (s *Server) View(ns chunk.Namespace) *definition.View { return s.views[ns] }

// ViewsOf lists the names of a database's views, in order.
func (s *Server) ViewsOf(database string) []chunk.Namespace {
	elsewhere := func(ns chunk.Namespace) bool { return ns.Database() != database }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.views)), elsewhere)
}

// RefuseView returns an error if the name is a view's.
func (s *Server) RefuseView(ns chunk.Namespace) error {
	if view := s.views[ns]; view != nil {
		return mongoerr.New(mongoerr.CommandNotSupportedOnView, "%s is a view, which can only be read; use %s", ns, view.On)
	}
	return nil
}

// SetView creates or replaces a view, unless it would make a cycle or too long a chain, or join two collations.
// If its database is new, home becomes that database's primary.
func (s *Server) SetView(ns chunk.Namespace, view *definition.View, home chunk.ShardID) error {
	views := map[chunk.Namespace]*definition.View{ns: view}
	for _, other := range s.ViewsOf(ns.Database()) {
		if other != ns {
			views[other] = s.views[other]
		}
	}
	depths := map[chunk.Namespace]int{}
	for _, each := range slices.Sorted(maps.Keys(views)) {
		if err := s.measureView(each, views, depths); err != nil {
			return err
		}
	}
	s.CreateDatabase(ns.Database(), home)
	if s.views == nil {
		s.views = map[chunk.Namespace]*definition.View{}
	}
	s.views[ns] = view
	return nil
}

// measureView puts in depths how many views lie between one and its farthest collection, itself included.
func (s *Server) measureView(
	ns chunk.Namespace, views map[chunk.Namespace]*definition.View, depths map[chunk.Namespace]int,
) error {
	const underWay = -1
	switch {
	case depths[ns] == underWay:
		return mongoerr.New(mongoerr.GraphContainsCycle, "the view %s would read itself", ns)
	case depths[ns] > 0:
		return nil
	}
	depths[ns] = underWay
	names, err := views[ns].Reads(s.release)
	if err != nil {
		return err
	}
	deepest := 0
	for _, name := range names {
		read := chunk.Namespace(ns.Database() + "." + name)
		if views[read] == nil {
			continue
		}
		if err := s.measureView(read, views, depths); err != nil {
			return err
		}
		if !views[read].Collator.Equal(views[ns].Collator) {
			return mongoerr.New(mongoerr.OptionNotSupportedOnView,
				"the view %s reads the view %s, so they need one collation", ns, read)
		}
		deepest = max(deepest, depths[read])
	}
	if deepest == maxViewDepth {
		return mongoerr.New(mongoerr.ViewDepthLimitExceeded, "views may be nested %d deep, and %s would be deeper", maxViewDepth, ns)
	}
	depths[ns] = deepest + 1
	return nil
}

// DropView forgets a view.
func (s *Server) DropView(ns chunk.Namespace) { delete(s.views, ns) }
