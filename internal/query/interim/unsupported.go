package interim

import (
	"strings"
)

var (
	UnsupportedAccumulators = strings.Fields(`$accumulator $bottom $bottomN $firstN $lastN $maxN $median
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
