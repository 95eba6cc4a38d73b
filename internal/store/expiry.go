package store

import (
	"math"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/bounds"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/match"
)

// Expires reports whether the index deletes documents. MongoDB takes a TTL on any kind,
// but acts only on a ranged one's.
func (s IndexSpec) Expires() bool { return s.ExpireAfterSeconds != nil && s.Kind() == RangedIndex }

func (s IndexSpec) lifetime() time.Duration {
	return time.Duration(*s.ExpireAfterSeconds) * time.Second
}

// Expired returns a query for each TTL index, which finds the documents whose time is up.
func (c *Collection) Expired(now time.Time) (queries []Query) {
	for _, ix := range c.indexes {
		if ix.spec.Expires() {
			tooOld := bson.D{{Key: "$lte", Value: now.Add(-ix.spec.lifetime())}}
			filter, _ := match.FilterOf(bson.D{{Key: ix.fields[0].path, Value: tooOld}}, nil) // an index's path is valid
			queries = append(queries, Query{Filter: filter, through: ix})
		}
	}
	return queries
}

// NextExpiry returns when the time of the next document is up, if that is before the limit, and otherwise the limit.
func (c *Collection) NextExpiry(limit time.Time) time.Time {
	for _, ix := range c.indexes {
		if !ix.spec.Expires() {
			continue
		}
		if oldest := c.oldestDate(ix); oldest < limit.Add(-ix.spec.lifetime()).UnixMilli() {
			limit = time.UnixMilli(oldest).Add(ix.spec.lifetime())
		}
	}
	return limit
}

// oldestDate returns the lowest date in an index of one field, in milliseconds, or else the highest that there can be.
func (c *Collection) oldestDate(ix *index) int64 {
	oldest := int64(math.MaxInt64)
	f := ix.fields[0]
	dates := spanOf(f, *bounds.Bracket(bson.TypeDateTime))
	ix.tree.walk(bound{key: dates.from}, bound{key: dates.to}, f.descending, func(pg *page, i int) bool {
		values, _ := fieldpath.IndexValues(c.Document(pg.slots[i].record), f.path)
		for _, v := range values {
			if date, isDate := v.DateTimeOK(); isDate {
				oldest = min(oldest, date)
			}
		}
		return false
	})
	return oldest
}
