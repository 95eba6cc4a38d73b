package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPlayPrintsItsPageAndStopsCleanly(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, out := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer out.Close()
		con := &console{strings.NewReader(`{"n": 1}`), out, io.Discard}
		status <- run(ctx, []string{"play", "--no-open", "-", "--key", "{n: 1}"}, con)
	}()
	address, err := bufio.NewReader(printed).ReadString('\n')
	require.NoError(t, err)
	require.Regexp(t, `^http://127\.0\.0\.1:\d+/\n$`, address)

	response, err := http.Post(strings.TrimSpace(address)+"command", "application/json",
		strings.NewReader(`{"do": "step"}`))
	require.NoError(t, err)
	defer response.Body.Close()
	frame, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Contains(t, string(frame), `"key":"{n: 1}"`)
	assert.Contains(t, string(frame), `"documents":1,`)
	stop()
	assert.Zero(t, <-status)
}

func TestPlayRefusesAnAddressThatIsNotLoopback(t *testing.T) {
	for address, want := range map[string]string{":0": "loopback", "0.0.0.0:0": "loopback", "8080": "HOST:PORT"} {
		var complaint strings.Builder
		assert.Equal(t, exitUsage,
			run(t.Context(), []string{"play", "--no-open", "--listen", address}, &console{nil, io.Discard, &complaint}))
		assert.Contains(t, complaint.String(), want)
	}
}

func TestServeWithUIShowsItsCluster(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, errOut := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer errOut.Close()
		status <- run(ctx, []string{"serve", "--ui", "--listen", "127.0.0.1:0"}, &console{nil, io.Discard, errOut})
	}()
	line, err := bufio.NewReader(printed).ReadString('\n')
	require.NoError(t, err)
	go func() { _, _ = io.Copy(io.Discard, printed) }()
	address, found := strings.CutPrefix(strings.TrimSpace(line), "The live page is at ")
	require.True(t, found, line)

	response, err := http.Post(address+"command", "application/json", strings.NewReader(`{"do": "addShard"}`))
	require.NoError(t, err)
	defer response.Body.Close()
	frame, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Contains(t, string(frame), "No collection is sharded yet")
	assert.Contains(t, string(frame), "There is nothing to judge yet", "the audit needs no cluster file")
	stop()
	assert.Zero(t, <-status)
}
