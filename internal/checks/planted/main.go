// Planted shows that the state machine of package clustertest can fail. It plants faults
// in the library one at a time, runs the machine, and prints what caught each.
//
//	go run -C internal/checks ./planted [NAME...]
//
// A fault reaches the compiler through go's -overlay flag, so no source file changes.
// The program fails if a fault survives, or no longer fits the source.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const module = "github.com/shardarium/shardarium"

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(names []string) error {
	chosen := faults
	if len(names) > 0 {
		chosen = slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return !slices.Contains(names, f.name) })
	}
	if len(chosen) < len(names) {
		return fmt.Errorf("not all of %q name a fault; see faults.go", names)
	}
	root, err := libraryRoot()
	if err != nil {
		return err
	}
	if output, err := runMachine(root); err != nil {
		return fmt.Errorf("the machine fails with no fault planted: %w\n%s", err, output)
	}
	var failures []error
	for _, f := range chosen {
		if caught, err := f.try(root); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", f.name, err))
		} else {
			fmt.Printf("%s\n    %s\n", f.name, caught)
		}
	}
	fmt.Printf("%d of %d faults caught\n", len(chosen)-len(failures), len(chosen))
	return errors.Join(failures...)
}

func libraryRoot() (string, error) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return "", fmt.Errorf("cannot find %s; run this inside its checkout: %w", module, err)
	}
	return strings.TrimSpace(string(dir)), nil
}

// runMachine runs the same seeded test that CI does.
func runMachine(root string, buildFlags ...string) ([]byte, error) {
	// Each fault is built once and caught early, so a quick build is worth more than quick code.
	quickly := []string{"-vet=off", "-gcflags=" + module + "/...=-N -l", "-ldflags=-w"}
	args := slices.Concat([]string{"test", "-count=1"}, quickly, buildFlags,
		[]string{"./cluster/clustertest", "-run=^TestMachine$", "-rapid.shrinktime=0"})
	cmd := exec.Command("go", args...)
	cmd.Dir = root
	return cmd.CombinedOutput()
}

// planted returns the source of the fault's file with the fault in it.
func (f fault) planted(root string) (string, error) {
	source, err := os.ReadFile(filepath.Join(root, f.file))
	if err != nil {
		return "", err
	}
	if n := strings.Count(string(source), f.old); n != 1 {
		return "", fmt.Errorf("%s holds %q %d times, not once; bring faults.go up to date", f.file, f.old, n)
	}
	return strings.Replace(string(source), f.old, f.new, 1), nil
}

// Only a broken invariant counts. A fault that does not compile, or that panics, proves nothing about the checks.
var verdict = regexp.MustCompile(`\[rapid\] failed after \d+ tests: (.{1,140})`)

// try returns the invariant that caught the fault.
func (f fault) try(root string) (string, error) {
	source, err := f.planted(root)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "planted")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	file, overlayFile := filepath.Join(dir, "fault.go"), filepath.Join(dir, "overlay.json")
	overlay, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{filepath.Join(root, f.file): file}})
	if err = errors.Join(err, os.WriteFile(file, []byte(source), 0o600), os.WriteFile(overlayFile, overlay, 0o600)); err != nil {
		return "", err
	}
	output, err := runMachine(root, "-overlay="+overlayFile)
	if err == nil {
		return "", errors.New("it survived")
	}
	found := verdict.FindSubmatch(output)
	if found == nil {
		return "", fmt.Errorf("the run failed, but on no invariant: %w\n%s", err, output)
	}
	return string(found[1]), nil
}
