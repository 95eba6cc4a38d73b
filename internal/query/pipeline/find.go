package pipeline

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/project"
	"github.com/shardarium/shardarium/internal/query/sorting"
)

// A find sorts, skips and projects as a pipeline does. These are those steps on their own.

// Sorted returns a source's documents in order: the first so many or, with 0, all.
func Sorted(in Source, by *sorting.Sort, keep int64, rt Runtime) Source {
	stage := sortStage{by: by, keep: keep}
	return stage.open(in, &execution{Runtime: rt}, fieldSet{})
}

// SkipAndLimit skips so many documents, and ends after limit more. A limit of 0 is none.
func SkipAndLimit(in Source, skip, limit int64) Source {
	if skip == 0 && limit == 0 {
		return in
	}
	var given int64
	return SourceFunc(func() (bson.Raw, error) {
		for ; skip > 0; skip-- {
			if doc, err := in.Next(); doc == nil {
				return nil, err
			}
		}
		if limit > 0 && given == limit {
			return nil, nil
		}
		given++
		return in.Next()
	})
}

// Projected applies a projection, which may be nil, to each document.
func Projected(in Source, projection *project.Projection) Source {
	if projection == nil {
		return in
	}
	return SourceFunc(func() (bson.Raw, error) {
		doc, err := in.Next()
		if doc == nil {
			return nil, err
		}
		return projection.Apply(doc)
	})
}
