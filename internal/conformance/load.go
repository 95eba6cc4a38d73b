package conformance

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/splitmix"
)

// A Load inserts documents From to From+Count-1, each a pure function of its number.
type Load struct {
	Into   string  `json:"into"`
	From   int64   `json:"from,omitempty"`
	Count  int64   `json:"count"`
	Bytes  int     `json:"bytes,omitempty"`
	Batch  int     `json:"batch,omitempty"`
	Fields []Field `json:"fields"`
}

// A Field says how a loaded document's number becomes one of its values.
type Field struct {
	Name    string            `json:"name"`
	Kind    string            `json:"kind"`
	N       int64             `json:"n,omitempty"`
	Percent int64             `json:"percent,omitempty"`
	Values  []json.RawMessage `json:"values,omitempty"`
}

func (s Server) load(ctx context.Context, l *Load) error {
	var batch []any
	for i := l.From; i < l.From+l.Count; i++ {
		doc, err := l.document(i)
		if err != nil {
			return err
		}
		batch = append(batch, doc)
		if len(batch) == cmp.Or(l.Batch, 500) || i == l.From+l.Count-1 {
			if _, err := s.Client.Database(testDB).Collection(l.Into).InsertMany(ctx, batch); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return nil
}

func (l *Load) document(i int64) (bson.D, error) {
	doc := bson.D{{Key: "_id", Value: i}}
	for _, f := range l.Fields {
		v, err := f.value(i)
		if err != nil {
			return nil, err
		}
		doc = append(doc, bson.E{Key: f.Name, Value: v})
	}
	raw, err := bson.Marshal(doc)
	const emptyPad = len("\x02pad\x00") + 4 + 1
	if room := l.Bytes - len(raw) - emptyPad; room >= 0 {
		doc = append(doc, bson.E{Key: "pad", Value: strings.Repeat("x", room)})
	}
	return doc, err
}

func (f Field) value(i int64) (any, error) {
	n := cmp.Or(f.N, 1<<40)
	switch f.Kind {
	case "rising":
		return i, nil
	case "falling":
		return -i, nil
	case "mod":
		return i % n, nil
	case "div":
		return i / n, nil
	case "scattered":
		return scatter(i) % n, nil
	case "hot":
		if i%100 >= f.Percent {
			return scatter(i) % n, nil
		}
		fallthrough
	case "cycle":
		if len(f.Values) > 0 {
			return parseValue(f.Values[i%int64(len(f.Values))])
		}
	}
	return nil, fmt.Errorf("field %q: unknown kind %q, or no values", f.Name, f.Kind)
}

// scatter is SplitMix64, cut to 63 bits.
func scatter(i int64) int64 { return int64(splitmix.Scramble(uint64(i)) >> 1) }
