package querylog

import (
	"hash/maphash"
	"slices"
)

// echoes undoes the doubling in a shard's log, where each slow statement has a
// line, and then its command has another. Neither kind alone will do: a router
// logs only commands, and a slow command may consist of quick statements.
type echoes struct {
	seed    maphash.Seed
	pending map[string]map[uint64]int // for each connection, its statements since its last write command
	count   int
}

func (e *echoes) expect(connection string, ops []Operation) {
	// More than any batch holds means that the commands' lines were filtered out.
	const most = 1_000_000
	if e.pending == nil || e.count > most {
		*e = echoes{seed: maphash.MakeSeed(), pending: map[string]map[uint64]int{}}
	}
	if e.pending[connection] == nil {
		e.pending[connection] = map[uint64]int{}
	}
	for _, op := range ops {
		e.pending[connection][maphash.Bytes(e.seed, op.Filter)]++
	}
	e.count++
}

// drop removes the statements that had lines of their own, and reports whether any did.
func (e *echoes) drop(connection string, ops []Operation) ([]Operation, bool) {
	seen, found := e.pending[connection]
	if !found {
		return ops, false
	}
	delete(e.pending, connection)
	if len(e.pending) == 0 {
		e.count = 0
	}
	return slices.DeleteFunc(ops, func(op Operation) bool {
		key := maphash.Bytes(e.seed, op.Filter)
		seen[key]--
		return seen[key] >= 0
	}), true
}
