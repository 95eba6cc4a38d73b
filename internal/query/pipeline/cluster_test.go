package pipeline_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/proptest"
	"github.com/shardarium/shardarium/internal/query/pipeline"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func TestMain(m *testing.M) { proptest.Main(m) }

// A cluster is collections by name, each as the documents on each of its shards. It runs pipelines as a router does.
type cluster struct {
	pipeline.Isolated
	collections map[string][][]bson.Raw
	queries     int
}

func (c *cluster) shardKey(ns pipeline.Namespace) []string {
	if len(c.collections[ns.Collection]) > 1 {
		return []string{"k"}
	}
	return nil
}

func (c *cluster) Aggregate(from pipeline.Namespace, p *pipeline.Pipeline) (pipeline.Source, error) {
	c.queries++
	split := p.Split(pipeline.Layout{ShardKey: c.shardKey})
	var sources []pipeline.Source
	for _, docs := range c.collections[from.Collection] {
		source, err := c.scan(docs, split.Shards.Pushdown())
		if err != nil {
			return nil, err
		}
		sources = append(sources, source)
	}
	return split.Merge(sources, c), nil
}

func (c *cluster) scan(docs []bson.Raw, down pipeline.Pushdown) (pipeline.Source, error) {
	docs, err := down.Filter.Select(docs)
	if err != nil {
		return nil, err
	}
	if err := down.Sort.Order(docs); err != nil {
		return nil, err
	}
	docs = docs[min(down.Skip, int64(len(docs))):]
	if down.Limit > 0 {
		docs = docs[:min(down.Limit, int64(len(docs)))]
	}
	if down.CountOnly {
		return down.Rest.Open(pipeline.Counted(int64(len(docs))), c), nil
	}
	return down.Rest.Open(pipeline.Documents(docs), c), nil
}

func (c *cluster) run(name string, p *pipeline.Pipeline) ([]bson.Raw, error) {
	source, err := c.Aggregate(pipeline.Namespace{Collection: name}, p)
	if err != nil {
		return nil, err
	}
	return pipeline.ReadAll(source)
}

// parse reads documents in the shell's syntax, with commas between them.
func parse(t require.TestingT, text string) []bson.Raw {
	wrapped, err := rawbson.ParseShell("{all: [" + text + "]}")
	require.NoError(t, err, text)
	docs := []bson.Raw{}
	for _, v := range rawbson.Elements(rawbson.Lookup(wrapped, "all").Value) {
		docs = append(docs, v.Value)
	}
	return docs
}

func compile(t require.TestingT, stages string) *pipeline.Pipeline {
	p, err := pipeline.Compile(parse(t, stages), nil)
	require.NoError(t, err, stages)
	return p
}

func printed(docs []bson.Raw) (text string) {
	for i, doc := range docs {
		if i > 0 {
			text += ", "
		}
		text += rawbson.FormatDocument(doc)
	}
	return text
}
