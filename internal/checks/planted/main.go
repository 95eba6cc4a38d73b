// Planted shows that the state machine of package clustertest can fail. It plants faults in the
// library, switches on one at a time, runs the machine, and prints what caught each.
//
//	go run -C internal/checks ./planted
//
// The faults reach the compiler through go's -overlay flag, so no source file changes.
// The program fails if a fault survives, or no longer fits the source.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

const module = "github.com/shardarium/shardarium"

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	folder, err := os.MkdirTemp("", "planted")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	machine, err := buildMachine(folder)
	if err != nil {
		return err
	}
	if output, err := runMachine(machine, "none"); err != nil {
		return fmt.Errorf("the machine fails with no fault switched on: %w\n%s", err, output)
	}
	var failures []error
	for _, f := range faults {
		if caught, err := f.try(machine); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", f.name, err))
		} else {
			fmt.Printf("%s\n    %s\n", f.name, caught)
		}
	}
	fmt.Printf("%d of %d faults caught\n", len(faults)-len(failures), len(faults))
	return errors.Join(failures...)
}

func libraryRoot() (string, error) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return "", fmt.Errorf("cannot find %s; run this inside its checkout: %w", module, err)
	}
	return strings.TrimSpace(string(dir)), nil
}

// buildMachine compiles clustertest's tests with every fault in the library, and returns the program.
func buildMachine(folder string) (string, error) {
	root, err := libraryRoot()
	if err != nil {
		return "", err
	}
	sources, err := plant(root, faults)
	if err != nil {
		return "", err
	}
	overlay, err := writeOverlay(folder, sources)
	if err != nil {
		return "", err
	}
	machine := filepath.Join(folder, "machine.exe")
	build := exec.Command("go", "test", "-C", root, "-c", "-vet=off", "-overlay", overlay, "-o", machine, "./cluster/clustertest")
	build.Stderr = os.Stderr
	return machine, build.Run()
}

// runMachine runs the seeded test that `go test` does, for longer, since some faults show only in a rare history.
func runMachine(machine, faultName string) ([]byte, error) {
	test := exec.Command(machine, "-test.run=^TestMachine$", "-steps=100000", "-rapid.shrinktime=0")
	test.Dir = filepath.Dir(machine)
	test.Env = append(os.Environ(), switchVariable+"="+faultName)
	return test.CombinedOutput()
}

// Only a broken invariant counts. A fault that panics proves nothing about the checks.
var verdict = regexp.MustCompile(`\[rapid\] failed after \d+ tests: (.{1,140})`)

// try returns the invariant that caught the fault.
func (f fault) try(machine string) (string, error) {
	output, err := runMachine(machine, f.name)
	if err == nil {
		return "", errors.New("it survived")
	}
	found := verdict.FindSubmatch(output)
	if found == nil {
		return "", fmt.Errorf("the run failed, but on no invariant: %w\n%s", err, output)
	}
	return string(found[1]), nil
}
