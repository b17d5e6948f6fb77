// Command reckon checks what an onchain agent says it did against the chain.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"

	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/safetext"
)

// exitInterrupted is what a shell reports for a process ended by ctrl+c.
const exitInterrupted = 130

// An exitCode ends the process with no message, its results having been written.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

func main() { os.Exit(run()) }

func run() int {
	ending := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // to ask for it would undo nohup
		ending = append(ending, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), ending...)
	defer stop()
	// A second signal ends the process at once, even if it is stuck reading a pipe.
	context.AfterFunc(ctx, stop)

	root := rootCommand()
	root.InitDefaultCompletionCmd()
	explainArguments(root)
	err := root.ExecuteContext(ctx)
	if code, ok := errors.AsType[exitCode](err); ok || err == nil {
		return int(code)
	}
	if ctx.Err() != nil {
		warn("interrupted")
		return exitInterrupted
	}
	warn(err.Error())
	return report.ExitUsage
}

// unchecked reports that a service gave no answer, and exits 3. An interrupt stays one.
func unchecked(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	warn(err.Error())
	return exitCode(report.ExitUnchecked)
}

// urlPattern matches what may hold a key, in a message that quotes a misplaced argument.
var urlPattern = regexp.MustCompile(`(?i)\b(https?|wss?):/+[\w\[][^\s"]*`)

// warn writes a diagnostic: to stderr, under the program's name, a line at a time.
func warn(message string) {
	for line := range strings.SplitSeq(message, "\n") {
		fmt.Fprintln(os.Stderr, "reckon:", safetext.Line(urlPattern.ReplaceAllString(line, "URL")))
	}
}
