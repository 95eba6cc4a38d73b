package advisor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// obstacles returns what rules a key out. arrayErr is why its census failed, if it did.
func (s *study) obstacles(key shardkey.Pattern, arrayErr error) (found []Finding) {
	if arrayErr != nil {
		return []Finding{{HoldsArray, RuledOut,
			fmt.Sprintf("MongoDB cannot shard on it: %v.", arrayErr),
			"Choose a field that has one value in each document, or copy one element into a field of its own."}}
	}
	for _, f := range key.Fields() {
		steps := strings.Split(f.Path, ".")
		if !slices.ContainsFunc(s.docs, func(doc bson.Raw) bool { return !doc.Lookup(steps...).IsZero() }) {
			names := rawbson.Names(s.docs[0])
			found = append(found, Finding{NoSuchField, RuledOut,
				fmt.Sprintf("No document has the field %q, so all would count as null. The first has %s.", f.Path, prose.FirstFew(names, 12)),
				"Check the spelling and the case. A nested field is written with dots, as in \"address.city\"."})
		}
	}
	for _, index := range s.indexes {
		if !index.UniqueAllows(key) {
			found = append(found, Finding{UniqueConflict, RuledOut,
				fmt.Sprintf("The unique index %q, on %s, does not begin with this key's fields. Each shard checks only its own documents, so MongoDB would refuse to shard.",
					index.Name, rawbson.FormatDocument(index.Key)),
				"Shard on the index's leading fields, or drop it and keep the values unique in a collection of their own."})
		}
	}
	for _, zone := range s.Zones {
		_, minErr := key.PrefixBound(zone.Min)
		_, maxErr := key.PrefixBound(zone.Max)
		if err := cmp.Or(minErr, maxErr); err != nil {
			return append(found, Finding{ZoneConflict, RuledOut,
				fmt.Sprintf("The zone %q is no range of this key: %v.", zone.Name, err), "Begin the key with the fields of the zones' bounds."})
		}
	}
	return found
}
