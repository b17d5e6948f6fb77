package harness

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"github.com/reckon/reckon/internal/testkit"
)

// A terminal is a pseudo-terminal that answers no query by itself.
type terminal struct {
	t     testing.TB
	Cmd   *exec.Cmd
	Pty   *os.File
	ended chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
	mark   int
}

func (o Operator) Console(width, height uint16, args ...string) *terminal {
	return o.Attach(width, height, o.Command(args...))
}

func (o Operator) Attach(width, height uint16, cmd *exec.Cmd) *terminal {
	term := &terminal{t: o.T, Cmd: cmd, ended: make(chan struct{})}
	var err error
	term.Pty, err = pty.StartWithSize(term.Cmd, &pty.Winsize{Cols: width, Rows: height})
	testkit.Must(o.T, err)
	go func() {
		defer close(term.ended)
		_, _ = io.Copy(term, term.Pty) // it ends in an error, when the program has gone
	}()
	o.T.Cleanup(func() {
		_ = term.Cmd.Process.Kill() // it has usually ended
		_ = term.Pty.Close()
		if o.T.Failed() {
			o.T.Logf("last drawn:\n%s", ansi.Strip(term.Recent()))
		}
	})
	return term
}

func (term *terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.output.Write(p)
}

// Recent is what was drawn since forget was last called.
func (term *terminal) Recent() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.output.String()[term.mark:]
}

func (term *terminal) Forget() {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.mark = term.output.Len()
}

func (term *terminal) Press(keys string) {
	term.Forget()
	_, err := term.Pty.WriteString(keys)
	testkit.Must(term.t, err)
}

func (term *terminal) Await(texts ...string) {
	term.t.Helper()
	for _, text := range texts {
		testkit.Eventually(term.t, "the screen shows "+text, func() bool {
			drawn := term.Recent()
			return strings.Contains(drawn, text) || strings.Contains(ansi.Strip(drawn), text)
		})
	}
}

// Wait returns the exit code, and all that was ever drawn.
func (term *terminal) Wait() (int, string) {
	if err := term.Cmd.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		term.t.Fatal(err)
	}
	<-term.ended
	return term.Cmd.ProcessState.ExitCode(), term.output.String()
}

func (term *terminal) Quit() string {
	term.t.Helper()
	term.Press("q")
	code, output := term.Wait()
	if code != 0 {
		term.t.Errorf("the console exits %d", code)
	}
	return output
}

// Shell runs an interactive one, as an operator's login does.
func (o Operator) Shell() *terminal {
	cmd := o.Command()
	cmd.Env = append(cmd.Env, "PS1=ready> ", "RECKON="+cmd.Path, "PATH=/usr/bin:/bin")
	cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-i"}
	screen := o.Attach(80, 24, cmd)
	screen.Await("ready> ")
	return screen
}
