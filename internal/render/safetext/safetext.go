// Package safetext is the one place where text from records, contracts and
// endpoints is made harmless for a terminal.
package safetext

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// maxRunes bounds the work that one hostile field can cause in a frame.
	maxRunes = 2000
	// maxMarks stops stacked accents from spilling over neighbouring lines.
	maxMarks = 2
)

// Line returns s as one line that cannot move the cursor or reorder its
// neighbours. White space becomes a space, and any other control becomes U+FFFD.
func Line(s string) string {
	if len(s) <= maxRunes && printableASCII(s) {
		return s
	}
	var b strings.Builder
	runes := 0
	marks := 0
	last := ' '
	for _, r := range s {
		runes++
		if runes > maxRunes {
			b.WriteRune('…')
			break
		}
		if unicode.Is(unicode.Variation_Selector, r) {
			continue // terminals disagree on whether it widens what it follows
		}
		// An emoji or a word of another script is drawn unjoined. Among ASCII a joiner only hides, and is shown.
		if joins(r) && last > unicode.MaxASCII {
			continue
		}
		last = r
		if unicode.IsMark(r) {
			marks++
			if marks > maxMarks {
				continue
			}
		} else {
			marks = 0
		}
		switch {
		case r == '\t' || r == '\n' || r == '\r':
			r = ' '
		case control(r):
			r = utf8.RuneError
		case unicode.Is(unicode.Regional_Indicator, r):
			r += 'A' - '\U0001F1E6' // terminals disagree on a flag's width, so it becomes its country's code
		}
		b.WriteRune(r)
	}
	return b.String()
}

// Clip shortens s to at most n runes and an ellipsis, for quoting in a message.
func Clip(s string, n int) string {
	for i := range s {
		n--
		if n < 0 {
			return s[:i] + "…"
		}
	}
	return s
}

// JSON escapes the controls that JSON allows raw inside strings, so that the
// document decodes to the same values and is still safe to print.
func JSON(doc []byte) []byte {
	raw := func(r rune) bool { return r >= 0x7f && control(r) }
	var out []byte
	for {
		i := bytes.IndexFunc(doc, raw)
		if i < 0 {
			if out == nil {
				return doc
			}
			return append(out, doc...)
		}
		r, size := utf8.DecodeRune(doc[i:])
		out = append(out, doc[:i]...)
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
		doc = doc[i+size:]
	}
}

// Marshal is v as [JSON], with its maps in order. Text that is not UTF-8 does not make it fail.
func Marshal(v any) ([]byte, error) {
	doc, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return JSON(doc), err
}

// joins is true of the two joiners, and of the tags that make a region's flag.
func joins(r rune) bool { return unicode.Is(unicode.Join_Control, r) || (r >= 0xE0020 && r <= 0xE007F) }

func control(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

func printableASCII(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return false
		}
	}
	return true
}
