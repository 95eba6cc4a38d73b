package main

// A fault is one wrong edit of the library. The old text must occur once in the file.
type fault struct {
	name     string
	file     string
	old, new string
}

var faults = []fault{
	{"skip the orphan filter", "cluster/part.go",
		"if p.unowned.Documents > 0 {", "if false {"},
	{"drop a write during catch-up", "cluster/transfer.go",
		"if doc := m.inRange(from, id); doc != nil && m.inRange(to, id) == nil {", "if doc := m.inRange(from, id); doc != nil && len(ids) == 1 {"},
	{"forget a delete during the clone", "cluster/part.go",
		"p.remove(rawbson.Lookup(doc, \"_id\"))\n\tp.noteWrite(doc)", "p.remove(rawbson.Lookup(doc, \"_id\"))"},
	{"commit without the last catch-up", "cluster/migration.go",
		"if m.Phase > Cloning {", "if m.Phase == CatchingUp {"},
	{"skip the version check", "cluster/backend.go",
		"col.table.ShardVersion(id).Major != believed.Major", "false"},
	{"skip the epoch check", "cluster/backend.go",
		"col.epoch != epoch || ", ""},
	{"make a chunk's upper bound inclusive", "chunk/table.go",
		"spans[0].Max.Compare(c.Max) < 0", "spans[0].Max.Compare(c.Max) <= 0"},
	{"leave the donor's version as it was", "chunk/change.go",
		"if other != nil {\n\t\tother.Version", "if false {\n\t\tother.Version"},
	{"split without a new version", "chunk/change.go",
		"from, version := old.Min, t.version.nextMinor()", "from, version := old.Min, old.Version"},
	{"keep an aborted migration's copies", "cluster/migration.go",
		"if m.Size.Documents > 0 {", "if false {"},
	{"commit while the config server has no primary", "cluster/migration.go",
		"cmp.Or(c.configSet.reachable(), refused)", "refused"},
	{"ask each shard for the limit without the skip", "router/read.go",
		"return int(skip + limit), nil", "return int(limit), nil"},
	{"leave the old copy when a key changes", "router/writerules.go",
		"\tholder.Delete(old)\n", ""},
	{"let the balancer ignore zones", "balancer/round.go",
		"r.evict(m, ZoneViolation)", ""},
	{"share documents with a fork", "cluster/fork.go",
		"p.docs.Clone()", "p.docs"},
}
