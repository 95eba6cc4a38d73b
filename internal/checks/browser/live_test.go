package browser

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/audit"
	"github.com/shardarium/shardarium/cluster/report/live"
	"github.com/shardarium/shardarium/shardkey"
)

// openLive serves a page on a free port of loopback until the test ends, and opens it.
func openLive(t *testing.T, page *live.Page) tab {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, stop := context.WithCancel(context.Background()) // the test's own ends before the tab has left
	served := make(chan error)
	go func() { served <- page.Serve(ctx, listener) }()
	t.Cleanup(func() {
		stop()
		assert.NoError(t, <-served)
	})
	b := open(t, "http://"+listener.Addr().String()+"/")
	b.waitUntil("the first frame", func() bool { return b.count(".chunk") > 0 })
	return b
}

func openPlay(t *testing.T) tab {
	page, err := live.Play(t.Context())
	require.NoError(t, err)
	return openLive(t, page)
}

func TestTheTour(t *testing.T) {
	b := openPlay(t)
	b.tabTo("button|Start the tour")
	for i, beat := range []struct {
		words  string
		drawn  string // a selector
		number int
	}{
		{"So far one chunk covers every key", ".chunk", 1},
		{"sent the order to the shard", ".last", 1},
		{"one shard still takes 100% of the inserts", ".culprit", 1},
		{"two clusters with the same orders", ".side", 2},
		{"falls from 100% to ", ".side:last-child .meter.bad", 0},
		{"asks all 4", ".side:last-child .track.lit", 4},
		{"nine countries", ".chunk", 1},
		{"marked it jumbo", ".chunk.flagged", 1},
		{"The fullest shard is down to", ".chunk.flagged", 0},
		{"must stay in Europe", ".zone", 0},
		{"moved all between them to shard3", ".zone", 1},
		{"reaches 1 shard,", ".track.lit:last-child", 1},
		{"replica set", ".members .primary", 4},
		{"is copying a range", ".move.moving", 1},
		{"has aborted", ".members .stopped", 1},
		{"A new primary took over", ".members .primary", 4},
	} {
		if i%2 == 0 {
			b.press(enter)
		} else {
			b.click(".next")
		}
		b.waitForText(".tour .words", beat.words)
		assert.Equal(t, beat.number, b.count(beat.drawn), "%s after %q", beat.drawn, beat.words)
		lesson := strings.TrimPrefix(b.text(".tour .act code"), "go run ")
		assert.DirExists(t, filepath.Join("../../..", lesson))
	}
	assert.Regexp(t, `(?s)Moved .*Primary elected.*Failed to move`, b.text(".log"))

	b.click(".tour nav button:nth-child(2)")
	b.waitForCount(".side", 2)
	b.requireFitsAPhone()
}

// TestEachControl works every control twice: by the mouse, and by the keyboard.
func TestEachControl(t *testing.T) {
	for _, hand := range []string{"mouse", "keyboard"} {
		t.Run(hand, func(t *testing.T) {
			b := openPlay(t)
			reach, activate := b.click, b.click
			if hand == "keyboard" {
				reach = b.tabTo
				activate = func(target string) {
					b.tabTo(target)
					b.press(enter)
				}
			}
			typeIn := func(target, text string) {
				reach(target)
				b.retype(text)
			}
			checkTransport(b, activate)

			typeIn(`[name="key"]`, "{custID: 1}")
			activate("button|Start")
			b.waitForText(".setup .error", "field custID")
			activate(".suggestions button|{customerId: 1, createdAt: 1}")
			b.waitForText(".side h2", "{customerId: 1, createdAt: 1}")
			b.waitUntil(
				"chunks on every shard",
				func() bool { return !strings.Contains(b.text(".gauges"), "\n0 B") && b.count(".chunk") >= 4 },
			)

			activate("button|Ask") // the example
			b.waitForCount(".track.lit", 1)
			typeIn(`[name="filter"]`, "{sku: 1}")
			activate("button|Ask")
			b.waitForCount(".track.lit", 4)
			assert.Contains(t, b.text(".route"), "scatter-gather")
			activate("button|Clear")
			b.waitForCount(".track.lit", 0)

			if hand == "mouse" {
				require.NoError(t, browser.drag(b.pointIn(".track:nth-child(2)", 0.2), b.pointIn(".track:nth-child(2)", 0.6)))
			} else {
				activate(".zones-tool summary")
				typeIn(`[name="from"]`, "{customerId: 10000}")
				typeIn(`[name="to"]`, "{customerId: 30000}")
				b.press(tabKey, down)
				activate("button|Pin")
			}
			b.waitForText(".name:nth-child(2)", "A")
			assert.InDelta(t, 0.4, eval[float64](b, `box(find(".zone")).width / box(find(".field")).width`), 0.15)
			activate("button|Remove all zones")
			b.waitForCount(".zone", 0)

			checkShards(b, activate)

			typeIn(`[name="other"]`, `{_id: "hashed"}`)
			typeIn(`[name="shards"]`, "3")
			b.press(tabKey, end)
			activate("button|Start")
			b.waitForCount(".side:nth-child(2) .track", 3)
			b.waitForText(".log", "Split in") // as only 5.0 does
		})
	}
}

