package clustertest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
)

// T is what the assertions need of a *testing.T or a *rapid.T.
// Each assertion marks the test as failed, lets it go on, and reports whether it held.
type T interface {
	Helper()
	Errorf(format string, args ...any)
}

// AssertSingleShard runs a block, and asserts that its operations reached one and the same shard.
// It fails, too, if one was refused or none was on a sharded collection. Operations of other goroutines count as the block's.
func AssertSingleShard(t T, c *cluster.Cluster, block func()) bool {
	t.Helper()
	var shards []cluster.ShardID
	var lines []string
	operations, usable := record(t, c, block)
	if !usable {
		return false
	}
	for _, op := range operations {
		reached := reachedBy(op.Route)
		if slices.ContainsFunc(reached, func(id cluster.ShardID) bool { return !slices.Contains(shards, id) }) {
			lines = append(lines, fmt.Sprintf("%s reached %v", describe(op), reached))
			shards = slices.Compact(slices.Sorted(slices.Values(append(shards, reached...))))
		}
	}
	if len(shards) != 1 {
		t.Errorf("the block touched %d shards, not one%s", len(shards), list(lines))
	}
	return len(shards) == 1
}

// reachedBy lists the shards of an operation, and of its joins and output.
func reachedBy(route router.Route) []cluster.ShardID {
	shards := slices.Clone(route.Shards)
	for _, inner := range route.Inner {
		for _, work := range inner.Work {
			if !slices.Contains(shards, work.Shard) {
				shards = append(shards, work.Shard)
			}
		}
	}
	return shards
}

// AssertTargeted runs a block, and asserts that none of its operations was scatter-gather. It goes by
// the filter and the shard key, so it fails even while the test's data still lies on one shard.
// It fails, too, if an operation was refused or none was on a sharded collection.
func AssertTargeted(t T, c *cluster.Cluster, block func()) bool {
	t.Helper()
	var lines []string
	operations, usable := record(t, c, block)
	if !usable {
		return false
	}
	for _, op := range operations {
		if op.Route.Untargeted {
			lines = append(lines, fmt.Sprintf("%s does not narrow the shard key %v", describe(op), op.Key))
		}
		for _, inner := range op.Route.Inner {
			if inner.Untargeted {
				lines = append(lines, fmt.Sprintf("%s uses %s without its shard key", describe(op), inner.Namespace))
			}
		}
	}
	return none(t, lines, "scatter-gather: these go to every shard that holds their collection")
}

// record runs a block. It fails the test unless the block's operations say something about routing.
func record(t T, c *cluster.Cluster, block func()) (operations []router.Operation, usable bool) {
	t.Helper()
	operations = profile(c, block)
	var refused, unsharded []string
	for _, op := range operations {
		// A duplicate key is a shard's answer, on which applications rely. The operation was routed like any other.
		if op.Err != nil && !errors.Is(op.Err, cluster.ErrDuplicateKey) {
			refused = append(refused, fmt.Sprintf("%s: %v", describe(op), op.Err))
		}
		if op.Key.IsZero() {
			unsharded = append(unsharded, describe(op)+", which is not sharded")
		}
	}
	if !none(t, refused, "the block's operations were refused") {
		return nil, false
	}
	if len(unsharded) == len(operations) {
		t.Errorf("the block ran nothing on a sharded collection%s", list(unsharded))
		return nil, false
	}
	return operations, true
}

func profile(c *cluster.Cluster, block func()) (operations []router.Operation) {
	profiler := c.Profile()
	defer func() { operations = profiler.Stop() }() // also if the block ends the test
	block()
	return nil
}

func describe(op router.Operation) string {
	if op.Filter == nil {
		return fmt.Sprintf("%s on %s", op.Command, op.Namespace)
	}
	return fmt.Sprintf("%s %s on %s", op.Command, rawbson.FormatDocument(op.Filter), op.Namespace)
}

