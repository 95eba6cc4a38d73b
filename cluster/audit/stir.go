package audit

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/migration"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/replicaset"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/shardkey"
)

const (
	// A step is taken before this share of commands, and so many of the steps are elections.
	stirChance     = 0.75
	electionChance = 0.1
	// A migration's cost grows with the collection, so one with more documents than this is stirred less often.
	fewDocuments = 100
	keptSteps    = 20
)

// A stirrer does to a test's few documents what time does to many. It tells no router, so each step leaves them stale.
//
// It does only what a correct application cannot notice. Each step runs to its end before the command does,
// leaves orphans only while a cursor needs them, and waits while a transaction is open or a member is down.
type stirrer struct {
	d        *deployment.Deployment
	random   *rand.Rand
	commands int64
	steps    int64
	latest   []string
}

func newStirrer(d *deployment.Deployment) *stirrer {
	const stream = 0x73746972 // apart from the cluster's own
	return &stirrer{d: d, random: rand.New(rand.NewPCG(d.Seed(), stream))}
}

func (s *stirrer) report() *Stir {
	return &Stir{Seed: s.d.Seed(), Steps: s.steps, Latest: append([]string{}, s.latest...)}
}

func (s *stirrer) before(c deployment.ClientCommand) {
	if !slices.Contains(operationCommands, c.Name) && c.Name != "getMore" {
		return
	}
	s.d.LockToChange()
	defer s.d.Unlock()
	s.commands++
	col := s.d.Config.Collection(c.Namespace)
	if col == nil || !col.IsSharded() || !s.d.Transactions.Idle() || s.d.Shards.Outage() != nil {
		return
	}
	if s.d.Config.Writable() != nil {
		return
	}
	s.d.Clock.Advance(0) // a donor deletes what it kept for a cursor that has ended since
	if step := s.step(col); step != "" {
		s.steps++
		s.latest = append(s.latest, fmt.Sprintf("before command %d, %s on %s: %s", s.commands, c.Name, c.Namespace, step))
		s.latest = s.latest[max(len(s.latest)-keptSteps, 0):]
	}
}

// step returns what it did, or "".
func (s *stirrer) step(col *configserver.Collection) string {
	holders := s.d.Shards.Holders(col.Namespace)
	var documents int64
	for _, part := range holders {
		documents += part.Held().Documents
	}
	if documents == 0 || s.random.Float64() >= stirChance*min(1, fewDocuments/float64(documents)) {
		return ""
	}
	place := s.random.Int64N(documents)
	for _, part := range holders {
		if held := part.Held().Documents; place >= held {
			place -= held
			continue
		}
		if s.random.Float64() < electionChance {
			return s.elect(part.Shard())
		}
		if key := keyAt(part, col.Key(), place); !key.IsZero() {
			return s.splitAndMove(col, key)
		}
		break
	}
	return ""
}

// keyAt returns the key of a shard's nth document, or the zero Key.
func keyAt(part *shard.Collection, pattern shardkey.Pattern, n int64) (key shardkey.Key) {
	if part.Store() == nil {
		return key
	}
	for _, doc := range part.Store().All() {
		if n == 0 {
			key, _ = pattern.KeyOf(doc) // a stored document has a key
			break
		}
		n--
	}
	return key
}

func (s *stirrer) elect(id chunk.ShardID) string {
	set, err := s.d.ReplicaSet(id)
	if err != nil {
		return ""
	}
	primary := []int{set.Primary()}
	s.d.Schedule(deployment.Fault{Set: id, Members: primary})
	s.d.Schedule(deployment.Fault{Set: id, Members: primary, Start: true})
	s.d.Clock.Advance(replicaset.ElectionTime)
	return fmt.Sprintf("%s elected a primary", id)
}

// splitAndMove makes a key begin a chunk, and moves that chunk.
func (s *stirrer) splitAndMove(col *configserver.Collection, key shardkey.Key) string {
	var did string
	ch := col.Table.Find(key)
	if ch.Min.Compare(key) != 0 && s.d.Migrations.Split(col, ch, []shardkey.Key{key}, configserver.ByHand) == nil {
		ch = col.Table.Find(key)
		did = "split and "
	}
	recipients := s.d.Config.Recipients()
	if zones := s.d.Config.Zones(col.Namespace); zones.Len() > 0 && zones.Of(ch.Range) != "" {
		recipients = s.d.Config.ZoneRecipients()[zones.Of(ch.Range)]
	}
	recipients = slices.DeleteFunc(slices.Clone(recipients), func(id chunk.ShardID) bool { return id == ch.Shard })
	from := prose.Abridged(ch.Min.String())
	if len(recipients) > 0 {
		m := &migration.Migration{
			Namespace: col.Namespace, Range: ch.Range, Recipient: recipients[s.random.IntN(len(recipients))],
			Reason: configserver.ByHand, WaitForDelete: true,
		}
		if s.d.Migrations.StartByHand(col, m) == nil {
			s.d.Clock.RunWhile(m.UnderWay)
			if m.Err == nil {
				return fmt.Sprintf("%smoved the chunk at %s from %s to %s", did, from, ch.Shard, m.Recipient)
			}
		}
	}
	if did != "" {
		return "split at " + from
	}
	return ""
}
