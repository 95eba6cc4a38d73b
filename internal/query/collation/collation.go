// Package collation compares values whose strings follow the rules of a language.
package collation

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/order"
)

// A Collator orders values. The nil Collator is the simple collation, which compares strings by their bytes.
type Collator struct{}

// Compare returns -1, 0 or 1 as a sorts before, with or after b.
func (c *Collator) Compare(a, b bson.RawValue) int { return order.Compare(a, b) }

// Append appends bytes that sort as v does. Equal values give equal bytes.
func (c *Collator) Append(dst []byte, v bson.RawValue) []byte { return order.Append(dst, v) }
