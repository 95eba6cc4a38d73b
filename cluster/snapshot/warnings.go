package snapshot

import (
	"slices"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
)

// warn notes what will hurt the collection.
func (e *exam) warn() {
	e.checkOrphans()
	e.checkFailures()
	if e.isInternal() {
		return
	}
	e.checkJumbo()
	e.checkZonePlacement()
	e.checkFragmentation()
	e.checkRisingKey()
}

// checkOrphans blames them for a shard's size once they are a chunk size, or a tenth of what it owns.
func (e *exam) checkOrphans() {
	for _, h := range e.summary.Shards {
		if h.OrphanBytes == 0 {
			continue
		}
		f := e.finding(Orphans, h.Shard,
			"%s stores %s of orphans of %s beside the %s that it owns. The balancer does not count them.", h.Shard,
			bytesize.Format(h.OrphanBytes), e.Namespace, bytesize.Format(h.Bytes))
		f.Cure = "They are deleted 15 minutes after their migration (orphanCleanupDelaySecs), once no query reads them. " +
			"To wait for that, run the command on the shard's primary, not on a router."
		f.Command = command("db.adminCommand({cleanupOrphaned: %s})", e.Namespace)
		e.add(h.OrphanBytes >= min(e.input.ChunkSize, h.Bytes/10), f)
	}
}

func (e *exam) checkJumbo() {
	var most Holding
	flagged := 0
	for _, h := range e.summary.Shards {
		flagged += h.Jumbo
		if h.Jumbo > most.Jumbo {
			most = h
		}
	}
	if flagged > 0 && !e.hasCause(Jumbo) {
		f := e.finding(Jumbo, most.Shard,
			"%s has %s flagged jumbo, %d of them on %s. The balancer never moves such a chunk, not even for a drain.",
			e.Namespace, prose.Count(flagged, "chunk"), most.Jumbo, most.Shard)
		f.Cure = refineCure
		e.add(false, f)
	}
}

func (e *exam) checkZonePlacement() {
	if e.Zones.Len() == 0 {
		return
	}
	for _, shard := range e.snapshot.Shards {
		for group := range e.Chunks.Placement(e.Zones).Groups(shard.Name) {
			if group.Zone != "" && !slices.Contains(shard.Zones, group.Zone) {
				f := e.finding(OutsideZone, shard.Name, "%s has %s of %s that belong in zone %s, and is not in that zone.",
					shard.Name, prose.Count(group.Chunks, "chunk"), e.Namespace, group.Zone)
				f.Cure = "The balancer moves them before it evens anything out, unless a cause holds it up."
				e.add(false, f)
			}
		}
	}
	if len(e.plan.Splits) > 0 {
		f := e.finding(OutsideZone, "", "Chunks of %s still straddle %s, so part of their data may lie outside its zone.",
			e.Namespace, prose.Count(len(e.plan.Splits), "zone bound"))
		f.Cure = "The balancer splits them as soon as it runs."
		e.add(false, f)
	}
}

// checkFragmentation looks for far more chunks than the data needs. Each costs memory on every router,
// and time whenever one refreshes its routing table.
func (e *exam) checkFragmentation() {
	const fewChunksPerShard, smallChunk = 20, 8 // a small chunk is an eighth of the chunk size
	chunks := e.Chunks.Len()
	if e.Defragmenting {
		f := e.finding(Fragmentation, "",
			"%s is being defragmented, and the balancer does not even it out until that ends.", e.Namespace)
		f.Cure = "Wait, or stop it."
		f.Command = command("db.adminCommand({configureCollectionBalancing: %s, defragmentCollection: false})", e.Namespace)
		e.add(false, f)
	}
	if e.Sizes == nil || chunks < fewChunksPerShard*len(e.summary.Shards) ||
		e.summary.Bytes/int64(chunks) >= e.input.ChunkSize/smallChunk {
		return
	}
	f := e.finding(Fragmentation, "", "%s has %s of %s on average, where the chunk size is %s.", e.Namespace,
		prose.Count(chunks, "chunk"), bytesize.Format(e.summary.Bytes/int64(chunks)),
		bytesize.Format(e.input.ChunkSize))
	f.Cure = "Unless they were split in advance of a load, merge neighbours with mergeChunks."
	if e.snapshot.weighsBytes() {
		f.Cure = "Unless they were split in advance of a load, defragment it."
		f.Command = command("db.adminCommand({configureCollectionBalancing: %s, defragmentCollection: true})", e.Namespace)
	}
	e.add(false, f)
}

