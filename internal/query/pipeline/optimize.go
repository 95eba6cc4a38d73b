package pipeline

import (
	"math"

	"github.com/shardarium/shardarium/internal/query/value"
)

// A transparent stage lets conditions move in front of it, if they are on fields that it passes on unchanged.
type transparent interface {
	// inputPath returns the path that the value at a path of the output had in the input.
	inputPath(path string) (string, bool)
}

// optimized returns a pipeline like p of those stages, reordered as MongoDB does it. The order decides which shards
// and indexes are used, and which documents reach an expression that would fail on them.
func (p *Pipeline) optimized(stages []stage) (*Pipeline, error) {
	var done []stage
	for _, s := range stages {
		var err error
		if done, err = p.push(done, s); err != nil {
			return nil, err
		}
	}
	return p.with(done), nil
}

// push adds a stage to those that are optimized already, moving it as far forward as it can go.
func (p *Pipeline) push(done []stage, next stage) ([]stage, error) {
	if m, ok := next.(*matchStage); ok && value.IsEmpty(m.condition) || next == skipStage(0) {
		return done, nil
	}
	if len(done) == 0 {
		return append(done, next), nil
	}
	earlier, previous := done[:len(done)-1], done[len(done)-1]
	moved, stay, err := p.reorder(previous, next)
	if err != nil || moved == nil {
		return append(done, next), err
	}
	earlier, err = p.push(earlier, moved)
	return append(earlier, stay...), err
}

// reorder replaces two neighbours by a stage that may move further forward, and those that follow it.
// It returns nil if they stay as they are.
func (p *Pipeline) reorder(previous, next stage) (moved stage, stay []stage, err error) {
	switch next := next.(type) {
	case *matchStage:
		return p.reorderMatch(previous, next)
	case limitStage:
		if limit, ok := previous.(limitStage); ok {
			return min(limit, next), nil, nil
		}
		if isOneToOne(previous) {
			return next, []stage{previous}, nil
		}
	case skipStage:
		if skip, ok := previous.(skipStage); ok && skip <= math.MaxInt64-next {
			return skip + next, nil, nil
		}
		if isOneToOne(previous) {
			return next, []stage{previous}, nil
		}
	case *sortStage:
		if _, ok := previous.(*sortStage); ok {
			return next, nil, nil
		}
		join, ok := previous.(*joinStage)
		if ok && join.unwind == nil && !sortFields(next.by).has(topField(join.as)) {
			return next, []stage{previous}, nil
		}
	case *unwindStage:
		if join, ok := previous.(*joinStage); ok && join.unwind == nil && join.as == next.path {
			return join.unwinding(next), nil, nil
		}
	}
	return nil, nil, nil
}

// isOneToOne reports whether a stage gives one document for each that it takes, in the same order.
func isOneToOne(s stage) bool {
	switch s := s.(type) {
	case *projectStage, *replaceStage:
		return true
	case *joinStage:
		return s.unwind == nil
	}
	return false
}

// mostRead returns how many documents some stages read at most, if a $limit settles that, and otherwise 0.
func mostRead(stages []stage) int64 {
	var skipped int64
	for _, s := range stages {
		switch s := s.(type) {
		case limitStage:
			return max(0, skipped+int64(s)) // an overflow is no limit
		case skipStage:
			if skipped += int64(s); skipped < 0 {
				return 0
			}
		default:
			if !isOneToOne(s) {
				return 0
			}
		}
	}
	return 0
}
