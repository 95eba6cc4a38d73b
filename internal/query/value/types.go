package value

import (
	"go.mongodb.org/mongo-driver/v2/bson"
)

// TypesNamed returns the types that an alias of $type stands for, if any.
func TypesNamed(alias string) []bson.Type {
	if alias == "number" {
		return []bson.Type{bson.TypeDouble, bson.TypeInt32, bson.TypeInt64, bson.TypeDecimal128}
	}
	if t, ok := TypeNamed(alias); ok && t != Missing.Type {
		return []bson.Type{t}
	}
	return nil
}

var typeNames = map[bson.Type]string{
	0: "missing", bson.TypeDouble: "double", bson.TypeString: "string", bson.TypeEmbeddedDocument: "object",
	bson.TypeArray: "array", bson.TypeBinary: "binData", bson.TypeUndefined: "undefined",
	bson.TypeObjectID: "objectId", bson.TypeBoolean: "bool", bson.TypeDateTime: "date", bson.TypeNull: "null",
	bson.TypeRegex: "regex", bson.TypeDBPointer: "dbPointer", bson.TypeJavaScript: "javascript",
	bson.TypeSymbol: "symbol", bson.TypeCodeWithScope: "javascriptWithScope", bson.TypeInt32: "int",
	bson.TypeTimestamp: "timestamp", bson.TypeInt64: "long", bson.TypeDecimal128: "decimal",
	bson.TypeMinKey: "minKey", bson.TypeMaxKey: "maxKey",
}

// TypeName returns MongoDB's name for a type, as $type gives it.
func TypeName(t bson.Type) string { return typeNames[t] }

// TypeNamed is the reverse of TypeName.
func TypeNamed(name string) (bson.Type, bool) {
	for t, known := range typeNames {
		if known == name {
			return t, true
		}
	}
	return 0, false
}
