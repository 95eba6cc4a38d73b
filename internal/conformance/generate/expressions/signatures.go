package expressions

import "slices"

// A signature says what some operators take and yield.
//
// A param is a kind of value, or name:kind. With ? after it, it is optional. With = before the kind, it must be
// written out rather than computed. A $$variable is in scope for the params that follow it.
type signature struct{ operators, yields, params string }

var signatures = []signature{
	{"$add", "number", "number number number?"},
	{"$add $subtract", "date", "date number"},
	{"$add", "date", "number number date"},
	{"$subtract", "number", "date date"},
	{"$subtract", "number", "number number"},
	{"$multiply", "number", "number number number?"},
	{"$divide", "number", "number number"},
	{"$mod", "number", "number number"},
	{"$abs $ceil $floor", "number", "number"},
	{"$round $trunc", "number", "number small?"},
	{"$round", "number", "number small"},
	{"$sqrt $exp $ln $log10", "number", "number"},
	{"$pow $log", "number", "number number"},
	{"$sin $cos $tan $atan $sinh $cosh $tanh $asinh $acosh", "number", "number"},
	{"$asin $acos $atanh", "number", "fraction"},
	{"$atan2", "number", "number number"},
	{"$degreesToRadians $radiansToDegrees", "number", "number"},
	{"$bitAnd $bitOr $bitXor", "number", "integer integer integer?"},
	{"$bitNot", "number", "integer"},
	{"$sum $avg $stdDevPop $stdDevSamp", "number", "numbers"},
	{"$sum $avg $min $max", "number", "number number number?"},
	{"$min $max", "any", "array"},
	{"$minN $maxN $firstN $lastN", "array", "n:small input:array"},
	{"$median", "number", "input:numbers method:=method"},
	{"$percentile", "array", "input:numbers p:=fractions method:=method"},

	{"$and $or", "bool", "bool any bool?"},
	{"$not", "bool", "any"},
	{"$eq $ne $gt $gte $lt $lte $cmp", "bool", "any any"},
	{"$eq $gt $lte $cmp", "bool", "number number"},
	{"$cond", "any", "bool any any"},
	{"$cond", "any", "if:any then:any else:any"},
	{"$ifNull", "any", "path any any?"},
	{"$switch", "any", "branches:branches default:any?"},
	{"$let", "any", "vars:vars $$x $$y $$y.a in:any"},

	{"$concat", "string", "string string string?"},
	{"$toLower $toUpper", "string", "string"},
	{"$toLower", "string", "any"},
	{"$strcasecmp", "small", "string string"},
	{"$strLenBytes $strLenCP $binarySize", "small", "string"},
	{"$substr $substrBytes $substrCP", "string", "string small small"},
	{"$indexOfBytes $indexOfCP", "small", "string piece small? small?"},
	{"$split", "array", "string piece"},
	{"$trim $ltrim $rtrim", "string", "input:string chars:piece?"},
	{"$replaceOne $replaceAll", "string", "input:string find:piece replacement:piece"},
	{"$regexMatch", "bool", "input:string regex:regex options:flags?"},
	{"$regexFind $regexFindAll", "any", "input:string regex:regex options:flags?"},

	{"$size", "small", "array"},
	{"$arrayElemAt", "any", "array small"},
	{"$first $last", "any", "array"},
	{"$in", "bool", "small array"},
	{"$indexOfArray", "small", "array small small? small?"},
	{"$concatArrays", "array", "array array array?"},
	{"$reverseArray", "array", "array"},
	{"$slice", "array", "array small small?"},
	{"$range", "array", "bound bound small?"},
	{"$zip", "array", "inputs:arrays useLongestLength:=bool? defaults:values?"},
	{"$sortArray", "array", "input:array sortBy:=direction"},
	{"$sortArray", "array", "input:objects sortBy:=sort"},
	{"$map", "array", "input:array $$this in:any"},
	{"$map", "array", "input:objects as:=name $$a $$a.b in:any"},
	{"$filter", "array", "input:array limit:small? $$this cond:bool"},
	{"$reduce", "any", "input:numbers initialValue:number $$this $$value in:number"},
	{"$allElementsTrue $anyElementTrue", "bool", "array"},
	{"$setUnion $setIntersection", "array", "array array array?"},
	{"$setDifference", "array", "array array"},
	{"$setEquals $setIsSubset", "bool", "array array"},

	{"$mergeObjects", "object", "object object object?"},
	{"$mergeObjects", "object", "objects"},
	{"$objectToArray", "pairs", "object"},
	{"$arrayToObject", "object", "pairs"},
	{"$getField", "any", "field:name input:object"},
	{"$setField", "object", "field:=name input:object value:any"},
	{"$unsetField", "object", "field:=name input:object"},
	{"$bsonSize", "number", "object"},

	{dateParts, "number", "date"},
	{dateParts, "number", "date:date timezone:zone"},
	{"$dateToParts", "object", "date:date timezone:zone? iso8601:bool?"},
	{"$dateFromParts", "date", "year:year month:part? day:part? hour:part? minute:part? " +
		"millisecond:part? timezone:zone?"},
	{"$dateFromParts", "date", "isoWeekYear:year isoWeek:part? isoDayOfWeek:part? second:part? timezone:zone?"},
	{"$dateToString", "string", "date:date format:format? timezone:zone? onNull:any?"},
	{"$dateFromString", "date", "dateString:dateText timezone:zone? onNull:any? onError:any?"},
	{"$dateFromString", "date", "dateString:dayText format:dayFormat timezone:zone? onError:any?"},
	{"$dateAdd $dateSubtract", "date", "startDate:date unit:unit amount:part timezone:zone?"},
	{"$dateAdd $dateSubtract", "date", "startDate:date unit:unit amount:small timezone:zone"},
	{"$dateDiff", "number", "startDate:date endDate:date unit:unit timezone:zone? startOfWeek:weekday?"},
	{"$dateTrunc", "date", "date:date unit:unit binSize:small? timezone:zone? startOfWeek:weekday?"},
	{"$tsSecond $tsIncrement", "number", "timestamp"},

	{"$type", "string", "any"},
	{"$isArray $isNumber", "bool", "any"},
	{"$toHashedIndexKey", "number", "any"},
	{"$toBool", "bool", "any"},
	{"$toInt $toLong $toDouble $toDecimal", "number", "number"},
	{"$toInt $toLong $toDouble $toDecimal", "number", "numeral"},
	{"$toString", "string", "number"},
	{"$toString $toDate $toObjectId $toUUID $toLong", "any", "any"},
	{"$toDate", "date", "dateText"},
	{"$convert", "any", "input:any to:type onError:any? onNull:any?"},
	{"$convert", "any", "input:encoded to:binaryType format:encoding onError:any?"},
}

const dateParts = "$year $month $dayOfMonth $hour $minute $second $millisecond $dayOfYear $dayOfWeek $week " +
	"$isoDayOfWeek $isoWeek $isoWeekYear"

// yielding returns the signatures of the calls that give a kind of value.
func yielding(kind string) []signature {
	yieldsOther := func(s signature) bool { return kind != "any" && s.yields != kind }
	return slices.DeleteFunc(slices.Clone(signatures), yieldsOther)
}
