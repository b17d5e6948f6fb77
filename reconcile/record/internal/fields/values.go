package fields

import (
	"encoding/hex"
	"errors"
	"math/big"
	"regexp"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/reconcile"
)

// A word that does not say how things ended, such as "timeout", is not here.
var statusWords = func() map[string]reconcile.Status {
	words := map[string]reconcile.Status{}
	for status, list := range map[reconcile.Status]string{
		reconcile.StatusSuccess: `success succeeded successful ok okay completed complete confirmed done executed mined
			included landed settled finalized paid true yes 1 0x1 ✅ ✓ ✔`,
		reconcile.StatusFailure: `failure failed fail error errored systemerror externalerror reverted revert rejected
			cancelled canceled dropped aborted false no 0 0x0 ❌ ✗ ✘`,
		reconcile.StatusPending: `pending submitted sent broadcast broadcasted queued running processing inprogress
			unconfirmed ⏳`,
	} {
		for word := range strings.FieldsSeq(list) {
			words[word] = status
		}
	}
	return words
}()

// statusKey is a word without its decoration, or a lone mark. A number keeps its sign and its point.
func statusKey(text string) string {
	if key := Key(text); strings.Trim(key, "0123456789") != "" {
		return key
	}
	return strings.TrimSuffix(strings.TrimSuffix(text, "\ufe0f"), ".0")
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "1":
		return true, nil
	case "false", "no", "0":
		return false, nil
	}
	return false, errors.New("give true or false")
}

func parseHex(text string) ([]byte, error) {
	data, err := hex.AppendDecode([]byte{}, []byte(strings.TrimPrefix(strings.ToLower(text), "0x")))
	if err != nil {
		return nil, errors.New("give 0x and an even number of hex digits")
	}
	return data, nil
}

var (
	scientific = regexp.MustCompile(`^\d+([.,]\d+)?[eE][+-]?\d{1,3}$`)
	// Link is a link in Markdown, with its label and its target.
	Link      = regexp.MustCompile(`\[([^\[\]]*)\]\(<?([^\s()<>]+)>?(?: "[^"]*")?\)`)
	shortened = regexp.MustCompile(`^0x([0-9a-f]+) ?(?:…|\.\.\.?) ?([0-9a-f]*)$`)

	errNumber     = errors.New("a spreadsheet has turned it into a number: export the column as text")
	errOtherLabel = errors.New("the link's text shows another hash than the one that it leads to")
)

// fromBytea respells the \x… in which PostgreSQL and Dune export bytes.
func fromBytea(text string) string {
	if digits, ok := strings.CutPrefix(text, `\x`); ok {
		return "0x" + digits
	}
	return text
}

// ParseHash reads a hash or an explorer's link, bare or in Markdown.
// "0x", which some wallets print when they have no hash, is none.
func ParseHash(text string) (hash common.Hash, chainID uint64, err error) {
	text = fromBytea(strings.Trim(text, "`*<>\"' "))
	label := ""
	if len(text) == 2+2*common.HashLength && hash.UnmarshalText([]byte(text)) == nil {
		return hash, 0, nil
	}
	if m := Link.FindStringSubmatch(text); m != nil && len(Link.FindAllString(text, 2)) == 1 {
		label = strings.ToLower(strings.Trim(m[1], "`* "))
		text = m[2]
	}
	hash, chainID, ok := chains.ParseTx(text)
	if labelled, _, whole := chains.ParseTx(label); whole && !ok {
		return labelled, 0, nil
	} else if whole && labelled != hash {
		return hash, 0, errOtherLabel
	}
	switch m := shortened.FindStringSubmatch(label); {
	case ok && m != nil && (!strings.HasPrefix(hash.Hex()[2:], m[1]) || !strings.HasSuffix(hash.Hex(), m[2])):
		return hash, 0, errOtherLabel
	case ok || strings.EqualFold(text, "0x"):
		return hash, chainID, nil
	case scientific.MatchString(text):
		return hash, 0, errNumber
	case shortened.MatchString(strings.ToLower(text)):
		return hash, 0, errors.New("it is shortened, and has no link to the whole hash")
	}
	return hash, 0, errors.New("a hash is 0x and 64 hex digits, or its link on an explorer")
}