func checkTransport(b tab, activate func(string)) {
	activate("button|Pause")
	b.waitForText(".play", "Run")
	clock := b.text(".clock")
	activate("button|Step")
	b.waitForText(".last", "went to")
	activate("button|Next event")
	b.waitUntil("an event", func() bool { return b.text(".clock") != clock && b.count(".move") > 0 })
	activate(`[name="pace"]`)
	b.press(home, right, right, right, right, right, right, right)
	b.waitForText(".pace", "1,000 operations a second")
	activate("button|Run")
	b.waitForText(".play", "Pause")
}

func checkShards(b tab, activate func(string)) {
	activate("button|Add a shard")
	b.waitForCount(".track", 5)
	activate("button|Stop its primary")
	b.waitForCount(".members .stopped", 1)
	b.waitForCount(".members .primary", 5) // after the election
	activate("button|Start it again")
	b.waitForCount(".members .stopped", 0)
	activate("button|Drain")
	b.waitForCount(".track", 4)
	assert.NotContains(b.t, b.text(".names"), "shard0")
}

func TestAnotherWorkloadAndYourOwnFile(t *testing.T) {
	b := openPlay(t)
	b.tabTo(`[name="workload"]`)
	b.press(down)
	b.click("button|Start")
	b.waitForText(".side h2", "saas.events")

	path := filepath.Join(t.TempDir(), "people.json")
	require.NoError(t, os.WriteFile(path, []byte(strings.Repeat(`{"`+markup+`": "`+markup+`"}`+"\n", 5)), 0o600))
	require.NoError(t, browser.choose(`[name="file"]`, path))
	b.waitForText(".notice", "Every document has arrived")
	b.click(".suggestions button:last-child")
	b.waitForText(".side h2", markup)
	assert.Zero(t, b.count("img"))
}

func TestTheAuditGrowsLive(t *testing.T) {
	c, err := cluster.New(cluster.Options{})
	require.NoError(t, err)
	_, err = c.ShardCollection("shop.orders", shardkey.MustParse("{customerId: 1}"))
	require.NoError(t, err)
	_, err = c.ShardCollection("shop.people", shardkey.MustParse("{name: 1}"))
	require.NoError(t, err)
	var latest atomic.Pointer[audit.Report]
	latest.Store(&audit.Report{})
	b := openLive(t, live.WatchAudit(c, latest.Load))
	assert.Contains(t, b.text(".audit"), "nothing to judge yet")

	grow := func(count int64) {
		latest.Store(&audit.Report{
			Operations: audit.Operations{Total: count + 1, ScatterGather: count, SingleShard: 1},
			Findings:   []audit.Finding{{Severity: audit.Slower, Shape: markup, Count: count, Problem: "So.", Cure: "Do."}},
			Shapes: []audit.Shape{
				{Command: "find", Shape: markup, Count: count, Route: audit.ScatterGather},
				{Command: "insert", Count: 1, Route: audit.SingleShard},
			},
		})
		b.waitForText(".audit .finding", fmt.Sprintf("%d times", count))
	}
	grow(5)
	b.click("th button|Count")
	grow(7)
	assert.Regexp(t, `(?s)insert.*find.*7`, b.text(".audit tbody"), "the reader's order is kept")
	assert.Zero(t, b.count("img"))

	b.tabTo(`[name="collection"]`)
	b.press(down)
	b.waitForText(".side h2", "shop.people")
	b.requireFitsAPhone()
}
