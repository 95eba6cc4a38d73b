package main

import (
	"os/exec"
	"runtime"
	"syscall"
)

// The signal is sent when the thread that started a server ends, so keep that thread.
func init() { runtime.LockOSThread() }

// dieWithParent leaves no server behind, even if this command is killed outright.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
