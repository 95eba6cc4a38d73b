package ingest

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/ingest/live"
	"github.com/shardarium/shardarium/internal/ingest/querylog"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// ReadServerQueries reads the operations on a collection that a running deployment has recorded: those in its
// profiler or its $queryStats, whichever stands for more. Their counts cover different times, so they are not mixed.
// If it has neither, the capture is empty, and a note says what to turn on.
func ReadServerQueries(ctx context.Context, uri string, o input.Options) (*querylog.Capture, error) {
	server, err := live.Connect(ctx, uri)
	if err != nil {
		return nil, err
	}
	defer server.Close()
	collection, err := findCollection(ctx, server, o.Collection)
	if err != nil {
		return nil, err
	}
	o.Collection = collection.Namespace()
	// Other collections of the database are read too, for their joins into this one.
	profiled := bson.M{"ns": bson.Regex{Pattern: "^" + regexp.QuoteMeta(collection.Database+".")}}
	shapes := bson.M{"key.queryShape.cmdNs.db": collection.Database}
	sources := []struct {
		name, database string
		command        bson.D
	}{
		{"the profiler",
			collection.Database, bson.D{{Key: "find", Value: "system.profile"}, {Key: "filter", Value: profiled}}},
		{"$queryStats", "admin", aggregate(1, bson.M{"$queryStats": bson.M{}}, bson.M{"$match": shapes})},
	}
	best := &querylog.Capture{}
	var origin string
	var forbidden []string
	for _, source := range sources {
		reader := querylog.NewReader(o)
		err := server.Each(ctx, source.database, source.command, reader.Add)
		switch code := live.Code(err); {
		case code == mongoerr.Unauthorized:
			forbidden = append(forbidden, source.name)
			continue
		case code != 0: // the server lacks it, or has it turned off
			continue
		case err != nil:
			return nil, err
		}
		if capture, err := reader.Finish(); err == nil && totalWeight(capture) > totalWeight(best) {
			best, origin = capture, source.name
		}
	}
	var summary string
	switch {
	case origin != "":
		summary = fmt.Sprintf("The queries are those that %s on %s has recorded.", origin, server.Hosts)
	case len(forbidden) > 0:
		summary = fmt.Sprintf("No queries were found, but this user may not read %s. "+
			"The clusterMonitor role allows it.",
			strings.Join(forbidden, " or "))
	default:
		summary = fmt.Sprintf("The server has recorded no queries on %s. Turn on the profiler for a while, "+
			"with db.setProfilingLevel(2) on a mongod, or give a log.", o.Collection)
	}
	best.Notes = slices.Insert(best.Notes, 0, summary)
	return best, nil
}

func totalWeight(capture *querylog.Capture) (total float64) {
	for _, op := range capture.Operations {
		total += op.Weight
	}
	return total
}
