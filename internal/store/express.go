package store

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// AppendWithKey is Find for a filter that is only the shard key's top-level fields with their values, which make key.
// It appends up to limit documents, or all if that is 0, and names the index. It reports false, and
// counts no use of the index, wherever Find might choose another or examine a document in vain.
func (c *Collection) AppendWithKey(dst []bson.Raw, filter bson.Raw, key []byte, limit int) (_ []bson.Raw, index string, ok bool) {
	ix := c.byKey
	if ix == nil || !ix.usable() || c.collator != nil || c.hasRival(ix) {
		return nil, "", false
	}
	hashed := slices.IndexFunc(ix.fields, func(f field) bool { return f.hashed })
	c.scratch.point = append(append(c.scratch.point[:0], key...), aboveAll...)
	found := 0
scan:
	for r := range ix.tree.ascend(c.scratch.point[:len(key)], c.scratch.point) {
		for _, s := range r.slots() {
			doc := c.Document(s.record)
			if hashed >= 0 && !agreeOn(ix.fields[hashed].path, doc, filter) { // 2.5 has the hash of 2
				return nil, "", false
			}
			dst = append(dst, doc)
			if found++; found == limit {
				break scan
			}
		}
	}
	ix.uses++
	return dst, ix.spec.Name, true
}

// hasRival reports whether another index begins with one of an index's fields.
func (c *Collection) hasRival(ix *index) bool {
	for _, other := range c.indexes {
		leads := func(f field) bool { return f.path == other.fields[0].path }
		if other != ix && slices.ContainsFunc(ix.fields, leads) {
			return true
		}
	}
	return false
}

func agreeOn(name string, a, b bson.Raw) bool {
	return order.Compare(rawbson.Lookup(a, name), rawbson.Lookup(b, name)) == 0
}
