package generate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/shardarium/shardarium/internal/conformance"
)

// keys are the shard keys tried, in turn. A "#" marks the hashed field.
var keys = [][]string{
	{"k"}, {"k", "j"}, {"k#"}, {"k", "j#"}, {"a.b"}, {"k#", "j"}, {"k", "a.b", "j"}, {"_id#"}, {"a.b#"}, {"k", "_id"}, {"_id"}, {"j", "k"},
}

// A collection remembers just enough of its chunks to name them in commands.
type collection struct {
	name   string
	key    []field
	chunks []placed // in key order
}

// A position is a chunk bound: for each field of the key, an argument to field.bound.
type position []int

type placed struct {
	min   position
	shard int
}

// A document has a unique _id, repeated in u for filters that do without _id.
type document struct {
	id   int
	key  []string // "null" where the field is missing
	text string
}

func newCollection(s *script, name string, key []string) *collection {
	c := &collection{name: name}
	for _, spec := range key {
		c.key = append(c.key, newField(s, spec))
	}
	c.chunks = []placed{{min: slices.Repeat(position{-1}, len(key))}}
	return c
}

func (c *collection) pattern() string {
	var members []string
	for _, f := range c.key {
		kind := "1"
		if f.hashed {
			kind = `"hashed"`
		}
		members = append(members, member(f.path, kind))
	}
	return object(members...)
}

// String describes the collection in the name of a case.
func (c *collection) String() string { return c.name + " " + strings.ReplaceAll(c.pattern(), `"`, "") }

// shard fills the collection first: an empty one's hashed chunks would be dealt at random.
func (c *collection) shard(s *script, documents int) {
	if c.pattern() != `{"_id":1}` {
		s.run(`{"createIndexes":%q,"indexes":[{"key":%s,"name":"key"}]}`, c.name, c.pattern())
	}
	c.fill(s, documents)
	s.admin(`{"shardCollection":"t.%s","key":%s}`, c.name, c.pattern())
}

func (c *collection) fill(s *script, n int) []document {
	docs, texts := make([]document, n), make([]string, n)
	for id := range docs {
		docs[id] = c.document(s, id)
		texts[id] = docs[id].text
	}
	s.run(`{"insert":%q,"documents":%s}`, c.name, array(texts...))
	return docs
}

func (c *collection) document(s *script, id int) document {
	d, number := document{id: id}, strconv.Itoa(id)
	members := []string{member("_id", number)}
	for _, f := range c.key {
		value := "null"
		switch {
		case f.path == "_id":
			value = number
		case s.chance(92):
			value = f.value(s)
			members = append(members, nest(f.path, value))
		}
		d.key = append(d.key, value)
	}
	d.text = object(append(members, member("u", number), member("v", strconv.Itoa(s.IntN(3))))...)
	return d
}

func (c *collection) bound(p position) string {
	var members []string
	for i, rung := range p {
		members = append(members, member(c.key[i].path, c.key[i].bound(rung)))
	}
	return object(members...)
}

// end is the upper bound of the i-th chunk.
func (c *collection) end(i int) position {
	if i+1 < len(c.chunks) {
		return c.chunks[i+1].min
	}
	return slices.Repeat(position{rungsPerField}, len(c.key))
}

// position picks a bound strictly between the key's two ends.
func (c *collection) position(s *script) position {
	p := position{s.IntN(rungsPerField)}
	for range c.key[1:] {
		p = append(p, max(-1, s.between(-3, rungsPerField-1)))
	}
	return p
}

// locate finds the chunk that holds p, and reports whether it starts there.
func (c *collection) locate(p position) (int, bool) {
	i, starts := slices.BinarySearchFunc(c.chunks, p, func(ch placed, p position) int { return slices.Compare(ch.min, p) })
	if !starts {
		i--
	}
	return i, starts
}

// cut notes a bound at p, and returns the chunk that starts there.
func (c *collection) cut(p position) int {
	i, starts := c.locate(p)
	if starts {
		return i
	}
	c.chunks = slices.Insert(c.chunks, i+1, placed{p, c.chunks[i].shard})
	return i + 1
}

func (c *collection) checkChunks(s *script) { s.add(conformance.Step{Chunks: c.name}) }
