package advisor

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/keystats"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// The survey of fields looks at so many documents, and so many paths in them.
const (
	surveyedDocuments = 5000
	surveyedPaths     = 500
	surveyedDepth     = 6
)

// A field whose values average more bytes than this is content, not a key.
const longestKeyValue = 128

// A field is what the survey found at one path.
type field struct {
	path    string
	present int // documents with a value there that is not null
	bytes   int
	dates   int
	numbers int
	floats  int  // numbers with a fraction
	unfit   bool // some value is an array, or a regular expression, which no filter can equal plainly

	distinct  int64
	monotonic bool
}

type survey struct {
	docs   []bson.Raw
	fields []*field // in order of appearance
	byPath map[string]*field
}

// surveyFields finds the fields that could be part of a key: most documents have a short, single value
// there, and not all the same one.
func surveyFields(docs []bson.Raw) *survey {
	s := &survey{docs: keystats.Thin(docs, surveyedDocuments), byPath: map[string]*field{}}
	for _, doc := range s.docs {
		s.visit(doc, nil, 1)
	}
	s.fields = slices.DeleteFunc(s.fields, func(f *field) bool { return !s.measure(f) })
	clear(s.byPath)
	for _, f := range s.fields {
		s.byPath[f.path] = f
	}
	return s
}

func (s *survey) visit(doc bson.Raw, prefix []byte, depth int) {
	for name, v := range rawbson.Elements(doc) {
		if bytes.ContainsRune(name, '.') { // no path leads to it
			continue
		}
		path := append(prefix, name...)
		if v.Type == bson.TypeEmbeddedDocument {
			if depth < surveyedDepth {
				s.visit(v.Value, append(path, '.'), depth+1)
			}
			continue
		}
		f := s.byPath[string(path)]
		if f == nil && len(s.fields) < surveyedPaths {
			f = &field{path: string(path)}
			s.byPath[f.path], s.fields = f, append(s.fields, f)
		}
		if f != nil {
			f.count(v)
		}
	}
}

func (f *field) count(v bson.RawValue) {
	f.unfit = f.unfit || v.Type == bson.TypeArray || v.Type == bson.TypeRegex
	if !isNull(v) {
		f.present, f.bytes = f.present+1, f.bytes+len(v.Value)
	}
	if v.Type == bson.TypeDateTime || v.Type == bson.TypeTimestamp {
		f.dates++
	}
	if v.IsNumber() {
		f.numbers++
	}
	if hasFraction(v) {
		f.floats++
	}
}

// measure reports whether a field could be part of a key.
func (s *survey) measure(f *field) bool {
	key, err := shardkey.FromDocument(bson.D{{Key: f.path, Value: 1}})
	if err != nil || f.unfit || 2*f.present < len(s.docs) || f.bytes > longestKeyValue*f.present {
		return false
	}
	census, err := keystats.Take(key, s.docs)
	if err != nil {
		return false
	}
	figures := census.Characteristics()
	f.distinct, f.monotonic = figures.NumDistinctValues, figures.Monotonicity.Type == shardkey.Monotonic
	return f.distinct > 1
}

// fieldAt counts the values at one path, whether or not it would make a good key, and says in how many documents.
func fieldAt(docs []bson.Raw, path string) (f field, of int) {
	docs, steps := keystats.Thin(docs, surveyedDocuments), strings.Split(path, ".")
	for _, doc := range docs {
		f.count(rawbson.Follow(doc, steps))
	}
	return f, len(docs)
}

func isNull(v bson.RawValue) bool {
	return v.IsZero() || v.Type == bson.TypeNull || v.Type == bson.TypeUndefined
}

// hasFraction reports whether hashing, which truncates a number, loses some of it.
func hasFraction(v bson.RawValue) bool {
	switch v.Type {
	case bson.TypeDouble:
		return v.Double() != math.Trunc(v.Double())
	case bson.TypeDecimal128:
		digits, exponent, err := v.Decimal128().BigInt()
		return err == nil && exponent < 0 && digits.Rem(digits, rawbson.PowerOfTen(-exponent)).Sign() != 0
	}
	return false
}
