package query

import "strings"

// What MongoDB has and this package lacks. These are refused by name as unsupported,
// while a name that MongoDB does not know either gets MongoDB's own error code.
var (
	unsupportedTopLevel = strings.Fields("$expr $jsonSchema $sampleRate $text $where")

	unsupportedOperators = strings.Fields(`$bitsAllClear $bitsAllSet $bitsAnyClear $bitsAnySet
		$geoIntersects $geoNear $geoWithin $maxDistance $minDistance $near $nearSphere $within`)

	unsupportedStages = strings.Fields(`$bucket $bucketAuto $changeStream $changeStreamSplitLargeEvent
		$collStats $currentOp $densify $documents $facet $fill $geoNear $graphLookup $indexStats
		$listCatalog $listClusterCatalog $listLocalSessions $listSampledQueries $listSearchIndexes $listSessions $lookup
		$merge $out $planCacheStats $querySettings $queryStats $redact $replaceRoot $replaceWith $sample
		$search $searchMeta $setWindowFields $shardedDataDistribution $unionWith $vectorSearch`)

	unsupportedAccumulators = strings.Fields(`$accumulator $bottom $bottomN $firstN $lastN $maxN $median
		$mergeObjects $minN $percentile $stdDevPop $stdDevSamp $top $topN`)

	unsupportedExpressions = strings.Fields(`$abs $acos $acosh $add $allElementsTrue $and $anyElementTrue
		$arrayElemAt $arrayToObject $asin $asinh $atan $atan2 $atanh $binarySize $bitAnd $bitNot $bitOr
		$bitXor $bsonSize $ceil $cmp $concat $concatArrays $cond $convert $cos $cosh $dateAdd $dateDiff
		$dateFromParts $dateFromString $dateSubtract $dateToParts $dateToString $dateTrunc $dayOfMonth
		$dayOfWeek $dayOfYear $degreesToRadians $divide $elemMatch $eq $exp $filter $floor $function
		$getField $gt $gte $hour $in $indexOfArray $indexOfBytes $indexOfCP $isArray $isNumber
		$isoDayOfWeek $isoWeek $isoWeekYear $let $ln $log $log10 $lt $lte $ltrim $map $meta $millisecond
		$minute $mod $month $multiply $ne $not $objectToArray $or $pow $radiansToDegrees $rand $range
		$reduce $regexFind $regexFindAll $regexMatch $replaceAll $replaceOne $reverseArray $round $rtrim
		$second $setDifference $setEquals $setField $setIntersection $setIsSubset $setUnion $sin $sinh
		$size $slice $sortArray $split $sqrt $strLenBytes $strLenCP $strcasecmp $substr $substrBytes
		$substrCP $subtract $switch $tan $tanh $toBool $toDate $toDecimal $toDouble $toInt $toLong
		$toLower $toObjectId $toString $toUUID $toUpper $trim $trunc $tsIncrement $tsSecond $type
		$unsetField $week $year $zip`)
)
