package browser

import (
	"context"
	"os"
	"os/exec"
	"slices"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

type chromium struct {
	ctx  context.Context
	stop context.CancelFunc
}

func startChromium() (driver, error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, err
	}
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.Flag("no-sandbox", os.Geteuid() == 0), // as root it will not start otherwise
	})
	for _, name := range []string{
		"disable-gpu", "disable-quic", "disable-background-networking", "disable-component-update", "disable-sync",
	} {
		options = append(options, chromedp.Flag(name, true))
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	c := &chromium{stop: stop}
	c.ctx, _ = chromedp.NewContext(allocator) // it ends with the allocator
	if err := c.navigate("about:blank"); err != nil {
		stop()
		return nil, err
	}
	return c, chromedp.Listen(c.ctx, noteChromiumEvent)
}

func noteChromiumEvent(event any) {
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		faults.request(e.Request.URL)
	case *log.EventEntryAdded:
		faults.note("log: %s", e.Entry.Text)
	case *runtime.EventExceptionThrown:
		faults.note("exception: %+v", e.ExceptionDetails.Exception)
	case *runtime.EventConsoleAPICalled:
		faults.note("console: %s", e.Type)
	case *page.EventJavascriptDialogOpening:
		faults.note("dialog: %s", e.Message)
	}
}

func (c *chromium) close() { c.stop() }

func (c *chromium) navigate(address string) error {
	return chromedp.Do(c.ctx, chromedp.Navigate(address))
}

func (c *chromium) resize(width, height int) error {
	return chromedp.Do(c.ctx, chromedp.EmulateViewport(int64(width), int64(height)))
}

func (c *chromium) evaluate(expression string) (string, error) {
	return chromedp.Run(c.ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
}

var chromiumKeys = map[key]string{
	tabKey: kb.Tab,
	enter:  kb.Enter,
	left:   kb.ArrowLeft,
	right:  kb.ArrowRight,
	down:   kb.ArrowDown,
	home:   kb.Home,
	end:    kb.End,
}

func (c *chromium) press(keys ...key) error {
	var typed string
	for _, k := range keys {
		if code, named := chromiumKeys[k]; named {
			k = key(code)
		}
		typed += string(k)
	}
	return chromedp.Do(c.ctx, chromedp.KeyEvent(typed))
}

func (c *chromium) hover(at point) error {
	return chromedp.Do(c.ctx, chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, float64(at.X), float64(at.Y)))
}

func (c *chromium) drag(from, to point) error {
	event := func(kind input.DispatchMouseEventType, at point, buttons int64) chromedp.Action[chromedp.Void] {
		held := func(p *input.DispatchMouseEventParams) { p.Buttons, p.ClickCount = buttons, 1 }
		return chromedp.MouseEvent(kind, float64(at.X), float64(at.Y), chromedp.ButtonLeft, held)
	}
	if err := c.hover(from); err != nil {
		return err
	}
	return chromedp.Do(c.ctx,
		event(input.DispatchMouseEventTypeMousePressed, from, 1),
		event(input.DispatchMouseEventTypeMouseMoved, to, 1),
		event(input.DispatchMouseEventTypeMouseReleased, to, 0))
}

func (c *chromium) choose(fileInput, path string) error {
	return chromedp.Do(c.ctx, chromedp.SetUploadFiles(chromedp.CSS(fileInput), []string{path}))
}
