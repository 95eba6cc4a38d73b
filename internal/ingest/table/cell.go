package table

import (
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/ingest/extjson"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func appendText(dst []byte, cell string) ([]byte, bsoncore.Type) {
	return bsoncore.AppendString(dst, cell), bsoncore.TypeString
}

// appendAuto reads a cell by itself, as whichever type it can only be, or else as text.
func appendAuto(dst []byte, cell string) ([]byte, bsoncore.Type) {
	if cell != "" && !isCode(cell) {
		for _, read := range []reading{appendPlainNumber, appendPlainDate, appendBoolean, appendObjectID, appendJSON} {
			if value, kind := read(dst, cell); kind != none {
				return value, kind
			}
		}
	}
	return appendText(dst, cell)
}

func appendBoolean(dst []byte, cell string) ([]byte, bsoncore.Type) {
	if truth := strings.EqualFold(cell, "true"); truth || strings.EqualFold(cell, "false") {
		return bsoncore.AppendBoolean(dst, truth), bsoncore.TypeBoolean
	}
	return dst, none
}

func appendObjectID(dst []byte, cell string) ([]byte, bsoncore.Type) {
	if digits, ok := strings.CutPrefix(cell, "ObjectId("); ok && strings.HasSuffix(digits, ")") {
		return appendHexID(dst, strings.Trim(digits[:len(digits)-1], `"'`))
	}
	return dst, none
}

func appendHexID(dst []byte, cell string) ([]byte, bsoncore.Type) {
	id, err := bson.ObjectIDFromHex(cell)
	if err != nil {
		return dst, none
	}
	return append(dst, id[:]...), bsoncore.TypeObjectID
}

// appendAnyID reads a column that its header declares to hold ObjectIds.
func appendAnyID(dst []byte, cell string) ([]byte, bsoncore.Type) {
	if value, kind := appendObjectID(dst, cell); kind != none {
		return value, kind
	}
	return appendHexID(dst, cell)
}

func appendJSON(dst []byte, cell string) ([]byte, bsoncore.Type) {
	if cell[0] != '[' && cell[0] != '{' {
		return dst, none
	}
	doc, err := extjson.Piece{Text: []byte(`{"":` + cell + `}`)}.Parse()
	if err != nil {
		return dst, none
	}
	_, value, rest := rawbson.Next(rawbson.Body(doc))
	if len(rest) > 0 {
		return dst, none
	}
	return append(dst, value.Value...), bsoncore.Type(value.Type)
}
