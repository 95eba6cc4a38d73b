package arrival

import (
	"bytes"
	"cmp"
	"math"
	"regexp"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	// A field follows an order if their ranks are this well correlated.
	follows = 0.9
	// Fewer documents are too often in order by chance.
	fewestToJudge = 5
	// A field has some form if this share of the documents shows it.
	nearlyAll = 0.9

	// MongoDB is younger than this, so dates that span more are birthdays or random bytes.
	longestSpan = 20 * 365 * 24 * time.Hour
)

// A clock is a field whose values carry times.
type clock struct {
	field
	kind     string
	span     time.Duration // without the outermost hundredths
	distinct int
}

// Only its name tells a number of seconds from any other large number.
var namesOfTimes = regexp.MustCompile(`(?i:time|date|stamp|epoch|creat|(^|[._])(at|ts|t)$)|[a-z](At|Ts|Ms)$`)

// clockAt returns nil unless nearly all the documents have one form of time at the path.
func clockAt(path string, docs []bson.Raw) *clock {
	c := &clock{field: fieldAt(path)}
	counts, numbersAreTimes := map[string]int{}, namesOfTimes.MatchString(path)
	for _, doc := range docs {
		_, kind := readTime(c.in(doc))
		if c.in(doc).IsNumber() && !numbersAreTimes {
			kind = ""
		}
		counts[kind]++
		if float64(counts[""]) > (1-nearlyAll)*float64(len(docs)) {
			return nil
		}
		if kind != "" && (c.kind == "" || counts[kind] > counts[c.kind]) {
			c.kind = kind
		}
	}
	if c.kind == "" || float64(counts[c.kind]) < nearlyAll*float64(len(docs)) {
		return nil
	}
	times := c.times(docs)
	slices.Sort(times)
	outermost := len(times) / 100
	c.span = time.UnixMilli(times[len(times)-1-outermost]).Sub(time.UnixMilli(times[outermost]))
	c.distinct = len(slices.Compact(times))
	return c
}

// times returns the milliseconds of those documents that have a time.
func (c *clock) times(docs []bson.Raw) (times []int64) {
	for _, doc := range docs {
		if t, ok := TimeOf(c.in(doc)); ok {
			times = append(times, t.UnixMilli())
		}
	}
	return times
}

// key sorts by time, whatever the form or the time zone.
func (c *clock) key(dst []byte, doc bson.Raw) ([]byte, bool) {
	t, ok := TimeOf(c.in(doc))
	if !ok {
		return dst, false
	}
	return order.AppendInt64(dst, t.UnixMilli()), true
}

// trend is the correlation between the ranks of the documents' times and their positions.
func (c *clock) trend(docs []bson.Raw) float64 {
	times := c.times(docs)
	sorted := slices.Sorted(slices.Values(times))
	middle := float64(len(times)-1) / 2
	var products, rankSquares, positionSquares float64
	for i, t := range times {
		first, _ := slices.BinarySearch(sorted, t)
		end, _ := slices.BinarySearch(sorted, t+1)
		rank, position := float64(first+end-1)/2-middle, float64(i)-middle
		products += rank * position
		rankSquares += rank * rank
		positionSquares += position * position
	}
	if len(times) < fewestToJudge || rankSquares == 0 {
		return 0
	}
	return products / math.Sqrt(rankSquares*positionSquares)
}

var namesOfInsertion = regexp.MustCompile(`(?i)creat|insert|(^|\.)(at|ts|time|timestamp|date)$`)

// datesOf returns the dates that could be times of insertion, the likeliest first.
// Identifiers are left out, as most name some other document.
func datesOf(docs []bson.Raw) (dates []*clock) {
	likelihood := map[*clock]int{}
	for _, path := range pathsOf(docs) {
		c := clockAt(path, docs)
		if c == nil || c.kind != aDate || c.distinct == 1 {
			continue
		}
		named := namesOfInsertion.MatchString(path)
		if c.span > longestSpan && !named {
			continue
		}
		if named {
			likelihood[c] += 2
		}
		if math.Abs(c.trend(docs)) >= follows {
			likelihood[c]++
		}
		dates = append(dates, c)
	}
	slices.SortStableFunc(dates, func(a, b *clock) int {
		return cmp.Or(cmp.Compare(likelihood[b], likelihood[a]), cmp.Compare(b.distinct, a.distinct))
	})
	return dates
}

// pathsOf lists the paths of the first few documents. A field that nearly all have is among them.
func pathsOf(docs []bson.Raw) (paths []string) {
	const fewDocuments, mostPaths, deepest = 5, 500, 4
	var visit func(doc bson.Raw, prefix string, depth int)
	visit = func(doc bson.Raw, prefix string, depth int) {
		for name, v := range rawbson.Elements(doc) {
			switch path := prefix + string(name); {
			case len(paths) == mostPaths:
				return
			case bytes.ContainsRune(name, '.'): // no path leads to it
			case v.Type == bson.TypeEmbeddedDocument && depth < deepest:
				visit(v.Value, path+".", depth+1)
			case !slices.Contains(paths, path):
				paths = append(paths, path)
			}
		}
	}
	for _, doc := range docs[:min(len(docs), fewDocuments)] {
		visit(doc, "", 1)
	}
	return paths
}
