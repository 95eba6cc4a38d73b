// Package proptest makes the project's rapid properties repeatable.
package proptest

import (
	"flag"
	"os"
	"testing"

	_ "pgregory.net/rapid" // registers the flags set below
)

// Main runs a package's tests with a fixed rapid seed. Flags on the command line still win.
func Main(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}
