package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/flight/mcpproxy"
)

// relay runs the server behind the proxy, and returns its exit code as a shell would give it.
func (f *proxyFlags) relay(command []string) (code int, err error) {
	server := exec.Command(command[0], command[1:]...)
	server.Env = slices.DeleteFunc(os.Environ(), isKeyVariable)
	server.Stderr = os.Stderr
	input, err := server.StdinPipe()
	if err != nil {
		return 0, err
	}
	output, serverEnd, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer output.Close()
	server.Stdout = serverEnd

	// Catching SIGPIPE lets the answers to a client that has gone still be recorded.
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE)
	defer signal.Stop(signals)
	if err := errors.Join(server.Start(), serverEnd.Close()); err != nil {
		return 0, fmt.Errorf("cannot start the server: %w", err)
	}

	answers := &serverOutput{pipe: output}
	exited := make(chan struct{})
	relayed := make(chan error, 1)
	failed := make(chan struct{}, 1)
	go func() {
		defer close(exited)
		_ = server.Wait() // its state has the code
		answers.finish()
	}()
	proxy := f.proxy
	proxy.Recorder = watchedRecorder{proxy.Recorder, failed}
	go func() { relayed <- proxy.Relay(os.Stdin, os.Stdout, answers, input) }()

	var overdue <-chan time.Time
	for exited := exited; exited != nil || relayed != nil; {
		select {
		case <-exited:
			exited = nil
		case err = <-relayed:
			relayed = nil
		case <-failed:
			overdue = time.After(serverExitTimeout)
		case <-overdue:
			_ = server.Process.Kill() // it may have just ended
		case s := <-signals:
			if s != syscall.SIGPIPE && server.Process.Signal(s) != nil {
				output.Close() // only its children are left
			}
		}
	}
	if status, ok := server.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), err
	}
	return server.ProcessState.ExitCode(), err
}

// isKeyVariable is true of a variable with which the server could sign the log that records it.
func isKeyVariable(setting string) bool {
	name, _, _ := strings.Cut(setting, "=")
	return strings.HasPrefix(name, "RECKON_") && (strings.Contains(name, "_KEY") || strings.Contains(name, "_PASSWORD"))
}

// serverExitTimeout is how long a server has to end by itself, once the recorder has failed and its input is closed.
const serverExitTimeout = 5 * time.Second

// A watchedRecorder signals its failure.
type watchedRecorder struct {
	mcpproxy.Recorder
	failed chan<- struct{}
}

func (r watchedRecorder) Append(steps ...flight.Entry) (uint64, error) {
	first, err := r.Recorder.Append(steps...)
	if err != nil {
		select {
		case r.failed <- struct{}{}:
		default:
		}
	}
	return first, err
}

// serverOutput ends after a second of silence once the server has exited, since its child may keep the pipe open.
type serverOutput struct {
	pipe   *os.File
	exited atomic.Bool
}

func (o *serverOutput) finish() {
	o.exited.Store(true)
	_ = o.pipe.SetReadDeadline(time.Now().Add(time.Second)) // without deadlines, it ends with the pipe
}

func (o *serverOutput) Read(p []byte) (int, error) {
	if o.exited.Load() {
		o.finish()
	}
	n, err := o.pipe.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, os.ErrClosed) {
		err = io.EOF
	}
	return n, err
}
