// Package testkit has what tests of several packages share. Only tests import it.
package testkit

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/params/forks"

	"github.com/reckon/reckon/internal/demo/node"
	"github.com/reckon/reckon/internal/demo/stage"
)

// Must stops the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Root is the module's folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Shared is a path in the folder of real-world data beside the checkout. Where
// that is absent the test skips, or under CI=true fails.
func Shared(t testing.TB, path string) string {
	t.Helper()
	full := filepath.Join(Root(), "..", "shared", path)
	if _, err := os.Stat(full); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatalf("CI needs ../shared/%s: %v", path, err)
		}
		t.Skipf("needs the data in ../shared/%s, which is not part of the repository", path)
	}
	return full
}

// World starts a chain whose blocks are from two hours ago, so that no grace period applies.
func World(t testing.TB, chainID uint64) (*stage.World, *node.Node) {
	t.Helper()
	return WorldOn(t, chainID, forks.Osaka)
}

// Forks are those that a world can run under.
var Forks = []forks.Fork{forks.Osaka, forks.Amsterdam}

// WorldOn is World under a fork's rules.
func WorldOn(t testing.TB, chainID uint64, fork forks.Fork) (*stage.World, *node.Node) {
	t.Helper()
	return startWorld(t, chainID, fork, time.Now().Add(-2*time.Hour).Truncate(time.Second))
}

// WorldAt starts a chain at a time. The test fails if any staging did.
func WorldAt(t testing.TB, chainID uint64, genesis time.Time) (*stage.World, *node.Node) {
	t.Helper()
	return startWorld(t, chainID, forks.Osaka, genesis)
}

func startWorld(t testing.TB, chainID uint64, fork forks.Fork, genesis time.Time) (*stage.World, *node.Node) {
	t.Helper()
	w, n, err := stage.StartOn(chainID, fork, genesis)
	Must(t, err)
	t.Cleanup(func() {
		Must(t, n.Close())
		Must(t, w.Err())
	})
	return w, n
}

// Record writes lines to a new record.
func Record(t testing.TB, lines ...stage.Line) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "agent.jsonl")
	Append(t, path, lines...)
	return path
}

// Append adds lines to a record.
func Append(t testing.TB, path string, lines ...stage.Line) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	Must(t, err)
	out := bufio.NewWriter(file)
	for _, line := range lines {
		_, err = out.Write(line.Bytes())
		Must(t, err)
	}
	Must(t, out.Flush())
	Must(t, file.Close())
}

// Eventually waits for a condition. The limit only keeps a broken test from hanging.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Serve starts a program, which is stopped with the test,
// and returns the first line of its output that has marker in it.
func Serve(t testing.TB, cmd *exec.Cmd, marker string) string {
	t.Helper()
	stdout, err := cmd.StdoutPipe()
	Must(t, err)
	cmd.Stderr = os.Stderr
	Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended by itself
		_ = cmd.Wait()
	})
	lines := bufio.NewScanner(stdout)
	for lines.Scan() {
		if line := lines.Text(); strings.Contains(line, marker) {
			go func() {
				for lines.Scan() { // a full pipe would block it
				}
			}()
			return line
		}
	}
	t.Fatalf("%s ended without printing %q", cmd.Path, marker)
	return ""
}
