package snapshot

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver/configdb"
	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/ingest/live"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/option"
)

// ServerOptions apply to [ReadServer].
type ServerOptions struct {
	// Measure asks for the size of each chunk of these collections. MongoDB scans the chunk's index keys for that.
	// "*" stands for all of them.
	Measure []string
	// MeasureRate is the most chunks that are measured in a second, one at a time. The default is 10.
	MeasureRate float64
	// Progress is called after each chunk that is measured.
	Progress func(done, total int64)
}

// ReadServer takes a snapshot through a router, with sizes and with the unsharded collections. It sends only
// reads, each with a time limit, and keeps no part of the URI. The roles clusterMonitor and readAnyDatabase allow all of them.
func ReadServer(ctx context.Context, uri string, options ...ServerOptions) (*Snapshot, error) {
	o, err := option.One(options)
	if err != nil {
		return nil, err
	}
	if !(o.MeasureRate == 0 || o.MeasureRate >= 0.001) {
		return nil, refuse("the rate of measuring must be at least 0.001 chunks a second, not %v", o.MeasureRate)
	}
	server, err := live.Connect(ctx, uri)
	if err != nil {
		return nil, err
	}
	defer server.Close()
	if !server.IsRouter {
		return nil, refuse("%s is not a router of a sharded cluster; give the URI of a mongos", server.Hosts)
	}
	s, err := readConfig(ctx, server)
	if errors.Is(err, mongoerr.BadValue) { // chunks that changed while they were read leave a gap or an overlap
		s, err = readConfig(ctx, server)
	}
	if err != nil {
		return nil, err
	}
	if err := s.askSizes(ctx, server); err != nil {
		return nil, err
	}
	if err := s.measure(ctx, server, o); err != nil {
		return nil, err
	}
	return s, nil
}

func readConfig(ctx context.Context, server *live.Server) (*Snapshot, error) {
	info, err := server.Run(ctx, "admin", bson.D{{Key: "buildInfo", Value: 1}})
	if err != nil {
		return nil, err
	}
	var config configReader
	for _, name := range configCollections {
		find, sink := bson.D{{Key: "find", Value: name}}, config.sink(name)
		if name == "changelog" {
			unused := bson.A{configdb.MoveStart, configdb.MoveTo, "split", "multi-split", "merge"}
			find = append(find, bson.E{Key: "filter", Value: bson.M{"what": bson.M{"$nin": unused}}})
		}
		err := server.Each(ctx, "config", find, func(doc bson.Raw) error {
			sink([]bson.Raw{doc})
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return config.snapshot(input.String(info, "version"))
}

const unauthorized mongoerr.Code = 13

// askSizes gets what the user may see. What is refused becomes a note, since the metadata is of use without it.
func (s *Snapshot) askSizes(ctx context.Context, server *live.Server) error {
	sizes, refused := sizeReader{}, false
	tolerate := func(err error) error {
		code := live.Code(err)
		if code == unauthorized || code == mongoerr.NamespaceNotFound { // a collection may be dropped meanwhile
			refused = refused || code == unauthorized
			return nil
		}
		return err
	}
	if s.reportsDistribution() {
		distribution := bson.D{
			{Key: "aggregate", Value: 1}, {Key: "pipeline", Value: bson.A{bson.M{"$shardedDataDistribution": bson.M{}}}},
			{Key: "cursor", Value: bson.M{}},
		}
		if err := tolerate(server.Each(ctx, "admin", distribution, sizes.add)); err != nil {
			return err
		}
	}
	for _, db := range s.Databases {
		list := bson.D{
			{Key: "listCollections", Value: 1},
			{Key: "nameOnly", Value: true},
			{Key: "filter", Value: bson.M{"type": "collection"}},
		}
		collections, err := server.All(ctx, db.Name, list)
		if err := tolerate(err); err != nil {
			return err
		}
		for _, collection := range collections {
			name := input.String(collection, "name")
			if sizes[db.Name+"."+name] != nil ||
				strings.HasPrefix(name, "system.") && !strings.HasPrefix(name, "system.buckets.") {
				continue
			}
			stats, err := server.Run(ctx, db.Name, bson.D{{Key: "collStats", Value: name}})
			if err == nil {
				err = sizes.add(stats)
			}
			if err := tolerate(err); err != nil {
				return err
			}
		}
	}
	s.Complete = !refused
	if refused {
		s.note("This user may not read all sizes or list all collections; " +
			"the roles clusterMonitor and readAnyDatabase allow it.")
	}
	if len(sizes) == 0 {
		return nil
	}
	return s.adoptSizes(sizes)
}

// measure asks dataSize about one chunk after another, and waits between them.
func (s *Snapshot) measure(ctx context.Context, server *live.Server, o ServerOptions) error {
	for _, namespace := range o.Measure {
		if c := s.Collection(namespace); namespace != "*" && (c == nil || c.Chunks == nil) {
			return refuse("%s is not a sharded collection, so it has no chunks to measure", namespace)
		}
	}
	var chosen []*Collection
	var done, total int64
	for _, c := range s.Collections {
		if c.Chunks != nil &&
			(slices.Contains(o.Measure, string(c.Namespace)) || slices.Contains(o.Measure, "*") && !c.isInternal()) {
			chosen, total = append(chosen, c), total+int64(c.Chunks.Len())
		}
	}
	pause := 100 * time.Millisecond
	if o.MeasureRate > 0 {
		pause = time.Duration(float64(time.Second) / o.MeasureRate)
	}
	for _, c := range chosen {
		c.Measured = map[int]chunk.Size{}
		for ch := range c.Chunks.All() {
			reply, err := server.Run(ctx, c.Namespace.Database(), bson.D{
				{Key: "dataSize", Value: c.Namespace}, {Key: "keyPattern", Value: c.Chunks.Pattern()},
				{Key: "min", Value: ch.Min}, {Key: "max", Value: ch.Max}, {Key: "estimate", Value: true},
			})
			if err != nil {
				return err
			}
			position := len(c.Measured)
			c.Measured[position] = chunk.Size{Documents: input.Int(reply, "numObjects"), Bytes: input.Int(reply, "size")}
			done++
			if o.Progress != nil {
				o.Progress(done, total)
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(pause):
			}
		}
	}
	return nil
}