var linkedAddress = regexp.MustCompile(`/address/(0x[0-9a-fA-F]{40})\b|^eip155:\d+:(0x[0-9a-fA-F]{40})$`)

func (o *Options) parseAddress(text string) (common.Address, error) {
	text = fromBytea(strings.Trim(text, "`*' "))
	if common.IsHexAddress(text) {
		return common.HexToAddress(text), nil
	}
	if m := linkedAddress.FindStringSubmatch(text); m != nil {
		return common.HexToAddress(m[1] + m[2]), nil
	}
	if address, isNamed := o.Names[strings.ToLower(text)]; isNamed {
		return address, nil
	}
	if scientific.MatchString(text) {
		return common.Address{}, errNumber
	}
	return common.Address{}, errors.New("an address is 0x and 40 hex digits, or a name from [names]")
}

func (o *Options) parseToken(text string) (common.Address, error) {
	token, err := o.parseAddress(text)
	if err == nil && token == (common.Address{}) {
		err = errors.New("for the chain's own coin, use the kind native.transfer")
	}
	return token, err
}

func (o *Options) parseAsset(text string) (common.Address, error) {
	if strings.EqualFold(text, "native") {
		return common.Address{}, nil
	}
	return o.parseAddress(text)
}

var (
	// With a single comma or point, 1,000 could as well be one.
	grouped  = regexp.MustCompile(`^[1-9]\d{0,2}((,\d{3}){2,}|(\.\d{3}){2,}|([ '’_\x{a0}\x{202f}]\d{3})+)$`)
	floatish = regexp.MustCompile(`^(\d{1,15})[.,]0$`)
	fraction = regexp.MustCompile(`^[\d,. ]*\d[.,]\d+$`)
)

// whole undoes the ways in which spreadsheets and data frames write an integer without changing it.
func whole(text string) string {
	switch {
	case strings.Trim(text, "0123456789") == "":
		return text
	case grouped.MatchString(text):
		return Key(text)
	}
	return floatish.ReplaceAllString(text, "$1")
}

func parseAmount(text string) (*big.Int, error) {
	digits, base := whole(text), 10
	if rest, ok := strings.CutPrefix(strings.ToLower(digits), "0x"); ok {
		digits, base = rest, 16
	}
	if len(digits) <= 80 && !strings.ContainsAny(digits, "+-") {
		if amount, ok := new(big.Int).SetString(digits, base); ok && amount.BitLen() <= 256 {
			return amount, nil
		}
	}
	const want = `give a whole number of base units as a string, such as "250000"`
	switch {
	case scientific.MatchString(text):
		return nil, errors.New("a spreadsheet or a float wrote it, and may have rounded it: " + want)
	case fraction.MatchString(text):
		const reason = "it has a point or a comma, so it may be in whole tokens, or rounded by a float: "
		return nil, errors.New(reason + want)
	}
	return nil, errors.New(want)
}

func parseNonce(text string) (*uint64, error) {
	n, err := parseAmount(count(text))
	if err != nil {
		return nil, errors.New("give a whole number")
	}
	if !n.IsUint64() {
		return nil, nil // a user operation's keyed nonce, which is no account nonce
	}
	return new(n.Uint64()), nil
}

func parseBlock(text string) (uint64, error) {
	n, err := parseAmount(count(text))
	if err != nil || n.BitLen() > 53 {
		return 0, errors.New("give a block's number")
	}
	return n.Uint64(), nil
}

var thousands = regexp.MustCompile(`^([1-9]\d{0,2})[,.](\d{3})$`)

// count is whole for what cannot have a fraction, and so takes 84,532 too.
func count(text string) string {
	text = whole(text)
	if strings.ContainsAny(text, ",.") {
		return thousands.ReplaceAllString(text, "$1$2")
	}
	return text
}

func parseChain(text string) (uint64, error) { return chains.ParseID(count(text)) }
