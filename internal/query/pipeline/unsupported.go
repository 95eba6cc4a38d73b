package pipeline

import (
	"strings"
)

var (
	unsupportedStages = strings.Fields(`$bucket $bucketAuto $changeStream $changeStreamSplitLargeEvent
		$collStats $currentOp $densify $documents $facet $fill $geoNear $graphLookup $indexStats
		$listCatalog $listClusterCatalog $listLocalSessions $listSampledQueries $listSearchIndexes $listSessions $lookup
		$merge $out $planCacheStats $querySettings $queryStats $redact $replaceRoot $replaceWith $sample
		$search $searchMeta $setWindowFields $shardedDataDistribution $unionWith $vectorSearch`)
)
