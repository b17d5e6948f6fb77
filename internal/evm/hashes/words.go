package hashes

import (
	"slices"
	"strings"
)

// Words splits prose, snake_case and camelCase alike, into lower-case words. Digits are left out.
func Words(text string) (words []string) {
	for start := 0; start < len(text); {
		end := WordEnd(text, start)
		if end == start {
			start++
			continue
		}
		words = append(words, strings.ToLower(text[start:end]))
		start = end
	}
	return words
}

// WordEnd is where the word that begins at start ends, or start if no word begins there.
func WordEnd[T string | []byte](text T, start int) int {
	capitals := start
	for capitals < len(text) && 'A' <= text[capitals] && text[capitals] <= 'Z' {
		capitals++
	}
	end := capitals
	for end < len(text) && 'a' <= text[end] && text[end] <= 'z' {
		end++
	}
	switch {
	case capitals-start < 2, end == capitals, end == capitals+1 && text[capitals] == 's':
		return end
	case end-capitals >= 2:
		return capitals - 1 // the last capital of "TXHash" starts the next word
	}
	return capitals
}

// A Vocabulary is a set of lower-case words.
type Vocabulary map[string]bool

// VocabularyOf takes words with space between them.
func VocabularyOf(text string) Vocabulary {
	v := Vocabulary{}
	for word := range strings.FieldsSeq(text) {
		v[word] = true
	}
	return v
}

// Has reports whether a word is in the set.
func (v Vocabulary) Has(word string) bool { return v[word] }

// AnyOf reports whether any of the words is.
func (v Vocabulary) AnyOf(words []string) bool { return slices.ContainsFunc(words, v.Has) }

var (
	// SendingVerbs are what a wallet does by sending a transaction.
	SendingVerbs = VocabularyOf(`send transfer swap pay approve revoke broadcast submit execute deploy mint burn bridge
		stake unstake deposit withdraw supply borrow repay wrap unwrap buy sell trade claim write`)
	// ActionWords are the other names of those actions, and their past tenses.
	ActionWords = VocabularyOf(`payment payout approval deployment withdrawal purchase settlement settle funding fund
		rebalance harvest liquidation liquidate redeem refund execution creation register registration
		sent resent submitted broadcasted mined confirmed reverted executed transferred swapped paid approved revoked
		deployed minted burned bridged staked unstaked deposited withdrew withdrawn supplied borrowed repaid wrapped
		unwrapped bought sold traded claimed settled funded rebalanced harvested liquidated redeemed refunded`)
	// TransactionWords name a transaction itself.
	TransactionWords = VocabularyOf(`transaction transactions tx txs txn txns txhash txhashes txnhash txid txids
		transactionhash`)

	secretWords = VocabularyOf(`key keys private privatekey privkey priv pk sk pkey apikey secret secrets seed mnemonic
		entropy password passwd passphrase preimage salt credential credentials bearer authorization`)
	// These follow "private" where it means a way of sending.
	privateRoutes = VocabularyOf(`tx txs txn transaction transactions mempool rpc relay bundle`)

	// These have 32-byte names or values of their own.
	otherThings = VocabularyOf(`block blockhash blocks head header uncles mix topic topics slot storage root
		signature sig signing digest checksum sha keccak merkle leaf commitment commit code bytecode config content
		prompt file document domain order bundle message condition question market pool role uid nonce signer wallet
		account data input calldata args arguments params intent request quote proposal attestation trace session
		found`)
	// These say that a transaction is not one that was sent here and now.
	elsewhereWords = VocabularyOf(`unsigned simulated simulation previous prev prior parent last latest recent history
		original replaced replaces replacing old example logs victim target trigger incoming detected observed
		destination dest dst`)
	// These, anywhere in a label, make it unsafe to take on trust.
	doubtfulWords = VocabularyOf(`block blockhash topic topics slot storage root signature signing digest`)

	// Only these may stand between the word for a transaction and its hash.
	linkingWords = VocabularyOf(`hash hashes id ids is was are has been with for the of a successful successfully
		success sent submitted broadcast broadcasted confirmed mined executed complete completed pending failed
		reverted approval deployment`)
)
