// Package test drives the built binary: against a real node, real blocks and a real terminal.
package test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/reckon/reckon/internal/testkit"
)

var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "reckon-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	// Half of these tests' time is waiting. A -parallel on the command line is read later, and wins.
	if err := flag.Set("test.parallel", fmt.Sprint(2*runtime.GOMAXPROCS(0))); err != nil {
		panic(err)
	}
	m.Run()
}

var built sync.Map

// build compiles the program in a folder, once.
func build(t testing.TB, name, dir string, flags ...string) string {
	t.Helper()
	path := filepath.Join(binDir, name)
	once, _ := built.LoadOrStore(name, sync.OnceValue(func() error {
		out, err := exec.Command("go", append([]string{"build", "-C", dir, "-o", path}, flags...)...).CombinedOutput()
		if err != nil {
			return fmt.Errorf("building %s: %w\n%s", name, err, out)
		}
		return touchSources()
	}))
	testkit.Must(t, once.(func() error)())
	return path
}

// touchSources makes go test's cache depend on the code that the binary is built from.
func touchSources() error {
	return filepath.WalkDir(testkit.Root(), func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && (d.Name() == "node_modules" || strings.HasPrefix(d.Name(), ".")) {
			return fs.SkipDir
		}
		if err == nil && !d.IsDir() {
			_, err = os.Stat(path)
		}
		return err
	})
}

func binary(t testing.TB) string {
	return build(t, "reckon", filepath.Join(testkit.Root(), "cmd", "reckon"))
}

func rpclab(t testing.TB, args ...string) string {
	t.Helper()
	return testkit.Serve(t, exec.Command(build(t, "rpclab", testkit.Shared(t, "tools/rpclab")), args...), "http://")
}

// An operator runs reckon with a home of their own, and none of this machine's settings.
type operator struct {
	t    testing.TB
	home string
	// env and stdin are given to each command.
	env   []string
	stdin string
	// program, if set, is run in place of the checkout's build.
	program string
}

func newOperator(t testing.TB) operator { return operator{t: t, home: t.TempDir()} }

func (o operator) with(env ...string) operator {
	o.env = slices.Concat(o.env, env)
	return o
}

func (o operator) piping(text string) operator {
	o.stdin = text
	return o
}

// exits runs a command that must end with a code, and returns its output and then its errors.
func (o operator) exits(want int, args ...string) string {
	o.t.Helper()
	stdout, stderr, code := o.run(args...)
	if code != want {
		o.t.Fatalf("%v exits %d, want %d:\n%s%s", args, code, want, stdout, stderr)
	}
	return stdout + stderr
}

// decode runs a command that must end with a code, and reads its JSON.
func (o operator) decode(into any, want int, args ...string) {
	o.t.Helper()
	stdout, stderr, code := o.run(append(args, "--json")...)
	if err := json.Unmarshal([]byte(stdout), into); err != nil || code != want {
		o.t.Fatalf("%v exits %d, want %d (%v):\n%s%s", args, code, want, err, stdout, stderr)
	}
}

func (o operator) file(name, text string) string {
	path := filepath.Join(o.home, name)
	testkit.Must(o.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (o operator) command(args ...string) *exec.Cmd {
	if o.program == "" {
		o.program = binary(o.t)
	}
	cmd := exec.Command(o.program, args...)
	cmd.Dir, cmd.Env = o.home, append([]string{"HOME=" + o.home, "TMPDIR=" + o.home, "TERM=xterm-256color", "LANG=C.UTF-8"}, o.env...)
	if o.stdin != "" {
		cmd.Stdin = strings.NewReader(o.stdin)
	}
	return cmd
}

func (o operator) run(args ...string) (stdout, stderr string, code int) {
	o.t.Helper()
	cmd := o.command(args...)
	var out, errOut bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		o.t.Fatal(err)
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

// A report is check's JSON, declared apart from the code that writes it.
type report struct {
	Code    int `json:"-"`
	Version int
	Summary struct {
		Total, Verifiable, Divergent int
		DivergenceRate               float64
		Verdicts, Attribution        map[string]int
	}
	Executions []execution
	Rejected   []struct{ ID, Reason string }
	Overpaid   []struct{ Recipient, Asset, Amount, Text string }
}

type execution struct {
	ID, Source, Action, TxHash, LandedTxHash, Verdict, Reason, Finality, Claimed, Actual, RevertReason string

	ChainID, Block, GasUsed uint64
	Attribution             *struct{ Method, Via, Strength string }
	Related                 []struct{ Kind, ID string }
	Evidence                []struct{ Kind, Text string }
}

func (o operator) report(args ...string) report {
	o.t.Helper()
	stdout, stderr, code := o.run(append(args, "--json")...)
	r := report{Code: code}
	if err := json.Unmarshal([]byte(stdout), &r); err != nil {
		o.t.Fatalf("exit %d, with no report: %v\n%s", code, err, stderr)
	}
	return r
}

func (o operator) check(record, url string, flags ...string) report {
	o.t.Helper()
	return o.report(append([]string{"check", record, "--rpc", url}, flags...)...)
}

func (r report) byID(t testing.TB, id string) execution {
	t.Helper()
	for _, e := range r.Executions {
		if e.ID == id {
			return e
		}
	}
	t.Fatalf("the report has no execution %q", id)
	return execution{}
}

// want checks verdicts, given as id, verdict, id, verdict.
func (r report) want(t testing.TB, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if e := r.byID(t, pairs[i]); e.Verdict != pairs[i+1] {
			t.Errorf("%s is %s, want %s: %s\n%v", e.ID, e.Verdict, pairs[i+1], e.Reason, e.Evidence)
		}
	}
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}
