package live

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/shardkey"
)

// A reply is a frame, or a refusal.
type reply struct {
	view
	Error string
}

func post(t *testing.T, p *Page, path, body string) (r reply) {
	t.Helper()
	w := httptest.NewRecorder()
	p.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "http://localhost:1"+path, strings.NewReader(body)))
	require.NoError(t, json.Unmarshal(w.Body.Bytes(), &r), w.Body.String())
	return r
}

func do(t *testing.T, p *Page, format string, args ...any) view {
	t.Helper()
	r := post(t, p, "/command", fmt.Sprintf(format, args...))
	require.Empty(t, r.Error)
	return r.view
}

// playing returns a paused page on which so many operations have been sent.
func playing(t *testing.T, workload, key string, skip int) (*Page, *player) {
	t.Helper()
	p, err := Play(t.Context())
	require.NoError(t, err)
	do(
		t,
		p,
		`{"do": "restart", "setup": {"workload": %q, "keys": [%q], "shards": 4,
		"version": "8.0", "skip": %d, "paused": true}}`,
		workload,
		key,
		skip,
	)
	return p, p.source.(*player)
}

func send(p *player, n int) {
	for range n {
		p.sendOrEnd()
	}
}

func TestOtherHostsAndOriginsAreRefused(t *testing.T) {
	p, _ := playing(t, "orders", "{createdAt: 1}", 0)
	for _, c := range []struct {
		request, host, origin, site string
		want                        int
	}{
		{"GET /", "127.0.0.1:8080", "", "none", http.StatusOK},
		{"GET /", "[::1]:8080", "", "", http.StatusOK},
		{"GET /", "localhost:8080", "", "cross-site", http.StatusOK}, // a link
		{"POST /command", "localhost:8080", "http://localhost:8080", "same-origin", http.StatusOK},
		{"GET /command", "localhost:8080", "", "", http.StatusNotFound},
		{"GET /", "example.test:8080", "", "", http.StatusForbidden},
		{"GET /", "localhost.example.test", "", "", http.StatusForbidden},
		{"GET /", "127.0.0.1.example.test", "", "", http.StatusForbidden},
		{"POST /command", "example.test:8080", "http://example.test:8080", "same-origin", http.StatusForbidden},
		{"POST /command", "localhost:8080", "http://example.test", "", http.StatusForbidden},
		{"POST /command", "localhost:8080", "http://localhost:9090", "", http.StatusForbidden},
		{"POST /file", "localhost:8080", "null", "", http.StatusForbidden},
		{"GET /frames", "localhost:8080", "", "cross-site", http.StatusForbidden},
		{"GET /frames", "localhost:8080", "", "same-site", http.StatusForbidden},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		r, w := httptest.NewRequest(method, path, strings.NewReader(`{"do": "pause"}`)), httptest.NewRecorder()
		r.Host = c.host
		r.Header.Set("Origin", c.origin)
		r.Header.Set("Sec-Fetch-Site", c.site)
		p.ServeHTTP(w, r)
		assert.Equal(t, c.want, w.Code, "%+v", c)
	}
}

