package clustertest

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/sorting"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// A model is a collection as one server without indexes would hold it. No two of its documents share an _id.
type model struct {
	ns     string
	docs   []bson.Raw
	key    shardkey.Pattern    // only to know which writes MongoDB refuses
	unread bool                // the collection may have changed since it was last read back
	unique map[string][]string // the paths of each unique index, by its name
}

func newModel(ns string) *model { return &model{ns: ns, unique: map[string][]string{}} }

func (m model) clone() *model {
	m.docs, m.unique = slices.Clone(m.docs), maps.Clone(m.unique)
	return &m
}

func (m *model) matching(filter bson.D) (docs []bson.Raw) {
	f := must(match.FilterOf(filter, nil))
	for _, doc := range m.docs {
		if must(f.Matches(doc)) {
			docs = append(docs, doc)
		}
	}
	return docs
}

// put replaces old with doc. Without the first it inserts, and without the second it deletes.
func (m *model) put(old, doc bson.Raw) {
	switch i := indexOf(m.docs, old); {
	case old == nil:
		m.docs = append(m.docs, doc)
	case doc == nil:
		m.docs = slices.Delete(m.docs, i, i+1)
	default:
		m.docs[i] = doc
	}
}

// clashes reports whether doc, put in the place of old, repeats an _id or a value of a unique index.
func (m *model) clashes(old, doc bson.Raw) bool {
	if old != nil && len(m.unique) == 0 {
		return false
	}
	return slices.ContainsFunc(m.docs, func(other bson.Raw) bool {
		if bytes.Equal(other, old) {
			return false
		}
		for _, paths := range m.unique {
			if agree(doc, other, paths...) {
				return true
			}
		}
		return agree(doc, other, "_id")
	})
}

func (m *model) arrayInKey(doc bson.Raw) bool {
	return slices.ContainsFunc(m.key.Fields(), func(f shardkey.Field) bool { return valueAt(doc, f.Path).Type == bson.TypeArray })
}

// isAtMaxKey reports whether a document's key lies at the open end of the last chunk.
func (m *model) isAtMaxKey(doc bson.Raw) bool {
	isLower := func(path string) bool { return valueAt(doc, path).Type != bson.TypeMaxKey }
	return !m.key.IsZero() && m.key.HashedField() < 0 && !slices.ContainsFunc(pathsOf(m.key), isLower)
}

func (m *model) changesKey(old, doc bson.Raw) bool {
	return !m.key.IsZero() && !bytes.Equal(must(m.key.KeyOf(old)).Document(), must(m.key.KeyOf(doc)).Document())
}

// forbids reports whether a unique index rules a key out, as it begins with neither the key's fields nor _id.
func (m *model) forbids(key shardkey.Pattern) bool {
	for _, paths := range m.unique {
		if paths[0] != "_id" && !beginsWith(paths, key) {
			return true
		}
	}
	return false
}

// keyFilter is an equality on each field of a document's shard key.
func (m *model) keyFilter(doc bson.Raw) bson.D {
	filter := bson.D{}
	for _, path := range pathsOf(m.key) {
		filter = append(filter, bson.E{Key: path, Value: valueAt(doc, path)})
	}
	return filter
}

// exactFilter matches one document alone, and holds its shard key.
func (m *model) exactFilter(doc bson.Raw) bson.D {
	return with(m.keyFilter(doc), "_id", valueAt(doc, "_id"))
}

func pathsOf(key shardkey.Pattern) []string { return slices.Collect(key.Paths()) }

func beginsWith(paths []string, key shardkey.Pattern) bool {
	prefix := pathsOf(key)
	return len(paths) >= len(prefix) && slices.Equal(paths[:len(prefix)], prefix)
}

// valueAt reads a dotted path. What is missing is null.
func valueAt(doc bson.Raw, path string) bson.RawValue {
	name, rest, nested := strings.Cut(path, ".")
	switch value := rawbson.Lookup(doc, name); {
	case nested && value.Type == bson.TypeEmbeddedDocument:
		return valueAt(value.Value, rest)
	case nested || value.IsZero():
		return bson.RawValue{Type: bson.TypeNull}
	default:
		return value
	}
}

func agree(a, b bson.Raw, paths ...string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool { return order.Compare(valueAt(a, path), valueAt(b, path)) != 0 })
}

func indexOf(docs []bson.Raw, doc bson.Raw) int {
	return slices.IndexFunc(docs, func(other bson.Raw) bool { return bytes.Equal(other, doc) })
}

func sorted(docs []bson.Raw, by bson.D) []bson.Raw {
	if by != nil {
		docs = must(docs, must(sorting.Compile(raw(by), nil)).Order(docs))
	}
	return docs
}

func raw(doc bson.D) bson.Raw { return must(rawbson.From(doc)) }

// difference returns what each list holds more often than the other.
func difference(want, got []bson.Raw) (missing, extra []bson.Raw) {
	extra = slices.Clone(got)
	for _, doc := range want {
		if i := indexOf(extra, doc); i < 0 {
			missing = append(missing, doc)
		} else {
			extra[i] = extra[0]
			extra = extra[1:]
		}
	}
	return missing, extra
}
