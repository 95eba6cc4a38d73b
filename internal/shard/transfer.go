package shard

import (
	"bytes"
	"maps"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/shardkey"
)

// A migration copies a range from a donor's Collection to a recipient's, catches up with the writes made
// meanwhile, and then either hands the range over or abandons the copy.

// changedIDs lists the _ids that a donor has written since the last transfer. It keeps each once,
// since a migration lasts for as long as the caller holds the clock still.
type changedIDs struct {
	ids  []bson.RawValue
	seen map[string]bool // by their ordered bytes
}

func (c *changedIDs) add(doc bson.Raw) {
	id := rawbson.Lookup(doc, "_id")
	key := string(order.Append(nil, id))
	if c.seen[key] {
		return
	}
	if c.seen == nil {
		c.seen = map[string]bool{}
	}
	c.seen[key] = true
	c.ids = append(c.ids, bson.RawValue{Type: id.Type, Value: bytes.Clone(id.Value)})
}

func (c *changedIDs) clone() *changedIDs {
	if c == nil {
		return nil
	}
	return &changedIDs{slices.Clone(c.ids), maps.Clone(c.seen)}
}

// Prepare returns a shard's part of the donor's collection, ready to own chunks. A shard that owns none loses the
// indexes that the donor lacks. Those that the shard lacks are built, but never over documents that it holds.
func (set *Set) Prepare(id chunk.ShardID, donor *Collection, key shardkey.Pattern, ownsChunks bool) (*Collection, error) {
	c := set.On(id, donor.ns)
	if c == nil {
		c = set.NewCollection(id, donor.ns)
		set.Install(c)
	}
	missing := indexesLacking(c.data, donor.data)
	if len(missing) > 0 && (c.Held().Documents > 0 || len(c.claims) > 0) {
		return nil, mongoerr.New(mongoerr.OperationFailed,
			"%s lacks the index %s that %s has; create it on all shards, or drop it", id, missing[0].Name, donor.Shard())
	}
	if !ownsChunks {
		for _, extra := range indexesLacking(donor.data, c.data) {
			c.data.DropIndex(extra.Name)
		}
	}
	for _, spec := range missing {
		if err := c.data.CreateIndex(spec); err != nil {
			return nil, mongoerr.New(mongoerr.OperationFailed, "%s cannot take the indexes of %s: %v", id, donor.Shard(), err)
		}
	}
	if c.Held().Documents > 0 || ownsChunks {
		return c, nil // it has the key already
	}
	return c, c.SetShardKey(key)
}

// indexesLacking lists the indexes that other has and data does not.
func indexesLacking(data, other Data) []store.IndexSpec {
	have := data.Indexes()
	var lacking []store.IndexSpec
	for _, spec := range other.Indexes() {
		if !slices.ContainsFunc(have, spec.Equal) {
			lacking = append(lacking, spec)
		}
	}
	return lacking
}

// Receive copies a range from the donor, which from now on notes what it writes. The recipient hides
// the copy until the range is handed over. It returns how much was copied, also with an error.
func (c *Collection) Receive(donor *Collection, r chunk.Range) (chunk.Size, error) {
	donor.outgoing = &changedIDs{}
	c.generation++
	if err := c.admitRange(donor, r); err != nil {
		return chunk.Size{}, c.transferError(r, err)
	}
	copied, err := c.data.copyRange(donor.data, r)
	c.unowned = c.unowned.Add(copied)
	return copied, c.transferError(r, err)
}

// CatchUp brings a copy of this size up to date, and returns its new size, also with an error.
func (c *Collection) CatchUp(donor *Collection, r chunk.Range, copied chunk.Size) (chunk.Size, error) {
	changed := donor.outgoing.ids
	*donor.outgoing = changedIDs{}
	if err := c.admitChanged(donor, r, changed); err != nil {
		return copied, c.transferError(r, err)
	}
	now, err := c.data.catchUp(donor.data, r, copied, changed)
	c.unowned = c.unowned.Sub(copied).Add(now)
	return now, c.transferError(r, err)
}

func (c *Collection) transferError(r chunk.Range, err error) error {
	if err == nil {
		return nil
	}
	return mongoerr.New(mongoerr.OperationFailed, "%s cannot take a document of %s, so both stay where they are: %v", c.Shard(), r, err)
}

// HandOver follows the commit of a migration: the recipient owns its copy, and the donor's is orphaned.
func (c *Collection) HandOver(recipient *Collection, size chunk.Size) {
	c.unowned = c.unowned.Add(size)
	c.Activity.Donated += size.Bytes
	recipient.unowned = recipient.unowned.Sub(size)
	recipient.Activity.Received += size.Bytes
	recipient.noteArrival()
	for _, party := range []*Collection{c, recipient} {
		party.generation++
		party.forgetPlacement()
		party.reweigh()
	}
}

// StopDonating ends the donor's part in a migration, however that has ended.
func (c *Collection) StopDonating() { c.outgoing = nil }
