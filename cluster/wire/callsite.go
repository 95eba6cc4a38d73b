package wire

import (
	"fmt"
	"net"
	"path"
	"runtime"
	"strings"
	"sync/atomic"
)

// The driver writes a command on its caller's goroutine. So the two ends of a connection in process
// can tell an audit which line of the application sent each command.

type callingEnd struct {
	net.Conn
	site *atomic.Value // of the last write
}

type calledEnd struct {
	net.Conn
	site *atomic.Value
}

func withCallSites(client, server net.Conn) (callingEnd, calledEnd) {
	site := new(atomic.Value)
	return callingEnd{client, site}, calledEnd{server, site}
}

func (c callingEnd) Write(p []byte) (int, error) {
	c.site.Store(callSite())
	return c.Conn.Write(p)
}

func (c calledEnd) callSite() string {
	site, _ := c.site.Load().(string)
	return site
}

// callSite returns the innermost caller outside the driver, as "folder/file.go:12",
// or "" if the driver acts on its own.
func callSite() string {
	const ownFrames = 3
	var callers [48]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(ownFrames, callers[:])])
	for {
		frame, more := frames.Next()
		if !strings.HasPrefix(frame.Function, "go.mongodb.org/") && !strings.HasPrefix(frame.Function, "runtime.") {
			return fmt.Sprintf("%s/%s:%d", path.Base(path.Dir(frame.File)), path.Base(frame.File), frame.Line)
		}
		if !more {
			return ""
		}
	}
}
