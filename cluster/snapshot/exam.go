package snapshot

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
)

// An exam asks the balancer about one collection, and turns its reasons into findings.
type exam struct {
	findings
	*Collection
	snapshot *Snapshot
	input    balancer.Snapshot // what the balancer is given
	plan     balancer.Plan
	summary  CollectionSummary
}

func (s *Snapshot) examine(c *Collection) *exam {
	e := &exam{Collection: c, snapshot: s}
	e.summarize()
	if c.Chunks == nil {
		return e
	}
	e.input = balancer.Snapshot{Table: c.Chunks, Zones: c.Zones, ChunkSize: s.chunkSizeOf(c)}
	for _, shard := range s.Shards {
		e.input.Shards = append(e.input.Shards, balancer.Shard{
			Name: shard.Name, Zones: shard.Zones, Draining: shard.Draining, Bytes: c.Sizes[shard.Name].Owned.Bytes,
		})
	}
	e.plan = s.release().Policy(e.input)
	e.checkOwnSwitches()
	e.checkStays()
	if !e.hasWork() && !c.isInternal() {
		e.checkUnevenness()
	}
	e.warn()
	e.summary.State, e.summary.Next = e.state(), e.next()
	e.input.Shards = nil // there may be thousands of exams
	return e
}

func (e *exam) summarize() {
	e.summary = CollectionSummary{Namespace: e.Namespace, State: Unsharded, Sized: e.Sizes != nil, Bytes: e.owned().Bytes}
	if e.Chunks != nil {
		e.summary.Key, e.summary.ChunkSize = e.Chunks.Pattern(), e.snapshot.chunkSizeOf(e.Collection)
		e.summary.Chunks, e.summary.Table, e.summary.Zones = e.Chunks.Len(), e.Chunks, e.Zones
	}
	for _, shard := range e.snapshot.Shards {
		stored := e.Sizes[shard.Name]
		h := Holding{
			Shard:       shard.Name,
			Documents:   stored.Owned.Documents,
			Bytes:       stored.Owned.Bytes,
			OrphanBytes: stored.Orphans.Bytes,
		}
		if e.Chunks != nil {
			for group := range e.Chunks.Placement(e.Zones).Groups(shard.Name) {
				h.Chunks, h.Jumbo = h.Chunks+group.Chunks, h.Jumbo+group.Jumbo
			}
		}
		if h != (Holding{Shard: shard.Name}) || shard.Name == e.Home {
			e.summary.Shards = append(e.summary.Shards, h)
		}
	}
}

// hasWork reports whether the balancer would split or move something, if it were let.
func (e *exam) hasWork() bool { return e.plan.Violation() != "" }

// mayHaveWork is also true where that turns on sizes that are not known. MongoDB's own collections
// are too small to matter, unless they hold up a drain.
func (e *exam) mayHaveWork() bool {
	if e.Chunks == nil || e.isInternal() {
		return e.plan.Violation() == balancer.Draining
	}
	return e.hasWork() || e.Sizes == nil && e.snapshot.weighsBytes()
}

func (e *exam) state() State {
	settings := e.snapshot.Settings
	stopped := !settings.Balancer || e.snapshot.isOutsideWindow() || e.NoBalance || e.NoMigrations
	switch {
	case e.hasWork() && !stopped:
		return Balancing
	case e.hasWork() || e.hasCause(Jumbo, Zone):
		return Held
	case e.Sizes == nil:
		return CannotTell
	}
	if most, least := e.extremes(""); most.Bytes-least.Bytes >= e.input.ChunkSize {
		return Uneven
	}
	return Even
}

func (e *exam) next() string {
	switch {
	case len(e.plan.Splits) > 0:
		return fmt.Sprintf("split at %s, where a zone begins or ends", e.plan.Splits[0])
	case len(e.plan.Moves) > 0:
		return e.plan.Moves[0].String()
	}
	return ""
}

func (e *exam) finding(kind Kind, shard chunk.ShardID, format string, args ...any) Finding {
	return Finding{Kind: kind, Namespace: string(e.Namespace), Shard: shard, Text: fmt.Sprintf(format, args...)}
}