// AssertBalanced asserts that the fullest shard holds at most so many times the mean of all shards' bytes:
// 1.2 allows a fifth more. It judges the data, where the balancer may rest with far more on one shard.
// Call Settle first, and give the cluster a ChunkSize that suits the test's data.
func AssertBalanced(t T, c *cluster.Cluster, ns string, imbalance float64) bool {
	t.Helper()
	if !assertSharded(t, c, ns) {
		return false
	}
	d := c.Collection(ns).Distribution()
	if d.Spread().Imbalance <= imbalance {
		return true
	}
	var lines []string
	for _, share := range d.Shards {
		lines = append(lines, fmt.Sprintf("%s: %d documents, %d bytes, %d chunks", share.Name, share.Documents, share.Bytes, share.Chunks))
	}
	for _, status := range c.Status().Collections {
		if string(status.Namespace) == ns {
			lines = append(status.Balancing, lines...)
		}
	}
	return none(t, lines, fmt.Sprintf("%s is not balanced: its fullest shard holds %.2f times the mean, over the limit of %v", ns, d.Spread().Imbalance, imbalance))
}

// AssertNoJumbo asserts that no chunk is flagged jumbo, and that no key value is too big to move.
// MongoDB flags such a value only once the balancer has tried it.
func AssertNoJumbo(t T, c *cluster.Cluster, ns string) bool {
	t.Helper()
	var lines []string
	for _, value := range c.Collection(ns).Oversized() {
		lines = append(lines, fmt.Sprintf("%v on %s has %d documents, and a migration takes %d", value.Key, value.Shard, value.Documents, value.Movable))
	}
	for _, ch := range c.Collection(ns).Chunks() {
		if ch.Jumbo {
			lines = append(lines, fmt.Sprintf("%v on %s is flagged", ch.Range, ch.Shard))
		}
	}
	return assertSharded(t, c, ns) && none(t, lines, ns+" has jumbo chunks")
}

// AssertZonesHold asserts that the collection has zone ranges, and that each lies on shards of its zone. Call Settle first.
func AssertZonesHold(t T, c *cluster.Cluster, ns string) bool {
	t.Helper()
	if !assertSharded(t, c, ns) {
		return false
	}
	if len(c.Collection(ns).Zones()) == 0 {
		t.Errorf("%s has no zone ranges", ns)
		return false
	}
	var lines []string
	for _, stray := range strays(c.Collection(ns)) {
		lines = append(lines, stray.String())
	}
	return none(t, lines, "the zones of "+ns+" do not hold")
}

// A stray is a chunk with keys of a zone, on a shard outside that zone.
type stray struct {
	chunk.Chunk
	zone chunk.Zone
}

func (s stray) String() string {
	return fmt.Sprintf("the chunk %v has keys of zone %q and lies on %s, which is not in it", s.Range, s.zone.Name, s.Shard)
}

func strays(h *cluster.Collection) (found []stray) {
	zonesOf := map[cluster.ShardID][]string{}
	for _, shard := range h.Cluster().Shards() {
		zonesOf[shard.Name] = shard.Zones
	}
	table := h.Table()
	for _, zone := range h.Zones() {
		for ch := range table.Overlapping(zone.Range) {
			if !slices.Contains(zonesOf[ch.Shard], zone.Name) {
				found = append(found, stray{ch, zone})
			}
		}
	}
	return found
}

// assertSharded keeps a misspelt name from passing every assertion.
func assertSharded(t T, c *cluster.Cluster, ns string) bool {
	t.Helper()
	sharded := !c.Collection(ns).Key().IsZero()
	if !sharded {
		t.Errorf("%q is not a sharded collection", ns)
	}
	return sharded
}

func none(t T, findings []string, headline string) bool {
	t.Helper()
	if len(findings) > 0 {
		t.Errorf("%s%s", headline, list(findings))
	}
	return len(findings) == 0
}

func list(lines []string) string {
	const most = 20
	if len(lines) == 0 {
		return ""
	}
	if len(lines) > most {
		lines = append(lines[:most:most], fmt.Sprintf("and %d more", len(lines)-most))
	}
	return ":\n  " + strings.Join(lines, "\n  ")
}
