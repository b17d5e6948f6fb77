package filter

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/reckon/reckon/internal/reconcile/engine"
)

// searched is how much of a field is looked in, which is more than is ever shown.
const searched = 4096

// contains ignores case, and copies nothing: it is called a million times for a key. The word is in lower case.
func contains(text, word string) bool {
	text = text[:min(len(text), searched)]
	first, _ := utf8.DecodeRuneInString(word)
	for start := unicode.SimpleFold(first); ; start = unicode.SimpleFold(start) {
		if hasFrom(text, word, start) {
			return true
		}
		if start == first {
			return first == 'i' && hasFrom(text, word, 'İ') // the one capital that folding does not reach
		}
	}
}

// hasFrom reports whether the word is in the text, with this form of its first letter.
func hasFrom(text, word string, start rune) bool {
	for i := strings.IndexRune(text, start); i >= 0; i = strings.IndexRune(text, start) {
		if startsWith(text[i:], word) {
			return true
		}
		text = text[i+1:]
	}
	return false
}

// startsWith goes by letters, since a capital may have more bytes than its small letter.
func startsWith(text, word string) bool {
	for _, want := range word {
		r, size := utf8.DecodeRuneInString(text)
		if size == 0 || (r != want && unicode.ToLower(r) != want && unicode.ToUpper(r) != unicode.ToUpper(want)) {
			return false
		}
		text = text[size:]
	}
	return true
}

// A pattern is the first hex digits of a hash or an address, and perhaps the last, as in 0x34d5…4428.
type pattern struct{ start, end string }

var patternShape = regexp.MustCompile(`^0x([0-9a-f]*)(?:(?:…|\.\.+|~)([0-9a-f]*))?$`)

func parsePattern(text string) (pattern, bool) {
	m := patternShape.FindStringSubmatch(text)
	if m == nil {
		return pattern{}, false
	}
	return pattern{m[1], m[2]}, true
}

// hexDigit is the ith digit of a value's hex form.
func hexDigit(value []byte, i int) byte {
	const digits = "0123456789abcdef"
	if i%2 == 0 {
		return digits[value[i/2]>>4]
	}
	return digits[value[i/2]&0xf]
}

func (p pattern) fits(value []byte) bool {
	has := func(digits string, from int) bool {
		for i := range len(digits) {
			if hexDigit(value, from+i) != digits[i] {
				return false
			}
		}
		return true
	}
	return len(p.start)+len(p.end) <= 2*len(value) && has(p.start, 0) && has(p.end, 2*len(value)-len(p.end))
}

func (p pattern) inHashes(row *engine.Row) bool {
	x, r := row.Execution, row.Result
	return (x.HasHash() && p.fits(x.TxHash[:])) || (r.Block > 0 && p.fits(r.Landed[:]))
}
