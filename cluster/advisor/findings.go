package advisor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/keystats"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

const (
	// A key scatters the main queries if more than this share of them goes to every shard.
	mostQueries = 0.5
	// A value explains a hotspot if it has more than this share of the documents.
	mostDocuments = 0.5
	// A value is worth a warning if it fills a chunk within this many times the size, and was seen this often.
	growthAhead    = 4
	oftenSeen      = 20
	valuesPerShard = 4
	// The share of the documents that may lack a field, and of the writes that may lack the key, before it matters.
	oftenMissing = 0.05
	manyWrites   = 0.25
)

// examine adds the findings on a key that can be used. The gravest come first, and later ones may depend on them.
func (s *study) examine(c *Candidate) {
	c.Findings = []Finding{}
	look := func(checks ...func(*Candidate) Finding) {
		for _, check := range checks {
			if f := check(c); f.Kind != "" {
				c.Findings = append(c.Findings, f)
			}
		}
	}
	look(s.hotspot, s.jumbo, s.restlessness, s.scatter, s.queryHotspot, s.refusals)
	c.Findings = append(c.Findings, s.openQuestions(c)...)
	look(s.smallness, s.pastHotspot, s.unevenness, s.fewValues)
	look(s.keyUpdates, s.unkeyedWrites, s.missingValues, s.hashedFloats, s.missingIndex)
	look(s.evenness, s.targeting)
}

func (s *study) evenShare() float64 { return 1 / float64(len(s.shards)) }

// showsSpread is false where a simulation could not have told one key's spread from another's.
func showsSpread(o *workload.Outcome) bool { return o != nil && !o.TooSmall && len(o.Shards) > 1 }

const manyValuesFirst = "Begin the key with a field that has many values in use at any moment."

func (s *study) hotspot(c *Candidate) Finding {
	trend, first := c.KeyCharacteristics.Monotonicity, c.Key.Fields()[0].Path
	monotonic := trend.Type == shardkey.Monotonic
	var hot bool
	switch {
	case showsSpread(c.Outcome):
		hot = c.Outcome.Hotspot && !c.Outcome.HotspotInDoubt()
	case first == idPath && rawbson.Lookup(s.Data.Docs[0], idPath).IsZero(): // it was made up to rise
		hot = monotonic
	default:
		hot = monotonic && s.prepared.OrderKnown()
	}
	if !hot {
		return Finding{}
	}
	f := Finding{Kind: Hotspot, Grade: Poor, Cure: manyValuesFirst}
	if showsSpread(c.Outcome) {
		f.Evidence = fmt.Sprintf("One shard at a time takes %s of the inserts, where an even share is %s. ",
			prose.Percent(c.Outcome.BusiestShare), prose.Percent(s.evenShare()))
	}
	// Equal keys count as being in order, so one value that fills most of the file passes for a rising key.
	if top, share := commonest(c); share > mostDocuments && top.Frequency > 1 {
		f.Evidence += fmt.Sprintf("%s of the documents have %s, and one value lives on one shard.",
			prose.Percent(share), prose.Abridged(top.String()))
	} else if monotonic {
		f.Evidence += fmt.Sprintf("The key follows the order of insertion (correlation %.2f), "+
			"so new documents land in the chunk at its end.", *trend.Correlation)
		f.Cure = fmt.Sprintf("Put a field with many values before %s, or hash it and give up targeted ranges.", first)
	} else if latest, share := s.latestValue(first); share > mostDocuments {
		f.Evidence += fmt.Sprintf("%s of the latest documents have %s.", prose.Percent(share), prose.Abridged(latest))
		f.Cure = cureOfBusyValue(c.Key)
	} else if c.Key.HashedField() == 0 {
		f.Evidence += fmt.Sprintf("The values of %s come one after another, and a hash does not part equal values.",
			first)
	}
	f.Evidence = strings.TrimSpace(f.Evidence)
	return f
}

// cureOfBusyValue is for a key whose first field has one value in most new documents.
func cureOfBusyValue(key shardkey.Pattern) string {
	switch key.HashedField() {
	case 0:
		return manyValuesFirst + " A hash does not part equal values."
	case 1:
		return "The key can spread that value, but the balancer gives away a shard's lowest ranges first, " +
			"and has not reached it. Split and move its range by hand when such a value arrives."
	}
	return fmt.Sprintf("Follow %s with a field that does not rise, such as a hashed _id.", key.Fields()[0].Path)
}

