package hashes

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
)

// A Mention is 32 bytes in a text.
type Mention struct {
	Hash common.Hash
	// Link is set for an explorer's link to a transaction. ChainID is that explorer's, if it is a known one.
	Link    bool
	ChainID uint64
	// Bare is set if it has no 0x, and so could be any digest.
	Bare bool
	Label
	Start, End int
}

// A Label is the clause before a value, or only its key.
type Label struct {
	Words []string
	IsKey bool
}

// maxLabel is how far before a value its label may start.
const maxLabel = 120

var (
	hashOrLink = regexp.MustCompile(`https?://[^\s"'<>()\[\]\x60*|\\]+|(?:\b0[xX]|\\x|\b)[0-9a-fA-F]{64}\b`)
	// lead is what comes between a label and its value. A new line does only after a colon.
	lead      = regexp.MustCompile(`(?:[:=][\s*"'\x60(\[-]*|[ \t*"'\x60(\[]*)(?:HexBytes\(["'])?$`)
	lastKey   = regexp.MustCompile(`([\w.-]+)(?:=|\\?["']: ?)\[?(?:HexBytes\()?\\?["']?$`)
	listBreak = regexp.MustCompile(`^(?:[\s,"'\x60*()-]|and|HexBytes)*$`)
	plurals   = VocabularyOf("hashes transactions txs topics keys secrets")
)

// Scan lists the 32-byte values of a text, and its links to transactions.
func Scan(text string) (mentions []Mention) {
	if !HasHex(text, 2*common.HashLength) {
		return nil
	}
	var label Label
	end := 0
	for _, span := range hashOrLink.FindAllStringIndex(text, -1) {
		before := text[max(end, span[0]-maxLabel):span[0]]
		if !plurals.AnyOf(label.Words) || !listBreak.MatchString(before) {
			label = LabelBefore(before)
		}
		end = span[1]
		if m, ok := parse(text[span[0]:span[1]]); ok {
			m.Label = label
			m.Start, m.End = span[0], span[1]
			mentions = append(mentions, m)
		}
	}
	return mentions
}

// LabelBefore is the label of the value that would follow a text.
func LabelBefore(text string) Label {
	text = text[max(0, len(text)-maxLabel):]
	clause := lead.ReplaceAllString(text, "")
	label := Words(clause[strings.LastIndexAny(clause, ".,;!|\n")+1:])
	m := lastKey.FindStringSubmatch(text)
	if m == nil {
		return Label{Words: label}
	}
	key := Words(m[1])
	// The key of "private key hex=0x…" does not tell all.
	if IsSecret(label) && KindOf(key) < Operation {
		key = slices.Concat(label, key)
	}
	return Label{Words: key, IsKey: true}
}

func parse(text string) (m Mention, ok bool) {
	text = strings.Replace(strings.TrimRight(text, ".,;:!?"), `\x`, "0x", 1)
	m.Link = text[0] == 'h'
	m.Bare = len(text) == 2*common.HashLength && !m.Link
	m.Hash, m.ChainID, ok = chains.ParseTx(text)
	if !ok {
		// web3.py prints hashes without their 0x, in links too.
		m.Hash, m.ChainID, ok = chains.ParseTx(strings.Replace(text, "/tx/", "/tx/0x", 1))
	}
	return m, ok && m.Hash != common.Hash{}
}

var isHex = func() (table [256]bool) {
	for _, digit := range "0123456789abcdefABCDEF" {
		table[digit] = true
	}
	return table
}()

// HasHex reports whether a text has a run of exactly so many hex digits. It costs far less than Scan.
func HasHex[T string | []byte](text T, digits int) bool { return IndexHex(text, digits) >= 0 }

// IndexHex is where the first such run starts, or -1.
func IndexHex[T string | []byte](text T, digits int) int {
	// A run that long covers one of these places, so the rest need no look.
	for at := digits - 1; at < len(text); at += digits {
		if !isHex[text[at]] {
			continue
		}
		start := at
		for start > 0 && isHex[text[start-1]] {
			start--
		}
		for at < len(text) && isHex[text[at]] {
			at++
		}
		if at-start == digits {
			return start
		}
	}
	return -1
}
