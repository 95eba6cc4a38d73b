package pipeline

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeDistinctTooLarge mongoerr.Code = 17217
	codeNULInDistinctKey mongoerr.Code = 31032
)

// Distinct returns the different values at path, in BSON's order. It opens an array
// by one level, keeps null and skips missing fields. The values point into docs.
func Distinct(docs []bson.Raw, path string) ([]bson.RawValue, error) {
	if strings.ContainsRune(path, 0) {
		return nil, mongoerr.New(codeNULInDistinctKey, "the key of distinct cannot hold a NUL byte")
	}
	values, seen, size := []bson.RawValue{}, value.Set{}, 0
	keep := func(v bson.RawValue) {
		if !value.IsMissing(v) && seen.Add(v) {
			values, size = append(values, v), size+len(v.Value)
		}
	}
	for _, doc := range docs {
		fieldpath.Reach(value.Document(doc), path, func(v bson.RawValue, _ bool) {
			if !value.IsArray(v) {
				keep(v)
				return
			}
			for _, element := range rawbson.Elements(v.Value) {
				keep(element)
			}
		})
		if size > rawbson.MaxSize {
			return nil, mongoerr.New(codeDistinctTooLarge,
				"the distinct values of %q take over 16 MB; use $group", path)
		}
	}
	slices.SortFunc(values, order.Compare)
	return values, nil
}
