package txhash

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/evm/hashes"
)

var (
	// Signing and building give the hash of a transaction that has not been sent.
	readingVerbs = hashes.VocabularyOf(`get list read search find fetch query lookup look check view show describe
		explain inspect trace debug decode analyze analyse scan watch wait monitor track verify browse scrape grep
		recall latest recent estimate simulate preview quote sign prepare build encode`)
	readingNouns = hashes.VocabularyOf(`status history receipt receipts info details balance balances activity logs
		events quote block blocks transactions transfers txs lookup search`)

	// These of them may also be what a tool sends.
	sendableNouns = hashes.VocabularyOf(`transactions transfers txs balance quote`)

	// A tool that sends one of these answers with that thing's hash.
	offChainNouns = hashes.VocabularyOf(`file files message email mail post note memory document data blob order
		intent query sql code command script job`)
)

// A role is what a tool's name says that it does.
type role int

const (
	unclear role = iota
	reads
	sends
)

func isVerb(word string) bool { return hashes.SendingVerbs.Has(word) || readingVerbs.Has(word) }

// roleOf goes by a name's first verb, so that get_swap_quote reads, and by any verb after "and".
func roleOf(name []string) role {
	for i := 1; i < len(name); i++ {
		if (name[i-1] == "and" || name[i-1] == "then") && hashes.SendingVerbs.Has(name[i]) {
			return sends
		}
	}
	first := slices.IndexFunc(name, isVerb)
	endsInNoun := len(name) > 0 && readingNouns.Has(name[len(name)-1])
	switch {
	case first < 0 && !endsInNoun:
		return unclear
	case first < 0 || readingVerbs.Has(name[first]):
		return reads
	case endsInNoun && !slices.Contains(name, "and") && !sendableNouns.Has(name[len(name)-1]):
		return reads // swap_status, but not send_transactions
	}
	return sends
}

var bareHashTools = regexp.MustCompile(
	`\b(transfer|swap|broadcast|(send|submit) (raw )?(transaction|tx|eth|ether|tokens?|erc))\b`)

// answersWithHash reports whether a name leaves no doubt of what 32 bytes with no label are.
func answersWithHash(name []string) bool {
	return bareHashTools.MatchString(strings.Join(name, " ")) && !sendsSomethingElse(name)
}

func sendsSomethingElse(name []string) bool {
	return hashes.IsSecret(name) || offChainNouns.AnyOf(name)
}
