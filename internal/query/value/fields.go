package value

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/rawbson"
)

// Fields gathers a document in which a later value takes the place of an earlier one of the same name.
// It keeps the bytes that it is given. The zero Fields is empty.
type Fields struct {
	names  []string
	values []bson.RawValue
	places map[string]int // made once there are too many names to search
}

const mostFieldsToSearch = 16

// Set gives a field its value. A missing value removes the field.
func (f *Fields) Set(name string, v bson.RawValue) {
	if place, found := f.find(name); found {
		f.values[place] = v
		return
	}
	f.names = append(f.names, name)
	f.values = append(f.values, v)
}

// SetAll sets each field of a document.
func (f *Fields) SetAll(doc bson.Raw) {
	for name, v := range rawbson.Elements(doc) {
		f.Set(View(name), v)
	}
}

func (f *Fields) find(name string) (int, bool) {
	if len(f.names) <= mostFieldsToSearch {
		place := slices.Index(f.names, name)
		return place, place >= 0
	}
	if f.places == nil {
		f.places = map[string]int{}
	}
	for place := len(f.places); place < len(f.names); place++ {
		f.places[f.names[place]] = place
	}
	place, found := f.places[name]
	return place, found
}

// Document returns the fields in the order in which each was first set.
func (f *Fields) Document() (bson.RawValue, error) {
	var b Builder
	for i, name := range f.names {
		b.Field(name, f.values[i])
	}
	return b.Document()
}
