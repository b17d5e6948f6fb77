package logbook

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/reckon/reckon/internal/testkit"
)

func TestAProofIsToldFromARecordInEachEncoding(t *testing.T) {
	for _, e := range []encoding.Encoding{unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian,
		unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM)} {
		for text, want := range map[string]bool{
			"{\r\n  \"format\": \"reckon-flight-disclosure\"}": true, `{"id":"e1","status":"success"}`: false,
		} {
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

func TestTextAroundAProofGetsAdvice(t *testing.T) {
	const proof = "{\n\"format\": \"reckon-flight-disclosure\"\n}\n"
	for text, want := range map[string]bool{
		"Hello,\n" + proof: true, proof + "Regards": true, "```json\n" + proof + "```": true,
		"> " + strings.ReplaceAll(proof, "\n", "\n> "): true,
		proof: false, proof[:len(proof)-3]: false, "Hello": false, "": false,
	} {
		if _, err := DecodeProof(strings.NewReader(text)); errors.Is(err, errTextAroundProof) != want {
			t.Errorf("%q gives %v", text, err)
		}
	}
}
