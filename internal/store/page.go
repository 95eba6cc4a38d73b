package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"runtime"
	"slices"

	"github.com/shardarium/shardarium/internal/keysort"
)

const (
	pageEntries = 128
	pageTails   = 64 << 10 // bytes of long keys past which a page splits before it is full
	headBytes   = 8
)

// A page is a sorted run of an index's entries. It holds the prefix that their keys share once, so that
// the next eight bytes, compared as one integer, nearly always tell two entries apart.
//
// Its slots, and a prefix of usual length, lie in the page itself: a search then waits for memory once.
type page struct {
	owner   *owner // the one tree that may change the page
	prefix  []byte
	slots   []slot
	tails   []byte // what follows the heads of long keys, each behind its length
	garbage int    // bytes in tails that belong to removed entries

	prefixRoom [72]byte
	slotRoom   [pageEntries]slot
}

func newPage(o *owner, prefix []byte, slots []slot, tails []byte) *page {
	p := &page{owner: o, tails: tails}
	p.setPrefix(prefix)
	p.slots = append(p.slotRoom[:0], slots...)
	return p
}

func (p *page) setPrefix(prefix []byte) { p.prefix = append(p.prefixRoom[:0], prefix...) }

// A slot is an entry without its page's prefix. Entries sort by key, then by record.
type slot struct {
	head   uint64 // the first bytes, padded with zeros
	record RecordID
	rest   uint32 // up to headBytes: the length of the key; above: longKey plus an offset in tails
}

const longKey = headBytes + 1

func headOf(key []byte) uint64 {
	if len(key) >= headBytes {
		return binary.BigEndian.Uint64(key)
	}
	var head uint64
	for i, b := range key {
		head |= uint64(b) << (56 - 8*i)
	}
	return head
}

func (p *page) tail(s slot) []byte {
	stored := p.tails[s.rest-longKey:]
	size, width := binary.Uvarint(stored)
	return stored[width : width+int(size)]
}

func (p *page) appendKey(dst []byte, i int) []byte {
	s := p.slots[i]
	dst = binary.BigEndian.AppendUint64(append(dst, p.prefix...), s.head)
	if s.rest < longKey {
		return dst[:len(dst)-headBytes+int(s.rest)]
	}
	return append(dst, p.tail(s)...)
}

// search returns how many of the page's entries sort before the given one.
func (p *page) search(key []byte, record RecordID) int {
	suffix, shared := bytes.CutPrefix(key, p.prefix)
	if !shared {
		if bytes.Compare(key, p.prefix) < 0 {
			return 0
		}
		return len(p.slots)
	}
	head := headOf(suffix)
	low, high := 0, len(p.slots)
	for low < high {
		middle := int(uint(low+high) >> 1)
		if s := p.slots[middle]; s.head < head || s.head == head && p.precedes(s, suffix, record) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// warm starts to bring in the parts of the page that a search reads first.
func (p *page) warm() {
	const step = 8
	sum := uint64(p.prefixRoom[0])
	for i := 0; i < pageEntries; i += step { // not len(p.slots), which would have to arrive first
		sum += p.slotRoom[i].head
	}
	runtime.KeepAlive(sum)
}

// precedes breaks a tie between heads.
func (p *page) precedes(s slot, suffix []byte, record RecordID) bool {
	var sign int
	if s.rest >= longKey && len(suffix) >= longKey {
		sign = bytes.Compare(p.tail(s), suffix[headBytes:])
	} else {
		sign = cmp.Compare(int(min(s.rest, longKey)), min(len(suffix), longKey))
	}
	return sign < 0 || sign == 0 && s.record < record
}

// slotFor encodes an entry whose key has the page's prefix.
func (p *page) slotFor(key []byte, record RecordID) slot {
	suffix := key[len(p.prefix):]
	s := slot{head: headOf(suffix), record: record, rest: uint32(len(suffix))}
	if len(suffix) >= longKey {
		s.rest = longKey + uint32(len(p.tails))
		p.tails = binary.AppendUvarint(p.tails, uint64(len(suffix)-headBytes))
		p.tails = append(p.tails, suffix[headBytes:]...)
	}
	return s
}

func (p *page) insert(i int, key []byte, record RecordID) {
	switch {
	case len(p.slots) == 0:
		p.setPrefix(key)
	case !bytes.HasPrefix(key, p.prefix):
		p.recode(commonPrefix(p.prefix, key))
	case p.garbage > len(p.tails)/2:
		p.recode(p.prefix)
	}
	p.slots = slices.Insert(p.slots, i, p.slotFor(key, record))
}

func (p *page) remove(low, high int) {
	for _, s := range p.slots[low:high] {
		if s.rest >= longKey {
			p.garbage += len(p.tail(s)) + 1
		}
	}
	p.slots = slices.Delete(p.slots, low, high)
}

func (p *page) full() bool {
	return len(p.slots) >= pageEntries || len(p.slots) > 1 && len(p.tails)-p.garbage > pageTails
}

// split moves the entries from i on to a new page, and returns it with its lowest key.
func (p *page) split(i int) (*page, []byte) {
	next := newPage(p.owner, p.prefix, p.slots[i:], p.tails)
	p.slots = p.slots[:i]
	p.tighten()
	return next, next.tighten()
}

// tighten gives the page the longest prefix that it can have, and returns its lowest key.
func (p *page) tighten() []byte {
	var buffer [128]byte
	first := bytes.Clone(p.appendKey(buffer[:0], 0))
	p.recode(commonPrefix(first, p.appendKey(buffer[:0], len(p.slots)-1)))
	return first
}

// recode rewrites the entries under a longer or a shorter prefix, with fresh tails.
func (p *page) recode(prefix []byte) {
	old := *p
	p.setPrefix(prefix) // which leaves the bytes of old.prefix as they are
	p.tails, p.garbage = nil, 0
	var buffer [128]byte
	key := buffer[:0]
	for i, s := range old.slots {
		key = old.appendKey(key[:0], i)
		if excess := len(key) - len(prefix) - headBytes; excess > 0 && p.tails == nil {
			p.tails = make([]byte, 0, min((excess+1)*(len(old.slots)-i), pageTails))
		}
		p.slots[i] = p.slotFor(key, s.record)
	}
}

func (p *page) copyFor(o *owner) *page {
	copied := newPage(o, p.prefix, p.slots, slices.Clip(p.tails))
	copied.garbage = p.garbage
	return copied
}

// commonPrefix returns the part of a that b begins with.
func commonPrefix(a, b []byte) []byte { return a[:keysort.Common(a, b)] }
