package browser

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// firefox speaks the little of WebDriver BiDi that the tests need.
type firefox struct {
	process *exec.Cmd
	profile string
	conn    *websocket.Conn
	replies chan bidiMessage
	calls   int
	tab     string
}

type object = map[string]any

type bidiMessage struct {
	Type, Method, Message string
	Result                json.RawMessage
	Params                struct {
		Text, Message string
		Request       struct{ URL string }
	}
}

func startFirefox() (driver, error) {
	profile, err := os.MkdirTemp("", "firefox")
	if err != nil {
		return nil, err
	}
	f := &firefox{profile: profile, replies: make(chan bidiMessage, 1)}
	f.process = exec.Command(
		"firefox-esr",
		"--headless",
		"--no-remote",
		"--profile",
		profile,
		"--remote-debugging-port",
		"0",
		"about:blank",
	)
	log, err := f.process.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := f.process.Start(); err != nil {
		return nil, err
	}
	if err := f.connect(log); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *firefox) connect(log io.Reader) (err error) {
	var address string
	for lines := bufio.NewScanner(log); address == ""; {
		if !lines.Scan() {
			return errors.New("firefox ended before it listened")
		}
		_, address, _ = strings.Cut(lines.Text(), "WebDriver BiDi listening on ")
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	if f.conn, _, err = websocket.Dial(context.Background(), address+"/session", nil); err != nil {
		return err
	}
	f.conn.SetReadLimit(-1)
	go f.listen()
	if err := f.call("session.new", object{"capabilities": object{}}, nil); err != nil {
		return err
	}
	var created struct{ Context string }
	if err := f.call("browsingContext.create", object{"type": "tab"}, &created); err != nil {
		return err
	}
	f.tab = created.Context
	events := []string{"log.entryAdded", "network.beforeRequestSent", "browsingContext.userPromptOpened"}
	return f.call("session.subscribe", object{"events": events, "contexts": []string{f.tab}}, nil)
}

func (f *firefox) listen() {
	defer close(f.replies)
	for {
		var m bidiMessage
		if wsjson.Read(context.Background(), f.conn, &m) != nil {
			return
		}
		switch m.Method {
		case "":
			f.replies <- m
		case "network.beforeRequestSent":
			faults.request(m.Params.Request.URL)
		default:
			faults.note("%s: %s%s", m.Method, m.Params.Text, m.Params.Message)
		}
	}
}

func (f *firefox) call(method string, params object, result any) error {
	f.calls++
	if err := wsjson.Write(
		context.Background(),
		f.conn,
		object{"id": f.calls, "method": method, "params": params},
	); err != nil {
		return err
	}
	select {
	case reply := <-f.replies:
		if reply.Type != "success" {
			return fmt.Errorf("%s: %s", method, reply.Message)
		}
		if result == nil {
			return nil
		}
		return json.Unmarshal(reply.Result, result)
	case <-time.After(5 * patience):
		return fmt.Errorf("%s: no reply", method)
	}
}

func (f *firefox) close() {
	if f.tab == "" || f.call("browser.close", object{}, nil) != nil {
		_ = f.process.Process.Kill()
	}
	_ = f.process.Wait()
	_ = os.RemoveAll(f.profile)
}

func (f *firefox) navigate(address string) error {
	return f.call("browsingContext.navigate", object{"context": f.tab, "url": address, "wait": "complete"}, nil)
}

func (f *firefox) resize(width, height int) error {
	return f.call(
		"browsingContext.setViewport",
		object{"context": f.tab, "viewport": object{"width": width, "height": height}},
		nil,
	)
}

// A remoteValue is a string, or a handle on an element.
type remoteValue struct {
	Value    any
	SharedID string
}

func (f *firefox) run(expression string) (remoteValue, error) {
	var reply struct {
		Result           remoteValue
		ExceptionDetails *struct{ Text string }
	}
	err := f.call(
		"script.evaluate",
		object{"expression": expression, "target": object{"context": f.tab}, "awaitPromise": true},
		&reply,
	)
	if reply.ExceptionDetails != nil {
		err = errors.New(reply.ExceptionDetails.Text)
	}
	return reply.Result, err
}

func (f *firefox) evaluate(expression string) (string, error) {
	result, err := f.run(expression)
	return fmt.Sprint(result.Value), err
}

func (f *firefox) perform(device string, actions ...object) error {
	return f.call(
		"input.performActions",
		object{"context": f.tab, "actions": []object{{"type": device, "id": device, "actions": actions}}},
		nil,
	)
}

// WebDriver gives the named keys characters of the private use area.
var firefoxKeys = map[key]key{
	tabKey: "\ue004",
	enter:  "\ue006",
	end:    "\ue010",
	home:   "\ue011",
	left:   "\ue012",
	right:  "\ue014",
	down:   "\ue015",
}

func (f *firefox) press(keys ...key) error {
	var actions []object
	for _, k := range keys {
		if code, named := firefoxKeys[k]; named {
			k = code
		}
		actions = append(actions, object{"type": "keyDown", "value": k}, object{"type": "keyUp", "value": k})
	}
	return f.perform("key", actions...)
}

func moveTo(at point) object { return object{"type": "pointerMove", "x": at.X, "y": at.Y} }

func (f *firefox) hover(at point) error { return f.perform("pointer", moveTo(at)) }

func (f *firefox) drag(from, to point) error {
	return f.perform(
		"pointer",
		moveTo(from),
		object{"type": "pointerDown", "button": 0},
		moveTo(to),
		object{"type": "pointerUp", "button": 0},
	)
}

func (f *firefox) choose(fileInput, path string) error {
	element, err := f.run(fmt.Sprintf("document.querySelector(%q)", fileInput))
	if err != nil {
		return err
	}
	return f.call(
		"input.setFiles",
		object{"context": f.tab, "element": object{"sharedId": element.SharedID}, "files": []string{path}},
		nil,
	)
}
