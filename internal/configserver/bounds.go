package configserver

import (
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// Bounds name a range by its two ends, as a command gives them. Each is a document or a shardkey.Key.
type Bounds struct{ Min, Max any }

// Bound reads one end of a chunk. A Key that lies between two documents' keys keeps its place.
func Bound(pattern shardkey.Pattern, bound any) (shardkey.Key, error) {
	given, isKey := bound.(shardkey.Key)
	if !isKey {
		return pattern.Bound(bound)
	}
	key, err := pattern.Bound(given.Document())
	if err == nil && given.Fraction() != 0 {
		return given, nil
	}
	return key, err
}

// Range reads bounds that give every field of the key.
func (b Bounds) Range(pattern shardkey.Pattern) (r chunk.Range, err error) {
	if r.Min, err = Bound(pattern, b.Min); err != nil {
		return r, err
	}
	r.Max, err = Bound(pattern, b.Max)
	return r, err
}

// ZoneRange reads bounds that may give only the key's leading fields.
func (b Bounds) ZoneRange(pattern shardkey.Pattern) (r chunk.Range, err error) {
	if r.Min, err = pattern.PrefixBound(b.Min); err != nil {
		return r, err
	}
	if r.Max, err = pattern.PrefixBound(b.Max); err != nil {
		return r, err
	}
	if r.IsEmpty() {
		return r, mongoerr.New(mongoerr.FailedToParse, "a zone's min must lie below its max, and %s does not lie below %s", r.Min, r.Max)
	}
	if !pattern.ValidHash(r.Min) || !pattern.ValidHash(r.Max) {
		return r, invalid("in %s, the hashed field of %s must be a 64-bit hash, MinKey or MaxKey", r, pattern)
	}
	return r, nil
}

// CheckCut refuses a place at which no chunk can begin.
func CheckCut(pattern shardkey.Pattern, key shardkey.Key) error {
	if pattern.ValidHash(key) {
		return nil
	}
	return mongoerr.New(mongoerr.CannotSplit, "a hashed field is cut at a hash, which is an int64, and %s holds none", key)
}

// NotFoundCodes are those with which a command refuses a filter that lacks the key, and bounds that no chunk has.
type NotFoundCodes struct{ NoKey, NoChunk mongoerr.Code }

// Each command has codes of its own.
var (
	MoveCodes       = NotFoundCodes{656450, 656452}
	clearJumboCodes = NotFoundCodes{51260, 51261}
	SplitCodes      = NotFoundCodes{mongoerr.ShardKeyNotFound, mongoerr.BadValue}
)

// FindChunk returns the chunk that a command names: by Bounds, or by a filter with an equality on the whole key.
func (c *Collection) FindChunk(which any, codes NotFoundCodes) (chunk.Chunk, error) {
	if bounds, ok := which.(Bounds); ok {
		r, err := bounds.Range(c.Key())
		if err != nil {
			return chunk.Chunk{}, err
		}
		if ch := c.Table.Find(r.Min); ch.Equal(r) {
			return ch, nil
		}
		return chunk.Chunk{}, mongoerr.New(codes.NoChunk, "no chunk of %s has the bounds %s", c.Namespace, r)
	}
	filter, err := match.FilterOf(which, nil)
	if err != nil {
		return chunk.Chunk{}, err
	}
	key, exact := c.Key().AppendExactKey(nil, filter)
	if !exact {
		return chunk.Chunk{}, mongoerr.New(codes.NoKey, "to find a chunk, give a value for each field of %s; %s does not",
			c.Key(), rawbson.FormatDocument(filter.Raw()))
	}
	return c.Table.Locate(key), nil
}
