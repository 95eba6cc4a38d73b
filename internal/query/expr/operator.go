package expr

import (
	"math"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/expr/calendar"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/expr/precise"
	"github.com/shardarium/shardarium/internal/query/value"
)

// The major versions of MongoDB that Env.Version can name.
const (
	oldestVersion = 5
	newestVersion = 8
)

// An operator is one row of the table.
type operator struct {
	since  int // the first of the versions 5, 7 and 8 that has it
	syntax syntax
	apply  function // nil if the syntax chooses the function
}

// unsupportedOperators need JavaScript, or a text or vector search.
var unsupportedOperators = []string{"$accumulator", "$function", "$meta"}

// Operators returns the name of each operator, with the first of the versions 5, 7 and 8 that has it.
func Operators() map[string]int {
	versions := make(map[string]int, len(operators))
	for name, op := range operators {
		versions[name] = op.since
	}
	return versions
}

// Unsupported returns MongoDB's operators that are refused by name.
func Unsupported() []string { return slices.Clone(unsupportedOperators) }

var operators map[string]operator

// The table is filled here since its rows refer to the compiler, which refers to the table.
func init() {
	one, two, three := exactly(1), exactly(2), exactly(3)
	operators = map[string]operator{
		"$literal": {5, literal, nil},
		"$const":   {5, literal, nil},
		"$expr":    {8, parenthesis, nil},
		"$let":     {5, letSyntax, nil},
		"$rand":    {5, randSyntax, nil},

		"$and":    {5, connective(false), nil},
		"$or":     {5, connective(true), nil},
		"$not":    {5, one, not},
		"$cond":   {5, condSyntax, cond},
		"$ifNull": {5, twoOrMore(1257300), ifNull},
		"$switch": {5, switchSyntax, firstTrueBranch},

		"$cmp": {5, two, compare},
		"$eq":  {5, two, comparison(func(order int) bool { return order == 0 })},
		"$ne":  {5, two, comparison(func(order int) bool { return order != 0 })},
		"$gt":  {5, two, comparison(func(order int) bool { return order > 0 })},
		"$gte": {5, two, comparison(func(order int) bool { return order >= 0 })},
		"$lt":  {5, two, comparison(func(order int) bool { return order < 0 })},
		"$lte": {5, two, comparison(func(order int) bool { return order <= 0 })},

		"$add":      {5, list, add},
		"$subtract": {5, two, subtract},
		"$multiply": {5, list, multiply},
		"$divide":   {5, two, divide},
		"$mod":      {5, two, mod},
		"$abs":      {5, one, ofNumber(abs)},
		"$ceil":     {5, one, ofNumber(number.Number.Ceil)},
		"$floor":    {5, one, ofNumber(number.Number.Floor)},
		"$round":    {5, between(1, 2), toPlaces(number.Number.Round)},
		"$trunc":    {5, between(1, 2), toPlaces(number.Number.Trunc)},
		"$sqrt":     {5, one, ofNumber(sqrt)},
		"$pow":      {5, two, pow},
		"$exp":      {5, one, ofNumber(number.Number.Exp)},
		"$ln":       {5, one, logarithm(number.Number.Ln, 28766)},
		"$log10":    {5, one, logarithm(number.Number.Log10, 28761)},
		"$log":      {5, two, logToBase},

		"$sin":              {5, one, trigonometric(precise.Sin, -math.MaxFloat64, math.MaxFloat64)},
		"$cos":              {5, one, trigonometric(precise.Cos, -math.MaxFloat64, math.MaxFloat64)},
		"$tan":              {5, one, trigonometric(precise.Tan, -math.MaxFloat64, math.MaxFloat64)},
		"$asin":             {5, one, trigonometric(precise.Asin, -1, 1)},
		"$acos":             {5, one, trigonometric(precise.Acos, -1, 1)},
		"$atan":             {5, one, trigonometric(precise.Atan, -infinity, infinity)},
		"$atan2":            {5, two, atan2},
		"$sinh":             {5, one, trigonometric(precise.Sinh, -infinity, infinity)},
		"$cosh":             {5, one, trigonometric(precise.Cosh, -infinity, infinity)},
		"$tanh":             {5, one, trigonometric(precise.Tanh, -infinity, infinity)},
		"$asinh":            {5, one, trigonometric(precise.Asinh, -infinity, infinity)},
		"$acosh":            {5, one, trigonometric(precise.Acosh, 1, infinity)},
		"$atanh":            {5, one, trigonometric(math.Atanh, -1, 1)},
		"$degreesToRadians": {5, one, ofNumber(number.Number.Radians)},
		"$radiansToDegrees": {5, one, ofNumber(number.Number.Degrees)},

		"$bitAnd": {7, commutative, bitwise(-1, func(a, b int64) int64 { return a & b })},
		"$bitOr":  {7, commutative, bitwise(0, func(a, b int64) int64 { return a | b })},
		"$bitXor": {7, commutative, bitwise(0, func(a, b int64) int64 { return a ^ b })},
		"$bitNot": {7, one, bitNot},

		"$sum":        {5, commutative, ofSum((*number.Sum).Total)},
		"$avg":        {5, list, ofSum((*number.Sum).Mean)},
		"$stdDevPop":  {5, list, ofDeviation((*number.Deviation).Population)},
		"$stdDevSamp": {5, list, ofDeviation((*number.Deviation).Sample)},
		"$min":        {5, commutative, extreme(-1)},
		"$max":        {5, commutative, extreme(+1)},
		"$minN":       {7, countForm(5787900).named, minN},
		"$maxN":       {7, countForm(5787900).named, maxN},
		"$firstN":     {7, countForm(5787801).named, firstN},
		"$lastN":      {7, countForm(5787801).named, lastN},
		"$median":     {7, medianSyntax, nil},
		"$percentile": {7, percentileSyntax, nil},

		"$concat":       {5, list, concat},
		"$toLower":      {5, one, changeCase(lowerASCII)},
		"$toUpper":      {5, one, changeCase(upperASCII)},
		"$strcasecmp":   {5, two, strcasecmp},
		"$strLenBytes":  {5, one, strLenBytes},
		"$strLenCP":     {5, one, strLenCP},
		"$substr":       {5, three, substrBytes},
		"$substrBytes":  {5, three, substrBytes},
		"$substrCP":     {5, three, substrCP},
		"$indexOfBytes": {5, between(2, 4), indexOfBytes},
		"$indexOfCP":    {5, between(2, 4), indexOfCP},
		"$split":        {5, two, split},
		"$trim":         {5, trimForm.named, trim(strings.Trim)},
		"$ltrim":        {5, trimForm.named, trim(strings.TrimLeft)},
		"$rtrim":        {5, trimForm.named, trim(strings.TrimRight)},
		"$replaceOne":   {5, replaceForm.named, replace(1)},
		"$replaceAll":   {5, replaceForm.named, replace(math.MaxInt)},
		"$regexMatch":   {5, regexSyntax(regexMatch, value.False), nil},
		"$regexFind":    {5, regexSyntax(regexFind, null), nil},
		"$regexFindAll": {5, regexSyntax(regexFindAll, value.EmptyArray), nil},

		"$size":         {5, one, size},
		"$arrayElemAt":  {5, two, arrayElemAt},
		"$first":        {5, one, elementAt(0)},
		"$last":         {5, one, elementAt(-1)},
		"$in":           {5, two, in},
		"$indexOfArray": {5, indexOfArraySyntax, indexOfArray},
		"$concatArrays": {5, list, concatArrays},
		"$reverseArray": {5, one, reverseArray},
		"$slice":        {5, between(2, 3), slice},
		"$range":        {5, between(2, 3), rangeOf},
		"$zip":          {5, zipSyntax, nil},
		"$sortArray":    {7, sortArraySyntax, nil},
		"$map":          {5, mapSyntax, nil},
		"$filter":       {5, filterSyntax, nil},
		"$reduce":       {5, reduceSyntax, nil},

		"$allElementsTrue": {5, one, allElementsTrue},
		"$anyElementTrue":  {5, one, anyElementTrue},
		"$setUnion":        {5, commutative, setUnion},
		"$setIntersection": {5, commutative, setIntersection},
		"$setDifference":   {5, two, setDifference},
		"$setEquals":       {5, setEqualsSyntax, setEquals},
		"$setIsSubset":     {5, setIsSubsetSyntax, setIsSubset},

		"$mergeObjects":  {5, list, mergeObjects},
		"$objectToArray": {5, one, objectToArray},
		"$arrayToObject": {5, one, arrayToObject},
		"$getField":      {5, getFieldSyntax, getField},
		"$setField":      {5, setFieldSyntax, setField},
		"$unsetField":    {5, unsetFieldSyntax, setField},

		"$year":           {5, datePartSyntax, datePart(time.Time.Year)},
		"$month":          {5, datePartSyntax, datePart(calendar.Month)},
		"$dayOfMonth":     {5, datePartSyntax, datePart(time.Time.Day)},
		"$hour":           {5, datePartSyntax, datePart(time.Time.Hour)},
		"$minute":         {5, datePartSyntax, datePart(time.Time.Minute)},
		"$second":         {5, datePartSyntax, datePart(time.Time.Second)},
		"$millisecond":    {5, datePartSyntax, datePart(calendar.Millisecond)},
		"$dayOfYear":      {5, datePartSyntax, datePart(time.Time.YearDay)},
		"$dayOfWeek":      {5, datePartSyntax, datePart(calendar.DayOfWeek)},
		"$week":           {5, datePartSyntax, datePart(calendar.Week)},
		"$isoDayOfWeek":   {5, datePartSyntax, datePart(calendar.ISODayOfWeek)},
		"$isoWeek":        {5, datePartSyntax, datePart(calendar.ISOWeek)},
		"$isoWeekYear":    {5, datePartSyntax, isoWeekYear},
		"$dateToParts":    {5, dateToPartsForm.named, dateToParts},
		"$dateFromParts":  {5, dateFromPartsSyntax, dateFromParts},
		"$dateToString":   {5, dateToStringForm.named, dateToString},
		"$dateFromString": {5, dateFromStringForm.named, dateFromString},
		"$dateAdd":        {5, dateSyntax(dateAddForm), dateAdd(+1)},
		"$dateSubtract":   {5, dateSyntax(dateAddForm), dateAdd(-1)},
		"$dateDiff":       {5, dateSyntax(dateDiffForm), dateDiff},
		"$dateTrunc":      {5, dateSyntax(dateTruncForm), dateTrunc},
		"$tsSecond":       {7, one, tsSecond},
		"$tsIncrement":    {7, one, tsIncrement},

		"$type":             {5, one, typeOf},
		"$isArray":          {5, one, is(value.IsArray)},
		"$isNumber":         {5, one, is(bson.RawValue.IsNumber)},
		"$binarySize":       {5, one, binarySize},
		"$bsonSize":         {5, one, bsonSize},
		"$toHashedIndexKey": {5, bare, toHashedIndexKey},
		"$convert":          {5, convertSyntax, convertAsAsked},
		"$toBool":           {5, lone(50723), convertTo(bson.TypeBoolean)},
		"$toInt":            {5, lone(50723), convertTo(bson.TypeInt32)},
		"$toLong":           {5, lone(50723), convertTo(bson.TypeInt64)},
		"$toDouble":         {5, lone(50723), convertTo(bson.TypeDouble)},
		"$toDecimal":        {5, lone(50723), convertTo(bson.TypeDecimal128)},
		"$toString":         {5, lone(50723), convertTo(bson.TypeString)},
		"$toDate":           {5, lone(50723), convertTo(bson.TypeDateTime)},
		"$toObjectId":       {5, lone(50723), convertTo(bson.TypeObjectID)},
		"$toUUID":           {8, lone(50723), convertTo(bson.TypeBinary)},
	}
}
