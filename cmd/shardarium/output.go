package main

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/shardarium/shardarium/internal/ingest/dump"
	"github.com/shardarium/shardarium/internal/ingest/live"
)

// checkOutputs checks each flag's path before any long work. It also refuses two that name one file.
func (con *console) checkOutputs(paths map[string]string, inputs ...string) error {
	flagOf := map[string]string{}
	for _, flag := range slices.Sorted(maps.Keys(paths)) {
		path := paths[flag]
		if path == "" {
			continue
		}
		if other, taken := flagOf[filepath.Clean(path)]; taken {
			return usagef("%s and %s name the same file", other, flag)
		}
		flagOf[filepath.Clean(path)] = flag
		if err := con.checkOutput(flag, path, inputs); err != nil {
			return err
		}
	}
	return nil
}

// checkOutput refuses a path that cannot be written or that is one of the inputs.
// It leaves the path as it was.
func (con *console) checkOutput(flag, path string, inputs []string) error {
	if live.IsURI(path) {
		return usagef("%s needs a file's name, not a URI", flag)
	}
	if path == "-" {
		return usagef("%s needs a file's name, since standard output has the results", flag)
	}
	existing, err := os.Stat(path)
	mode := os.O_WRONLY | os.O_CREATE | os.O_EXCL
	if err == nil {
		if existing.Mode()&fs.ModeNamedPipe != 0 {
			return nil // to open and close it would end its reader's input
		}
		for _, input := range inputs {
			if con.reads(input, existing) {
				return usagef("%s would overwrite %s, which is an input; choose another path", flag, path)
			}
		}
		mode = os.O_WRONLY
	}
	file, err := os.OpenFile(path, mode, 0o666)
	if err != nil {
		return fmt.Errorf("%s cannot be written: %w", flag, err)
	}
	if err = file.Close(); err == nil && existing == nil {
		err = os.Remove(path)
	}
	return err
}

// reads reports whether a file is an input, under any name, the metadata beside one, or a part of the dump in an input folder.
func (con *console) reads(input string, file fs.FileInfo) (found bool) {
	same := func(info fs.FileInfo, err error) bool { return err == nil && os.SameFile(info, file) }
	if stdin, ok := con.in.(*os.File); input == "-" {
		return ok && file.Mode().IsRegular() && same(stdin.Stat())
	}
	if input == "" {
		return false
	}
	for _, path := range append(dump.MetadataPaths(input), input) {
		if same(os.Stat(path)) {
			return true
		}
	}
	_ = fs.WalkDir(os.DirFS(input), ".", func(name string, _ fs.DirEntry, _ error) error { // what cannot be listed is not read either
		found = found || dump.Holds(name) && same(os.Stat(filepath.Join(input, name)))
		return nil
	})
	return found
}

// writeOutput writes a result to a path, unless that is empty. An earlier file stays until the new one is complete.
func writeOutput[T any](path string, write func(io.Writer, T) error, result T) error {
	if path == "" {
		return nil
	}
	var content bytes.Buffer
	if err := write(&content, result); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o666)
}

// writeScript writes the mongosh script of an advisor's plan, or of a forecast.
func writeScript[T interface{ Script() (string, error) }](w io.Writer, source T) error {
	script, err := source.Script()
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, script)
	return err
}
