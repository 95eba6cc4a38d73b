package value

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/order"
)

// A Set holds values by their ordered bytes, so that 1 and 1.0 are one member.
type Set map[string]struct{}

// Has reports whether v is a member.
func (s Set) Has(v bson.RawValue) bool {
	_, found := s[string(order.Append(make([]byte, 0, 64), v))]
	return found
}

// Add reports whether v is new.
func (s Set) Add(v bson.RawValue) bool {
	if s.Has(v) {
		return false
	}
	s[string(order.Append(nil, v))] = struct{}{}
	return true
}
