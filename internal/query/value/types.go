package value

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/expr/val"
)

// TypesNamed returns the types that an alias of $type stands for, if any.
func TypesNamed(alias string) []bson.Type {
	if alias == "number" {
		return []bson.Type{bson.TypeDouble, bson.TypeInt32, bson.TypeInt64, bson.TypeDecimal128}
	}
	if t, ok := val.TypeNamed(alias); ok && t != Missing.Type {
		return []bson.Type{t}
	}
	return nil
}
