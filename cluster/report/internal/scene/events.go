package scene

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/shardkey"
)

// An Event is one of the cluster's, in words and with its place on the stage.
type Event struct {
	Serial int64             `json:"serial"`
	Kind   cluster.EventKind `json:"kind"`
	What   string            `json:"what"`
	Why    string            `json:"why"`
	Tone   Tone              `json:"tone,omitempty"`
	Span   *Span             `json:"span,omitempty"`
	// Lane and To are -1 where the event has no such shard.
	Lane int `json:"lane"`
	To   int `json:"to"`
	// Cuts are the bounds that a split made.
	Cuts []int `json:"cuts,omitempty"`
}

// A split in many pieces shows this many of its cuts.
const drawnCuts = 8

// Telling reports whether an event is worth a line. A migration's end implies its start and its clean-up.
func Telling(e cluster.Event) bool {
	return e.Kind != cluster.MigrationStarted && e.Kind != cluster.RangeDeleted
}

// Event places one of the cluster's events.
func (b *Builder) Event(e cluster.Event) Event {
	placed := Event{Serial: e.Serial, Kind: e.Kind, What: tell(e), Why: e.Reason, Lane: b.Lane(e.Shard), To: b.Lane(e.To)}
	switch {
	case e.Err != nil:
		placed.Why = e.Err.Error()
	case e.Reason == configserver.ByHand:
		placed.Why = "a command asked for it"
	}
	placed.Why = Brief(placed.Why, 400)
	switch e.Kind {
	case cluster.MigrationAborted, cluster.JumboFlagged, cluster.PrimaryLost:
		placed.Tone = Bad
	}
	if !e.Range.Min.IsZero() {
		placed.Span = new(b.Span(e.Range))
	}
	for _, k := range splitPoints(e) {
		placed.Cuts = append(placed.Cuts, b.bound(b.axis.index(k)))
	}
	return placed
}

// Moving places a migration that is under way.
func (b *Builder) Moving(m cluster.MigrationStatus) Event {
	return Event{
		Kind: cluster.MigrationStarted, Why: m.Reason, Span: new(b.Span(m.Range)),
		What: fmt.Sprintf("Moving from %s to %s: %s", name(m.Donor), name(m.Recipient), m.Phase),
		Lane: b.Lane(m.Donor), To: b.Lane(m.Recipient),
	}
}

func splitPoints(e cluster.Event) (points []shardkey.Key) {
	if e.Kind != cluster.ChunkSplit {
		return nil
	}
	for i := 1; i < len(e.Chunks) && i <= drawnCuts; i++ {
		points = append(points, e.Chunks[i].Min)
	}
	return points
}

func name(shard cluster.ShardID) string { return prose.Abridged(string(shard)) }

func tell(e cluster.Event) string {
	from, to := name(e.Shard), name(e.To)
	switch e.Kind {
	case cluster.MigrationCommitted:
		return fmt.Sprintf("Moved %s from %s to %s", bytesize.Format(e.Size.Bytes), from, to)
	case cluster.MigrationAborted:
		return fmt.Sprintf("Failed to move from %s to %s", from, to)
	case cluster.ChunkSplit:
		return fmt.Sprintf("Split in %d on %s", len(e.Chunks), from)
	case cluster.KeyRefined:
		return "Key refined to " + Brief(e.Key.String(), 120)
	case cluster.CollectionSharded, cluster.Resharded:
		return fmt.Sprintf("%s on %s", Capital(string(e.Kind)), Brief(e.Key.String(), 120))
	case cluster.ZoneChanged:
		return fmt.Sprintf("Zone %s: %s", prose.Abridged(e.Zone), cmp.Or(from, "a range"))
	case cluster.ShardAdded, cluster.ShardDraining, cluster.ShardRemoved:
		return Capital(string(e.Kind)) + ": " + from
	case cluster.MemberStopped, cluster.MemberStarted:
		return fmt.Sprintf("Member %d of %s %s", e.Member, from, strings.TrimPrefix(string(e.Kind), "member "))
	}
	if from == "" {
		return Capital(string(e.Kind))
	}
	return Capital(string(e.Kind)) + " on " + from
}