func TestBadCommandsNameTheCauseAndChangeNothing(t *testing.T) {
	p, _ := playing(t, "orders", "{customerId: 1}", 500)
	before := do(t, p, `{"do": "pause"}`)
	restart := `{"do": "restart", "setup": {"workload": "orders", "keys": [%q], "shards": %d, "version": %q}}`
	for body, want := range map[string]string{
		`nonsense`: "a JSON object",
		`{"do": "query", "text": "` + strings.Repeat("x", maxCommand) + `"}`: "at most 64 KB",
		`{"do": "fly"}`:                                     `no action "fly"`,
		`{"do": "useFile"}`:                                 "/file",
		`{"do": "pace", "pace": 1e9}`:                       "from 1 to 10000",
		`{"do": "query", "text": "{a: {$nope: 1}}"}`:        "$nope",
		`{"do": "stopPrimary", "shard": "shard9"}`:          "shard9",
		`{"do": "refineKey", "side": 1}`:                    "no side 1",
		`{"do": "drawZone", "from": "{", "to": "{}"}`:       "lower bound",
		fmt.Sprintf(restart, "{customerID: 1}", 4, "8.0"):   "field customerID; they have _id",
		fmt.Sprintf(restart, "{customerId: 2}", 4, "8.0"):   "the key {customerId: 2}",
		fmt.Sprintf(restart, "{customerId: 1}", 101, "8.0"): "from 1 to 100 shards",
		fmt.Sprintf(restart, "{customerId: 1}", 4, "1.0"):   "1.0",
		`{"do": "drawZone", "shard": "shard1", "zone": "A", "from": "{other: 1}", "to": "{other: 2}"}`: "other",
	} {
		assert.Contains(t, post(t, p, "/command", body).Error, want)
	}
	assert.NotEmpty(t, post(t, p, "/file", `{"a": 1}`+"\n"+`{"a": `).Error)
	after := do(t, p, `{"do": "pause"}`)
	assert.Equal(t, before.Run, after.Run)
	assert.Equal(t, before.Sides[0].Scene.Lanes, after.Sides[0].Scene.Lanes)
	assert.Equal(t, before.Sides[0].Documents, after.Sides[0].Documents)
}

func TestEverySuggestedKeyAndTickWorks(t *testing.T) {
	for _, s := range readyMade() {
		for _, key := range s.Keys {
			p, _ := playing(t, s.Name, key, 200)
			side := do(t, p, `{"do": "query", "text": %q}`, s.Query).Sides[0]
			assert.Empty(t, side.Refused)
			assert.NotEmpty(t, side.Query.Lanes)
			ticks := side.Scene.Ticks
			require.Greater(t, len(ticks), 2, key)
			drawn := do(
				t,
				p,
				`{"do": "drawZone", "shard": "shard1", "zone": "A", "from": %q, "to": %q}`,
				ticks[1].Key,
				ticks[len(ticks)-1].Key,
			)
			zones := drawn.Sides[0].Scene
			assert.InDelta(t, ticks[1].At, zones.Bounds[zones.Zones[0].From].At, 1e-4, key)
		}
	}
}

func TestADrainEndsWithTheShardGone(t *testing.T) {
	p, player := playing(t, "orders", "{customerId: 1}", 1000)
	do(t, p, `{"do": "drainShard", "shard": "shard0"}`) // the database's primary
	send(player, 1000)
	side := do(t, p, `{"do": "pause"}`).Sides[0]
	assert.Equal(t, "shard1", side.Scene.Lanes[0].Name)
	assert.Len(t, side.Scene.Lanes, 3)
	assert.NoError(t, player.runs[0].cluster.Check())
}

func TestAHotspotShowsWhileItHops(t *testing.T) {
	p, err := Play(t.Context(), Options{Version: cluster.MongoDB50})
	require.NoError(t, err)
	visited := map[int]bool{}
	send(p.source.(*player), 500)
	for range 20 {
		send(p.source.(*player), 70)
		frame := do(t, p, `{"do": "pause"}`).Sides[0].Scene.Frames[0]
		require.Len(t, frame.Hot, 1)
		visited[frame.Hot[0]] = true
	}
	assert.Greater(t, len(visited), 2)
}

func TestAFileIsPlayedToItsEnd(t *testing.T) {
	p, player := playing(t, "orders", "{createdAt: 1}", 0)
	r := post(t, p, "/file", "name,age\nAda,36\nAlan,41\nGrace,85\n")
	require.Empty(t, r.Error)
	assert.Contains(t, r.Play.Workloads[len(r.Play.Workloads)-1].Keys, "{age: 1}")
	send(player, 4)
	v := do(t, p, `{"do": "step"}`)
	assert.EqualValues(t, 3, v.Sides[0].Documents)
	assert.Equal(t, "Every document has arrived.", v.Notice)
}

