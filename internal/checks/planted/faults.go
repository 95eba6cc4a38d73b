package main

// A fault is one wrong edit of the library. The old text must occur once in the file.
type fault struct {
	name     string
	file     string
	old, new string
}

var faults = []fault{
	{"skip the orphan filter", "internal/shard/cursor.go",
		"(c.mayHoldOrphans() || c.generation != cur.generation)", "false"},
	{"drop a write during catch-up", "internal/shard/data.go",
		"if !found {\n\t\t\tcontinue", "if !found || len(changed) > 1 {\n\t\t\tcontinue"},
	{"forget a delete during the clone", "internal/shard/write.go",
		"c.outgoing.add(before)", "_ = before"},
	{"commit without the last catch-up", "internal/migration/migration.go",
		"if m.Phase > Cloning {", "if m.Phase == CatchingUp {"},
	{"skip the version check", "internal/configserver/collections.go",
		"ShardVersion{p.Epoch, p.Table.ShardVersion(shard).Major}", "ShardVersion{p.Epoch, 1}"},
	{"skip the epoch check", "internal/configserver/collections.go",
		"ShardVersion{p.Epoch, p.Table", "ShardVersion{1, p.Table"},
	{"make a chunk's upper bound inclusive", "chunk/table.go",
		"spans[0].Max.Compare(c.Max) < 0", "spans[0].Max.Compare(c.Max) <= 0"},
	{"leave the donor's version as it was", "chunk/change.go",
		"if other != nil {\n\t\tother.Version", "if false {\n\t\tother.Version"},
	{"split without a new version", "chunk/change.go",
		"from, version := old.Min, t.version.nextMinor()", "from, version := old.Min, old.Version"},
	{"keep an aborted migration's copies", "internal/migration/migration.go",
		"if m.Size != (chunk.Size{}) {", "if false {"},
	{"commit while the config server has no primary", "internal/configserver/chunks.go",
		"if err := s.Writable(); err != nil {", "if err := s.Writable(); false {"},
	{"ask each shard for the limit without the skip", "router/find.go",
		"return int(skip + limit), nil", "return int(limit), nil"},
	{"leave the old copy when a key changes", "router/statement.go",
		"s.conns[from].part.Delete(old)", "error(nil)"},
	{"let the balancer ignore zones", "balancer/round.go",
		"r.evict(m, ZoneViolation)", ""},
	{"share documents with a fork", "internal/shard/data.go",
		"stored{s.Clone()}", "s"},
	{"delete a range that a cursor still reads", "internal/shard/orphans.go",
		"if generation < o.generation {", "if generation < 0 {"},
	{"leave a delete out of the oplog", "internal/shard/write.go",
		"c.log(m.Doc, nil, nil)", "_ = m"},
	{"leave removed fields out of a change event", "internal/changestream/description.go",
		"Texts(\"removedFields\", d.removed)", "Texts(\"removedFields\", nil)"},
	{"let a transaction overwrite a later write", "internal/shard/claims.go",
		"if c.view.overtaken[key] {", "if false {"},
	{"abort a transaction that has prepared", "internal/transaction/manager.go",
		"if t.Phase > Preparing {", "if t.Phase > Deciding {"},
	{"commit a migration under an open transaction", "internal/migration/migration.go",
		"m.Phase == Committing && mg.awaitsTransaction(m)", "false"},
	{"delete orphans that a snapshot still reads", "internal/shard/orphans.go",
		"c.preserve()", "_ = c"},
	{"run a retried statement again", "router/statement.go",
		"before != nil && len(s.write.Passed) == 0", "false"},
}
