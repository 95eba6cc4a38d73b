package keystats

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/shardkey"
)

// Covers reports whether an index has every document, and begins with the key's fields.
// Unlike shardCollection, analyzeShardKey does not mind which of them are hashed.
func Covers(index store.IndexSpec, key shardkey.Pattern) bool {
	paths, fields := rawbson.Names(index.Key), key.Fields()
	return !index.Sparse && len(index.PartialFilter) == 0 && len(paths) >= len(fields) &&
		slices.EqualFunc(paths[:len(fields)], fields,
			func(path string, f shardkey.Field) bool { return path == f.Path })
}

// MakesUnique reports whether an index lets no two documents share a value of the key.
func MakesUnique(index store.IndexSpec, key shardkey.Pattern) bool {
	return (index.Unique || index.Name == store.IDIndex.Name) && Covers(index, key) &&
		len(rawbson.Names(index.Key)) == len(key.Fields())
}

// AsIndexed returns the key's fields, hashed where an index's key hashes them. With a nil index, none is.
func AsIndexed(key shardkey.Pattern, index bson.Raw) shardkey.Pattern {
	var fields bson.D
	for _, f := range key.Fields() {
		field := bson.E{Key: f.Path, Value: 1}
		if index != nil && rawbson.Lookup(index, f.Path).Type == bson.TypeString {
			field.Value = "hashed"
		}
		fields = append(fields, field)
	}
	indexed, _ := shardkey.FromDocument(fields) // the paths come from a pattern, and an index hashes one at most
	return indexed
}
