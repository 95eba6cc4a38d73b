package query

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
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
	values, seen, size := []value{}, valueSet{}, 0
	keep := func(v value) {
		if !isMissing(v) && seen.add(v) {
			values, size = append(values, v), size+len(v.Value)
		}
	}
	for _, doc := range docs {
		reach(documentValue(doc), path, func(v value, _ bool) {
			if !isArray(v) {
				keep(v)
				return
			}
			for _, element := range rawbson.Elements(v.Value) {
				keep(element)
			}
		})
		if size > rawbson.MaxSize {
			return nil, mongoerr.New(codeDistinctTooLarge, "the distinct values of %q take over 16 MB; use $group", path)
		}
	}
	slices.SortFunc(values, order.Compare)
	return values, nil
}

// A valueSet holds values by their ordered bytes, so that 1 and 1.0 are one member.
type valueSet map[string]struct{}

func setOf(values []value) valueSet {
	s := make(valueSet, len(values))
	for _, v := range values {
		s.add(v)
	}
	return s
}

func (s valueSet) has(v value) bool {
	_, found := s[string(order.Append(make([]byte, 0, 64), v))]
	return found
}

// add reports whether v is new.
func (s valueSet) add(v value) bool {
	if s.has(v) {
		return false
	}
	s[string(order.Append(nil, v))] = struct{}{}
	return true
}
