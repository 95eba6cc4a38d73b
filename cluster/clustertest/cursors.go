package clustertest

import (
	"context"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/router"
)

// An openCursor is a scan of a whole collection that stays open while other steps run.
type openCursor struct {
	*router.Cursor
	model *model
	// unchanged holds the documents that the collection has had, as they are, ever since the cursor was opened.
	unchanged []bson.Raw
	given     []bson.Raw
}

func (s *State) openCursor(t *rapid.T) {
	if s.cursor != nil || len(s.view.down) > 0 {
		return
	}
	on := s.chooseTarget(t)
	s.Logf("open a cursor on %s", on.name)
	cursor, err := on.handle.FindCursor(nil)
	if s.expect(err) {
		s.cursor = &openCursor{Cursor: cursor, model: on.model, unchanged: slices.Clone(on.docs)}
	}
}

// noteModel drops what has been changed or deleted, which a cursor may give or miss.
func (c *openCursor) noteModel() {
	if c != nil && c.model.unread {
		c.unchanged = slices.DeleteFunc(c.unchanged, func(doc bson.Raw) bool { return indexOf(c.model.docs, doc) < 0 })
	}
}

// readCursor takes a batch. By the last, the cursor must have given each unchanged document exactly once.
func (s *State) readCursor(t *rapid.T) {
	c := s.cursor
	if c == nil {
		return
	}
	n := 1 + 4*upToTwo.Draw(t, "batch size")
	s.Logf("read %d from the cursor", n)
	batch, err := c.Next(context.Background(), n)
	if batch.Last {
		s.cursor = nil
	}
	// Dropping, resharding and movePrimary end a cursor, and so does a shard with no member up.
	if !s.expect(err, may(mongoerr.QueryPlanKilled, true), may(cluster.ErrNoPrimary, len(s.view.down) > 0)) {
		return
	}
	c.given = append(c.given, batch.Docs...)
	if batch.Last {
		given := slices.DeleteFunc(c.given, func(doc bson.Raw) bool { return indexOf(c.unchanged, doc) < 0 })
		s.checkSame("the cursor", c.unchanged, given)
	}
}

func (s *State) closeCursor() {
	if s.cursor != nil {
		s.Logf("close the cursor")
		s.cursor.Close()
		s.cursor = nil
	}
}
