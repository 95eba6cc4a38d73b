package generate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A writer writes one case: fresh documents, a few writes, and a look at all that is left.
type writer struct {
	*script
	c       *collection
	targets []document // those whose _id and u are still sure to be unique
	nextID  int
	// An upsert copies its filter's equalities in no fixed order.
	fieldsShuffled bool
}

const documentsPerCase, writesPerCase = 8, 6

func (c *collection) write(s *script) {
	s.run(`{"delete":%q,"deletes":[{"q":{},"limit":0}]}`, c.name)
	w := &writer{script: s, c: c, targets: c.fill(s, documentsPerCase), nextID: documentsPerCase}
	for range writesPerCase {
		pick(s, w.insert, w.updateOne, w.updateOne, w.updateOne, w.updateMany, w.upsert, w.upsert, w.findAndModify, w.findAndModify, w.deleteOne, w.deleteMany)()
	}
	if w.fieldsShuffled {
		s.run(`{"aggregate":%q,"pipeline":[{"$project":{"A":"$a","J":"$j","K":"$k","N":"$n","T":"$t","U":"$u","V":"$v","W":"$w"}}],"cursor":{}}`, c.name)
	} else {
		s.run(`{"find":%q,"filter":{}}`, c.name)
	}
	c.checkChunks(s)
}

func (w *writer) fresh() document {
	w.nextID++
	return w.c.document(w.script, w.nextID-1)
}

// retire takes a document whose _id may come to be repeated on another shard.
func (w *writer) retire() document {
	i := w.IntN(len(w.targets))
	d := w.targets[i]
	w.targets = slices.Delete(w.targets, i, i+1)
	return d
}

// txnNumber makes some writes retryable, which a change of key needs.
func (w *writer) txnNumber() string {
	if w.chance(45) {
		return ""
	}
	// It rises, and stays above the numbers that the driver has used in the same session.
	return fmt.Sprintf(`,"txnNumber":{"$numberLong":"%d"}`, 1000+len(w.Steps))
}

// one is a filter that at most d matches, with all, part or none of the key.
func (w *writer) one(d document, by string) string {
	members := []string{member(by, strconv.Itoa(d.id))}
	style := w.IntN(10)
	for i, f := range w.c.key {
		switch {
		case f.path == by:
		case style < 5, style == 5 && i == 0:
			members = append(members, member(f.path, d.key[i]))
		case style == 6:
			members = append(members, member(f.path, object(member(pick(w.script, "$eq", "$gte", "$lte"), d.key[i]))))
		case style == 7:
			members = append(members, member(f.path, object(member("$in", array(d.key[i], f.value(w.script))))))
		}
	}
	return object(members...)
}

func (w *writer) target() (document, string) {
	d := pick(w.script, w.targets...)
	return d, w.one(d, pick(w.script, "_id", "u"))
}

// harmless is an update that leaves the key alone and fails on no document, so
// that the order in which documents are visited does not show.
func (w *writer) harmless() string {
	return pick(w.script, `{"$set":{"w":1}}`, `{"$set":{"v":1}}`, `{"$inc":{"n":2}}`, `{"$inc":{"v":1},"$set":{"w":"x"}}`, `{"$unset":{"v":1}}`, `{"$push":{"t":1}}`)
}

// change is an update or a replacement for d, which may alter its key.
func (w *writer) change(d document) string {
	f := pick(w.script, w.c.key...)
	switch n := w.IntN(100); {
	case n < 35:
		return w.harmless()
	case n < 60:
		return object(member("$set", object(member(f.path, f.value(w.script)))))
	case n < 64:
		return object(member("$set", object(member(f.path, "[1]"))))
	case n < 70:
		return object(member("$unset", object(member(f.path, "1"))))
	case n < 85:
		return w.c.document(w.script, d.id).text
	}
	var sameKey []string
	for i, f := range w.c.key {
		sameKey = append(sameKey, nest(f.path, d.key[i]))
	}
	return object(append(sameKey, `"w":2`)...)
}

func (w *writer) insert() {
	var docs []string
	for range w.between(1, 4) {
		docs = append(docs, w.fresh().text)
	}
	switch path := pick(w.script, w.c.key...).path; {
	case w.chance(35):
		docs = slices.Insert(docs, w.IntN(len(docs)), w.c.document(w.script, w.retire().id).text)
	case w.chance(30) && path != "_id":
		docs = slices.Insert(docs, w.IntN(len(docs)), object(`"_id":99`, nest(path, "[1]")))
	}
	w.run(`{"insert":%q,"documents":%s,"ordered":%t%s}`, w.c.name, array(docs...), w.chance(50), w.txnNumber())
}

func (w *writer) updateOne() {
	d, filter := w.target()
	w.run(`{"update":%q,"updates":[{"q":%s,"u":%s}]%s}`, w.c.name, filter, w.change(d), w.txnNumber())
}

func (w *writer) updateMany() {
	w.run(`{"update":%q,"updates":[{"q":%s,"u":%s,"multi":true}]}`, w.c.name, w.c.filter(w.script, 1), w.harmless())
}

// upsert always names _id, or MongoDB would make one up.
func (w *writer) upsert() {
	d := w.fresh()
	if w.chance(30) {
		d = w.retire()
	}
	filter, change := w.one(d, "_id"), w.change(d)
	if w.chance(15) {
		change = `{"$set":{"w":1},"$setOnInsert":{"n":1}}`
	}
	operators := strings.HasPrefix(change, `{"$`)
	shuffles := len(w.c.key) > 1
	w.fieldsShuffled = w.fieldsShuffled || shuffles
	switch {
	case w.chance(30):
		w.run(`{"findAndModify":%q,"query":%s,"update":%s,"upsert":true,"new":%t%s}`, w.c.name, filter, change, !shuffles, w.txnNumber()).Keep = lastError
	case operators && w.chance(20):
		w.run(`{"update":%q,"updates":[{"q":%s,"u":%s,"upsert":true,"multi":true}]}`, w.c.name, filter, w.harmless())
	default:
		w.run(`{"update":%q,"updates":[{"q":%s,"u":%s,"upsert":true}]%s}`, w.c.name, filter, change, w.txnNumber())
	}
}

var lastError = []string{"lastErrorObject.n", "lastErrorObject.updatedExisting"}

func (w *writer) findAndModify() {
	d, filter := w.target()
	action := `"remove":true`
	if w.chance(75) {
		action = fmt.Sprintf(`"update":%s,"new":%t`, w.change(d), w.chance(50))
	}
	w.run(`{"findAndModify":%q,"query":%s,%s%s}`, w.c.name, filter, action, w.txnNumber()).Keep = lastError
}

func (w *writer) deleteOne() {
	_, filter := w.target()
	w.run(`{"delete":%q,"deletes":[{"q":%s,"limit":1}]%s}`, w.c.name, filter, w.txnNumber())
}

func (w *writer) deleteMany() {
	w.run(`{"delete":%q,"deletes":[{"q":%s,"limit":0}]}`, w.c.name, w.c.filter(w.script, 1))
}
