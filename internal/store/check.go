package store

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// Check reports every way in which the counts or an index disagree with the documents.
func (c *Collection) Check() error {
	problems := []error{c.checkRecords()}
	for _, ix := range c.indexes {
		if ix.tree == nil {
			continue
		}
		if err := c.checkIndex(ix); err != nil {
			problems = append(problems, fmt.Errorf("the index on %s %w", rawbson.FormatDocument(ix.spec.Key), err))
		}
	}
	return errors.Join(problems...)
}

func (c *Collection) checkRecords() error {
	var size chunk.Size
	for id, doc := range c.All() {
		size = size.Add(chunk.Size{Documents: 1, Bytes: int64(len(doc))})
		if found, _, ok := c.ByID(idOf(doc)); !ok || found != id {
			return fmt.Errorf("the _id index does not lead to the document with _id %s", rawbson.Format(idOf(doc)))
		}
	}
	if size != c.size || int64(c.ids.used) != size.Documents {
		return fmt.Errorf("%d documents of %d bytes are stored, but %d of %d bytes are counted, with %d _ids",
			size.Documents, size.Bytes, c.size.Documents, c.size.Bytes, c.ids.used)
	}
	return nil
}

// checkIndex finds each document's keys in the tree, and then counts the entries to rule out others.
func (c *Collection) checkIndex(ix *index) error {
	wanted := 0
	var stored []byte
	for id, doc := range c.All() {
		if err := c.stageIn(ix, doc, nil, id); err != nil {
			return fmt.Errorf("holds a document that it should have refused: %w", err)
		}
		if ix.staged.multikey&^ix.multikey != 0 {
			return errors.New("holds an array that it does not know of")
		}
		for k := range ix.staged.len() {
			key := ix.staged.at(k)
			stored = stored[:0]
			if p := ix.tree.locate(key, id).page; p != nil {
				if i := p.search(key, id); i < len(p.slots) && p.slots[i].record == id {
					stored = p.appendKey(stored, i)
				}
			}
			if !bytes.Equal(stored, key) {
				return fmt.Errorf("lacks a key of the document with _id %s", rawbson.Format(idOf(doc)))
			}
			wanted++
		}
	}
	held := 0
	for r := range ix.tree.ascend(nil, aboveAll) {
		held += len(r.slots())
	}
	if held != wanted || held != ix.tree.entries {
		return fmt.Errorf("has %d entries and counts %d, where the documents have %d keys", held, ix.tree.entries, wanted)
	}
	return nil
}
