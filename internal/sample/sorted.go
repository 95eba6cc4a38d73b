package sample

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/keysort"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// A sorted is the sample in key order, and in order of arrival where keys are
// equal. An index into it is called a row.
type sorted struct {
	pattern shardkey.Pattern
	fields  []shardkey.Field
	docs    []bson.Raw // in order of arrival
	keys    []byte     // the ordered keys of the rows, end to end
	ends    []int      // the key of a row is keys[ends[row]:ends[row+1]]
	arrival []int32    // by row: the index in docs
	common  []int32    // by row: how many leading bytes its key shares with that of the row before
}

// rows is a half-open run of rows.
type rows struct{ from, to int }

func (r rows) len() int { return r.to - r.from }

func sortSample(p shardkey.Pattern, docs []bson.Raw) (*sorted, error) {
	o, err := keysort.Sort(len(docs), func(dst []byte, i int) ([]byte, error) {
		dst, err := p.AppendKey(dst, docs[i])
		if err != nil {
			err = fmt.Errorf("document %d of the sample: %w", i+1, err)
		}
		return dst, err
	})
	if err != nil {
		return nil, err
	}
	s := &sorted{
		pattern: p,
		fields:  p.Fields(),
		docs:    slices.Clone(docs),
		ends:    make([]int, len(docs)+1),
		arrival: make([]int32, len(docs)),
		common:  make([]int32, len(docs)),
	}
	for row := range docs {
		s.arrival[row], s.ends[row+1] = int32(o.Item(row)), s.ends[row]+len(o.Key(row))
	}
	s.keys = make([]byte, s.ends[len(docs)])
	for row := range docs {
		copy(s.ordered(row), o.Key(row))
	}
	for row := 1; row < len(docs); row++ {
		s.common[row] = int32(keysort.Common(s.ordered(row-1), s.ordered(row)))
	}
	return s, nil
}

func (s *sorted) all() rows              { return rows{0, len(s.docs)} }
func (s *sorted) ordered(row int) []byte { return s.keys[s.ends[row]:s.ends[row+1]] }
func (s *sorted) doc(row int) bson.Raw   { return s.docs[s.arrival[row]] }

func (s *sorted) key(row int) shardkey.Key {
	key, _ := s.pattern.KeyOf(s.doc(row)) // sortSample has taken this key once already
	return key
}

// leading returns the first n fields of a row's key.
func (s *sorted) leading(row, n int) (fields bson.D) {
	for name, value := range rawbson.Elements(s.key(row).Document()) {
		if len(fields) < n {
			fields = append(fields, bson.E{Key: string(name), Value: value})
		}
	}
	return fields
}

// prefixLen returns how many bytes of a row's ordered key its first n fields take.
func (s *sorted) prefixLen(row, n int) int {
	if n == len(s.fields) {
		return len(s.ordered(row))
	}
	var prefix []byte
	if n > 0 {
		for _, field := range s.leading(row, n) {
			prefix = order.Append(prefix, field.Value.(bson.RawValue))
		}
	}
	return len(prefix)
}

// values yields the runs of r that agree in their first n fields.
func (s *sorted) values(r rows, n int) iter.Seq[rows] {
	return func(yield func(rows) bool) {
		for from, to := r.from, r.from; from < r.to; from = to {
			length := s.prefixLen(from, n)
			for to++; to < r.to && int(s.common[to]) >= length; {
				to++
			}
			if !yield(rows{from, to}) {
				return
			}
		}
	}
}

// stretch returns the part of the file, from 0 to 1, between the first and the last of the rows to arrive.
func (s *sorted) stretch(r rows) (first, last float64) {
	arrivals, n := s.arrival[r.from:r.to], float64(len(s.docs))
	return float64(slices.Min(arrivals)) / n, float64(slices.Max(arrivals)+1) / n
}

// holdsTime reports whether a row has a point in time among its first n fields, hashed or not.
func (s *sorted) holdsTime(row, n int) bool {
	return slices.ContainsFunc(s.fields[:n], func(field shardkey.Field) bool {
		values, _ := fieldpath.IndexValues(s.doc(row), field.Path)
		return len(values) == 1 && (values[0].Type == bson.TypeDateTime || values[0].Type == bson.TypeTimestamp)
	})
}

// Unhashed prints the fields of a document's key as the document has them.
func Unhashed(key shardkey.Pattern, doc bson.Raw) string {
	var fields bson.D
	for _, f := range key.Fields() {
		value := rawbson.Follow(doc, strings.Split(f.Path, "."))
		value.Type = cmp.Or(value.Type, bson.TypeNull)
		fields = append(fields, bson.E{Key: f.Path, Value: value})
	}
	raw, _ := rawbson.From(fields) // the values come from a valid document
	return rawbson.FormatDocument(raw)
}
