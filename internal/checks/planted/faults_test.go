package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Running the faults takes a build. This catches at once an edit that leaves one behind.
func TestEveryFaultFitsTheSource(t *testing.T) {
	root, err := libraryRoot()
	require.NoError(t, err)
	_, err = plant(root, faults)
	require.NoError(t, err)
	_, err = plant(root, []fault{{file: "go.mod", old: "no such text"}})
	assert.ErrorContains(t, err, "0 times")
}
