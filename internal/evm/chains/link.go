package chains

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/ethereum/go-ethereum/common"
)

var (
	bareHash   = regexp.MustCompile(`^(0[xX])?[0-9a-fA-F]{64}$`)
	linkedHash = regexp.MustCompile(`/(?:tx|transaction)s?/(?:[\w-]+/)?(0[xX][0-9a-fA-F]{64})(?:/|$)`)

	explorers = map[string]uint64{
		"etherscan.io": 1, "sepolia.etherscan.io": 11155111, "hoodi.etherscan.io": 560048, "basescan.org": 8453, "sepolia.basescan.org": 84532,
		"optimistic.etherscan.io": 10, "sepolia-optimism.etherscan.io": 11155420, "arbiscan.io": 42161, "sepolia.arbiscan.io": 421614, "polygonscan.com": 137,
		"amoy.polygonscan.com": 80002, "bscscan.com": 56, "snowtrace.io": 43114, "gnosisscan.io": 100,
	}
	blockscouts = map[string]uint64{
		"eth": 1, "eth-sepolia": 11155111, "base": 8453, "base-sepolia": 84532, "optimism": 10, "arbitrum": 42161, "polygon": 137, "gnosis": 100,
	}
)

// ParseTx reads a transaction's hash, or a link to it on an explorer, which is never opened.
// chainID is zero unless the explorer is a known one.
func ParseTx(text string) (hash common.Hash, chainID uint64, ok bool) {
	if text = strings.TrimSpace(text); bareHash.MatchString(text) {
		return common.HexToHash(text), 0, true
	}
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	link, err := url.Parse(text)
	if err != nil {
		return hash, 0, false
	}
	m := linkedHash.FindStringSubmatch(link.Path)
	if m == nil {
		return hash, 0, false
	}
	host := strings.TrimPrefix(strings.ToLower(link.Hostname()), "www.")
	if name, ok := strings.CutSuffix(host, ".blockscout.com"); ok {
		return common.HexToHash(m[1]), blockscouts[name], true
	}
	return common.HexToHash(m[1]), explorers[host], true
}

// TxLink is a transaction's page on its chain's usual explorer, or "" if none is known.
func TxLink(chainID uint64, hash common.Hash) string {
	for host, id := range explorers {
		if id == chainID {
			return "https://" + host + "/tx/" + hash.Hex()
		}
	}
	return ""
}
