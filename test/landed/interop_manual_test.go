//go:build interop

package landed

import (
	"path/filepath"
	"testing"

	"github.com/reckon/reckon/internal/testkit"
)

func sdkDir(language string) string { return filepath.Join(testkit.Root(), "flight", "sdk", language) }

// The program has no type annotations, so node runs it as it is. In its own folder, the package is found by its name.
func TestInteropTheManualsTypeScript(t *testing.T) {
	t.Parallel()
	trySample(t, sdkDir("typescript"), []string{"node", "--input-type=module", "--eval", sample(t, "ts")})
}

func TestInteropTheManualsPython(t *testing.T) {
	t.Parallel()
	dir := sdkDir("python")
	trySample(t, dir,
		[]string{filepath.Join(dir, ".conda", "bin", "python"), "-B", "-c", sample(t, "python")}, "PYTHONPATH=src")
}
