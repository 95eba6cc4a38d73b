package shard

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/store"
)

// describeDuplicate gives a unique index's refusal MongoDB's form, which libraries parse. Other errors pass through.
func (c *Collection) describeDuplicate(err error) error {
	duplicate, ok := errors.AsType[*store.DuplicateKey](err)
	if !ok {
		return err
	}
	return &mongoerr.Error{
		Code: mongoerr.DuplicateKey,
		Message: fmt.Sprintf("E11000 duplicate key error collection: %s index: %s dup key: %s",
			c.ns, duplicate.Index.Name, printInServerStyle(bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: duplicate.Key})),
		Details: rawbson.Object{}.Document("keyPattern", duplicate.Index.Key).Document("keyValue", duplicate.Key).Raw(),
	}
}

// printInServerStyle prints a value as a duplicate key's message does, which is not as the shell does.
func printInServerStyle(v bson.RawValue) string {
	switch v.Type {
	case bson.TypeString:
		return `"` + v.StringValue() + `"`
	case bson.TypeObjectID:
		return "ObjectId('" + v.ObjectID().Hex() + "')"
	case bson.TypeDateTime:
		return fmt.Sprintf("new Date(%d)", v.DateTime())
	case bson.TypeDouble:
		text := strconv.FormatFloat(v.Double(), 'g', 16, 64)
		if !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
		return text
	case bson.TypeDecimal128:
		return v.Decimal128().String()
	case bson.TypeEmbeddedDocument:
		return printElements(v.Value, "{", "}")
	case bson.TypeArray:
		return printElements(v.Value, "[", "]")
	}
	return rawbson.Format(v)
}

func printElements(doc bson.Raw, opening, closing string) string {
	var parts []string
	for name, v := range rawbson.Elements(doc) {
		part := printInServerStyle(v)
		if opening == "{" {
			part = string(name) + ": " + part
		}
		parts = append(parts, part)
	}
	if parts == nil {
		return opening + closing
	}
	return opening + " " + strings.Join(parts, ", ") + " " + closing
}
