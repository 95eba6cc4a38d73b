//go:build !linux

package main

import "os/exec"

// dieWithParent needs Linux. Elsewhere, servers end only when this command ends in good order.
func dieWithParent(*exec.Cmd) {}
