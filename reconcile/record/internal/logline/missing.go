package logline

import (
	"regexp"
	"strings"

	"github.com/reckon/reckon/internal/evm/hashes"
)

var (
	shortened = regexp.MustCompile(`\b(0x[0-9a-fA-F]{4,39}) ?(?:…|\.\.)`)
	nothing   = regexp.MustCompile(`\b(undefined|null|None)\b|<nil>`)
)

// ShortenedHash is the start of a transaction's hash of which a text has no more, or "".
func ShortenedHash(text string) string {
	if !mayHaveShortened([]byte(text)) {
		return ""
	}
	for _, span := range shortened.FindAllStringSubmatchIndex(text, -1) {
		if hashes.KindOf(hashes.LabelBefore(text[:span[0]]).Words) == hashes.Transaction {
			return strings.ToLower(text[span[2]:span[3]])
		}
	}
	return ""
}

// HasEmptyHash reports whether a line has "undefined" or the like where a transaction's hash belongs.
func (l Line) HasEmptyHash() bool {
	for _, c := range l.Row {
		if c.Field() == "txHash" && c.Blank() && hashes.KindOf(hashes.Words(c.Name)) >= hashes.SomeHash {
			return true
		}
	}
	for _, span := range nothing.FindAllStringIndex(l.Message, -1) {
		label := hashes.LabelBefore(l.Message[:span[0]]).Words
		if kind := hashes.KindOf(label); kind == hashes.SomeHash || kind == hashes.Transaction {
			return true
		}
	}
	return false
}
