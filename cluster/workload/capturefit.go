package workload

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/querylog"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/splitmix"
)

// For returns the capture as it applies to a dataset, whose documents must be valid. Operations with Placeholders
// take values from the documents. Filters on fields that no document has get a note, or a doubt if they are the rule,
// since then the file is likely of another collection or another format.
func (c *Capture) For(data *Dataset) *Capture {
	fitted := *c
	if len(data.Docs) == 0 {
		return &fitted
	}
	fitted.Notes, fitted.Doubts = slices.Clone(c.Notes), slices.Clone(c.Doubts)
	fitted.findUnknownFields(data.Docs)
	fitted.fillPlaceholders(data.Docs)
	return &fitted
}

func (c *Capture) fillPlaceholders(docs []bson.Raw) {
	shapes := 0
	for _, op := range c.Operations {
		if op.Placeholders {
			shapes++
		}
	}
	if shapes == 0 {
		return
	}
	// One draw may fall on a rare value, so a heavy shape gets several.
	const mostPerShape, mostInAll = 200, 20_000
	most := min(mostPerShape, max(1, mostInAll/shapes))
	var filled []Operation
	var draws uint64
	for _, op := range c.Operations {
		if !op.Placeholders || rawbson.ValidateCommand(op.Filter) != nil {
			filled = append(filled, op)
			continue
		}
		copies := max(1, min(float64(most), math.Floor(op.Weight)))
		for range int(copies) {
			var drawn [querylog.DocumentsPerFill]bson.Raw
			for i := range drawn {
				draws++
				drawn[i] = docs[splitmix.Scramble(draws)%uint64(len(docs))]
			}
			instance := op
			instance.Filter = querylog.Fill(op.Filter, drawn)
			instance.Weight /= copies
			filled = append(filled, instance)
		}
	}
	c.Total += int64(len(filled) - len(c.Operations))
	c.Operations = filled
	c.Notes = append(c.Notes, "Where the queries lack their values, those of documents picked at random are used: "+
		"three for a list, and two for the ends of a range.")
}

func (c *Capture) findUnknownFields(docs []bson.Raw) {
	pathsOf := make([][]string, len(c.Operations))
	weights := map[string]float64{}
	for i, op := range c.Operations {
		if rawbson.ValidateCommand(op.Filter) == nil {
			pathsOf[i] = querylog.Paths(op.Filter)
		}
		for _, path := range pathsOf[i] {
			weights[path] += op.Weight
		}
	}
	unknown := missingPaths(docs, weights)
	if len(unknown) == 0 {
		return
	}
	var total, onlyUnknown float64
	isKnown := func(path string) bool { return !slices.Contains(unknown, path) }
	for i, paths := range pathsOf {
		if len(paths) > 0 {
			total += c.Operations[i].Weight
		}
		if len(paths) > 0 && !slices.ContainsFunc(paths, isKnown) {
			onlyUnknown += c.Operations[i].Weight
		}
	}
	finding := fmt.Sprintf("Queries filter on fields that none of the documents has: %s.", prose.FirstFew(unknown, 6))
	if onlyUnknown <= total/2 {
		c.Notes = append(c.Notes, finding)
		return
	}
	c.Doubts = append(c.Doubts,
		fmt.Sprintf("%s %s of them use no other field, so check that the two are of one collection.",
			finding, prose.Percent(onlyUnknown/total)))
}

// missingPaths returns those of the most queried paths that no document has, the most queried first.
func missingPaths(docs []bson.Raw, weights map[string]float64) []string {
	const mostPaths = 50 // each missing one costs a pass over the documents
	paths := slices.Sorted(maps.Keys(weights))
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(weights[b], weights[a]) })
	return slices.DeleteFunc(paths[:min(len(paths), mostPaths)], func(path string) bool {
		isGiven := path == "_id" // every stored document has one, though an export may leave it out
		return isGiven || slices.ContainsFunc(docs, func(doc bson.Raw) bool {
			return !querylog.FirstAt(doc, path).IsZero()
		})
	})
}
