package cluster

import (
	"cmp"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/router"
)

// WatchOptions apply to Watch. They are those of MongoDB's $changeStream stage.
type WatchOptions struct {
	// FullDocument adds the document to an update's event: "updateLookup" as it is when the event is read,
	// and "whenAvailable" or "required" as the update left it. FullDocumentBeforeChange takes the last two.
	FullDocument             string `bson:"fullDocument,omitempty"`
	FullDocumentBeforeChange string `bson:"fullDocumentBeforeChange,omitempty"`
	// ResumeAfter and StartAfter take an event's _id or a batch's ResumeToken. Only StartAfter can follow an invalidate event.
	ResumeAfter          bson.Raw        `bson:"resumeAfter,omitempty"`
	StartAfter           bson.Raw        `bson:"startAfter,omitempty"`
	StartAtOperationTime *bson.Timestamp `bson:"startAtOperationTime"`
	// ShowExpandedEvents adds the creation of collections and indexes, and their like.
	ShowExpandedEvents bool `bson:"showExpandedEvents,omitempty"`
}

// Watch opens a change stream on the collection. The pipeline, which may be nil, filters or reshapes its events.
// The cursor's Next waits for an event until its context ends, and then gives an empty batch.
func (h *Collection) Watch(pipeline []bson.D, options ...WatchOptions) (*router.Cursor, error) {
	return h.watch(pipeline, options, false)
}

// Watch is [Collection.Watch] for all the collections of a database or, given "", of the cluster.
func (c *Cluster) Watch(database string, pipeline []bson.D, options ...WatchOptions) (*router.Cursor, error) {
	return c.Collection(cmp.Or(database, "admin")).watch(pipeline, options, database == "")
}

func (h *Collection) watch(pipeline []bson.D, options []WatchOptions, wholeCluster bool) (*router.Cursor, error) {
	return withOptions(options, func(o WatchOptions) (*router.Cursor, error) {
		spec, err := bson.Marshal(struct {
			WatchOptions `bson:",inline"`
			WholeCluster bool `bson:"allChangesForCluster,omitempty"`
		}{o, wholeCluster})
		if err != nil {
			return nil, err
		}
		return h.AggregateCursor(append([]bson.D{{{Key: "$changeStream", Value: bson.Raw(spec)}}}, pipeline...))
	})
}
