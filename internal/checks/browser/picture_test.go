package browser

import (
	"flag"
	"os"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

var picture = flag.Bool("picture", false, "take the README's picture again")

func TestTakeTheReadmesPicture(t *testing.T) {
	c, ok := browser.(*chromium)
	if !*picture || !ok {
		t.Skip("give -picture, in Chromium")
	}
	b := openPlay(t)
	require.NoError(t, chromedp.Do(c.ctx, chromedp.EmulateViewport(1280, 752, chromedp.EmulateScale(1.25))))
	b.click(".tour nav button:nth-child(2)")
	b.waitForCount(".side", 2)
	b.click(".next")
	b.waitForText(".tour .words", "falls from")
	require.NoError(t, browser.hover(point{}))
	b.waitUntil("a migration", func() bool { return b.count(".move.moved") > 0 })
	eval[any](b, `Promise.all(document.getAnimations().map((animation) => animation.finished.catch(() => {}))).then(() => {})`)
	png, err := chromedp.Run(c.ctx, chromedp.CaptureScreenshot())
	require.NoError(t, err)
	require.NoError(t, os.WriteFile("../../../docs/img/play.png", png, 0o666))
}
