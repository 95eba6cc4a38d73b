package workload

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/splitmix"
)

// A Workload describes an application: its documents, and what it does with
// them. It is a plain value; copy it and change what you like.
type Workload struct {
	Namespace string
	Fields    []NamedValue
	// DocumentSize pads smaller documents to this many bytes, with a string
	// field named "padding" that itself takes 14.
	DocumentSize int
	Mix          []Action  // default: inserts only
	Rate         float64   // operations a second of virtual time; default 100
	Start        time.Time // when the first document is inserted; default 1 January 2025, UTC
	// Loaded is how many documents are in place before [Workload.Operations]
	// begins: those that Documents(Loaded) returns.
	Loaded int
	Seed   uint64
}

var defaultStart = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)

// New returns a workload that inserts documents with these fields.
func New(fields ...NamedValue) Workload { return Workload{Fields: fields} }

// Documents returns the first n documents that the workload inserts.
func (w Workload) Documents(n int) ([]bson.Raw, error) {
	p, err := w.plan()
	if err != nil {
		return nil, err
	}
	if n < 0 {
		return nil, mongoerr.New(mongoerr.BadValue, "cannot make %d documents; ask for 0 or more", n)
	}
	docs := make([]bson.Raw, n)
	m := p.newMaker()
	for i := range docs {
		docs[i] = m.kept.copy(m.document(int64(i)))
	}
	return docs, nil
}

// Queries returns n of the mix's reads, updates and deletes, as they would be
// sent once so many documents have been inserted. A mix without any gives none.
func (w Workload) Queries(n, documents int) ([]Operation, error) {
	p, err := w.plan()
	if err != nil || p.queryRate == 0 {
		return nil, err
	}
	if n < 0 || documents < 1 {
		return nil, mongoerr.New(mongoerr.BadValue, "cannot make %d queries of %d documents; there must be a document to ask for", n, documents)
	}
	ops := make([]Operation, n)
	m := p.newMaker()
	for i := range ops {
		ops[i] = m.query(int64(i), int64(documents))
	}
	return ops, nil
}

// Operations returns, in order of time, all that the workload does in a span of
// virtual time. Each pass over the sequence gives the same operations.
func (w Workload) Operations(span time.Duration) (iter.Seq[Operation], error) {
	p, err := w.plan()
	if err != nil {
		return nil, err
	}
	if p.insertRate == 0 && w.Loaded == 0 {
		return nil, mongoerr.New(mongoerr.BadValue, "the mix has no documents to ask for; add Inserts to it, or set Loaded")
	}
	return func(yield func(Operation) bool) {
		m := p.newMaker()
		for inserts, queries := int64(0), int64(0); ; {
			// Inserts and queries each keep an even beat. A rate of 0 is never due.
			insertDue, queryDue := due(float64(inserts), p.insertRate), due(float64(queries)+0.5, p.queryRate)
			next := min(insertDue, queryDue)
			if next >= float64(span) {
				return
			}
			var op Operation
			if present := int64(w.Loaded) + inserts; insertDue <= queryDue {
				op = Operation{Kind: Insert, Command: "insert", Namespace: w.Namespace, Weight: 1, Document: m.kept.copy(m.document(present))}
				inserts++
			} else {
				op = m.query(queries, present)
				queries++
			}
			op.At = time.Duration(next)
			if !yield(op) {
				return
			}
		}
	}, nil
}

// due returns the nanosecond of a beat.
func due(beat, rate float64) float64 {
	if rate == 0 {
		return 1 << 64
	}
	return beat * float64(time.Second) / rate
}

// A plan is a checked workload with its defaults filled in.
type plan struct {
	Workload
	root                  Generator
	queries               []Action
	odds                  lottery // among queries
	insertRate, queryRate float64
}

func (w Workload) plan() (*plan, error) {
	p := &plan{Workload: w, root: Object(w.Fields...)}
	p.Rate = cmp.Or(w.Rate, 100)
	if p.Start.IsZero() {
		p.Start = defaultStart
	}
	if len(p.Mix) == 0 {
		p.Mix = []Action{Inserts(1)}
	}
	switch {
	case p.root.err != nil:
		return nil, p.root.err
	case !isAmount(p.Rate) || w.Loaded < 0:
		return nil, mongoerr.New(mongoerr.BadValue, "Rate (%g) and Loaded (%d) must be finite and not negative", w.Rate, w.Loaded)
	case w.DocumentSize < 0 || w.DocumentSize > rawbson.MaxSize:
		return nil, mongoerr.New(mongoerr.BadValue, "DocumentSize is %d; it must be from 0 to MongoDB's limit of 16MB", w.DocumentSize)
	case w.DocumentSize > 0 && slices.ContainsFunc(w.Fields, func(f NamedValue) bool { return f.name == paddingField }):
		return nil, mongoerr.New(mongoerr.BadValue, "DocumentSize adds a field named %s; rename yours", paddingField)
	}
	first := p.newMaker().document(0)
	if err := rawbson.Validate(first); err != nil {
		return nil, err
	}
	var inserts float64
	for _, action := range p.Mix {
		if err := action.check(first); err != nil {
			return nil, err
		}
		if action.kind == Insert {
			inserts += action.weight
		} else {
			p.queries, p.odds = append(p.queries, action), p.odds.add(action.weight)
		}
	}
	total := inserts + p.odds.total()
	if total == 0 || !isAmount(total) {
		return nil, mongoerr.New(mongoerr.BadValue, "the mix's weights add up to %g; give an action a weight above 0", total)
	}
	p.insertRate, p.queryRate = p.Rate*(inserts/total), p.Rate*(p.odds.total()/total)
	return p, nil
}

// A maker holds the scratch space of one pass over a plan.
type maker struct {
	*plan
	draw    *draw
	scratch []byte
	kept    arena
}

func (p *plan) newMaker() *maker { return &maker{plan: p, draw: newDraw(p.Seed)} }

const paddingField = "padding"

// document returns the document at a position. The next call overwrites it.
func (m *maker) document(position int64) bson.Raw {
	m.moveTo(position)
	m.draw.follow(splitmix.Scramble(m.Seed) + uint64(position))
	doc, _ := m.root.write(m.scratch[:0], m.draw)
	if len(doc) < m.DocumentSize {
		doc = bsoncore.AppendHeader(doc[:len(doc)-1], bsoncore.TypeString, paddingField)
		const frame = 4 + 1 + 1 // the string's length and end, and the document's end
		fill := max(0, m.DocumentSize-len(doc)-frame)
		doc = slices.Grow(bsoncore.AppendInt32(doc, int32(fill+1)), fill)
		for range fill {
			doc = append(doc, '.')
		}
		doc = rawbson.End(append(doc, 0), 0)
	}
	m.scratch = doc
	return doc
}

func (m *maker) moveTo(position int64) {
	m.draw.position = position
	m.draw.millis = m.Start.UnixMilli() + int64(float64(position)*1000/cmp.Or(m.insertRate, m.Rate))
}

// An arena packs small documents into shared blocks, to spare an allocation for each.
type arena struct{ block []byte }

func (a *arena) copy(doc bson.Raw) bson.Raw {
	if len(doc) > cap(a.block)-len(a.block) {
		a.block = make([]byte, 0, max(len(doc), min(2*cap(a.block), 256<<10)))
	}
	start := len(a.block)
	a.block = append(a.block, doc...)
	return slices.Clip(a.block[start:])
}
