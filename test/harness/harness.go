// Package harness has what the test packages beside it share. They drive the built binary:
// against a real node, real blocks and a real terminal.
package harness

import (
	"flag"
	"fmt"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/reckon/reckon/internal/testkit"
)

// Main is each test package's TestMain.
func Main(m *testing.M) {
	// Half of these tests' time is waiting. A -parallel on the command line is read later, and wins.
	if err := flag.Set("test.parallel", fmt.Sprint(2*runtime.GOMAXPROCS(0))); err != nil {
		panic(err)
	}
	m.Run()
}

// Path is the absolute form of a path in the folder test.
func Path(elem ...string) string {
	return filepath.Join(testkit.Root(), "test", filepath.Join(elem...))
}
