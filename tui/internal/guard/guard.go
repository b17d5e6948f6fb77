// Package guard puts the terminal right after an exit that runs none of our code: a crash, or a kill.
package guard

import (
	"io"
	"os"
	"os/exec"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// The shell outlives us, and learns how we ended from what is in its pipe when that closes. A crash's
// report goes there too, since what was written to the console's screen is lost with it.
const script = `trap '' HUP INT QUIT TERM TTOU
said=$(cat)
[ "$said" = done ] && exit
printf '\033[m\033[?2004l\033[?1049l\033[?25h'
stty sane <&1
[ -z "$said" ] || printf '%s\n' "$said"`

// Start returns the function to call once the terminal has been restored in the ordinary way.
// Where there is no shell to run, there is no guard.
func Start(terminal *os.File) (done func()) {
	r, w, err := os.Pipe()
	if err != nil {
		return func() {}
	}
	defer r.Close()
	shell := exec.Command("/bin/sh", "-c", script)
	shell.Stdin = r
	shell.Stdout = terminal
	shell.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	if err := shell.Start(); err != nil {
		return func() { _ = w.Close() }
	}
	// None of this can be helped if it fails.
	_ = debug.SetCrashOutput(w, debug.CrashOptions{})
	return func() {
		_ = debug.SetCrashOutput(nil, debug.CrashOptions{})
		_, _ = io.WriteString(w, "done")
		_ = w.Close()
		_ = shell.Wait()
	}
}

// CanSuspend is false where no shell would take over, as under ssh -t host reckon.
// The console would then wait for ever to be resumed.
func CanSuspend() bool {
	session, err := unix.Getsid(0)
	return err == nil && session != unix.Getpgrp()
}
