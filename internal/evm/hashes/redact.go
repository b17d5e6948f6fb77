package hashes

import (
	"regexp"
	"slices"
	"strings"
)

var (
	longHex = regexp.MustCompile(`(0[xX])?[0-9a-fA-F]{41,}`)
	// A provider's key may be in a URL's user, path or query.
	urlParts = regexp.MustCompile(`(\w+://)(?:[^\s/@"']*@)?([^\s/?"')]*)[^\s"')]*`)
)

// Redact makes a log's text fit to store and show. It drops all that follows a word for a secret,
// every hex value longer than an address, and all of a URL but its host.
func Redact(text string) string {
	text = urlParts.ReplaceAllString(text, "$1$2")
	text = longHex.ReplaceAllString(text, "0x…")
	for start := 0; start < len(text); {
		end := WordEnd(text, start)
		if end > start && startsWithSecret(text[start:], end-start) {
			return text[:end] + " …"
		}
		start = max(end, start+1)
	}
	return text
}

// accessToken tells a credential from the tokens that a bot trades.
var accessToken = regexp.MustCompile(`^(?i)(access|auth|api|bot|refresh|session)[ _-]?token`)

func startsWithSecret(text string, wordSize int) bool {
	text = text[:min(len(text), wordSize+maxLabel)]
	if isSecretWord(strings.ToLower(text[:wordSize])) {
		return isSecretAt(Words(text), 0)
	}
	return accessToken.MatchString(text)
}

// HideSecrets takes out only the 32-byte values that are labelled as secrets.
func HideSecrets(text string) string {
	for _, m := range slices.Backward(Scan(text)) {
		if !m.Link && IsSecret(m.Words) {
			text = text[:m.Start] + "…" + text[m.End:]
		}
	}
	return text
}
