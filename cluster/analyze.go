package cluster

import "github.com/shardarium/shardarium/internal/keystats"

// The parts of analyzeShardKey's answer. They marshal to JSON and BSON under MongoDB's field names.
type (
	// KeyCharacteristics has NumDocsTotal, NumOrphanDocs, AvgDocSizeBytes, NumDocsSampled, IsUnique,
	// NumDistinctValues, MostCommonValues (each a Value and its Frequency) and Monotonicity (Correlation and Type).
	KeyCharacteristics = keystats.Characteristics
	// ReadDistribution has SampleSize, ByRange, and the percentages SingleShard, MultiShard and ScatterGather.
	ReadDistribution = keystats.ReadDistribution
	// WriteDistribution has the same, and the percentages ShardKeyUpdates, SingleWithoutKey and MultiWithoutKey.
	WriteDistribution = keystats.WriteDistribution
)
