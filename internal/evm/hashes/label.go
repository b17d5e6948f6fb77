// Package hashes finds 32-byte values in text, and says from their labels which are transactions.
//
// A private key looks just like a hash, so nothing counts as a transaction for its shape alone.
package hashes

import (
	"regexp"
	"slices"
	"strings"
)

// A Kind is what a label says of the 32 bytes after it.
type Kind int

// The kinds, with the surest sign of a transaction last.
const (
	// Unknown has no label, or one that says nothing.
	Unknown Kind = iota
	// Secret is a key or the like, which must be neither sent nor shown.
	Secret
	// Other is a block's hash, a topic, an order's id and so on.
	Other
	// SomeHash does not say what it is the hash of.
	SomeHash
	// Implied follows an action, as in "payment sent 0x…".
	Implied
	// Operation is a user operation's hash or a Safe's, by which a transaction can be found.
	Operation
	// Transaction is named as one.
	Transaction
)

var operationLabel = regexp.MustCompile(`\b(user ?op(eration)?|safe (tx|transaction))(hash)?$`)

// KindOf reads a label, which is the words of a field's name or of the clause before a value.
func KindOf(label []string) Kind {
	if IsSecret(label) {
		return Secret
	}
	subject := len(label) - 1
	for subject >= 0 && (linkingWords[label[subject]] || SendingVerbs[label[subject]]) {
		subject--
	}
	switch {
	case subject < 0 && (slices.Contains(label, "hash") || slices.Contains(label, "hashes")):
		return SomeHash
	case subject < 0:
	case operationLabel.MatchString(strings.Join(label[max(subject-1, 0):subject+1], " ")):
		return Operation
	case TransactionWords[label[subject]]:
		return Transaction
	case otherThings[label[subject]] && Nearest(label) == Other:
		return Other
	}
	isID := len(label) > 0 && (label[len(label)-1] == "id" || label[len(label)-1] == "ids")
	if isID || Nearest(label) != Implied {
		return Unknown
	}
	return Implied
}

// IsAction reports whether a word names a transaction, or what one does.
func IsAction(word string) bool {
	return TransactionWords[word] || SendingVerbs[word] || ActionWords[word]
}

// Nearest goes by the last word that says anything. It suits a whole sentence, which may speak of several things.
func Nearest(words []string) Kind {
	for i, word := range slices.Backward(words) {
		switch {
		case isSecretAt(words, i):
			return Secret
		case word == "block" && i > 0 && (words[i-1] == "in" || words[i-1] == "at"):
			// In "mined in block 7: 0x…" the block is only a place.
		case otherThings[word], i > 0 && words[i-1] == "block" && word == "mined" && !slices.Contains(words, "in"):
			return Other
		case IsAction(word):
			return Implied
		}
	}
	if slices.Contains(words, "block") {
		return Other
	}
	return Unknown
}

// IsSecret reports whether any word of a label speaks of a key or a secret.
func IsSecret(label []string) bool {
	for i := range label {
		if isSecretAt(label, i) {
			return true
		}
	}
	return false
}

func isSecretAt(words []string, i int) bool {
	if words[i] == "private" && i+1 < len(words) && privateRoutes[words[i+1]] {
		return slices.ContainsFunc(words[i+1:], isSecretWord)
	}
	return isSecretWord(words[i])
}

var notKeys = VocabularyOf("monkey donkey turkey whiskey mickey hockey")

// isSecretWord takes names that run together too, such as SIGNERKEY.
func isSecretWord(word string) bool {
	isKey := strings.HasSuffix(word, "key") && !notKeys[word]
	return secretWords[word] || isKey || strings.HasSuffix(word, "secret")
}

// IsElsewhere reports whether a label speaks of an earlier transaction, someone else's, or one that was never sent.
func IsElsewhere(label []string) bool { return elsewhereWords.AnyOf(label) }

// IsDoubtful is for callers that would sooner miss a transaction than take anything else for one.
func IsDoubtful(label []string) bool { return IsElsewhere(label) || doubtfulWords.AnyOf(label) }
