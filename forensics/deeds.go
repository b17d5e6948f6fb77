package forensics

import (
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics/internal/dex"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/render/show"
)

// This file tells a trade from the other things that a transaction can be.

// nftMoves counts the NFTs that came to the trader and left it.
type nftMoves struct {
	got, gave int
	// collection is the first one's.
	collection common.Address
}

func (q *inquiry) nfts(o *outcome, trader []common.Address) (moves nftMoves) {
	for _, l := range o.logs {
		for _, e := range effects.InLog(l) {
			gets, gives := slices.Contains(trader, e.To), slices.Contains(trader, e.From)
			if e.Kind != effects.Transfer || e.TokenID == nil || gets == gives {
				continue
			}
			if moves.got+moves.gave == 0 {
				moves.collection = e.Asset
			}
			if gets {
				moves.got++
			} else {
				moves.gave++
			}
		}
	}
	return moves
}

func (q *inquiry) exchanges(o *outcome) bool {
	if len(o.fills) > 0 || len(dex.Liquidated(o.logs)) > 0 || q.etherUnseen(o, q.report.Trader) {
		return true
	}
	if added, removed := dex.Liquidity(o.logs); (added || removed) && len(o.hops) == 0 {
		return false
	}
	if q.wrapsByRouter(o) {
		return true
	}
	flows := q.market.folded(o.flows)
	// A token that sells its tax on a plain transfer makes swaps that are not the sender's.
	isTransfer := len(flows) == 1 && flows.Of(q.txs[q.index].To).Sign() < 0
	return (flows.Has(1) && flows.Has(-1)) || (len(o.swaps) > 0 && !isTransfer)
}

// wrapsByRouter reports whether the trader had a router exchange the coin for the wrapped one, or the reverse.
// That is a trade, since the router sets the rate.
func (q *inquiry) wrapsByRouter(o *outcome) bool {
	wrapped := q.market.chain.Wrapped
	return o.flows.Of(effects.Native).Sign()*o.flows.Of(wrapped).Sign() < 0 &&
		slices.ContainsFunc(o.ledger, func(m effects.Effect) bool {
			_, isOwnWrap := effects.CoinFor(m, wrapped)
			return m.Asset == wrapped && !isOwnWrap && q.isTrader(m.From) != q.isTrader(m.To)
		})
}

// holdsMore reports whether the trader's flows leave out something of worth: an NFT, a position, or unseen ether.
func (q *inquiry) holdsMore(o *outcome) bool {
	added, removed := dex.Liquidity(o.logs)
	provides := (added || removed) && !o.sellsTax && len(o.fills) == 0
	return provides || q.nfts(o, q.report.Trader) != nftMoves{} || q.etherUnseen(o, q.report.Trader)
}

func (q *inquiry) notATrade() trial {
	switch {
	case q.exchanges(q.realized):
		return ruledOut("assets were exchanged", q.realized.ref)
	case q.alone.known() && q.exchanges(q.alone):
		return ruledOut("it trades when it runs alone", q.alone.ref)
	}
	o := q.realized
	flows := q.market.name(q.report.Trader[0]) + " " + q.market.describe(o.flows)
	if deed := q.deed(o); deed != "" && len(o.flows) == 0 {
		return holds("", deed, o.ref)
	} else if deed != "" {
		return holds("", deed+": "+flows, o.ref)
	}
	if moved := q.movedForOthers(); moved != "" {
		return holds("", "nothing was exchanged: "+moved, o.ref)
	}
	return holds("", "nothing was exchanged: "+flows+q.recipient(), o.ref)
}

// movedForOthers tells of the first token transfer where the trader itself gained and lost nothing, as in a theft.
// It is "" if there is none.
func (q *inquiry) movedForOthers() string {
	if len(q.realized.flows) > 0 {
		return ""
	}
	for _, e := range q.realized.ledger {
		movesTokens := e.Asset != effects.Native && e.Amount.Sign() > 0 && e.From != e.To
		if movesTokens && e.From != (common.Address{}) && !q.isTrader(e.From) {
			m := q.market
			return fmt.Sprintf("%s moved %s from %s to %s",
				m.name(q.report.Trader[0]), m.write(e.Asset, e.Amount), m.name(e.From), m.name(e.To))
		}
	}
	return ""
}

