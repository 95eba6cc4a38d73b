package workload

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/sample"
)

// outcome measures the collection at rest.
func (l *load) outcome(ctx context.Context) (*Outcome, error) {
	c := l.collection.Cluster()
	plan, err := c.BalancerCollectionStatus(l.collection.FullName())
	if err != nil {
		return nil, err
	}
	o := &Outcome{
		Namespace:    l.collection.Namespace(),
		Key:          l.Key,
		Version:      l.options.Version,
		ChunkSize:    l.chunkSize,
		Sample:       len(l.Docs),
		Scale:        l.scale(),
		Rate:         l.Rate,
		Loading:      l.loading,
		Settling:     c.Now().Sub(l.began) - l.loading,
		Distribution: l.collection.Distribution(),
		Stays:        plan.Stays,
		Oversized:    l.oversized(),
		Windows:      l.windows,
		Doubts:       []string{},
		History:      l.recorder.History(),
		Collection:   l.collection,
	}
	if o.Jumbo, err = l.jumbo(); err != nil {
		return nil, err
	}
	if l.prepared != nil {
		o.Assumptions = slices.Clone(l.prepared.Assumptions)
	}
	o.Spreading, o.Unsettled = l.spreading, l.whyUnsettled()
	o.Imbalance = o.Spread().Imbalance
	l.measureExpiry(o)
	l.measureInserts(o)
	o.CannotTell = l.uncertainties(o)
	l.addDoubts(o)
	if err := l.routeQueries(ctx, o); err != nil {
		return nil, err
	}
	o.Conclusion, o.Remedy = o.conclude(), o.remedy()
	if l.Brief {
		o.Collection = nil
		o.History.Intervals[len(o.History.Intervals)-1].thin(briefChunks)
	}
	return o, nil
}

func (l *load) addDoubts(o *Outcome) {
	if l.model == nil {
		return
	}
	for _, doubt := range l.model.Doubts() {
		if doubt.Decisive {
			o.CannotTell = append(o.CannotTell, Uncertainty{OnValues, doubt.Text, takeMoreSample})
		} else {
			o.Doubts = append(o.Doubts, doubt.Text)
		}
	}
}

func (l *load) measureInserts(o *Outcome) {
	present := l.prober.present()
	o.InsertShares, o.presentInserts = l.prober.shares(present), len(present)
	o.BusiestShare = l.prober.momentary(present)
	if l.tooFewToProbe() {
		o.BusiestShare = o.Windows[len(o.Windows)-1].Share
	}
	o.TooSmall = o.Bytes < EnoughToBalance(len(o.Shards), o.ChunkSize) && o.anyShardEmptyAtHalfway()
	o.Hotspot = !o.TooSmall && isHot(o.BusiestShare, len(o.Shards))
}

// PastHotspot returns the last window of the load's later half in which one shard took most
// of the inserts, if there is one and the present shows no hotspot.
func (o *Outcome) PastHotspot() (Window, bool) {
	for _, w := range slices.Backward(o.Windows[len(o.Windows)/2:]) {
		if !o.Hotspot && !o.TooSmall && isHot(w.Momentary, len(o.Shards)) {
			return w, true
		}
	}
	return Window{}, false
}

func (l *load) measureExpiry(o *Outcome) {
	if l.Retain == 0 || o.Bytes == l.total.Bytes {
		return
	}
	o.Expired = l.total.Sub(chunk.Size{Documents: o.Documents, Bytes: o.Bytes})
	for _, size := range l.collection.ChunkSizes() {
		if size.Documents == 0 {
			o.EmptyChunks++
		}
	}
}

// whyUnsettled names the usual cause. MongoDB sizes a migration by counting documents, but balances bytes.
// So it moves a value with a few huge documents, finds the recipient too full, and moves it again.
func (l *load) whyUnsettled() string {
	if l.unsettled == nil {
		return ""
	}
	bytes, heaviest := map[string]int64{}, l.Docs[0]
	var key []byte
	var most int64
	for _, doc := range l.Docs {
		key, _ = l.Key.AppendKey(key[:0], doc) // admit has checked it
		bytes[string(key)] += int64(len(doc))
		if bytes[string(key)] > most {
			heaviest, most = doc, bytes[string(key)]
		}
	}
	if size := int64(float64(most) * l.scale()); size > l.options.ChunkSize {
		return fmt.Sprintf("The balancer never rests. The documents with %s are few enough to move, but take %s, "+
			"so they leave each shard that receives them too full.",
			prose.Abridged(sample.Unhashed(l.Key, heaviest)), bytesize.Format(size))
	}
	return fmt.Sprintf("The balancer never rests: %v.", l.unsettled)
}

// EnoughToBalance is a collection size at which the balancer has had cause to use every shard for
// some time. It waits for a gap of three chunk sizes, and inserts are judged from halfway on.
func EnoughToBalance(shards int, chunkSize int64) int64 { return 2 * int64(shards+2) * chunkSize }

func (o *Outcome) evenShare() float64 { return 1 / float64(len(o.Shards)) }

// anyShardEmptyAtHalfway is false where hashing or pre-splits gave every shard a chunk from the start.
func (o *Outcome) anyShardEmptyAtHalfway() bool {
	for _, in := range o.History.Intervals {
		if 2*in.Size().Bytes >= o.Bytes {
			return slices.ContainsFunc(in.Shards, func(s ShardInterval) bool { return s.Chunks == 0 })
		}
	}
	return false
}

// MarshalJSON adds the counts "jumbo" and "oversized", and gives the times in seconds.
func (o *Outcome) MarshalJSON() ([]byte, error) {
	type fields Outcome
	return json.Marshal(struct {
		*fields
		Jumbo     int     `json:"jumbo"`
		Oversized int     `json:"oversized"`
		Loading   float64 `json:"loadingSeconds"`
		Settling  float64 `json:"settlingSeconds"`
		Spreading float64 `json:"spreadingSeconds,omitempty"`
	}{(*fields)(o), len(o.Jumbo), len(o.Oversized), o.Loading.Seconds(), o.Settling.Seconds(), o.Spreading.Seconds()})
}
