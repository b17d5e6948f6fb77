package logbook

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/reckon/reckon/internal/testkit"
)

func TestAProofIsToldFromARecordInEachEncoding(t *testing.T) {
	for _, e := range []encoding.Encoding{unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM)} {
		for text, want := range map[string]bool{"{\r\n  \"format\": \"reckon-flight-disclosure\"}": true, `{"id":"e1","status":"success"}`: false} {
			saved, err := e.NewEncoder().Bytes([]byte(text))
			testkit.Must(t, err)
			path := filepath.Join(t.TempDir(), "saved.json")
			testkit.Must(t, os.WriteFile(path, saved, 0o600))
			if IsProof(path) != want {
				t.Errorf("in %v, IsProof of %q is not %t", e, text, want)
			}
		}
	}
}
