package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"
)

// runChild runs a command to its end, and passes signals on to it. All that it prints goes to standard error.
// If it ran and failed, the error is a childError.
func (con *console) runChild(args []string, variable string) error {
	child := exec.Command(args[0], args[1:]...) //nolint:gosec // the user's own command
	child.Env = append(os.Environ(), variable)
	child.Stdin, child.Stdout, child.Stderr = con.in, con.err, con.err
	child.WaitDelay = time.Second // a process that it leaves behind may hold its output open

	signals := make(chan os.Signal, 8)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer signal.Stop(signals)
	if err := child.Start(); err != nil {
		return fmt.Errorf("the command could not be started: %w", err)
	}
	ended := make(chan error)
	go func() { ended <- child.Wait() }()
	for {
		select {
		case s := <-signals:
			if !con.sendsToChild(s) {
				_ = child.Process.Signal(s) // it may have just ended
			}
		case err := <-ended:
			return failureOf(args[0], err)
		}
	}
}

// sendsToChild reports whether a signal is one that the terminal sends to the child itself.
// Many test runners take a second Ctrl-C as an order to stop without cleaning up.
func (con *console) sendsToChild(s os.Signal) bool {
	in, isFile := con.in.(*os.File)
	return (s == os.Interrupt || s == syscall.SIGQUIT) && isFile && term.IsTerminal(int(in.Fd()))
}

func failureOf(name string, err error) error {
	exit, failed := errors.AsType[*exec.ExitError](err)
	if !failed {
		return nil // any other error is about its output
	}
	status := exit.ExitCode()
	if wait, ok := exit.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		status = 128 + int(wait.Signal()) // as a shell gives it
	}
	return childError{fmt.Errorf("%s failed: %w", name, err), status}
}
