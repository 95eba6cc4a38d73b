package cluster

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/option"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/sample"
)

// SampleOptions apply to StandFor.
type SampleOptions struct {
	// DrawnFrom is how many documents the sample was drawn from, evenly, if it is not all that there were.
	// It tells the true size of a value that fills one stretch of them, as a day does.
	DrawnFrom int64
	// Retain makes Grow delete the oldest documents, as a TTL index does, once there are more than so many bytes.
	Retain int64
	// Filled is how many bytes the collection had when it was sharded. They start on the primary shard.
	Filled int64
}

// StandFor makes an empty sharded collection stand for one of totalBytes, of which docs is a
// sample in order of arrival. Grow then lets the data arrive, and the balancer, splits and zones
// work on it range by range. The collection holds no documents: Target routes a filter, and reads and writes are refused.
func (h *Collection) StandFor(docs []bson.Raw, totalBytes int64, options ...SampleOptions) error {
	o, err := option.One(options)
	if err != nil {
		return err
	}
	size := chunk.Size{Documents: int64(len(docs))}
	for _, doc := range docs {
		if err := rawbson.Validate(doc); err != nil {
			return err
		}
		size.Bytes += int64(len(doc))
	}
	return h.Cluster().changeSharded(h.FullName(), func(col *configserver.Collection) error {
		model, err := sample.NewWith(col.Key(), docs, totalBytes, sample.Options{
			DrawnFrom: o.DrawnFrom, Retain: o.Retain, Movable: h.d.Release.MovableDocuments(size, h.d.Config.ChunkSize(col)),
		})
		if err != nil {
			return err
		}
		return h.d.StandFor(col, model, o.Filled)
	})
}

// Grow inserts about so many more bytes of what the collection stands for, and returns what
// is still to come. Like any insert it takes no time; advance the clock between calls.
func (h *Collection) Grow(bytes int64) (remaining chunk.Size, err error) {
	defer h.Cluster().lock()()
	return h.d.Grow(h.Namespace(), bytes)
}

// A Caveat is something that a sample cannot prove, and that bears on whether a value is too big to move.
type Caveat struct {
	Text string
	// Decisive is set if the sample cannot tell either way. Other caveats name what was assumed.
	Decisive bool
}

// Caveats returns those of the sample that was given to StandFor.
func (h *Collection) Caveats() []Caveat {
	defer h.Cluster().look()()
	model := h.d.Sample(h.Namespace())
	if model == nil {
		return nil
	}
	return convertEach(model.Doubts(), func(doubt sample.Doubt) Caveat { return Caveat(doubt) })
}
