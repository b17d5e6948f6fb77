package filter

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/testkit/fuzzkit"
)

// FuzzFilter requires that a term and its negation share the rows out between them, that two texts together keep
// what both keep, and that an error is short and harmless.
func FuzzFilter(f *testing.F) {
	for _, seed := range []string{
		"verdict:phantom,false", "to:0xab…34", "since:2h", "until:2026-11-30", "zoë", "0x34d5", `"pay rent"`,
		"chain:base,1", "!acked via:safe", "tx:\x1b[2J", "https://basescan.org/tx/0x34",
	} {
		f.Add(seed, "rent")
	}
	f.Fuzz(func(t *testing.T, text, other string) {
		var keep Filter
		var err error
		fuzzkit.Bounded(t, len(text), func() { keep, err = Parse(text, context) })
		if err != nil {
			said := err.Error()
			if utf8.RuneCountInString(said) > 600 ||
				strings.ContainsFunc(said, func(r rune) bool { return r < ' ' || (r >= 0x7f && r < 0xa0) }) {
				t.Errorf("the error is %q", safetext.Clip(said, 700))
			}
			return
		}
		kept := matches(text)
		if keep != nil && !strings.ContainsAny(text, " \t\n\r\f\"!") && len(kept+matches("!"+text)) != len(sample()) {
			t.Errorf("%q keeps %q, and its negation %q", text, kept, matches("!"+text))
		}
		if _, err := Parse(other, context); err == nil && strings.Count(text, `"`)%2 == 0 {
			both := strings.Map(func(id rune) rune {
				if strings.ContainsRune(kept, id) {
					return id
				}
				return -1
			}, matches(other))
			if got := matches(text + " " + other); got != both {
				t.Errorf("%q and %q keep %q together, want %q", text, other, got, both)
			}
		}
	})
}

// FuzzContains requires that any run of a field's characters, typed as it is shown, finds the field.
func FuzzContains(f *testing.F) {
	f.Add("Pay ", "RENT to Zoë", "")
	f.Add("", "İstanbul", " office")
	f.Add("5 ", "\u212a", "")
	f.Fuzz(func(t *testing.T, before, typed, after string) {
		text := before + typed + after
		if typed != "" && len(text) <= searched && utf8.ValidString(typed) && !contains(text, strings.ToLower(typed)) {
			t.Errorf("%q is not found in %q", typed, text)
		}
	})
}
