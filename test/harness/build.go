package harness

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"github.com/reckon/reckon/internal/testkit"
)

// Binary is the path of reckon, built from the checkout as it stands.
func Binary(t testing.TB) string {
	return Build(t, "reckon", filepath.Join(testkit.Root(), "cmd", "reckon"))
}

// builds has a func() error for each program's name.
var builds sync.Map

// Build compiles the program in a folder, and returns its path. The test packages of a checkout share the result.
func Build(t testing.TB, name, dir string, flags ...string) string {
	t.Helper()
	path := filepath.Join(testkit.Root(), ".tools", "test", name)
	once, _ := builds.LoadOrStore(name, sync.OnceValue(func() error {
		if err := compile(path, dir, flags); err != nil {
			return fmt.Errorf("building %s: %w", name, err)
		}
		return TouchSources()
	}))
	testkit.Must(t, once.(func() error)())
	return path
}

// compile runs go build, which leaves an up-to-date program alone.
// Each test package is a process of its own, so the lock makes the others wait for the first.
func compile(path, dir string, flags []string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()

	args := append([]string{"build", "-C", dir, "-o", path}, flags...)
	out, err := exec.Command("go", args...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
}

// TouchSources makes go test's cache depend on the code that the binary is built from.
func TouchSources() error {
	return filepath.WalkDir(testkit.Root(), func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if !d.IsDir() {
			_, err = os.Stat(path)
			return err
		}
		isSource := d.Name() != "node_modules" && !strings.HasPrefix(d.Name(), ".")
		if !isSource {
			return fs.SkipDir
		}
		return nil
	})
}
