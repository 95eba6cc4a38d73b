package value

import (
	"bytes"
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/rawbson"
)

// Hole keeps the place of a field that a stage has removed, in case a later stage sets it again.
// It is a boolean that is neither true nor false, which no valid document holds.
var Hole = bson.RawValue{Type: bson.TypeBoolean, Value: []byte{2}}

// IsHole reports whether v is [Hole].
func IsHole(v bson.RawValue) bool { return v.Type == Hole.Type && bytes.Equal(v.Value, Hole.Value) }

// WithoutHoles returns v without the holes in it, at any depth. A hole itself gives a missing value.
func WithoutHoles(v bson.RawValue) bson.RawValue {
	switch {
	case IsHole(v):
		return Missing
	case !hasHoles(v):
		return v
	}
	// Without a limit, nothing can fail.
	whole, _ := Transform(v, math.MaxInt, func(_ string, part bson.RawValue, _ int) (bson.RawValue, error) {
		return WithoutHoles(part), nil
	})
	return whole
}

// hasHoles spares the copying of a value without any, which most are.
func hasHoles(v bson.RawValue) bool {
	if !IsDocument(v) && !IsArray(v) {
		return IsHole(v)
	}
	for _, part := range rawbson.Elements(v.Value) {
		if hasHoles(part) {
			return true
		}
	}
	return false
}
