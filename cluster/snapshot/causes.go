package snapshot

import (
	"fmt"
	"slices"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/bytesize"
)

// serverTime is when the snapshot was taken, on the config server's clock.
func (s *Snapshot) serverTime() time.Time {
	return s.Taken.In(time.FixedZone("", int(s.Settings.Window.Offset/time.Second)))
}

func (s *Snapshot) isOutsideWindow() bool {
	return !s.Taken.IsZero() && s.Settings.Window.Wait(s.Taken) > 0
}

// checkSwitches looks at the settings that stop the balancer for all collections.
func (s *Snapshot) checkSwitches(all *findings, exams []*exam) {
	hasWork := slices.ContainsFunc(exams, (*exam).mayHaveWork)
	if !s.Settings.Balancer {
		all.add(hasWork, Finding{
			Kind: BalancerOff, Text: "The balancer is stopped.", Cure: "Start it.", Command: "sh.startBalancer()",
		})
	}
	if window := s.Settings.Window; !window.IsZero() {
		f := Finding{
			Kind: OutsideWindow, Text: fmt.Sprintf("The balancer runs only from %s.", window),
			Cure:    "Wait for the window, widen it, or remove it.",
			Command: `db.getSiblingDB("config").settings.updateOne({_id: "balancer"}, {$unset: {activeWindow: true}})`,
		}
		if !s.Taken.IsZero() {
			f.Text = fmt.Sprintf("The balancer runs only from %s, and the snapshot is of %s.", window,
				s.serverTime().Format("15:04"))
		}
		all.add(hasWork && s.isOutsideWindow(), f)
	}
}

// checkPrimaries finds what a drain leaves to the operator: the balancer moves only chunks of sharded collections.
func (s *Snapshot) checkPrimaries(all *findings) {
	shards, refuge := s.shardsByName(), s.refuge()
	for _, db := range s.Databases {
		if shards[db.Primary].Draining {
			all.add(true, Finding{
				Kind:      PrimaryOfDatabase,
				Namespace: db.Name,
				Shard:     db.Primary,
				Text: fmt.Sprintf("%s is the primary shard of the database %s, which the balancer does not move.",
					db.Primary, db.Name),
				Cure:    "Once the chunks have left, move the database, and keep writes off its unsharded collections meanwhile.",
				Command: command("db.adminCommand({movePrimary: %s, to: %s})", db.Name, refuge),
			})
		}
	}
	for _, c := range s.Collections {
		if c.Chunks != nil || !shards[c.Home].Draining {
			continue
		}
		f := Finding{
			Kind:      UnshardedCollection,
			Namespace: string(c.Namespace),
			Shard:     c.Home,
			Text:      fmt.Sprintf("%s is not sharded and lies on %s, so the balancer does not move it.", c.Namespace, c.Home),
			Cure:      "It moves with its database.",
			Command:   command("db.adminCommand({movePrimary: %s, to: %s})", c.Namespace.Database(), refuge),
		}
		if c.Tracked {
			f.Cure, f.Command = "Move it.", command("db.adminCommand({moveCollection: %s, toShard: %s})", c.Namespace, refuge)
		}
		all.add(true, f)
	}
}

// refuge returns the emptiest shard that is not draining, or "".
func (s *Snapshot) refuge() (emptiest chunk.ShardID) {
	bytes := map[chunk.ShardID]int64{}
	for _, c := range s.Collections {
		for shard, stored := range c.Sizes {
			bytes[shard] += stored.Owned.Bytes
		}
	}
	for _, shard := range s.Shards {
		if !shard.Draining && (emptiest == "" || bytes[shard.Name] < bytes[emptiest]) {
			emptiest = shard.Name
		}
	}
	return emptiest
}

// checkUnsharded finds the unsharded collections that make a shard fuller than the balancer would leave it.
// It evens out each sharded collection alone, and so does not make up for them.
func (s *Snapshot) checkUnsharded(all *findings, shards []ShardSummary) {
	bytes, refuge := map[chunk.ShardID]int64{}, s.refuge()
	for _, shard := range shards {
		if !shard.Draining {
			bytes[shard.Name] = shard.Bytes
		}
	}
	threshold := 3 * s.Settings.ChunkSize
	for _, c := range s.Collections {
		size := c.owned().Bytes
		if c.Chunks != nil || size < threshold || bytes[c.Home]-bytes[refuge] < threshold {
			continue
		}
		f := Finding{
			Kind: UnshardedCollection, Namespace: string(c.Namespace), Shard: c.Home,
			Text: fmt.Sprintf("%s is not sharded, so all its %s lie on %s, which has %s more than %s.",
				c.Namespace, bytesize.Format(size), c.Home, bytesize.Format(bytes[c.Home]-bytes[refuge]), refuge),
			Cure: "Shard it; `shardarium advise` ranks keys for it.",
		}
		if s.release().MovesCollections && size < bytes[c.Home]-bytes[refuge] {
			f.Cure = "Move it, or shard it; `shardarium advise` ranks keys for it."
			f.Command = command("db.adminCommand({moveCollection: %s, toShard: %s})", c.Namespace, refuge)
		}
		all.add(true, f)
	}
}
