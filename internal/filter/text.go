package filter

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/reckon/reckon/internal/engine"
)

// searched is how much of a field is looked in, which is more than is ever shown.
const searched = 4096

// contains ignores case, and copies nothing: it is called a million times for a key. The word is in lower case.
func contains(text, word string) bool {
	text = text[:min(len(text), searched)]
	first, _ := utf8.DecodeRuneInString(word)
	for _, start := range [...]rune{first, unicode.ToUpper(first)} {
		for rest := text; len(rest) >= len(word); rest = rest[1:] {
			i := strings.IndexRune(rest, start)
			if i < 0 || len(rest)-i < len(word) {
				break
			}
			if rest = rest[i:]; strings.EqualFold(rest[:len(word)], word) {
				return true
			}
		}
	}
	return false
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

func (p pattern) fits(value []byte) bool {
	has := func(digits string, from int) bool {
		for i := range len(digits) {
			if at := from + i; "0123456789abcdef"[value[at/2]>>(4*(1-at%2))&0xf] != digits[i] {
				return false
			}
		}
		return true
	}
	return len(p.start)+len(p.end) <= 2*len(value) && has(p.start, 0) && has(p.end, 2*len(value)-len(p.end))
}

func (p pattern) inHashes(row *engine.Row) bool {
	return (row.Execution.HasHash() && p.fits(row.Execution.TxHash[:])) || (row.Result.Block > 0 && p.fits(row.Result.Landed[:]))
}