func TestAMadeUpWorkloadStartsAgainWhenItEnds(t *testing.T) {
	p, player := playing(t, "orders", "{createdAt: 1}", 100)
	before := do(t, p, `{"do": "resume"}`)
	player.feed.coming = nil
	send(player, 1)
	after := do(t, p, `{"do": "pause"}`)
	assert.Equal(t, before.Run+1, after.Run)
	assert.Zero(t, after.Sides[0].Documents)
}

// A stuck tab's writes block until the test ends.
type stuckTab struct {
	*httptest.ResponseRecorder
	entered, release chan struct{}
}

func (s stuckTab) Write([]byte) (int, error) {
	close(s.entered)
	<-s.release
	return 0, io.ErrClosedPipe
}

func TestAStuckTabHoldsUpNeitherTheClusterNorOtherTabs(t *testing.T) {
	p, err := Play(t.Context())
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	served := make(chan error)
	go func() { served <- p.Serve(ctx, listener) }()

	stuck := stuckTab{httptest.NewRecorder(), make(chan struct{}), make(chan struct{})}
	defer close(stuck.release)
	go p.ServeHTTP(stuck, httptest.NewRequest(http.MethodGet, "http://localhost/frames", nil))
	<-stuck.entered

	response, err := (&http.Client{Timeout: time.Minute}).Get("http://" + listener.Addr().String() + "/frames")
	require.NoError(t, err)
	defer response.Body.Close()
	var documents []int64
	for lines := bufio.NewReader(response.Body); len(documents) < 4; {
		line, err := lines.ReadString('\n')
		require.NoError(t, err)
		if frame, found := strings.CutPrefix(line, "data: "); found {
			var v view
			require.NoError(t, json.Unmarshal([]byte(frame), &v))
			documents = append(documents, v.Sides[0].Documents)
		}
	}
	assert.Greater(t, documents[3], documents[0])
	stop()
	assert.NoError(t, <-served)
}

func TestWatchFollowsAnApplication(t *testing.T) {
	c, err := cluster.New(cluster.Options{Shards: 2})
	require.NoError(t, err)
	p := Watch(c)
	assert.Contains(t, do(t, p, `{"do": "addShard"}`).Notice, "No collection is sharded")
	assert.Contains(t, post(t, p, "/command", `{"do": "query", "text": "{}"}`).Error, "no collection is sharded")

	people, err := c.ShardCollection("town.people", shardkey.MustParse("{age: 1}"))
	require.NoError(t, err)
	require.NoError(t, c.SplitAt("town.people", bson.M{"age": 50}))
	require.NoError(t, c.MoveChunk("town.people", bson.M{"age": 50}, "shard2"))
	p.publish()
	for age := 60; age < 70; age++ {
		_, err := people.InsertOne(bson.M{"age": age})
		require.NoError(t, err)
	}
	frame := do(t, p, `{"do": "query", "text": "{age: 65}"}`).Sides[0].Scene.Frames[0]
	assert.Equal(t, []float64{0, 0, 1}, frame.Inserts)
	assert.Len(t, frame.Dots, 10)
	assert.False(t, slices.ContainsFunc(frame.Dots, func(d scene.Dot) bool { return d.Lane != 2 }))

	require.NoError(t, people.Drop())
	assert.Empty(t, do(t, p, `{"do": "addShard"}`).Sides)
}

func TestAQueryThatNeedsAStoppedShardIsRefused(t *testing.T) {
	p, player := playing(t, "orders", `{_id: "hashed"}`, 100)
	assert.Empty(t, do(t, p, `{"do": "stopPrimary", "shard": "shard2"}`).Sides[0].Refused)
	_, err := player.runs[0].find(nil)
	assert.ErrorIs(t, err, cluster.Code(50)) // its time ran out
	send(player, 30)                         // the election ends
	refused := player.runs[0].refused
	send(player, 30)
	assert.Equal(t, refused, player.runs[0].refused)
	assert.Positive(t, refused)
}
