package workload

import (
	"fmt"
	"slices"

	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/shardkey"
)

// An Uncertainty is a question about a key that the input leaves open, and that decides whether it is good.
type Uncertainty struct {
	Topic  Topic  `json:"topic"`
	Reason string `json:"reason"`
	Remedy string `json:"remedy"`
}

const (
	nameTheOrder = "Name the field that gives the order of insertion with --order-by, " +
		"or give --order-by '$natural' if the file is in that order."
	sampleAllOfIt  = "Take the sample from the collection's whole life."
	takeMoreSample = "Take a larger sample."
)

// Uncertainties returns what the documents cannot tell of how a key spreads inserts over so many shards.
func (p *Prepared) Uncertainties(key shardkey.Pattern, shards int) (open []Uncertainty) {
	const (
		// With this many values for each shard, a key's first fields spread inserts whatever follows them.
		enoughValuesPerShard = 4
		fewTurns             = 8
	)
	values := 1
	for _, f := range key.Fields() {
		if values >= enoughValuesPerShard*shards || f.Path == "_id" && p.idsMadeUp {
			break
		}
		switch trend := p.order.Field(f.Path); {
		case trend.Values == 1:
			open = append(open, Uncertainty{OnSpan, fmt.Sprintf(
				"%s never changes in these documents%s. If it moves on with time, as a month does, "+
					"each new value starts on one shard.",
				f.Path, p.overSpan()), sampleAllOfIt})
		case f.Hashed && trend.MayTakeTurns:
			open = append(open, Uncertainty{OnOrder, fmt.Sprintf(
				"The values of %s may come one at a time, which makes a hotspot even under a hash, "+
					"and the order of insertion is not known.",
				f.Path), nameTheOrder})
		case !f.Hashed && trend.MayRise:
			open = append(open, Uncertainty{OnOrder, fmt.Sprintf(
				"%s may rise with time, which makes a hotspot, and the documents' order cannot show whether it does.",
				f.Path), nameTheOrder})
		case trend.InTurn && trend.Values < fewTurns && p.order.Known():
			open = append(open, Uncertainty{OnSpan, fmt.Sprintf(
				"%s moves on with time, but has only %d values in these documents%s. Each new one starts on one shard.",
				f.Path, trend.Values, p.overSpan()), sampleAllOfIt})
		default:
			values *= trend.Values
			continue
		}
		break
	}
	return open
}

func (p *Prepared) overSpan() string {
	if first, last, ok := p.order.Span(); ok {
		return ", which cover " + prose.Roughly(last.Sub(first))
	}
	return ""
}

// uncertainties keeps those that the outcome has not made moot.
func (l *load) uncertainties(o *Outcome) []Uncertainty {
	var open []Uncertainty
	if l.prepared != nil && len(o.Shards) > 1 {
		open = l.prepared.Uncertainties(l.Key, len(o.Shards))
	}
	var fullest int64
	for _, s := range o.Shards {
		fullest = max(fullest, s.Documents)
	}
	// A shard that ends with most of the documents takes most of the inserts in any order.
	inAnyOrder := isHot(prose.Ratio(fullest, o.Documents), len(o.Shards))
	risesForSure := l.prepared != nil && l.prepared.idsMadeUp && l.Key.Fields()[0].Path == "_id"
	onOrder := slices.ContainsFunc(open, func(u Uncertainty) bool { return u.Topic == OnOrder })
	switch {
	case !o.Hotspot:
	case inAnyOrder || risesForSure || l.order.Known() && !onOrder:
		open = nil
	case !onOrder:
		open = []Uncertainty{{OnOrder, "The order of insertion is not known, and the key makes a hotspot in some " +
			"orders.", nameTheOrder}}
	}
	if l.scale() > 1 && l.tooFewToProbe() && l.Key.HashedField() != 0 {
		open = append(open, Uncertainty{OnSize, "So few documents say little of the order in which keys arrive.",
			takeMoreSample})
	}
	if l.oversizedByShortSpan(o) {
		open = append(open, Uncertainty{OnValues, fmt.Sprintf(
			"Values such as %s are too big to move if all %s came in the time of these documents%s. "+
				"Over a year they would not be.",
			prose.Abridged(o.Oversized[0].Value), bytesize.Format(l.Size), l.prepared.overSpan()),
			sampleAllOfIt + " If it keeps no more than this, say so with --keep."})
	}
	return open
}

// oversizedByShortSpan reports whether values are too big only because the size was packed into a few days.
// A sample of a collection's first or last days looks just like one of a young collection.
func (l *load) oversizedByShortSpan(o *Outcome) bool {
	const month, year = 31 * day, 365 * day
	p := l.prepared
	if p == nil || len(o.Oversized) == 0 || p.data.Live || p.Retain > 0 || l.Size <= 2*p.Whole.Bytes {
		return false
	}
	first, last, timed := p.order.Span()
	span := last.Sub(first)
	overAYear := float64(o.Oversized[0].Bytes) * float64(span) / float64(year)
	return timed && span < month && overAYear < float64(o.ChunkSize) &&
		slices.ContainsFunc(l.Key.Fields(), func(f shardkey.Field) bool { return p.order.Field(f.Path).InTurn })
}

// HotspotInDoubt reports whether the hotspot may come only from an order of insertion that was guessed.
func (o *Outcome) HotspotInDoubt() bool {
	return o.Hotspot && slices.ContainsFunc(o.CannotTell, func(u Uncertainty) bool { return u.Topic == OnOrder })
}
