package workload

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/arrival"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/keystats"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/shardkey"
)

// A Scope says what collection a [Dataset] stands for. The zero value takes the dataset as the whole of it.
type Scope struct {
	// OrderBy is the field that gives the order of insertion, or "$natural" for the dataset's own order.
	// By default the order is recovered from _id, or from a date that the dataset follows.
	OrderBy string
	// Size makes the dataset a sample of a collection that has so many bytes now, over the same span of time.
	Size int64
	// GrowTo lets the collection run on into the future, until so many bytes have been inserted.
	GrowTo int64
	// DefaultGrowTo applies if there is neither a Size nor a GrowTo, and the dataset is smaller.
	DefaultGrowTo int64
	// Keep deletes documents at this age. The default is that of the dataset's TTL index, if it has one.
	Keep time.Duration
}

// A Prepared is a dataset that is ready to be simulated under any key.
type Prepared struct {
	// Docs are in order of insertion, and each has an _id of its own.
	Docs []bson.Raw
	// Whole is the size of the file or the live collection, with any _ids that were added.
	Whole chunk.Size
	// Size, GrowTo and Retain are those of a [Simulation].
	Size, GrowTo, Retain int64
	// Assumptions say how the dataset was understood. Notes are lesser remarks.
	Assumptions []Assumption
	Notes       []string

	data      *Dataset
	order     *arrival.Order
	idsMadeUp bool
}

// An Assumption is something that a result rests on, in a sentence or two.
type Assumption struct {
	Topic Topic  `json:"topic"`
	Text  string `json:"text"`
}

// A Topic is what an [Assumption] or an [Uncertainty] is about.
type Topic string

// The topics.
const (
	OnOrder     Topic = "order"
	OnSpan      Topic = "span"
	OnSize      Topic = "size"
	OnValues    Topic = "values"
	OnRetention Topic = "retention"
	OnQueries   Topic = "queries"
)

// Prepare checks the documents, puts them in order of insertion, and settles what they stand for.
// It leaves the dataset as it is.
func (d *Dataset) Prepare(ctx context.Context, scope Scope) (*Prepared, error) {
	if len(d.Docs) == 0 {
		return nil, errNoDocuments
	}
	if scope.Size < 0 || scope.GrowTo < 0 || scope.Keep < 0 {
		return nil, mongoerr.New(mongoerr.BadValue, "neither a size nor the time to keep documents can be negative")
	}
	if err := d.Validate(); err != nil {
		return nil, err
	}
	docs, err := withoutCopies(d.Docs)
	if err != nil {
		return nil, err
	}
	p := &Prepared{data: d}
	if copies := len(d.Docs) - len(docs); copies > 0 {
		p.Notes = append(p.Notes, fmt.Sprintf("Left out %s that repeat another exactly, as $sample's may.",
			prose.Count(copies, "document")))
	}
	if p.order, err = arrival.Recover(docs, scope.OrderBy); err != nil {
		return nil, err
	}
	consecutive := p.order.Consecutive()
	p.addIDs()
	if err := p.settleSize(scope); err != nil {
		return nil, err
	}
	p.assume(OnOrder, "%s", p.order.Text)
	p.describeSpan()
	p.describeSize(scope, consecutive)
	if err := p.settleRetention(scope.Keep); err != nil {
		return nil, err
	}
	return p, ctx.Err()
}

// Simulation returns one of the prepared documents under a key.
// Its outcome has the assumptions, and says what the documents cannot tell.
func (p *Prepared) Simulation(key shardkey.Pattern) Simulation {
	return Simulation{
		Docs: p.Docs, Key: key, Namespace: p.data.Namespace,
		Size: p.Size, GrowTo: p.GrowTo, Retain: p.Retain,
		prepared: p,
	}
}

