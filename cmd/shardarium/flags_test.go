package main

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSizesAreBinary(t *testing.T) {
	for text, want := range map[string]byteSize{
		"100": 100, "100B": 100, "64KB": 64 << 10, "64k": 64 << 10, "1MB": 1 << 20, "1 MiB": 1 << 20, "1.5gb": 3 << 29, "2TB": 2 << 40,
	} {
		var size byteSize
		assert.NoError(t, size.UnmarshalText([]byte(text)), text)
		assert.Equal(t, want, size, text)
	}
	for _, text := range []string{"", "MB", "0", "0.1", "-1MB", "1,5GB", "1e3", "2XB", "8192PB", "99999999999PB"} {
		assert.Error(t, new(byteSize).UnmarshalText([]byte(text)), text)
	}
}

// stalled is a pipe that the user interrupts while it is silent.
type stalled struct {
	io.Reader
	interrupt func()
}

func (s stalled) Read(p []byte) (int, error) {
	s.interrupt()
	return s.Reader.Read(p)
}

func TestInterruptEndsABlockedRead(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	silent, feed := io.Pipe()
	defer feed.Close()
	var out, complaints strings.Builder
	assert.Equal(t, exitInterrupted, run(ctx, []string{"simulate", "-"}, &console{stalled{silent, interrupt}, &out, &complaints}))
	assert.Empty(t, out.String())
	assert.Equal(t, "shardarium: interrupted\n", complaints.String())
}
