package main

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/google/btree"
	"github.com/hashicorp/go-memdb"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/shardkey"
)

type entry struct{ key, doc []byte }

// A plain tree is what one would write first: google/btree over byte slices, with one index and no checks.
type plain struct {
	*btree.BTreeG[entry]
	fields []shardkey.Field
}

func (p plain) appendKey(key []byte, doc bson.Raw) []byte {
	for _, field := range p.fields {
		if v := doc.Lookup(field.Path); v.Type == bson.TypeInt64 {
			key = binary.BigEndian.AppendUint64(key, uint64(v.Int64()))
		} else {
			key = append(key, v.Value...)
		}
	}
	return key
}

func loadPlain(key shardkey.Pattern, docs []bson.Raw) plain {
	p := plain{btree.NewG(32, func(a, b entry) bool { return bytes.Compare(a.key, b.key) < 0 }), key.Fields()}
	for _, doc := range docs {
		p.ReplaceOrInsert(entry{p.appendKey(nil, doc), slices.Clone(doc)})
	}
	return p
}

// keysOf encodes the keys beforehand, so that the peer's read is the tree's alone.
func (p plain) keysOf(filters []bson.Raw) [][]byte {
	keys := make([][]byte, len(filters))
	for i, filter := range filters {
		keys[i] = p.appendKey(nil, filter)
	}
	return keys
}

func (p plain) read(keys [][]byte) {
	found := 0
	for _, key := range keys {
		if _, ok := p.Get(entry{key: key}); ok {
			found++
		}
	}
	expect("plain reads", found, len(keys))
}

func (p plain) scan() {
	found := 0
	p.Ascend(func(e entry) bool {
		if bson.Raw(e.doc).Lookup("pad").StringValue() == "y" {
			found++
		}
		return true
	})
	expect("plain scan", found, 0)
}

type row struct {
	K   int64
	Doc []byte
}

func loadMemDB(docs []bson.Raw) *memdb.MemDB {
	index := map[string]*memdb.IndexSchema{"id": {Name: "id", Unique: true, Indexer: &memdb.IntFieldIndex{Field: "K"}}}
	db := must(memdb.NewMemDB(&memdb.DBSchema{Tables: map[string]*memdb.TableSchema{"t": {Name: "t", Indexes: index}}}))
	txn := db.Txn(true)
	for _, doc := range docs {
		check(txn.Insert("t", &row{doc.Lookup("k").Int64(), slices.Clone(doc)}))
	}
	txn.Commit()
	return db
}
