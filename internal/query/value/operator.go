package value

import (
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// HoldsOperators tells {$gt: 1} from a document to compare with, such as {a: 1} or a DBRef.
func HoldsOperators(v bson.RawValue) bool {
	if !IsDocument(v) {
		return false
	}
	name, _ := FirstField(v.Value)
	return IsOperatorName(name)
}

// IsOperatorName is true of names that begin with $, except the fields of a DBRef.
func IsOperatorName(name string) bool {
	return strings.HasPrefix(name, "$") && !rawbson.IsReferenceField(name)
}

// Bad returns a BadValue error.
func Bad(format string, args ...any) error {
	return mongoerr.New(mongoerr.BadValue, format, args...)
}

// IsFlag reports whether v is a number or a boolean, which a projection reads as keep or drop.
func IsFlag(v bson.RawValue) bool { return v.IsNumber() || v.Type == bson.TypeBoolean }