// latestValue returns the commonest value of a field among the last documents, and its share of them.
func (s *study) latestValue(path string) (value string, share float64) {
	const fewest = 50
	latest := s.docs[max(len(s.docs)-max(fewest, len(s.docs)/200), 0):]
	field, _ := shardkey.FromDocument(bson.D{{Key: path, Value: 1}}) // the path is a key's
	census, _ := keystats.Take(field, latest)                        // and holds no array
	top := census.Characteristics().MostCommonValues[0]
	return top.String(), float64(top.Frequency) / float64(len(latest))
}

// commonest returns the key's commonest value, and its share of the documents.
func commonest(c *Candidate) (shardkey.CommonValue, float64) {
	top := c.KeyCharacteristics.MostCommonValues[0]
	return top, float64(top.Frequency) / float64(c.KeyCharacteristics.NumDocsSampled)
}

func onValues(u workload.Uncertainty) bool { return u.Topic == workload.OnValues }

func (s *study) jumbo(c *Candidate) Finding {
	o := c.Outcome
	if o == nil || len(o.Oversized) == 0 || slices.ContainsFunc(o.CannotTell, onValues) {
		return Finding{}
	}
	var bytes int64
	for _, v := range o.Oversized {
		bytes += v.Bytes
	}
	largest := o.Oversized[max(slices.IndexFunc(o.Oversized, func(v workload.OversizedValue) bool { return v.InSample > 0 }), 0)]
	values := "one value, with %s of the data, is"
	if len(o.Oversized) > 1 {
		values = humanize.Comma(int64(len(o.Oversized))) + " values, with %s of the data, are"
	}
	return Finding{JumboProne, Poor,
		fmt.Sprintf("At %s, %s too big to move and cannot be split; chunks flagged jumbo: %d. The largest, %s, "+
			"takes %s, and is too big once the collection reaches %s.",
			bytesize.Format(o.Bytes), fmt.Sprintf(values, prose.Percent(float64(bytes)/float64(o.Bytes))), len(o.Jumbo),
			prose.Abridged(largest.Value), bytesize.Format(largest.Bytes), bytesize.Format(largest.TooBigAt)),
		refinement(c.Key)}
}

func (s *study) restlessness(c *Candidate) Finding {
	if c.Outcome == nil || c.Outcome.Unsettled == "" {
		return Finding{}
	}
	return Finding{NeverSettles, Poor, c.Outcome.Unsettled, refinement(c.Key)}
}

func refinement(key shardkey.Pattern) string {
	cure := fmt.Sprintf("Add a field that tells such documents apart, as in %s, _id: 1}.",
		strings.TrimSuffix(key.String(), "}"))
	if key.HashedField() >= 0 {
		cure += " Hashing does not: equal values have equal hashes."
	}
	return cure
}

func (s *study) shares(c *Candidate) string {
	text := fmt.Sprintf("The busiest shard takes %s of the inserts and the idlest %s, where an even share is %s. "+
		"The fullest holds %s of the data.",
		prose.Percent(c.Score.Inserts), prose.Percent(slices.Min(c.Outcome.InsertShares)), prose.Percent(s.evenShare()),
		prose.Percent(c.Score.Data))
	if s.wasQuick(c.Outcome) {
		return text
	}
	return text + fmt.Sprintf(" The balancer moved %s.", bytesize.Format(c.Outcome.Migrated.Bytes))
}

func (s *study) unevenness(c *Candidate) Finding {
	if !showsSpread(c.Outcome) || !c.Outcome.Uneven() || c.Outcome.Hotspot {
		return Finding{}
	}
	cure := "Follow the key's busiest values with a field that does not rise, such as a hashed _id."
	switch {
	case len(s.Zones) > 0:
		cure = "Give each zone shards in proportion to its data."
	case c.Has(JumboProne):
		cure = "The balancer cannot even out values that it cannot move; cure those first."
	}
	return Finding{Uneven, NeedsCare, s.shares(c), cure}
}

func (s *study) smallness(c *Candidate) Finding {
	if c.Outcome == nil || !c.Outcome.TooSmall {
		return Finding{}
	}
	return Finding{Untried, NeedsCare,
		fmt.Sprintf("%s is too little for the balancer to spread over %d shards with chunks of %s.",
			bytesize.Format(c.Outcome.Bytes), len(s.shards), bytesize.Format(c.Outcome.ChunkSize)),
		"Give the size that the collection will grow to, with --grow-to."}
}

func (s *study) evenness(c *Candidate) Finding {
	if !showsSpread(c.Outcome) || c.Outcome.Uneven() || c.Outcome.Hotspot || c.Has(CannotTell) {
		return Finding{}
	}
	return Finding{Kind: Spreads, Grade: Good, Evidence: s.shares(c)}
}
