package balancer

import (
	"fmt"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/shardkey"
)

// A Plan is what a policy proposes for one round.
type Plan struct {
	Splits []shardkey.Key // zone bounds to cut first, in key order; there are no Moves while there are any
	Moves  []Move         // most urgent first; no shard is in two
	Stays  []Stay
}

// Violation returns what balancerCollectionStatus reports: the reason for the
// first thing that the plan would do, or "" if it would do nothing.
func (p Plan) Violation() Reason {
	switch {
	case len(p.Splits) > 0:
		return ZoneViolation
	case len(p.Moves) > 0:
		return p.Moves[0].Reason
	}
	return ""
}

// A Reason says why a chunk moves, in MongoDB's word.
type Reason string

// The reasons, most urgent first.
const (
	Draining      Reason = "draining"
	ZoneViolation Reason = "zoneViolation"
	Imbalance     Reason = "chunksImbalance"
)

// A Move proposes a migration. On 8.0 the donor may send only the chunk's low end: see [chunk.MigrationCut].
type Move struct {
	Chunk  chunk.Chunk
	To     chunk.ShardID
	Reason Reason
	Force  bool // move it even if it is too big
}

// String says in a sentence what moves where, and why.
func (m Move) String() string {
	text := fmt.Sprintf("move %s from %s to %s", m.Chunk.Range, m.Chunk.Shard, m.To)
	switch m.Reason {
	case Draining:
		return fmt.Sprintf("%s, because %s is draining", text, m.Chunk.Shard)
	case ZoneViolation:
		return fmt.Sprintf("%s, because %s is not in its zone", text, m.Chunk.Shard)
	case Imbalance:
		return text + ", to even out the shards"
	case "":
		return text
	}
	return fmt.Sprintf("%s (%s)", text, m.Reason)
}

// A Cause says why chunks stay where they are.
type Cause string

// The causes. Each comment names the fields of [Stay] that go with it.
const (
	WithinThreshold Cause = "withinThreshold" // Shard has Gap bytes more than Other, and it takes Threshold
	CountsEven      Cause = "countsEven"      // Shard has Gap chunks more than Other, and the mean is Threshold
	SameSideOfMean  Cause = "sameSideOfMean"  // Shard and Other are not on either side of the mean, Threshold bytes
	OnlyJumbo       Cause = "onlyJumbo"       // Shard should give, but its Chunks chunks are all flagged
	NothingToGive   Cause = "nothingToGive"   // Shard is the fullest, but has no chunk in Zone
	DrainStuck      Cause = "drainStuck"      // Shard is draining, and has Chunks flagged chunks
	JumboOutOfZone  Cause = "jumboOutOfZone"  // Shard is not in Zone, and has Chunks flagged chunks of it
	NoRecipient     Cause = "noRecipient"     // no other shard of Zone is free to receive, from Shard if that is set
)

// A Stay explains something that a plan leaves as it is.
type Stay struct {
	Cause     Cause
	Zone      string        // "" for chunks outside every zone
	Shard     chunk.ShardID // the shard that would give
	Other     chunk.ShardID // the shard that would receive
	Gap       int64
	Threshold int64
	Chunks    int
}

// String says in a sentence what stays and why, with the cure if there is one.
func (s Stay) String() string {
	if s.Zone == "" {
		return s.explain()
	}
	return fmt.Sprintf("in zone %s, %s", s.Zone, s.explain())
}

func (s Stay) explain() string {
	switch s.Cause {
	case WithinThreshold:
		return fmt.Sprintf("%s has %s more than %s, and the balancer waits for a gap of %s (three chunk sizes)",
			s.Shard, bytesize.Format(s.Gap), s.Other, bytesize.Format(s.Threshold))
	case CountsEven:
		if s.Gap == 0 {
			return fmt.Sprintf("no free shard has more chunks than %s, which would receive the next", s.Other)
		}
		return fmt.Sprintf("%s has %s more than %s, and the balancer moves one only from a shard with over %d (the mean, rounded) to one with under %[4]d",
			s.Shard, prose.Count(s.Gap, "chunk"), s.Other, s.Threshold)
	case SameSideOfMean:
		return fmt.Sprintf("%s has %s more than %s, but the balancer acts only if one is above the mean of %s and the other below",
			s.Shard, bytesize.Format(s.Gap), s.Other, bytesize.Format(s.Threshold))
	case OnlyJumbo:
		return fmt.Sprintf("%s is the fullest shard, but all that it has left is flagged jumbo (%s): refine the shard key so that it can be split",
			s.Shard, prose.Count(s.Chunks, "chunk"))
	case NothingToGive:
		if s.Zone == "" {
			return fmt.Sprintf("%s is the fullest shard, but its zones hold all its chunks there", s.Shard)
		}
		return fmt.Sprintf("the balancer takes only from the zone's fullest shard, and %s has no chunk of this zone", s.Shard)
	case DrainStuck:
		return fmt.Sprintf("%s cannot finish draining while it has %s flagged jumbo: clear the flag, or move by force",
			s.Shard, prose.Count(s.Chunks, "chunk"))
	case JumboOutOfZone:
		return fmt.Sprintf("%s is outside the zone but keeps %s flagged jumbo: move by force, or refine the shard key",
			s.Shard, prose.Count(s.Chunks, "chunk"))
	case NoRecipient:
		if s.Shard == "" {
			return "no shard is free to receive a chunk"
		}
		return fmt.Sprintf("no other shard is free to receive a chunk from %s", s.Shard)
	}
	return string(s.Cause)
}
