package main

// A fault is one wrong edit of the library. The old text must occur once in the file.
//
// In the new text, OLD stands for the old, and ON is true while the fault is switched on.
// either(ON, wrong, right) chooses between two values.
type fault struct {
	name     string
	file     string
	old, new string
}

// The commonest edits.
const (
	skipped    = "if !ON { OLD }"
	neverHolds = "!ON && OLD"
)

var faults = []fault{
	{"skip the orphan filter", "internal/shard/cursor.go",
		"(c.mayHoldOrphans() || c.generation != cur.generation)", neverHolds},
	{"drop a write during catch-up", "internal/shard/data.go",
		"!found || order.Compare(", "ON && len(changed) > 1 || OLD"},
	{"forget a delete during the clone", "internal/shard/write.go",
		"c.outgoing.add(before)", skipped},
	{"commit without the last catch-up", "internal/migration/migration.go",
		"if m.Phase > Cloning {", "if either(ON, m.Phase == CatchingUp, m.Phase > Cloning) {"},
	{"skip the version check", "internal/configserver/collections.go",
		"p.Table.ShardVersion(shard).Major}", "either(ON, 1, p.Table.ShardVersion(shard).Major)}"},
	{"skip the epoch check", "internal/configserver/collections.go",
		"ShardVersion{p.Epoch,", "ShardVersion{either(ON, 1, p.Epoch),"},
	{"make a chunk's upper bound inclusive", "chunk/table.go",
		"spans[0].Max.Compare(c.Max) < 0", "spans[0].Max.Compare(c.Max) < either(ON, 1, 0)"},
	{"leave the donor's version as it was", "chunk/change.go",
		"other != nil {\n\t\tother.Version", neverHolds},
	{"split without a new version", "chunk/change.go",
		"from, version := old.Min, t.version.nextMinor()",
		"from, version := old.Min, either(ON, old.Version, t.version.nextMinor())"},
	{"keep an aborted migration's copies", "internal/migration/migration.go",
		"m.Size != (chunk.Size{}) {", neverHolds},
	{"commit while the config server has no primary", "internal/configserver/chunks.go",
		"s.Writable(); err != nil", "OLD && !ON"},
	{"ask each shard for the limit without the skip", "router/find.go",
		"int(skip + limit)", "either(ON, int(limit), OLD)"},
	{"leave the old copy when a key changes", "router/statement.go",
		"if err := s.conns[from].part.Delete(old);", "if ON { } else OLD"},
	{"let the balancer ignore zones", "balancer/round.go",
		"r.evict(m, ZoneViolation)", skipped},
	{"share documents with a fork", "internal/shard/data.go",
		"stored{s.Clone()}", "either(ON, s, OLD)"},
	{"delete a range that a cursor still reads", "internal/shard/orphans.go",
		"generation < o.generation {", neverHolds},
	{"leave a delete out of the oplog", "internal/shard/write.go",
		"c.log(m.Doc, nil, nil)", skipped},
	{"leave removed fields out of a change event", "internal/changestream/description.go",
		`"removedFields", d.removed)`, `"removedFields", either(ON, nil, d.removed))`},
	{"let a transaction overwrite a later write", "internal/shard/claims.go",
		"c.branch.overtaken[key] {", neverHolds},
	{"abort a transaction that has prepared", "internal/transaction/manager.go",
		"if t.Phase > Preparing {", "if t.Phase > either(ON, Deciding, Preparing) {"},
	{"commit a migration under an open transaction", "internal/migration/migration.go",
		"m.Phase == Committing && mg.awaitsTransaction(m)", neverHolds},
	{"delete orphans that a snapshot still reads", "internal/shard/orphans.go",
		"c.preserve()", skipped},
	{"run a retried statement again", "router/statement.go",
		"before != nil && len(s.write.Passed) == 0", neverHolds},
}
