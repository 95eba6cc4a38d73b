package pipeline

import (
	"maps"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/project"
	"github.com/shardarium/shardarium/internal/query/value"
)

// If a pipeline needs only some paths, MongoDB reads only those from the collection, or asks only those of the
// shards. A path that a stage overwrites before any reads it is not among them. So it is new to the document,
// and comes last: [{$set: {a: 1}}, {$project: {a: 1, z: 1}}] turns {a: 0, z: 0} into {z: 0, a: 1}.

// onNeededPaths returns a pipeline like p that first cuts its input down in that way, if that could show.
func (p *Pipeline) onNeededPaths() *Pipeline {
	if s, ok := first[*projectStage](p.stages); ok && s.inclusion || p.reads().all {
		return p
	}
	needed, mayShow := p.neededPaths()
	if !mayShow && len(p.refills()) == 0 {
		return p
	}
	narrowed := *p
	if len(needed) == 0 {
		narrowed.narrow = func(bson.Raw) (bson.Raw, error) { return value.EmptyDocument.Value, nil }
		return &narrowed
	}
	var spec []field
	for path := range needed {
		if !hasParent(needed, path) {
			spec = append(spec, field{path, value.Int32(1)})
		}
	}
	if !fieldsOf(slices.Collect(maps.Keys(needed))...).has("_id") {
		spec = append(spec, field{"_id", value.Int32(0)})
	}
	projection, err := project.Compile(documentOf(spec...).Value, p.env)
	if err != nil {
		return p // a constant only looked like a path
	}
	narrowed.narrow = projection.Apply
	return &narrowed
}

// neededPaths returns the paths of the input that stages read, and whether dropping others may move a field.
func (p *Pipeline) neededPaths() (needed map[string]bool, mayShow bool) {
	needed = map[string]bool{}
	overwritten := map[string]bool{}
	need := func(paths []string) {
		for _, path := range paths {
			path = beforePosition(path)
			if overwritten[path] || hasParent(overwritten, path) {
				mayShow = true
			} else {
				needed[path] = true
			}
		}
	}
	for _, s := range p.stages {
		need(pathsRead(s))
		if !s.reads(allFields).all {
			return needed, mayShow // no more of the input gets past this stage
		}
		for _, path := range overwrites(s) {
			overwritten[path] = p.env.Version != 5 // which reads it all the same
			mayShow = mayShow || path != topField(path)
		}
	}
	need(slices.Collect(maps.Keys(p.wanted.names)))
	return needed, mayShow
}

// pathsRead returns the paths that a stage reads itself. For the rarer stages, it gives whole top-level fields.
func pathsRead(s stage) []string {
	read := s.reads(fieldSet{})
	switch s := s.(type) {
	case *projectStage:
		if !s.projection.Computes() {
			return read.paths
		}
		// What {"a.b": 1} sets depends on whether a is an array.
		return slices.AppendSeq(slices.Clip(read.paths), maps.Keys(s.changedWithin))
	case *matchStage, *sortStage, *unwindStage, *groupStage, *replaceStage, *joinStage:
		return read.paths
	}
	return slices.Collect(maps.Keys(read.names))
}

// overwrites returns the paths that a stage sets, if it leaves the rest of each document as it is.
func overwrites(s stage) (paths []string) {
	switch s := s.(type) {
	case *projectStage:
		if s.projection.Computes() {
			paths = slices.Collect(maps.Keys(s.changed))
		}
	case *unwindStage:
		paths = []string{s.indexPath}
	case *joinStage:
		if s.unwind != nil {
			paths = overwrites(s.unwind)
		}
		paths = append(paths, s.as)
	case *windowStage:
		for _, output := range s.outputs {
			if output.path == topField(output.path) {
				paths = append(paths, output.path)
			}
		}
	}
	return paths
}
