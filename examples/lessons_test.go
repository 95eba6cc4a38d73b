package examples_test

import (
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	update    = flag.Bool("update", false, "rewrite each lesson's output.txt and lesson.ipynb")
	notebooks = flag.Bool("notebooks", false, "also run each notebook's cells")
	only      = flag.String("lesson", "[0-9][0-9]", "build and check only the lesson with this number, such as 04")
)

const outOfDate = "%s is out of date: run `go test ./examples -update`, and read the prose against the new output"

func TestLessons(t *testing.T) {
	var packages []string
	for _, lesson := range lessons(t) {
		packages = append(packages, "./"+lesson)
	}
	bin := build(t, ".", packages...)

	for _, lesson := range lessons(t) {
		t.Run(lesson, func(t *testing.T) {
			requireFile(t, filepath.Join(lesson, "output.txt"), run(t, exec.Command(filepath.Join(bin, lesson))))
		})
	}
}

func TestTheListHasEachLesson(t *testing.T) {
	for _, lesson := range lessons(t) {
		require.Contains(t, string(read(t, "README.md")), "]("+lesson+"/lesson.ipynb)")
	}
}

func lessons(t *testing.T) []string {
	folders, err := filepath.Glob(*only + "-*")
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	return folders
}

// build links programs, all in one call, and returns the folder that they are in.
func build(t *testing.T, dir string, packages ...string) string {
	// Go's test cache knows only what this process looks at, so list the library's folders.
	require.NoError(t, filepath.WalkDir("..", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	}))

	bin := t.TempDir()
	// Building is most of the test's time, so the programs get no optimisation or debugging data. The library's packages are unaffected.
	arguments := []string{"build", "-buildvcs=false", "-gcflags=-N -l -dwarf=false", "-ldflags=-s -w", "-o", bin}
	cmd := exec.Command("go", append(arguments, packages...)...)
	cmd.Dir = dir
	run(t, cmd)
	return bin
}

func run(t *testing.T, cmd *exec.Cmd) []byte {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	require.NoError(t, err, "%s\n%s", cmd, &stderr)
	return stdout
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	contents, err := os.ReadFile(path)
	require.NoError(t, err)
	return contents
}

// requireFile holds a generated file to its contents or, with -update, rewrites it.
func requireFile(t *testing.T, path string, contents []byte) {
	t.Helper()
	if *update {
		require.NoError(t, os.WriteFile(path, contents, 0o666))
	}
	require.Equal(t, string(contents), string(read(t, path)), outOfDate, path)
}