// extremes returns the fullest and the emptiest of the shards that could receive a zone's chunks.
// Both are the zero Shard if there is none.
func (e *exam) extremes(zone string) (most, least balancer.Shard) {
	for _, shard := range e.input.Shards {
		if shard.Draining || zone != "" && !slices.Contains(shard.Zones, zone) {
			continue
		}
		if most.Name == "" || shard.Bytes > most.Bytes {
			most = shard
		}
		if least.Name == "" || shard.Bytes < least.Bytes {
			least = shard
		}
	}
	return most, least
}

func (e *exam) checkOwnSwitches() {
	if e.NoBalance {
		f := e.finding(CollectionDisabled, "", "Balancing is switched off for %s.", e.Namespace)
		f.Cure, f.Command = "Switch it on.", command("sh.enableBalancing(%s)", e.Namespace)
		e.add(e.mayHaveWork(), f)
	}
	if e.NoMigrations {
		f := e.finding(MigrationsDisallowed, "",
			"Migrations are barred for %s, by setAllowMigrations or by an operation such as resharding.", e.Namespace)
		f.Cure = "Allow them, if no such operation is under way."
		f.Command = command("db.adminCommand({setAllowMigrations: %s, allowMigrations: true})", e.Namespace)
		e.add(e.mayHaveWork(), f)
	}
}

// checkStays reports the chunks that should move and cannot.
func (e *exam) checkStays() {
	jumbo := map[chunk.ShardID]bool{}
	for _, stay := range e.plan.Stays {
		_, recipient := e.extremes(stay.Zone)
		switch stay.Cause {
		case balancer.DrainStuck, balancer.JumboOutOfZone, balancer.OnlyJumbo:
			if !jumbo[stay.Shard] {
				jumbo[stay.Shard] = true
				e.add(true, e.jumboFinding(stay, recipient.Name))
			}
		case balancer.NoRecipient:
			// A recipient that is merely busy with an earlier move of this round holds nothing up.
			if stay.Zone != "" && stay.Shard != "" && recipient.Name == "" {
				_, spare := e.extremes("")
				f := e.finding(Zone, stay.Shard,
					"The chunks of %s in zone %s cannot leave %s: the zone has no shard that is not draining.",
					e.Namespace, stay.Zone, stay.Shard)
				f.Cure, f.Command = "Add a shard to the zone.", command("sh.addShardToZone(%s, %s)", spare.Name, stay.Zone)
				e.add(true, f)
			}
		}
	}
}

func (e *exam) jumboFinding(stay balancer.Stay, recipient chunk.ShardID) Finding {
	fact, _, _ := strings.Cut(stay.String(), ": ") // without the balancer's own advice
	f := e.finding(Jumbo, stay.Shard, "In %s, %s.", e.Namespace, fact)
	if stay.Cause == balancer.DrainStuck {
		f.Cure = "Clear the flags. A drain then moves the chunks however big they are."
		f.Command = command(
			`db.getSiblingDB("config").chunks.find({uuid: db.getSiblingDB("config").collections.findOne({_id: %[1]s}).uuid,`+
				` shard: %[2]s, jumbo: true}).forEach(c => db.adminCommand({clearJumboFlag: %[1]s, bounds: [c.min, c.max]}))`,
			e.Namespace,
			stay.Shard,
		)
		return f
	}
	f.Cure = "Refine the shard key so that the chunks can be split, or move them by force, which holds up writes to the collection meanwhile."
	for ch := range e.Chunks.On(stay.Shard) {
		if ch.Jumbo && e.Zones.Of(ch.Range) == stay.Zone && recipient != stay.Shard {
			f.Command = e.snapshot.withBounds(
				"db.adminCommand({moveChunk: %s, bounds: [%s, %s], to: %s, forceJumbo: true})", e.Namespace, ch.Min,
				ch.Max, recipient)
			break
		}
	}
	return f
}

