package browser

import (
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var useFirefox = flag.Bool("firefox", false, "drive firefox-esr, and not chromium")

// A driver works the one tab of a browser. It notes each console message, dialog and request in the faults.
type driver interface {
	navigate(address string) error
	resize(width, height int) error
	// evaluate returns the string that an expression's promise gives.
	evaluate(expression string) (string, error)
	press(keys ...key) error
	// drag presses the mouse at one point and lets go at another.
	drag(from, to point) error
	hover(at point) error
	choose(fileInput, path string) error
	close()
}

type point struct{ X, Y int }

// A key is a character, or one of the named keys.
type key string

const (
	tabKey key = "Tab"
	enter  key = "Enter"
	left   key = "ArrowLeft"
	right  key = "ArrowRight"
	down   key = "ArrowDown"
	home   key = "Home"
	end    key = "End"
)

// faults are what a page should never cause.
var faults faultLog

type faultLog struct {
	mu      sync.Mutex
	allowed string // begins each address that the page may ask for
	lines   []string
}

func (f *faultLog) note(format string, args ...any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lines = append(f.lines, fmt.Sprintf(format, args...))
}

func (f *faultLog) request(address string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !strings.HasPrefix(address, f.allowed) && !strings.HasPrefix(address, "data:") {
		f.lines = append(f.lines, "request: "+address)
	}
}

func (f *faultLog) allow(address string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.allowed, _, _ = strings.Cut(address, "#")
}

func (f *faultLog) take() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	text := strings.Join(f.lines, "\n")
	f.lines = nil
	return text
}

// browser is shared by all the tests, since one takes seconds to start.
var browser driver

// TestMain fails without the browser, since a check that skips proves nothing.
func TestMain(m *testing.M) {
	flag.Parse()
	start := startChromium
	if *useFirefox {
		start = startFirefox
	}
	var err error
	if browser, err = start(); err != nil {
		fmt.Fprintln(os.Stderr, "install the browser; on Debian: apt-get install chromium firefox-esr:", err)
		os.Exit(1)
	}
	defer browser.close()
	m.Run()
}

// A tab is the browser as one test uses it. The test fails if its page causes a fault.
type tab struct{ t *testing.T }

func open(t *testing.T, address string) tab {
	faults.allow(address)
	t.Cleanup(func() {
		assert.NoError(t, browser.navigate("about:blank"))
		assert.Empty(t, faults.take())
	})
	require.NoError(t, browser.resize(1280, 900))
	require.NoError(t, browser.navigate(address))
	return tab{t}
}

func save(t *testing.T, html string) (address string) {
	path := filepath.Join(t.TempDir(), "report.html")
	require.NoError(t, os.WriteFile(path, []byte(html), 0o600))
	return (&url.URL{Scheme: "file", Path: path}).String()
}

// reader has the functions that expressions may call.
//
//go:embed testdata/reader.js
var reader string

// eval returns an expression's value. Its arguments are put in as JSON, for each %s.
func eval[T any](b tab, expression string, args ...any) (value T) {
	b.t.Helper()
	for i, arg := range args {
		encoded, err := json.Marshal(arg)
		require.NoError(b.t, err)
		args[i] = encoded
	}
	expression = fmt.Sprintf(expression, args...)
	encoded, err := browser.evaluate(
		fmt.Sprintf("(async () => {%s; return JSON.stringify((await (%s)) ?? null)})()", reader, expression),
	)
	require.NoError(b.t, err, expression)
	require.NoError(b.t, json.Unmarshal([]byte(encoded), &value), expression)
	return value
}

// text returns what the elements that match a selector show.
func (b tab) text(selector string) string {
	b.t.Helper()
	return eval[string](b, `all(%s).map((element) => element.innerText).join("\n")`, selector)
}

func (b tab) count(selector string) int {
	b.t.Helper()
	return eval[int](b, `all(%s).length`, selector)
}

// patience is long, since a busy machine is no fault of the page.
const patience = time.Minute

func (b tab) waitUntil(what string, done func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(40 * time.Millisecond) {
		if time.Now().After(deadline) {
			require.FailNow(b.t, "waited in vain for "+what, b.text("body"))
		}
	}
}

func (b tab) waitForText(selector, want string) {
	b.t.Helper()
	b.waitUntil(fmt.Sprintf("%q in %s", want, selector), func() bool { return strings.Contains(b.text(selector), want) })
}

func (b tab) waitForCount(selector string, want int) {
	b.t.Helper()
	b.waitUntil(fmt.Sprint(want, " of ", selector), func() bool { return b.count(selector) == want })
}

// A target is a selector, or a selector, "|", and the element's text.
func (b tab) pointIn(target string, across float64) point {
	b.t.Helper()
	return eval[point](b, `pointIn(find(%s), %s)`, target, across)
}

func (b tab) click(target string) {
	b.t.Helper()
	at := b.pointIn(target, 0.5)
	require.NoError(b.t, browser.drag(at, at))
}

func (b tab) hover(target string) {
	b.t.Helper()
	require.NoError(b.t, browser.hover(b.pointIn(target, 0.5)))
}

func (b tab) press(keys ...key) {
	b.t.Helper()
	require.NoError(b.t, browser.press(keys...))
}

// tabTo gives a target the focus with the keyboard alone. The page's stops are tried from its start.
func (b tab) tabTo(target string) {
	b.t.Helper()
	stops := eval[int](b, `tabsTo(find(%s))`, target)
	for range stops {
		b.press(tabKey)
	}
	require.True(b.t, eval[bool](b, `document.activeElement === find(%s)`, target), "Tab does not reach %s", target)
}

// retype replaces the text of the field that has the focus.
func (b tab) retype(text string) {
	b.t.Helper()
	eval[any](b, `document.activeElement.select()`)
	var keys []key
	for _, letter := range text {
		keys = append(keys, key(letter))
	}
	b.press(keys...)
}

// requireFitsAPhone leaves the tab narrow.
func (b tab) requireFitsAPhone() {
	b.t.Helper()
	require.NoError(b.t, browser.resize(320, 640))
	b.waitUntil("a page that does not scroll sideways", func() bool {
		return eval[bool](b, `document.documentElement.scrollWidth <= document.documentElement.clientWidth`)
	})
	assert.Empty(b.t, eval[[]string](b, `hiddenFigures()`))
}
