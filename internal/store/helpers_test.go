package store

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/proptest"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/sorting"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func TestMain(m *testing.M) { proptest.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func parse(text string) bson.Raw { return must(rawbson.ParseShell(text)) }

func ask(filter, sort string) Query {
	q := Query{Filter: must(match.Compile(parse(filter), nil))}
	if sort != "" {
		q.Sort = must(sorting.Compile(parse(sort), nil))
	}
	return q
}

func on(key string) IndexSpec { return IndexSpec{Key: parse(key)} }

func indexed(t require.TestingT, specs ...IndexSpec) *Collection {
	c := New()
	for _, spec := range specs {
		require.NoError(t, c.CreateIndex(must(NewIndexSpec(spec))))
	}
	return c
}

func insert(c *Collection, text string) error {
	_, err := c.Insert(parse(text), nil)
	return err
}

func printed(matches []Match) []string {
	texts := []string{}
	for _, m := range matches {
		texts = append(texts, rawbson.FormatDocument(m.Doc))
	}
	return texts
}

// indexUsed returns the first index that a query reads, or the zero value.
func indexUsed(c *Collection, q Query) IndexSpec {
	var scan Scan
	if err := scan.Start(c, &q); err != nil || len(scan.IndexScans()) == 0 {
		return IndexSpec{}
	}
	return scan.IndexScans()[0].Index
}
