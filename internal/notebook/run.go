//go:build unix

package notebook

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// message has the shape of GoNB's protocol.DisplayData, which is what a sender's gob must fit.
type message struct {
	Data      map[mimeType]any
	Metadata  map[string]any
	DisplayID string
}

type mimeType string

// Run runs a compiled cell with a named pipe in $GONB_PIPE. It returns what the cell printed, and
// each piece of HTML that it sent down the pipe. The pipe is made beside the binary.
func Run(ctx context.Context, binary string) (printed string, displayed []string, err error) {
	pipe := binary + ".pipe"
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		return "", nil, fmt.Errorf("making %s: %w", pipe, err)
	}
	defer os.Remove(pipe)

	received := make(chan error, 1)
	var pieces []string
	go func() {
		var err error
		pieces, err = receive(pipe)
		received <- err
	}()
	// The reader waits for a writer, and stops when none is left. A cell may never open the pipe.
	writer, err := os.OpenFile(pipe, os.O_WRONLY, 0)
	if err != nil {
		return "", nil, err
	}

	var stdout, stderr strings.Builder
	cell := exec.CommandContext(ctx, binary)
	cell.Env, cell.Stdout, cell.Stderr = append(os.Environ(), "GONB_PIPE="+pipe), &stdout, &stderr
	if err := errors.Join(cell.Run(), writer.Close(), <-received); err != nil {
		return "", nil, fmt.Errorf("%w\n%s", err, &stderr)
	}
	return stdout.String(), pieces, nil
}

// receive reads the pipe as GoNB does: it opens it once, and uses one decoder throughout.
func receive(pipe string) (pieces []string, err error) {
	reader, err := os.Open(pipe)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	for decoder := gob.NewDecoder(reader); ; {
		var m message
		if err := decoder.Decode(&m); errors.Is(err, io.EOF) {
			return pieces, nil
		} else if err != nil {
			return nil, err
		}
		html, ok := m.Data["text/html"].(string)
		if !ok {
			return nil, errors.New("a message on the pipe has no text/html")
		}
		pieces = append(pieces, html)
	}
}
