package rawbson

import (
	"reflect"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// CheckOrdered refuses a Go map of several fields where their order matters, since it has none.
func CheckOrdered(doc any, what string) error {
	if v := reflect.ValueOf(doc); v.Kind() == reflect.Map && v.Len() > 1 {
		return mongoerr.New(mongoerr.BadValue, "the fields of %s need an order, and a Go map has none; use a bson.D", what)
	}
	return nil
}