// recentMigrations is how many of the latest tell how things go now.
const recentMigrations = 20

// checkFailures looks for migrations that fail again and again. One failure is how the balancer finds a chunk too big.
func (e *exam) checkFailures() {
	recent := e.Migrations[max(0, len(e.Migrations)-recentMigrations):]
	failed := slices.DeleteFunc(slices.Clone(recent), func(m Migration) bool { return !m.Failed })
	if len(failed) < 3 || 2*len(failed) < len(recent) && !recent[len(recent)-1].Failed {
		return
	}
	last := failed[len(failed)-1]
	f := e.finding(FailingMigrations, last.From,
		"%d of the last %d migrations of %s failed, the latest on %s: %s from %s to %s.", len(failed), len(recent),
		e.Namespace, last.Ended.Format("2006-01-02 at 15:04 UTC"), last.Range, last.From, last.To)
	f.Cure = "The two shards' logs say why. Common reasons are a chunk that is too big, indexes that differ, and orphans of the same range on the recipient."
	f.Command = command(
		`db.getSiblingDB("config").changelog.find({ns: %s, "details.note": "aborted"}).sort({time: -1}).limit(5)`,
		e.Namespace)
	e.add(false, f)
}

// checkRisingKey looks for the mark that a rising key leaves in the changelog: range after range leaves the top of
// the key, each above the last. A filled collection that is newly sharded spreads in that order too, but from
// MinKey and without a rest, so such a first run does not count.
func (e *exam) checkRisingKey() {
	const fewest, longestPause = 5, 9 * time.Second
	if e.Chunks.Pattern().HashedField() == 0 {
		return
	}
	moves := slices.DeleteFunc(slices.Clone(e.Migrations), func(m Migration) bool { return m.Failed })
	if len(moves) > 0 && moves[0].Min.IsMin() {
		rested := 1
		for rested < len(moves) && moves[rested].Ended.Sub(moves[rested-1].Ended) < moves[rested].Took+longestPause {
			rested++
		}
		moves = moves[rested:]
	}
	moves = moves[max(0, len(moves)-recentMigrations):]
	top := e.Chunks.Find(e.Chunks.Pattern().Max())
	var highest chunk.Range
	fromTop := 0
	for _, m := range moves {
		if m.Min.Compare(highest.Min) > 0 && (m.From == top.Shard || m.Max.IsMax()) {
			highest = m.Range
			fromTop++
		}
	}
	// The ranges must have come from the top: the shard has little left above the last of them.
	above := 0
	for range e.Chunks.Overlapping(chunk.Range{Min: highest.Max, Max: top.Max}) {
		above++
	}
	draining := e.snapshot.shardsByName()[top.Shard].Draining
	if fromTop < fewest || 5*fromTop < 4*len(moves) || above > e.Chunks.CountOn(top.Shard) || draining {
		return
	}
	f := e.finding(
		RisingKey,
		top.Shard,
		"%d of the last %d migrations of %s took the next range from the top of its key %s, which is on %s. "+
			"The key seems to rise, so one shard takes all inserts, and the balancer copies them away afterwards.",
		fromTop,
		len(moves),
		e.Namespace,
		e.Chunks.Pattern(),
		top.Shard,
	)
	f.Cure = "Reshard to a key that spreads new documents; `shardarium advise` ranks keys, and `shardarium plan --reshard` gives the cost."
	e.add(false, f)
}
