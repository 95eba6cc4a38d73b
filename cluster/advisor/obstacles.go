package advisor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/keystats"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/shardkey"
)

// obstacles returns what rules a key out. arrayErr is why its census failed, if it did.
// The script makes the same checks of the real collection, since an export shows no indexes or options.
func (s *study) obstacles(key shardkey.Pattern, arrayErr error) []Finding {
	if s.Data.Capped {
		return ruledOut(Capped, "The collection is capped, and MongoDB cannot shard a capped collection on any key.",
			"Copy it into an ordinary collection, and let a TTL index delete the old documents.")
	}
	if arrayErr != nil {
		return ruledOut(HoldsArray, fmt.Sprintf("MongoDB cannot shard on it: %v.", arrayErr),
			"Choose a field that has one value in each document, or copy one element into a field of its own.")
	}
	return slices.Concat(s.absentFields(key), s.uniqueConflicts(key), s.impossibleIndex(key), s.zoneConflict(key))
}

func ruledOut(kind Kind, evidence, cure string) []Finding {
	return []Finding{{kind, RuledOut, evidence, cure}}
}

func (s *study) absentFields(key shardkey.Pattern) (found []Finding) {
	for _, field := range key.Fields() {
		if keystats.CheckPresent(s.docs, field.Path) == nil {
			continue
		}
		evidence := fmt.Sprintf("No document has the field %q, so all would count as null. The first has %s.",
			field.Path, prose.FirstFew(rawbson.Names(s.docs[0]), 12))
		cure := `Check the spelling and the case. A nested field is written with dots, as in "address.city".`
		if slices.Contains(rawbson.Names(s.docs[0]), field.Path) {
			cure = "Rename the field. A dot in a key always means a nested field, so no key can name this one."
		}
		found = append(found, ruledOut(NoSuchField, evidence, cure)...)
	}
	return found
}

// uniqueConflicts applies the rule that each shard checks only its own documents, so that
// any two which could collide must have the same shard key. MongoDB exempts indexes that begin with _id.
func (s *study) uniqueConflicts(key shardkey.Pattern) (found []Finding) {
	for _, index := range s.Data.Indexes {
		isUnique := index.Unique || input.Flag(index.Spec, "prepareUnique")
		if !isUnique || input.FirstName(index.Key) == "_id" {
			continue
		}
		subject := fmt.Sprintf("The unique index %q, on %s,", index.Name, rawbson.FormatDocument(index.Key))
		switch {
		case index.Collation != nil:
			// 7.0 and 8.0 refuse this. 5.0.3 does not, but its shards could no more keep the values unique.
			found = append(found, ruledOut(UniqueConflict,
				subject+" has a collation. Values that it takes as equal, such as a and A, "+
					"could go to different shards, "+
					"so no key can keep them unique.",
				`Store a normalised copy of the field, such as its lower case, `+
					`and make that unique with {locale: "simple"}.`)...)
		case !(store.IndexSpec{Key: index.Key, Unique: true}).UniqueAllows(key):
			found = append(found, ruledOut(UniqueConflict,
				subject+" does not begin with this key's fields. "+
					"Each shard checks only its own documents, so MongoDB would refuse to shard.",
				"Shard on the index's leading fields, "+
					"or drop it and keep the values unique in a collection of their own.")...)
		}
	}
	return found
}

// hasIndexFor reports whether the collection could be sharded on the key with the indexes that it has.
func (s *study) hasIndexFor(key shardkey.Pattern) bool {
	return slices.ContainsFunc(s.Data.Indexes, func(index workload.Index) bool {
		return !index.Hidden && supports(index, key)
	})
}

// supports is true of an index that begins with the key, has every document, and compares strings by their bytes.
func supports(index workload.Index, key shardkey.Pattern) bool {
	isWildcard := slices.ContainsFunc(rawbson.Names(index.Key), func(path string) bool {
		return strings.HasSuffix(path, "$**")
	})
	plain := store.IndexSpec{Key: index.Key, Sparse: index.Sparse, PartialFilter: index.PartialFilter}
	return index.Collation == nil && !isWildcard && plain.Supports(key)
}

// impossibleIndex finds a key that has no index, and for which the script could not build one.
func (s *study) impossibleIndex(key shardkey.Pattern) []Finding {
	const mostIndexes = 64
	if slices.ContainsFunc(s.Data.Indexes, func(index workload.Index) bool { return supports(index, key) }) {
		return nil
	}
	isPlainID := slices.Equal(key.Fields(), []shardkey.Field{{Path: "_id"}})
	switch {
	case isPlainID && s.Data.Collation != nil:
		return ruledOut(CannotIndex,
			"A shard key needs an index with the simple collation, "+
				"and the index on _id must have the collection's own.",
			`Shard on {_id: "hashed"}, or on _id and a second field.`)
	case len(s.Data.Indexes) >= mostIndexes:
		return ruledOut(CannotIndex,
			fmt.Sprintf("No index begins with this key, and the collection has %d, which is MongoDB's limit.",
				mostIndexes),
			"Drop an index that is not used. $indexStats shows which.")
	}
	return nil
}

func (s *study) zoneConflict(key shardkey.Pattern) []Finding {
	for _, zone := range s.Zones {
		_, minErr := key.PrefixBound(zone.Min)
		_, maxErr := key.PrefixBound(zone.Max)
		if err := cmp.Or(minErr, maxErr); err != nil {
			return ruledOut(ZoneConflict, fmt.Sprintf("The zone %q is no range of this key: %v.", zone.Name, err),
				"Begin the key with the fields of the zones' bounds.")
		}
	}
	return nil
}
