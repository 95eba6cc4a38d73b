package extjson

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
)

const exportedOrder = `{"_id":{"$oid":"6774858047f2df0a60000001"},"customerId":48213,"status":"shipped",` +
	`"createdAt":{"$date":"2025-01-01T08:15:30.123Z"},"total":129.5,"gift":false,` +
	`"to":{"name":"Zoë Müller","city":"Köln","postcode":"50667"},` +
	`"items":[{"sku":"A-1001","quantity":2,"price":39.75},{"sku":"B-77","quantity":1,"price":50.0}]}`

// BenchmarkParse turns one line of an export into BSON, here and with the driver.
func BenchmarkParse(b *testing.B) {
	text := []byte(exportedOrder)
	var reused converter // as Read keeps one for a batch
	for _, parser := range []struct {
		name  string
		parse func() (bson.Raw, error)
	}{
		{"extjson", func() (bson.Raw, error) {
			doc, err := reused.parse(Piece{Text: text, Line: 1})
			return bytes.Clone(doc), err
		}},
		{"driver", func() (doc bson.Raw, err error) {
			err = bson.UnmarshalExtJSON(text, false, &doc)
			return doc, err
		}},
	} {
		b.Run(parser.name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			var err error
			for b.Loop() {
				_, err = parser.parse()
			}
			require.NoError(b, err)
		})
	}
}
