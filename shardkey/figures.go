package shardkey

import (
	"encoding/json"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/rawbson"
)

// These types hold the figures of MongoDB's analyzeShardKey, and marshal to JSON and BSON under its field names.

// Characteristics is analyzeShardKey's keyCharacteristics.
type Characteristics struct {
	// NumDocsTotal includes orphans, as on MongoDB.
	NumDocsTotal int64 `json:"numDocsTotal" bson:"numDocsTotal"`
	// NumOrphanDocs is nil unless the collection is sharded.
	NumOrphanDocs   *int64 `json:"numOrphanDocs,omitempty" bson:"numOrphanDocs,omitempty"`
	AvgDocSizeBytes int64  `json:"avgDocSizeBytes" bson:"avgDocSizeBytes"`
	// NumDocsSampled is how many documents the remaining figures describe.
	NumDocsSampled int64 `json:"numDocsSampled" bson:"numDocsSampled"`
	// IsUnique is set if an index enforces it, not if the values merely differ.
	IsUnique          bool          `json:"isUnique" bson:"isUnique"`
	NumDistinctValues int64         `json:"numDistinctValues" bson:"numDistinctValues"`
	MostCommonValues  []CommonValue `json:"mostCommonValues" bson:"mostCommonValues"`
	Monotonicity      Monotonicity  `json:"monotonicity" bson:"monotonicity"`
}

// A CommonValue is a value of the key, as the documents have it, and how many do.
type CommonValue struct {
	Value     bson.Raw `bson:"value"`
	Frequency int64    `bson:"frequency"`
}

// String prints the value as the shell does: {origin: "ORD"}.
func (v CommonValue) String() string { return rawbson.FormatDocument(v.Value) }

// MarshalJSON gives the value in relaxed Extended JSON.
func (v CommonValue) MarshalJSON() ([]byte, error) {
	value, err := bson.MarshalExtJSON(v.Value, false, false)
	if err != nil {
		return nil, err
	}
	return json.Marshal(struct {
		Value     json.RawMessage `json:"value"`
		Frequency int64           `json:"frequency"`
	}{value, v.Frequency})
}

// Monotonicity tells whether a key rises or falls with the order of insertion.
type Monotonicity struct {
	// Correlation is between the two orders, from -1 to 1. It is nil if Type is UnknownTrend.
	Correlation *float64 `json:"recordIdCorrelationCoefficient,omitempty" bson:"recordIdCorrelationCoefficient,omitempty"`
	Type        Trend    `json:"type" bson:"type"`
}

// A Trend is MongoDB's reading of a correlation.
type Trend string

// The trends. MongoDB does not know that of a key whose hashed field is not its first.
const (
	Monotonic    Trend = "monotonic"
	NotMonotonic Trend = "not monotonic"
	UnknownTrend Trend = "unknown"
)

// ReadDistribution is analyzeShardKey's readDistribution. "Single shard" means one value of the key:
// a range counts as "multi shard" even where one shard would serve it.
type ReadDistribution struct {
	SampleSize    ReadCounts `json:"sampleSize" bson:"sampleSize"`
	SingleShard   float64    `json:"percentageOfSingleShardReads" bson:"percentageOfSingleShardReads"`
	MultiShard    float64    `json:"percentageOfMultiShardReads" bson:"percentageOfMultiShardReads"`
	ScatterGather float64    `json:"percentageOfScatterGatherReads" bson:"percentageOfScatterGatherReads"`
	// ByRange counts the reads that reach each of 100 ranges with about as many documents as each other.
	// It is nil if the key has too few values to make them.
	ByRange []int64 `json:"numReadsByRange,omitempty" bson:"numReadsByRange,omitempty"`
}

// ReadCounts counts reads by command.
type ReadCounts struct {
	Total     int64 `json:"total" bson:"total"`
	Find      int64 `json:"find" bson:"find"`
	Aggregate int64 `json:"aggregate" bson:"aggregate"`
	Count     int64 `json:"count" bson:"count"`
	Distinct  int64 `json:"distinct" bson:"distinct"`
}

// WriteDistribution is analyzeShardKey's writeDistribution. As on MongoDB, it leaves out inserts.
type WriteDistribution struct {
	SampleSize    WriteCounts `json:"sampleSize" bson:"sampleSize"`
	SingleShard   float64     `json:"percentageOfSingleShardWrites" bson:"percentageOfSingleShardWrites"`
	MultiShard    float64     `json:"percentageOfMultiShardWrites" bson:"percentageOfMultiShardWrites"`
	ScatterGather float64     `json:"percentageOfScatterGatherWrites" bson:"percentageOfScatterGatherWrites"`
	ByRange       []int64     `json:"numWritesByRange,omitempty" bson:"numWritesByRange,omitempty"`
	// ShardKeyUpdates is the percentage of writes that change a document's key.
	ShardKeyUpdates float64 `json:"percentageOfShardKeyUpdates" bson:"percentageOfShardKeyUpdates"`
	// These are the percentages that do not fix the key, and write one document or many.
	SingleWithoutKey float64 `json:"percentageOfSingleWritesWithoutShardKey" bson:"percentageOfSingleWritesWithoutShardKey"`
	MultiWithoutKey  float64 `json:"percentageOfMultiWritesWithoutShardKey" bson:"percentageOfMultiWritesWithoutShardKey"`
}

// WriteCounts counts write statements by command.
type WriteCounts struct {
	Total         int64 `json:"total" bson:"total"`
	Update        int64 `json:"update" bson:"update"`
	Delete        int64 `json:"delete" bson:"delete"`
	FindAndModify int64 `json:"findAndModify" bson:"findAndModify"`
}
