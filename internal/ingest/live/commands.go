package live

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// readCommands are all that may be sent. The driver adds its handshake, getMore, killCursors and endSessions.
var readCommands = []string{
	"aggregate",
	"balancerCollectionStatus", "balancerStatus", "buildInfo", "collStats", "count", "dataSize", "dbStats", "find",
	"hello", "listCollections", "listDatabases", "listIndexes", "listShards",
}

// readStages are all that an aggregation may use. None writes, and none holds a pipeline of its own.
var readStages = []string{
	"$collStats", "$count", "$group", "$limit", "$listSampledQueries", "$match", "$project", "$queryStats", "$sample",
	"$shardedDataDistribution", "$sort",
}

func checkReadOnly(command bson.Raw) error {
	if err := checkFirstName(command, readCommands); err != nil {
		return err
	}
	stages, isPipeline := input.Field(command, "pipeline").ArrayOK()
	if !isPipeline {
		return nil
	}
	for _, value := range rawbson.Elements(bson.Raw(stages)) {
		stage, _ := value.DocumentOK()
		if err := checkFirstName(stage, readStages); err != nil {
			return err
		}
	}
	return nil
}

func checkFirstName(doc bson.Raw, allowed []string) error {
	name := input.FirstName(doc)
	if !slices.Contains(allowed, name) {
		return mongoerr.New(mongoerr.IllegalOperation,
			"%q is not among the reads that may be sent to a real server", name)
	}
	return nil
}