// deed says what a transaction with no swap did with liquidity or NFTs, or is "".
func (q *inquiry) deed(o *outcome) string {
	added, removed := dex.Liquidity(o.logs)
	nfts := q.nfts(o, q.report.Trader)
	some := func(verb string, n int) string {
		if n == 1 {
			return fmt.Sprintf("it %s an NFT of %s", verb, q.market.name(nfts.collection))
		}
		return fmt.Sprintf("it %s %s, the first of %s", verb, show.Count(n, "NFT"), q.market.name(nfts.collection))
	}
	switch {
	case added && (!removed || (o.flows.Has(-1) && !o.flows.Has(1))):
		return "it added liquidity to a pool"
	case removed && (!added || (o.flows.Has(1) && !o.flows.Has(-1))):
		return "it took liquidity, or its fees, out of a pool"
	case added:
		return "it changed its liquidity in a pool"
	case nfts.got > 0 && o.flows.Has(-1):
		return some("bought", nfts.got)
	case nfts.gave > 0 && o.flows.Has(1):
		return some("sold", nfts.gave)
	case nfts.got > 0:
		return some("received", nfts.got)
	case nfts.gave > 0:
		return some("sent", nfts.gave)
	}
	return ""
}

func (q *inquiry) recipient() string {
	for asset, amount := range q.realized.flows {
		who, gained := q.realized.ledger.Gainer(asset, q.isTrader)
		if len(q.realized.flows) == 1 && amount.Sign() < 0 && gained.Sign() > 0 {
			return " to " + q.market.name(who)
		}
	}
	return ""
}

// material is some flows with the wrapped coin as the coin, less the few base units that a bot leaves behind or a
// gas token burns. As few can also be a whole trade, in a token with no decimals.
func (q *inquiry) material(o *outcome, flows effects.Balances) effects.Balances {
	flows = q.market.folded(flows)
	if len(o.hops) == 0 {
		dropDust(flows, nil)
		return flows
	}
	for asset, amount := range flows {
		isTraded := slices.ContainsFunc(o.hops, func(s dex.Swap) bool {
			return (s.Takes(asset) && s.In.CmpAbs(dustLimit) <= 0) ||
				(s.Pays(asset) && s.Out.CmpAbs(dustLimit) <= 0)
		})
		if amount.CmpAbs(dustLimit) <= 0 && !isTraded {
			delete(flows, asset)
		}
	}
	return flows
}

// ends is the one asset that a run paid and the one that it got, with the wrapped coin as the coin.
// Each is nil if there are several, or none.
func (q *inquiry) ends(o *outcome) (paid, got *common.Address) {
	flows := q.material(o, o.flows)
	only := func(sign int) *common.Address {
		assets := slices.DeleteFunc(sortedAssets(flows), func(a common.Address) bool { return flows[a].Sign() != sign })
		// Beside a token, ether is a tip or a refund.
		if len(assets) == 2 && assets[0] == effects.Native && !q.swapsCoin(o, sign) {
			assets = assets[1:]
		}
		if len(assets) != 1 {
			return nil
		}
		return &assets[0]
	}
	return only(-1), only(1)
}

// swapsCoin reports whether some pool took the coin, or with a positive sign paid it.
func (q *inquiry) swapsCoin(o *outcome, sign int) bool {
	return q.market.folded(swapped(o.hops)).Of(effects.Native).Sign() == sign
}

// swapped is what pools paid out, less what they took.
func swapped(swaps []dex.Swap) effects.Balances {
	var moves effects.Ledger
	for _, s := range swaps {
		if s.TokenIn != nil {
			moves = append(moves, effects.Effect{Asset: *s.TokenIn, From: nobody, To: s.Address, Amount: s.In})
		}
		if s.TokenOut != nil {
			moves = append(moves, effects.Effect{Asset: *s.TokenOut, From: s.Address, To: nobody, Amount: s.Out})
		}
	}
	return moves.Net(nobody)
}
