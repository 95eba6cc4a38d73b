package store

import (
	"bytes"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/bounds"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A clause is one of the conditions that a filter joins by "and", such as {age: {$gt: 20}}.
// A logical one, such as $or, has no path.
type clause struct {
	path, operator string
	operand        bson.RawValue
}

// clausesOf takes apart a filter that compiles.
func clausesOf(dst []clause, filter bson.Raw) []clause {
	for name, v := range rawbson.Elements(filter) {
		switch path := string(name); {
		case path == "$and":
			for _, part := range rawbson.Elements(v.Value) {
				dst = clausesOf(dst, part.Value)
			}
		case bytes.HasPrefix(name, []byte("$")):
			dst = append(dst, clause{"", path, v})
		case v.Type == bson.TypeRegex:
			dst = append(dst, clause{path, "$regex", v})
		case holdsOperators(v):
			for operator, operand := range rawbson.Elements(v.Value) {
				dst = append(dst, clause{path, string(operator), operand})
			}
		default:
			dst = append(dst, clause{path, "$eq", v})
		}
	}
	return dst
}

func holdsOperators(v bson.RawValue) bool {
	if v.Type == bson.TypeEmbeddedDocument {
		for name := range rawbson.Elements(v.Value) {
			return bytes.HasPrefix(name, []byte("$")) && !rawbson.IsReferenceField(string(name))
		}
	}
	return false
}

func (c clause) branches() []bson.Raw {
	var branches []bson.Raw
	for _, branch := range rawbson.Elements(c.operand.Value) {
		branches = append(branches, branch.Value)
	}
	return branches
}

// filter compiles a clause that has a path. Some, such as $options, mean nothing alone.
func (c clause) filter() (*match.Filter, bool) {
	f, err := match.FilterOf(bson.D{{Key: c.path, Value: bson.D{{Key: c.operator, Value: c.operand}}}}, nil)
	return f, err == nil
}

// wantsPresence says whether the clause is {$exists: true}, however that is spelled.
func (c clause) wantsPresence() bool {
	if c.operator != "$exists" {
		return false
	}
	f, ok := c.filter()
	if !ok {
		return false
	}
	matches, err := f.Matches(emptyDocument)
	return err == nil && !matches
}

// intervals returns the values of which a matching document has at least one.
func (c clause) intervals() ([]bounds.Interval, bool) {
	f, ok := c.filter()
	if !ok {
		return nil, false
	}
	perField, usable := f.Bounds([]bounds.Field{{Path: c.path, Multikey: true}})
	return perField[0], usable
}

// exact says whether every document with a value in the clause's intervals matches it.
func (c clause) exact() bool {
	switch c.operator {
	case "$eq", "$gt", "$gte", "$lt", "$lte":
		return plain(c.operand)
	case "$in":
		for _, v := range rawbson.Elements(c.operand.Value) {
			if !plain(v) {
				return false
			}
		}
		return true
	}
	return false
}

// plain says whether a value matches just the index entries that equal it.
func plain(v bson.RawValue) bool {
	switch v.Type {
	case bson.TypeArray, bson.TypeNull, bson.TypeUndefined, bson.TypeRegex, bson.TypeMinKey, bson.TypeMaxKey:
		return false
	}
	return true
}

func checkPartialFilter(filter bson.Raw) error {
	if _, err := match.FilterOf(filter, nil); err != nil {
		return err
	}
	return checkPartialClauses(filter)
}

func checkPartialClauses(filter bson.Raw) error {
	for _, c := range clausesOf(nil, filter) {
		switch c.operator {
		case "$eq", "$gt", "$gte", "$lt", "$lte", "$in", "$type":
		case "$or":
			for _, branch := range c.branches() {
				if err := checkPartialClauses(branch); err != nil {
					return err
				}
			}
		default:
			if !c.wantsPresence() {
				return cannotCreate("a partial index's filter cannot use this %s: keep to equalities, ranges, $in, $type, {$exists: true}, $and and $or", c.operator)
			}
		}
	}
	return nil
}

// holdsAllMatches says whether the index is sure to have every document that matches the filter.
func (ix *index) holdsAllMatches(f *match.Filter) bool {
	if ix.holds == nil {
		return true
	}
	// What follows from what is worked out on bytes, which says nothing of strings under a collation.
	comparesStrings := func(c clause) bool { return collation.Collatable(c.operand) }
	collated := f.Collator() != nil || ix.collator() != nil
	if collated && !ix.spec.Sparse && slices.ContainsFunc(clausesOf(nil, ix.holds.Raw()), comparesStrings) {
		return false
	}
	return !f.IsEmpty() && implies(clausesOf(nil, f.Raw()), ix.holds.Raw())
}

// implies says whether whatever meets the given clauses is sure to match the filter.
func implies(given []clause, filter bson.Raw) bool {
	for _, wanted := range clausesOf(nil, filter) {
		met := slices.ContainsFunc(given, func(c clause) bool { return c.implies(wanted) }) ||
			wanted.operator == "$or" && slices.ContainsFunc(wanted.branches(), func(branch bson.Raw) bool { return implies(given, branch) })
		if !met {
			return false
		}
	}
	return true
}

func (c clause) implies(wanted clause) bool {
	switch {
	case c.path != wanted.path:
		return false
	case c.operator == wanted.operator && order.Compare(c.operand, wanted.operand) == 0:
		return true
	case c.path == "":
		return false
	}
	have, ok := c.intervals()
	if wanted.wantsPresence() {
		missing := bounds.Interval{Low: null, High: null}
		return c.wantsPresence() || ok && !covers(spansOf(field{}, have), spanOf(field{}, missing))
	}
	if !ok || !wanted.exact() {
		return false
	}
	want, ok := wanted.intervals()
	allowed := spansOf(field{}, want)
	return ok && !slices.ContainsFunc(spansOf(field{}, have), func(s span) bool { return !covers(allowed, s) })
}
