package workload

import (
	"slices"
	"strings"
	"time"

	"github.com/shardarium/shardarium/internal/arrival"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/keystats"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A collection whose span is within this factor of its documents' lifetime has stopped growing.
const steadyState = 1.25

// settleRetention turns the documents' lifetime into the bytes that the collection retains.
func (p *Prepared) settleRetention(keep time.Duration) error {
	first, last, timed := p.order.Span()
	source := "as asked"
	if keep > 0 && !timed {
		return mongoerr.New(mongoerr.BadValue, "documents cannot be deleted by age, "+
			"since no field tells when they were inserted; name a date to order them by")
	}
	if field, after, hasTTL := p.data.TTL(); keep == 0 && hasTTL {
		source = "by the TTL index on " + field
		keep = p.lifetime(field, after)
		if keep <= 0 {
			p.assume(OnRetention, "The TTL index on %s is left out, since the documents do not show how long most "+
				"of them live.", field)
		}
	}
	if keep <= 0 {
		return nil
	}
	end := max(p.Size, p.GrowTo)
	lifetimes := float64(last.Sub(first)) / float64(keep)
	switch {
	case lifetimes > steadyState:
		p.Retain = max(int64(p.shareSince(last.Add(-keep))*float64(end)), 1)
	case lifetimes*float64(end)/float64(p.Size) > 1/steadyState:
		// What has expired is not in the file. A second lifetime shows the chunks that expiry empties.
		p.Retain, p.GrowTo = end, 2*end
	default:
		p.assume(OnRetention, "Documents expire after %s, %s, and none gets so old in this run.",
			prose.Roughly(keep), source)
		return nil
	}
	p.assume(OnRetention, "Documents expire after %s, %s. Of %s inserted, the newest %s remain.",
		prose.Roughly(keep), source, bytesize.Format(max(p.Size, p.GrowTo)), bytesize.Format(p.Retain))
	return nil
}

// lifetime returns how long the typical document lives under a TTL index, or 0 if most never expire.
// The index's date need not be that of the insert: it may be when the document is to go.
func (p *Prepared) lifetime(field string, after time.Duration) time.Duration {
	const surveyed = 1000
	docs, steps := keystats.Thin(p.Docs, surveyed), strings.Split(field, ".")
	var lifetimes []time.Duration
	for _, doc := range docs {
		inserted, timed := p.order.InsertedAt(doc)
		value := rawbson.Follow(doc, steps)
		_, isDate := value.DateTimeOK()
		if date, ok := arrival.TimeOf(value); timed && ok && (isDate || field == "_id") {
			lifetimes = append(lifetimes, date.Add(after).Sub(inserted))
		}
	}
	if 2*len(lifetimes) <= len(docs) {
		return 0
	}
	slices.Sort(lifetimes)
	return lifetimes[len(lifetimes)/2]
}

// shareSince returns the part of the documents' bytes that was inserted after some time.
func (p *Prepared) shareSince(cutoff time.Time) float64 {
	var since, all int64
	for _, doc := range p.Docs {
		if inserted, ok := p.order.InsertedAt(doc); ok {
			all += int64(len(doc))
			if inserted.After(cutoff) {
				since += int64(len(doc))
			}
		}
	}
	return prose.Ratio(since, all)
}
