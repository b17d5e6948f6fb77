package statement

import (
	"regexp"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
)

// airdropSize is so many transfers of one token in a transaction that nobody asked for them.
const airdropSize = 50

var advertisement = regexp.MustCompile(`(?i)https?:|www\.|\.[a-z]{2,}|claim|visit|reward|airdrop`)

// IsSpam reports whether a token only came uninvited, and shows a sign of being bait.
func (b *Books) IsSpam(token common.Address) bool {
	if token == effects.Native || slices.Contains(b.Named, token) {
		return false
	}
	movedAny, isAirdrop := false, true
	for _, p := range b.Postings {
		for _, e := range p.Transfers {
			if e.Asset != token || e.Amount.Sign() == 0 {
				continue
			}
			if p.Result != nil && p.Result.Attribution != nil && p.Result.Attribution.Strength == "proven" {
				return false
			}
			movedAny = true
			isAirdrop = isAirdrop && p.crowd[token] >= airdropSize
		}
	}
	symbol := b.Tokens[token].Symbol
	isBait := effects.Imitated(chains.Known(b.ChainID), symbol) != "" || advertisement.MatchString(symbol)
	return !movedAny || isAirdrop || isBait || b.isBelied(token)
}

// isBelied reports whether a token logged a change, and its own balance stood still.
func (b *Books) isBelied(token common.Address) bool {
	opening, closing := b.Opening.Of(token), b.Closing.Of(token)
	stoodStill := opening != nil && closing != nil && opening.Cmp(closing) == 0
	return stoodStill && b.Booked(0, b.Span.To).Of(token).Sign() != 0
}
