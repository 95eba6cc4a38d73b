package fieldpath

import (
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A Finder looks fields up by name, and remembers where those of large documents are. Looking up each of
// a document's n fields then costs n, not n². The documents must not change while it is in use.
//
// The nil Finder remembers nothing, which is quicker for a few look-ups.
type Finder struct {
	tables map[*byte]map[string]bson.RawValue // by a document's first byte
}

// SmallDocument is the size in bytes up to which searching a document is as quick as remembering it.
const SmallDocument = 1024

// Lookup returns the first field of a document or an array that has the name.
func (f *Finder) Lookup(doc []byte, name string) bson.RawValue {
	if f == nil || len(doc) <= SmallDocument {
		return rawbson.Lookup(doc, name)
	}
	table := f.tables[&doc[0]]
	if table == nil {
		table = map[string]bson.RawValue{}
		for key, v := range rawbson.Elements(doc) {
			if _, seen := table[value.View(key)]; !seen {
				table[value.View(key)] = v
			}
		}
		if f.tables == nil {
			f.tables = map[*byte]map[string]bson.RawValue{}
		}
		f.tables[&doc[0]] = table
	}
	return table[name]
}

// At follows a path through documents and array positions, without opening any array.
// It also reports whether it went through one.
func (f *Finder) At(v bson.RawValue, path string) (found bson.RawValue, inArray bool) {
	for name := range strings.SplitSeq(path, ".") {
		if !value.IsDocument(v) && !value.IsArray(v) {
			return value.Missing, inArray
		}
		inArray = inArray || value.IsArray(v)
		v = f.Lookup(v.Value, name)
	}
	return v, inArray
}

// At is [Finder.At] for a single look-up.
func At(v bson.RawValue, path string) bson.RawValue {
	found, _ := (*Finder)(nil).At(v, path)
	return found
}
