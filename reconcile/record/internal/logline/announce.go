package logline

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/hashes"
)

// A Role is what a log calls an address of its own. A higher one is more surely the wallet that acts.
type Role int

// The roles.
const (
	NoRole Role = iota
	// Signer may only sign for another account.
	Signer
	Wallet
	SmartAccount
)

var (
	roles = map[string]Role{
		"signer": Signer, "deployer": Signer, "operator": Signer, "eoa": Signer,
		"wallet": Wallet, "account": Wallet, "agent": Wallet, "bot": Wallet,
		"safe": SmartAccount,
	}
	// These may stand between a role and its address.
	addressWords = hashes.VocabularyOf(`address addr is as loaded ready connected initialized`)
	othersWords  = hashes.VocabularyOf(`to recipient receiver target dest destination source watching tracking tracked
		monitoring user customer borrower new fee treasury`)
	openingWords = hashes.VocabularyOf(`start started starting startup boot ready using use connected loaded init
		initialized initialised switched switching running config configured my our own`)
)

// maxLabel is how far before a wallet or a chain its label is looked for.
const maxLabel = 40

// WalletIn finds the address that a line gives the highest role.
func WalletIn(line []byte) (wallet common.Address, role Role) {
	const digits = 2 * common.AddressLength
	for rest := line; ; {
		at := hashes.IndexHex(rest, digits)
		if at < 0 {
			break
		}
		before, prefixed := bytes.CutSuffix(rest[max(0, at-maxLabel):at], []byte("0x"))
		if next := roleOf(lastClause(before)); prefixed && next > role {
			wallet = common.HexToAddress(string(rest[at : at+digits]))
			role = next
		}
		rest = rest[at+digits:]
	}
	return wallet, role
}

// HasAddress reports whether a text names an account.
func HasAddress(text string) bool { return hashes.HasHex(text, 2*common.AddressLength) }

// lastClause has the words of the clause or the JSON member that a text ends in.
func lastClause(text []byte) []string {
	text = text[bytes.LastIndexAny(text, ",;|")+1:]
	return hashes.Words(string(text))
}

func roleOf(label []string) Role {
	for len(label) > 0 && addressWords[label[len(label)-1]] {
		label = label[:len(label)-1]
	}
	if len(label) == 0 {
		return NoRole
	}
	role := roles[label[len(label)-1]]
	before := label[max(0, len(label)-3) : len(label)-1]
	switch {
	case role == NoRole:
	case othersWords.AnyOf(before) && !openingWords.AnyOf(before):
		return NoRole
	case slices.Contains(before, "smart"):
		return SmartAccount
	}
	return role
}

// Announces reports whether a line that names a wallet or a chain says that it is the one in use from now on.
func Announces(line string) bool {
	return IsOpening(line) || len(wordsOf(line)) <= maxBareWords
}

// IsOpening reports whether a line speaks of starting, connecting or the like.
func IsOpening(line string) bool { return openingWords.AnyOf(wordsOf(line)) }

func wordsOf(line string) []string {
	_, rest := CutHeader(line)
	return hashes.Words(noise.ReplaceAllString(rest, " "))
}

// maxBareWords is as many as a line has that only names something, such as "Smart account address: 0x…".
const maxBareWords = 3

var namedChain = regexp.MustCompile(`^(?i)(?:(?:chain|network)([ _-]?id|[ _-]?name)?["'*]*( ?[:=]| )|` +
	`(?:connected to|running on|started on) )[ "'*(\x60]*([\w:-]+(?: [a-z][\w-]*)?)`)

// chainAt reads the chain that is named from a place in a line on, or returns 0.
func chainAt(line []byte, at int) uint64 {
	m := namedChain.FindSubmatch(line[at:min(len(line), at+2*maxLabel)])
	if m == nil {
		return 0
	}
	before := lastClause(line[max(0, at-len("destination ")):at])
	if len(before) > 0 && othersWords[before[len(before)-1]] && !openingWords.AnyOf(before) {
		return 0
	}
	name := string(m[3])
	first, _, _ := strings.Cut(name, " ")
	// In "connected to 3 peers" the number is a count.
	isCount := len(m[1]) == 0 && !bytes.ContainsAny(m[2], ":=") && first[0] <= '9'
	if isCount && !bytes.EqualFold(line[at:at+len("chain")], []byte("chain")) {
		return 0
	}
	for _, text := range []string{name, first} {
		if id, err := chains.ParseID(text); err == nil {
			return id
		}
	}
	return 0
}