// checkUnevenness says why the balancer rests while one shard has a chunk size more than another.
func (e *exam) checkUnevenness() {
	if e.Zones.Len() > 0 {
		e.checkZones()
	}
	for _, stay := range e.plan.Stays {
		most, least := e.extremes(stay.Zone)
		rests := stay.Cause == balancer.WithinThreshold || stay.Cause == balancer.CountsEven ||
			stay.Cause == balancer.SameSideOfMean
		if !rests || most.Bytes-least.Bytes < e.input.ChunkSize {
			continue
		}
		if stay.Cause == balancer.CountsEven {
			e.explainEvenCounts(stay.Zone, most, least)
			continue
		}
		f := e.finding(BelowThreshold, most.Name, "In %s, %s.", e.Namespace, stay)
		f.Cure = "Nothing is wrong."
		if megabytes := (most.Bytes - least.Bytes) >> 20 / 4; megabytes >= 1 && stay.Cause == balancer.WithinThreshold {
			f.Cure += " To even it out further, give the collection a smaller chunk size."
			f.Command = command("db.adminCommand({configureCollectionBalancing: %s, chunkSize: %s})", e.Namespace, megabytes)
		} else if ch, found := e.Chunks.Placement(e.Zones).Lowest(most.Name, stay.Zone); found {
			f.Cure += " To even it out further, move a range by hand."
			f.Command = e.snapshot.withBounds("db.adminCommand({moveRange: %s, min: %s, toShard: %s})", e.Namespace,
				ch.Min, least.Name)
		}
		e.add(true, f)
	}
}

// checkZones blames the zones if the balancer would act without them.
func (e *exam) checkZones() {
	unzoned := e.input
	unzoned.Table, unzoned.Zones = e.Chunks.Clone(), nil
	plan := e.snapshot.release().Policy(unzoned)
	if plan.Violation() != balancer.Imbalance {
		return
	}
	move := plan.Moves[0]
	from, zone := move.Chunk.Shard, e.Zones.Of(move.Chunk.Range)
	gap := prose.Count(e.Chunks.CountOn(from)-e.Chunks.CountOn(move.To), "chunk")
	if e.snapshot.weighsBytes() {
		gap = bytesize.Format(e.Sizes[from].Owned.Bytes - e.Sizes[move.To].Owned.Bytes)
	}
	f := e.finding(Zone, from, "In %s, %s has %s more than %s, and the balancer would even that out if there were no zones.",
		e.Namespace, from, gap, move.To)
	f.Cure = "If that is not intended, change the zones' ranges or give the large zones more shards."
	if zone != "" && !slices.Contains(e.snapshot.shardsByName()[move.To].Zones, zone) {
		f.Command = command("sh.addShardToZone(%s, %s)", move.To, zone)
	}
	e.add(true, f)
}

// explainEvenCounts is for 5.0, whose balancer is content with even counts of uneven chunks.
func (e *exam) explainEvenCounts(zone string, most, least balancer.Shard) {
	gap := bytesize.Format(most.Bytes - least.Bytes)
	f := e.finding(BelowThreshold, most.Name,
		"In %s, %s has %s more than %s, but this version's balancer counts chunks, and rests with %d and %d.",
		e.Namespace, most.Name, gap, least.Name, e.Chunks.CountOn(most.Name), e.Chunks.CountOn(least.Name))
	f.Cure = "Split that shard's largest chunks, so that the balancer moves some. From 6.0.3 on, it weighs bytes."
	var largest chunk.Chunk
	var largestBytes int64
	flagged, guesses := 0, e.snapshot.guessSizes(e.Collection)
	position := 0
	for ch := range e.Chunks.All() {
		bytes := guesses[position].size.Bytes
		position++
		switch {
		case ch.Shard != most.Name || e.Zones.Of(ch.Range) != zone:
		case ch.Jumbo:
			flagged++
		case bytes > largestBytes:
			largest, largestBytes = ch, bytes
		}
	}
	if largestBytes > 0 {
		f.Command = e.snapshot.withBounds("db.adminCommand({split: %s, bounds: [%s, %s]})", e.Namespace, largest.Min,
			largest.Max)
	}
	e.add(true, f)
	if flagged > 0 && !e.hasCause(Jumbo) {
		jumbo := e.finding(Jumbo, most.Name,
			"In %s, %s has %s more than %s, and %s flagged jumbo, which the balancer counts like any other.",
			e.Namespace, most.Name, gap, least.Name, prose.Count(flagged, "chunk"))
		jumbo.Cure = refineCure
		e.add(true, jumbo)
	}
}

const refineCure = "Add a field to the shard key with refineCollectionShardKey, so that they can be split."
