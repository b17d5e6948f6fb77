package page

import (
	"bytes"
	"os"
	"testing"
)

func TestHTMLIsTheBuiltFileOrNil(t *testing.T) {
	onDisk, err := os.ReadFile("built/verify.html")
	if got := HTML(); !bytes.Equal(got, onDisk) || (got == nil) != (err != nil) {
		t.Errorf("HTML has %d bytes, and the file %d (%v)", len(got), len(onDisk), err)
	}
}
