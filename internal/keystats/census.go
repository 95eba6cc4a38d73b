package keystats

import (
	"bytes"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/keysort"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// MongoDB's defaults.
const (
	CommonValues = 5   // how many are listed
	monotonicAt  = 0.7 // the least correlation, up or down
)

// A Census is some documents in the order of a key.
type Census struct {
	key   shardkey.Pattern
	docs  []bson.Raw
	order *keysort.Order
}

// Take sorts valid documents, which are in order of insertion. It fails if there are none,
// or if one has an array where the key needs a value.
func Take(key shardkey.Pattern, docs []bson.Raw) (*Census, error) {
	switch {
	case key.IsZero():
		return nil, mongoerr.New(mongoerr.BadValue, "the shard key is empty; make one with shardkey.Parse")
	case len(docs) == 0:
		return nil, mongoerr.New(mongoerr.IllegalOperation, "there are no documents to analyze a key on")
	}
	order, err := keysort.Sort(len(docs), func(dst []byte, i int) ([]byte, error) {
		dst, err := key.AppendKey(dst, docs[i])
		if err != nil {
			err = fmt.Errorf("document %d: %w", i+1, err)
		}
		return dst, err
	})
	if err != nil {
		return nil, err
	}
	return &Census{key, docs, order}, nil
}

// CheckPresent refuses a key's field that no document has. MongoDB would take it as null throughout,
// but it is surely a slip.
func CheckPresent(docs []bson.Raw, path string) error {
	steps := strings.Split(path, ".")
	if slices.ContainsFunc(docs, func(doc bson.Raw) bool { return !rawbson.Follow(doc, steps).IsZero() }) {
		return nil
	}
	return mongoerr.New(mongoerr.ShardKeyNotFound, "no document has the key's field %q; the first has %s",
		path, prose.FirstFew(rawbson.Names(docs[0]), 20))
}

// A value is the places in the key's order of documents that have the same key.
type value struct{ from, count int }

// values gives each distinct value, in key order.
func (c *Census) values() iter.Seq[value] {
	return func(yield func(value) bool) {
		from := 0
		for to := 1; to <= len(c.docs); to++ {
			if to == len(c.docs) || !c.order.Repeats(to) {
				if !yield(value{from, to - from}) {
					return
				}
				from = to
			}
		}
	}
}

func (c *Census) docAt(place int) bson.Raw { return c.docs[c.order.Item(place)] }

// Characteristics describes the documents as a whole collection, without a unique index.
// Of values that are equally common, the lowest come first.
func (c *Census) Characteristics() shardkey.Characteristics {
	n := int64(len(c.docs))
	result := shardkey.Characteristics{NumDocsTotal: n, NumDocsSampled: n, Monotonicity: c.Monotonicity()}
	for _, doc := range c.docs {
		result.AvgDocSizeBytes += int64(len(doc))
	}
	result.AvgDocSizeBytes /= n

	var commonest []value
	for value := range c.values() {
		result.NumDistinctValues++
		place := len(commonest)
		for place > 0 && commonest[place-1].count < value.count {
			place--
		}
		if place < CommonValues {
			commonest = slices.Insert(commonest[:min(len(commonest), CommonValues-1)], place, value)
		}
	}
	plain := AsIndexed(c.key, nil)
	for _, value := range commonest {
		key, _ := plain.KeyOf(c.docAt(value.from)) // Take has seen that it has one
		result.MostCommonValues = append(result.MostCommonValues,
			shardkey.CommonValue{Value: key.Document(), Frequency: int64(value.count)})
	}
	return result
}

// Monotonicity correlates the documents' places in the key's order with their places in the order of insertion.
func (c *Census) Monotonicity() shardkey.Monotonicity {
	if c.key.HashedField() >= 0 {
		return MonotonicityOfHashed(c.key)
	}
	if bytes.Equal(c.order.Key(0), c.order.Key(len(c.docs)-1)) {
		return shardkey.Monotonicity{Correlation: new(0.0), Type: shardkey.NotMonotonic}
	}
	// Both are the numbers 0 to n-1 in some order, so Pearson's coefficient is Spearman's.
	var squares float64
	for place := range c.docs {
		gap := int64(place) - int64(c.order.Item(place))
		squares += float64(gap * gap)
	}
	n := float64(len(c.docs))
	correlation := math.Round((1-6*squares/((n-1)*n*(n+1)))*precision) / precision
	if math.Abs(correlation) >= monotonicAt {
		return shardkey.Monotonicity{Correlation: &correlation, Type: shardkey.Monotonic}
	}
	return shardkey.Monotonicity{Correlation: &correlation, Type: shardkey.NotMonotonic}
}

// MonotonicityOfHashed is what MongoDB says of a key with a hashed field, without looking at documents.
func MonotonicityOfHashed(key shardkey.Pattern) shardkey.Monotonicity {
	if key.HashedField() > 0 {
		return shardkey.Monotonicity{Type: shardkey.UnknownTrend}
	}
	return shardkey.Monotonicity{Correlation: new(0.0), Type: shardkey.NotMonotonic}
}

// MongoDB gives ten decimal places.
const precision = 1e10

// Cuts returns the keys that part the documents into so many ranges of equal count.
// There are fewer where one value spans several of those places.
func (c *Census) Cuts(ranges int) []shardkey.Key {
	var cuts []shardkey.Key
	for i := 1; i < ranges; i++ {
		place := int64(i) * int64(len(c.docs)) / int64(ranges)
		key, _ := c.key.KeyOf(c.docAt(int(place))) // Take has seen that it has one
		if !key.IsMin() && !key.IsMax() {
			cuts = append(cuts, key)
		}
	}
	return slices.CompactFunc(cuts, func(a, b shardkey.Key) bool { return a.Compare(b) == 0 })
}

// Thin returns n of the documents, evenly spaced and in order, or all if there are no more.
func Thin(docs []bson.Raw, n int) []bson.Raw {
	if n >= len(docs) {
		return docs
	}
	kept := make([]bson.Raw, n)
	for i := range kept {
		// A place that varies within each stretch keeps step with no cycle in the data.
		from, to := int64(i)*int64(len(docs))/int64(n), int64(i+1)*int64(len(docs))/int64(n)
		kept[i] = docs[from+int64((uint64(i)*0x9E3779B97F4A7C15>>32)*uint64(to-from)>>32)]
	}
	return kept
}
