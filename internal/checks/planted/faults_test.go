package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Running the faults takes a build each. This catches at once an edit that leaves one behind.
func TestEveryFaultFitsTheSource(t *testing.T) {
	root, err := libraryRoot()
	require.NoError(t, err)
	for _, f := range faults {
		_, err := f.planted(root)
		assert.NoError(t, err, f.name)
	}
	_, err = fault{file: "go.mod", old: "no such text"}.planted(root)
	assert.ErrorContains(t, err, "0 times")
}
