package live

import (
	"fmt"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
)

const (
	keptEvents = 40
	// dotsPerFrame is how many of a frame's inserts are drawn.
	dotsPerFrame = 24
)

// A side follows one collection of one cluster. The page has two when it compares keys.
type side struct {
	cluster    *cluster.Cluster
	collection *cluster.Collection // nil while none is sharded
	began      time.Time

	events   []cluster.Event // the latest that are worth a line
	serial   int64           // of the last event seen
	activity map[cluster.ShardID]cluster.Activity
	draining []cluster.ShardID

	filter bson.Raw // the reader's query, or nil
}

func newSide(c *cluster.Cluster) *side { return &side{cluster: c, began: c.Now()} }

// follow turns to a collection.
func (s *side) follow(collection *cluster.Collection) {
	s.collection, s.events, s.serial, s.activity, s.filter = collection, nil, 0, nil, nil
}

// takeEvents returns the new events of the collection and of the whole cluster, and keeps the latest for the page.
func (s *side) takeEvents() []cluster.Event {
	events := s.cluster.EventsAfter(s.serial)
	if len(events) == 0 {
		return nil
	}
	s.serial = events[len(events)-1].Serial
	events = slices.DeleteFunc(events, func(e cluster.Event) bool {
		return e.Namespace != "" && e.Namespace != s.collection.Namespace()
	})
	for _, e := range events {
		if !e.Key.IsZero() { // the key has changed, so earlier ranges have no place on the axis
			for i := range s.events {
				s.events[i].Range = chunk.Range{}
				s.events[i].Chunks = slices.Repeat([]chunk.Chunk{{}}, len(s.events[i].Chunks))
			}
		}
		if scene.Telling(e) {
			s.events = append(s.events[max(len(s.events)-keptEvents+1, 0):], e)
		}
	}
	return events
}

func (s *side) ask(text string) error {
	if text == "" {
		s.filter = nil
		return nil
	}
	filter, err := rawbson.ParseShell(text)
	if err != nil {
		return err
	}
	if _, err := s.collection.Target(filter); err != nil {
		return err
	}
	s.filter = filter
	return nil
}

func (s *side) takeActivity(d cluster.Distribution) []cluster.Activity {
	done := make([]cluster.Activity, len(d.Shards))
	now := make(map[cluster.ShardID]cluster.Activity, len(d.Shards))
	for i, shard := range d.Shards {
		now[shard.Name] = shard.Activity
		if before, seen := s.activity[shard.Name]; seen {
			done[i] = cluster.Activity{
				Inserts: max(shard.Inserts-before.Inserts, 0),
				Reads:   max(shard.Reads-before.Reads, 0),
				Writes:  max(shard.Writes-before.Writes, 0),
			}
		}
	}
	s.activity = now
	return done
}

func (s *side) balancerText() (text string, compliant bool) {
	plan, err := s.cluster.BalancerCollectionStatus(s.collection.FullName())
	switch {
	case err != nil:
		return "The balancer cannot plan: " + err.Error(), false
	case len(plan.Splits) > 0:
		return "The balancer will cut chunks at the zones' bounds.", false
	case len(plan.Moves) > 0:
		move := plan.Moves[0]
		return fmt.Sprintf("The balancer wants to move a range from %s to %s.", move.Chunk.Shard, move.To), false
	case len(plan.Stays) > 0:
		return scene.Brief("The balancer rests: "+plan.Stays[0].String()+".", 400), true
	}
	return "The balancer has nothing to do.", true
}

// route asks the router afresh for each frame, so the lit shards follow the migrations.
func (s *side) route(b *scene.Builder, shards int) *queryView {
	if s.filter == nil {
		return nil
	}
	q := &queryView{Text: rawbson.FormatDocument(s.filter), Lanes: []int{}}
	route, err := s.collection.Target(s.filter)
	if err != nil {
		q.Route, q.Tone = err.Error(), scene.Bad
		return q
	}
	for _, shard := range route.Shards {
		q.Lanes = append(q.Lanes, b.Lane(shard))
	}
	reach := fmt.Sprintf("The query reaches %d of %s", len(route.Shards), prose.Count(shards, "shard"))
	switch {
	case route.Kind == router.ScatterGather:
		q.Route, q.Tone = reach+": scatter-gather, since the filter does not narrow the key.", scene.Bad
	case route.Untargeted:
		q.Route, q.Tone = reach+", but only as no other has a chunk yet: the filter does not narrow the key.", scene.Care
	case route.Kind == router.SingleShard:
		q.Route, q.Tone = reach+", which the key picks.", scene.Good
	default:
		q.Route = reach + ", which the key picks."
	}
	return q
}
