package rawbson

import "go.mongodb.org/mongo-driver/v2/bson"

// Names returns the names of a valid document's fields, in order.
func Names(doc bson.Raw) (names []string) {
	for name := range Elements(doc) {
		names = append(names, string(name))
	}
	return names
}

// IsReferenceField reports whether a name is one of a DBRef's, which begin with $ and are no operators.
func IsReferenceField(name string) bool { return name == "$ref" || name == "$id" || name == "$db" }
