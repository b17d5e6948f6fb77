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
)

// ParseTx reads a transaction's hash, or a link to it on an explorer, which is never opened.
// chainID is zero unless the explorer is a known one.
func ParseTx(text string) (hash common.Hash, chainID uint64, ok bool) {
	text = strings.TrimSpace(text)
	if bareHash.MatchString(text) {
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
	return common.HexToHash(m[1]), explorerChain(link), true
}

func explorerChain(link *url.URL) uint64 {
	host := strings.TrimPrefix(strings.ToLower(link.Host), "www.")
	for _, row := range current.Load().rows {
		for _, explorer := range row.Explorers {
			_, base, _ := strings.Cut(explorer, "://")
			if strings.HasPrefix(host+link.Path, strings.TrimPrefix(base, "www.")+"/") {
				return row.ID
			}
		}
	}
	return 0
}

// TxLink is a transaction's page on its chain's usual explorer, or "" if none is known.
func TxLink(chainID uint64, hash common.Hash) string {
	explorers := Known(chainID).Explorers
	if len(explorers) == 0 {
		return ""
	}
	return explorers[0] + "/tx/" + hash.Hex()
}
