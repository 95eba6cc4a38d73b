package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheReadmeShowsThisProgramAndItsOutput(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	readme := read(filepath.Join("..", "..", "README.md"))
	_, program, _ := strings.Cut(read("main.go"), "\n")
	assert.Contains(t, readme, "```go\n"+program+"```")

	output, err := exec.Command("go", "run", ".").Output()
	require.NoError(t, err)
	assert.Contains(t, readme, "```text\n"+string(output)+"```")
}
