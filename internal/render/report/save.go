package report

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// Save names a file after its content too, so that it replaces no other.
func Save(dir, name, extension string, text []byte) (path string, err error) {
	sum := sha256.Sum256(text)
	path = filepath.Join(dir, fmt.Sprintf("%s-%x%s", name, sum[:4], extension))
	if old, _ := os.ReadFile(path); bytes.Equal(old, text) {
		return path, nil
	}
	if err := cmp.Or(os.MkdirAll(dir, 0o700), os.WriteFile(path, text, 0o600)); err != nil {
		return "", fmt.Errorf("cannot write the file: %w", err)
	}
	return path, nil
}
