package cluster

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// clone gives the recipient the range as it stands. It hides these documents until the commit.
func (m *migration) clone(from, to *part) error {
	if from.col.sample != nil {
		m.Size = from.contents().SizeOf(m.Range)
		return nil
	}
	for _, doc := range from.docs.InRange(m.Range) {
		if err := m.send(doc, to); err != nil {
			return err
		}
	}
	return nil
}

func (m *migration) send(doc bson.Raw, to *part) error {
	if err := to.docs.Adopt(doc); err != nil {
		return mongoerr.New(mongoerr.OperationFailed, "%s cannot take a document of %s, so both stay where they are: %v", m.Recipient, m.Range, err)
	}
	m.Size, to.unowned = m.Size.Add(sizeOf(doc)), to.unowned.Add(sizeOf(doc))
	return nil
}

func sizeOf(doc bson.Raw) chunk.Size { return chunk.Size{Documents: 1, Bytes: int64(len(doc))} }

// noteWrite remembers a document that a donor has written, for the catch-up.
func (p *part) noteWrite(doc bson.Raw) {
	if p.shard.migration == 0 {
		return
	}
	if m := p.col.cluster.migrations[p.shard.migration]; m.Donor == p.shard.name && m.Namespace == p.col.ns {
		m.note(rawbson.Lookup(doc, "_id"))
	}
}

// note keeps each _id once, since a migration lasts for as long as the caller holds the clock still.
func (m *migration) note(id bson.RawValue) {
	if m.changed == nil {
		m.changed = map[string]int{}
	}
	name := string(append([]byte{byte(id.Type)}, id.Value...))
	if _, noted := m.changed[name]; !noted {
		position := len(m.changed)
		m.changed[name] = position
	}
}

// catchUp makes the recipient's copy of each written document equal the donor's. All old
// copies go before any new one comes, so that documents which swapped a unique value do not clash.
func (m *migration) catchUp(from, to *part) error {
	ids := make([]bson.RawValue, len(m.changed))
	for id, i := range m.changed {
		ids[i] = bson.RawValue{Type: bson.Type(id[0]), Value: []byte(id[1:])}
	}
	m.changed = nil
	for _, id := range ids {
		if doc := m.inRange(to, id); doc != nil {
			m.Size, to.unowned = m.Size.Sub(sizeOf(doc)), to.unowned.Sub(sizeOf(doc))
			to.remove(id)
		}
	}
	for _, id := range ids {
		if doc := m.inRange(from, id); doc != nil && m.inRange(to, id) == nil {
			if err := m.send(doc, to); err != nil {
				return err
			}
		}
	}
	return nil
}

// inRange returns a shard's document with this _id, if it has one in the migrating range.
func (m *migration) inRange(p *part, id bson.RawValue) bson.Raw {
	_, doc, found := p.docs.ByID(id)
	if !found {
		return nil
	}
	var room [64]byte
	key, _ := p.col.table.Pattern().AppendKey(room[:0], doc) // a stored document has a key
	if string(key) < m.Range.Min.Ordered() || string(key) >= m.Range.Max.Ordered() {
		return nil
	}
	return doc
}

// handOver changes who owns the range's documents.
func (m *migration) handOver(from, to *part) {
	if from.col.sample == nil {
		from.unowned, to.unowned = from.unowned.Add(m.Size), to.unowned.Sub(m.Size)
		return
	}
	m.Size = from.contents().SizeOf(m.Range) // it may have grown since the clone
	from.sampled, to.sampled = from.sampled.Sub(m.Size), to.sampled.Add(m.Size)
}
