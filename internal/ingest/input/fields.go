package input

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/rawbson"
)

// Field returns a field of a valid document, or the zero value if the field or the document is missing.
func Field(doc bson.Raw, name string) bson.RawValue { return rawbson.Lookup(doc, name) }

// String returns a field that is a string, or else "".
func String(doc bson.Raw, name string) string {
	text, _ := Field(doc, name).StringValueOK()
	return text
}

// Document returns a field that is a document, or else nil.
func Document(doc bson.Raw, name string) bson.Raw {
	inner, _ := Field(doc, name).DocumentOK()
	return inner
}

// Int returns a field that is a number of any type, or else 0.
func Int(doc bson.Raw, name string) int64 {
	n, _ := Field(doc, name).AsInt64OK()
	return n
}

// Flag reads an option that the server takes as a boolean or a number.
func Flag(doc bson.Raw, name string) bool {
	flag, _ := Field(doc, name).BooleanOK()
	return flag || Int(doc, name) != 0
}

// FirstName returns the name of a document's first field, which names a command or a stage, or else "".
func FirstName(doc bson.Raw) string {
	for name := range rawbson.Elements(doc) {
		return string(name)
	}
	return ""
}
