package safetext

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestLine(t *testing.T) {
	for in, want := range map[string]string{
		"pay invoice 41":            "pay invoice 41",
		"支払い café":                  "支払い café",
		"a\r\nb\tc":                 "a  b c",
		"\x1b]0;title\x07":          "\ufffd]0;title\ufffd",
		"\u009b2J\x7f":              "\ufffd2J\ufffd",
		"\u202egnp.exe\u2066\u2028": "\ufffdgnp.exe\ufffd\ufffd",
		"\x9b raw byte":             "\ufffd raw byte",
		"e\u0301\u0301\u0301\u0301": "e\u0301\u0301",
	} {
		if got := Line(in); got != want {
			t.Errorf("Line(%q) = %q, want %q", in, got, want)
		}
	}
	if n := utf8.RuneCountInString(Line(strings.Repeat("x", 1<<20))); n != maxRunes+1 {
		t.Errorf("a megabyte became %d runes", n)
	}
}

func TestClipCountsRunes(t *testing.T) {
	if got := Clip("héllo", 2) + Clip("ab", 2); got != "hé…ab" {
		t.Errorf("got %q", got)
	}
}

func TestJSONKeepsValues(t *testing.T) {
	const value = "é\u009b\u202e\U000e0041\x7f"
	doc := JSON([]byte(`"` + value + `"`))
	if want := `"é\u009b\u202e\udb40\udc41\u007f"`; string(doc) != want {
		t.Errorf("got %s, want %s", doc, want)
	}
	var back string
	if err := json.Unmarshal(doc, &back); err != nil || back != value {
		t.Errorf("decoded to %q, %v", back, err)
	}
}

func TestEmojiHaveOneWidthInEveryTerminal(t *testing.T) {
	for text, want := range map[string]string{
		"pay 🇩🇪 rent": "pay DE rent", "👩\u200d👧": "👩👧", "می\u200cروم": "میروم", "US\u200dDC": "US\ufffdDC",
	} {
		if got := Line(text); got != want {
			t.Errorf("%q is drawn as %q, want %q", text, got, want)
		}
	}
}
