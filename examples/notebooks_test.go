//go:build unix

package examples_test

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/internal/notebook"
)

const notebookFile = "lesson.ipynb"

// TestNotebooks runs the cells of each stored notebook, and requires the file to be what the lesson's
// program and those runs make. The cells are built in a module of their own, as under GoNB, so they
// can use only the public API.
func TestNotebooks(t *testing.T) {
	if !*notebooks && !*update {
		t.Skip("it links a program for each cell; .ci/notebooks runs it, with -notebooks")
	}
	module := newKernelModule(t)
	for _, lesson := range lessons(t) {
		if *update {
			requireNotebook(t, lesson, generate(t, lesson))
		}
		assemble(t, lesson, module)
	}
	bin := build(t, module, "./...")

	for _, lesson := range lessons(t) {
		t.Run(lesson, func(t *testing.T) {
			generated, stored := generate(t, lesson), load(t, lesson)
			require.Equal(t, sources(generated), sources(stored), outOfDate, notebookFile)
			for _, cell := range generated.CodeCells() {
				if _, err := os.Stat(filepath.Join(module, programName(lesson, cell))); err == nil {
					runCell(t, cell, filepath.Join(bin, programName(lesson, cell)))
				}
			}
			requireNotebook(t, lesson, generated)
		})
	}
}

// newKernelModule makes the module that cells are built in. GoNB would fill in its requirements with
// `go get`; here they are the checkout's, so that no network is needed. The library itself is not
// among them: a notebook's first cell must require it, and say where it is.
func newKernelModule(t *testing.T) string {
	module := t.TempDir()
	for _, name := range []string{"go.mod", "go.sum"} {
		require.NoError(t, os.WriteFile(filepath.Join(module, name), read(t, filepath.Join("..", name)), 0o666))
	}
	run(t, exec.Command("go", "mod", "edit", "-C", module, "-module=cells"))
	return module
}

// assemble runs a stored notebook's shell commands, and writes each of its cells as a package of the module.
func assemble(t *testing.T, lesson, module string) {
	folder, err := filepath.Abs(lesson)
	require.NoError(t, err)
	var kernel notebook.Kernel
	for _, cell := range load(t, lesson).CodeCells() {
		program, err := kernel.Assemble(cell.Source.String())
		require.NoError(t, err, programName(lesson, cell))
		for _, command := range program.Commands {
			shell := exec.Command("sh", "-c", command)
			shell.Dir, shell.Env = module, append(os.Environ(), "GONB_DIR="+folder)
			run(t, shell)
		}
		if program.Source != "" {
			dir := filepath.Join(module, programName(lesson, cell))
			require.NoError(t, os.Mkdir(dir, 0o777))
			require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(program.Source), 0o666))
		}
	}
}

func runCell(t *testing.T, cell *notebook.Cell, binary string) {
	printed, displayed, err := notebook.Run(t.Context(), binary)
	require.NoError(t, err, cell.ID)
	require.Equal(t, strings.Contains(cell.Source.String(), "report.Show("), len(displayed) > 0, "whether %s sends a picture", cell.ID)
	for _, html := range displayed {
		require.NoError(t, xml.Unmarshal([]byte(html), new(struct{})), "an image must be well-formed XML")
	}
	require.NoError(t, cell.Store(printed, displayed))
}

func programName(lesson string, cell *notebook.Cell) string { return lesson + "-" + cell.ID }

func generate(t *testing.T, lesson string) *notebook.Notebook {
	n, err := notebook.FromProgram(string(read(t, filepath.Join(lesson, "main.go"))))
	require.NoError(t, err, lesson)
	return n
}

func load(t *testing.T, lesson string) (n *notebook.Notebook) {
	require.NoError(t, json.Unmarshal(read(t, filepath.Join(lesson, notebookFile)), &n), lesson)
	return n
}

func requireNotebook(t *testing.T, lesson string, n *notebook.Notebook) {
	file, err := n.File()
	require.NoError(t, err)
	requireFile(t, filepath.Join(lesson, notebookFile), file)
}

func sources(n *notebook.Notebook) (texts []string) {
	for _, cell := range n.Cells {
		texts = append(texts, cell.Source.String())
	}
	return texts
}