// Thinned returns the same collection, with an even sample of n of the documents standing for it.
func (p *Prepared) Thinned(n int) *Prepared {
	thinned, order := *p, *p.order
	thinned.Docs = nil
	var packed arena // side by side they stay in the processor's cache, from one key to the next
	for _, doc := range keystats.Thin(p.Docs, max(n, 1)) {
		thinned.Docs = append(thinned.Docs, packed.copy(doc))
	}
	order.Docs = thinned.Docs
	thinned.order = &order
	return &thinned
}

// OrderKnown reports whether the order of Docs rests on evidence.
func (p *Prepared) OrderKnown() bool { return p.order.Known() }

func (p *Prepared) assume(topic Topic, format string, args ...any) {
	p.Assumptions = append(p.Assumptions, Assumption{topic, fmt.Sprintf(format, args...)})
}

// addIDs comes after the ordering, since made-up _ids would only repeat the file's order.
func (p *Prepared) addIDs() {
	before := sizeOf(p.order.Docs)
	p.Docs = withIDs(p.order.Docs)
	p.order.Docs, p.Whole = p.Docs, sizeOf(p.Docs)
	added := p.Whole.Bytes - before.Bytes
	p.idsMadeUp = added > 0
	if p.idsMadeUp {
		p.Notes = append(p.Notes, "Documents without an _id were given a rising ObjectId, as a driver would.")
	}
	if d := p.data; d.Sampled() {
		p.Whole = chunk.Size{
			Documents: d.Documents,
			Bytes:     max(d.Bytes, before.Bytes) + added*d.Documents/before.Documents,
		}
	}
}

func (p *Prepared) settleSize(scope Scope) error {
	p.Size, p.GrowTo = cmp.Or(scope.Size, p.Whole.Bytes), scope.GrowTo
	if scope.Size == 0 && scope.GrowTo == 0 && scope.DefaultGrowTo > p.Size {
		p.GrowTo = scope.DefaultGrowTo
	}
	return checkSizes(sizeOf(p.Docs).Bytes, p.Size, p.GrowTo)
}

func checkSizes(own, size, growTo int64) error {
	switch {
	case size < own:
		return mongoerr.New(mongoerr.BadValue, "the documents take %s, so they cannot stand for %s; "+
			"give a larger size, or none",
			bytesize.Format(own), bytesize.Format(size))
	case growTo != 0 && growTo < size:
		return mongoerr.New(mongoerr.BadValue, "the collection has %s already, so it cannot grow to %s; "+
			"give a larger size, or none",
			bytesize.Format(size), bytesize.Format(growTo))
	}
	return nil
}

func (p *Prepared) describeSpan() {
	first, last, ok := p.order.Span()
	if !ok {
		p.assume(OnSpan, "No date tells what span of time the documents cover. "+
			"The last of them are taken as the present.")
		return
	}
	layout := time.DateOnly
	if last.Sub(first) < 2*day {
		layout = time.DateTime
	}
	p.assume(OnSpan, "The documents cover %s, from %s to %s. Nothing before or after shows, "+
		"and the last of them are taken as the present.",
		prose.Roughly(last.Sub(first)), first.Format(layout), last.Format(layout))
}

func (p *Prepared) describeSize(scope Scope, consecutive bool) {
	count, size := prose.Count(len(p.Docs), "document"), bytesize.Format(p.Size)
	text := fmt.Sprintf("The %s are taken as the whole collection, of %s.", count, size)
	if p.Size > sizeOf(p.Docs).Bytes {
		text = fmt.Sprintf("The %s are an even sample of %s over that span, "+
			"so each value's size follows its share of them.", count, size)
	}
	if consecutive && scope.Size > 2*p.Whole.Bytes {
		text += " But their _ids are consecutive. If they are only a stretch of the collection, " +
			"a day or a session looks too large; give --grow-to in place of --size."
	}
	if p.GrowTo > p.Size {
		text += fmt.Sprintf(" It runs on at the same pace to %s.", bytesize.Format(p.GrowTo))
	}
	if p.GrowTo != scope.GrowTo {
		text += " That size was picked as one at which sharding matters; give yours with --size or --grow-to."
	}
	p.assume(OnSize, "%s", text)
}
