package conformance

import (
	"bytes"
	"encoding/json"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// parseValue reads one value in relaxed Extended JSON.
func parseValue(text json.RawMessage) (bson.RawValue, error) {
	var doc bson.Raw
	err := bson.UnmarshalExtJSON(slices.Concat([]byte(`{"v":`), text, []byte("}")), false, &doc)
	return doc.Lookup("v"), err
}

// valueJSON writes one value in relaxed Extended JSON, or null if there is none.
func valueJSON(v bson.RawValue) json.RawMessage { return extendedJSON(v, false) }

// valueJSON writes a value of the step's answer. Only the canonical form tells an int from a long.
func (s *Step) valueJSON(v bson.RawValue) json.RawMessage { return extendedJSON(v, s.Types) }

func extendedJSON(v bson.RawValue, canonical bool) json.RawMessage {
	if v.IsZero() {
		return json.RawMessage("null")
	}
	text, err := bson.MarshalExtJSON(bson.D{{Key: "v", Value: v}}, canonical, false)
	if err != nil {
		return toJSON(err.Error())
	}
	return text[len(`{"v":`) : len(text)-1]
}

func sorted(values []json.RawMessage) []json.RawMessage {
	slices.SortFunc(values, func(a, b json.RawMessage) int { return bytes.Compare(a, b) })
	return values
}

// The accessors below give a zero value where a reply has another shape.

func lookup(v bson.RawValue, key string) bson.RawValue {
	doc, _ := v.DocumentOK()
	return doc.Lookup(key)
}

func elements(v bson.RawValue) []bson.RawValue {
	array, _ := v.ArrayOK()
	values, _ := array.Values()
	return values
}

func str(v bson.RawValue) string {
	s, _ := v.StringValueOK()
	return s
}
