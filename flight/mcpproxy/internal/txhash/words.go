package txhash

import (
	"regexp"
	"slices"
	"strings"
)

var wordPattern = regexp.MustCompile(`[A-Z]+s?\b|[A-Z]{2,}|[A-Z]?[a-z]+`)

var afterAcronym = regexp.MustCompile(`([A-Z])([A-Z][a-z]{2})`)

// words splits prose, snake_case and camelCase alike.
func words(text string) []string {
	list := wordPattern.FindAllString(afterAcronym.ReplaceAllString(text, "$1 $2"), -1)
	for i, word := range list {
		list[i] = strings.ToLower(word)
	}
	return list
}

type vocabulary []string

func (v vocabulary) has(word string) bool    { return slices.Contains(v, word) }
func (v vocabulary) anyOf(all []string) bool { return slices.ContainsFunc(all, v.has) }

func vocabularyOf(text string) vocabulary { return strings.Fields(text) }

var (
	sendingVerbs = vocabularyOf(`send transfer swap pay approve revoke broadcast submit execute deploy mint burn bridge
		stake unstake deposit withdraw supply borrow repay wrap unwrap buy sell trade claim write`)
	// Signing and building give the hash of a transaction that has not been sent.
	readingVerbs = vocabularyOf(`get list read search find fetch query lookup look check view show describe explain inspect trace debug decode
		analyze analyse scan watch wait monitor track verify browse scrape grep recall latest recent estimate simulate preview quote sign prepare build encode`)
	readingNouns = vocabularyOf(`status history receipt receipts info details balance balances activity logs events quote block blocks
		transactions transfers txs lookup search`)

	// A tool that sends one of these answers with that thing's hash.
	offChainNouns = vocabularyOf(`file files message email mail post note memory document data blob order intent query sql code command script job`)

	secretWords = vocabularyOf(`key keys private privatekey privkey secret secrets seed mnemonic entropy password preimage salt`)
	// These make a label speak of something other than a transaction that this call sent.
	foreignWords = vocabularyOf(`block blockhash topic topics slot storage root signature signing digest unsigned simulated
		previous prior parent last latest recent history original replaced old example logs`)
	transactionWords = vocabularyOf(`transaction transactions tx txs txn txns txhash txhashes txid txids transactionhash`)
	// Only these may stand between the word for a transaction and its hash.
	linkingWords = vocabularyOf(`hash hashes id ids is was are has been with for the of a successful successfully success
		sent submitted broadcast broadcasted confirmed mined executed complete completed pending failed reverted approval deployment`)
)

// A role is what a tool's name says that it does.
type role int

const (
	unclear role = iota
	reads
	sends
)

// roleOf goes by a name's first verb, so that get_swap_quote reads, and by any verb after "and".
func roleOf(name []string) role {
	for i := 1; i < len(name); i++ {
		if (name[i-1] == "and" || name[i-1] == "then") && sendingVerbs.has(name[i]) {
			return sends
		}
	}
	first := slices.IndexFunc(name, func(word string) bool { return sendingVerbs.has(word) || readingVerbs.has(word) })
	endsInNoun := len(name) > 0 && readingNouns.has(name[len(name)-1])
	switch {
	case first < 0 && !endsInNoun:
		return unclear
	case first < 0 || readingVerbs.has(name[first]):
		return reads
	case endsInNoun && !slices.Contains(name, "and") && !vocabularyOf("transactions transfers txs balance quote").has(name[len(name)-1]):
		return reads // swap_status, but not send_transactions
	}
	return sends
}

var bareHashTools = regexp.MustCompile(`\b(transfer|swap|broadcast|(send|submit) (raw )?(transaction|tx|eth|ether|tokens?|erc))\b`)

// answersWithHash reports whether a name leaves no doubt of what 32 bytes with no label are.
func answersWithHash(name []string) bool {
	return bareHashTools.MatchString(strings.Join(name, " ")) && !sendsSomethingElse(name)
}

func sendsSomethingElse(name []string) bool {
	return secretWords.anyOf(name) || offChainNouns.anyOf(name)
}

// A meaning is what a label says of the 32 bytes after it.
type meaning int

const (
	other meaning = iota
	secret
	// someHash does not say what it is the hash of.
	someHash
	// operation is a user operation's hash or a Safe's, by which a transaction can be found.
	operation
	transaction
)

var operationLabel = regexp.MustCompile(`\b(user ?op(eration)?|safe (tx|transaction))(hash)?$`)

func meaningOf(label []string) meaning {
	switch {
	case secretWords.anyOf(label):
		return secret
	case foreignWords.anyOf(label):
		return other
	}
	subject := len(label) - 1
	for subject >= 0 && (linkingWords.has(label[subject]) || sendingVerbs.has(label[subject])) {
		subject--
	}
	switch {
	case operationLabel.MatchString(strings.Join(label[:subject+1], " ")):
		return operation
	case subject >= 0 && transactionWords.has(label[subject]):
		return transaction
	case subject < 0 && (slices.Contains(label, "hash") || slices.Contains(label, "hashes")):
		return someHash
	}
	return other
}
