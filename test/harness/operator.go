package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/testkit"
)

// An Operator runs reckon with a home of their own, and none of this machine's settings.
type Operator struct {
	T    testing.TB
	Home string
	// Env and stdin are given to each command.
	Env   []string
	stdin string
	// program, if set, is run in place of the checkout's build.
	Program string
}

func NewOperator(t testing.TB) Operator { return Operator{T: t, Home: t.TempDir()} }

func (o Operator) With(env ...string) Operator {
	o.Env = slices.Concat(o.Env, env)
	return o
}

func (o Operator) Piping(text string) Operator {
	o.stdin = text
	return o
}

// Exits runs a command that must end with a code, and returns its output and then its errors.
func (o Operator) Exits(want int, args ...string) string {
	o.T.Helper()
	stdout, stderr, code := o.Run(args...)
	if code != want {
		o.T.Fatalf("%v exits %d, want %d:\n%s%s", args, code, want, stdout, stderr)
	}
	return stdout + stderr
}

// Decode runs a command that must end with a code, and reads its JSON.
func (o Operator) Decode(into any, want int, args ...string) {
	o.T.Helper()
	stdout, stderr, code := o.Run(append(args, "--json")...)
	if err := json.Unmarshal([]byte(stdout), into); err != nil || code != want {
		o.T.Fatalf("%v exits %d, want %d (%v):\n%s%s", args, code, want, err, stdout, stderr)
	}
}

func (o Operator) File(name, text string) string {
	path := filepath.Join(o.Home, name)
	testkit.Must(o.T, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (o Operator) Command(args ...string) *exec.Cmd {
	if o.Program == "" {
		o.Program = Binary(o.T)
	}
	cmd := exec.Command(o.Program, args...)
	cmd.Dir = o.Home
	cmd.Env = append([]string{"HOME=" + o.Home, "TMPDIR=" + o.Home, "TERM=xterm-256color", "LANG=C.UTF-8"}, o.Env...)
	if o.stdin != "" {
		cmd.Stdin = strings.NewReader(o.stdin)
	}
	return cmd
}

func (o Operator) Run(args ...string) (stdout, stderr string, code int) {
	o.T.Helper()
	cmd := o.Command(args...)
	var out, errOut bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		o.T.Fatal(err)
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}
