package forensics

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics/internal/dex"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/replay"
)

// A tax is what tokens kept back between the trader and the pools, on the way in and on the way out.
type tax struct {
	Gap
	// kept has the amounts, and text says so.
	kept effects.Balances
	text string
	// untested says why one of the trader's tokens could not be tested.
	untested string
}

// taxOf compares the trader's flows with the pools'. A well-known token has no tax.
func (q *inquiry) taxOf(o *outcome) tax {
	t := tax{kept: effects.Balances{}, Gap: Gap{USD: new(0.0)}}
	flows := q.material(o, o.flows)
	atPools, rest := swapped(o.hops), 1.0
	for _, token := range sortedAssets(flows) {
		if token == effects.Native || q.market.isKnown(token) {
			continue
		}
		own, pools := flows[token], atPools.Of(token)
		missing := new(big.Int).Sub(pools, own)
		// A solver's swaps are for a whole batch, at prices of its own.
		if len(o.fills) > 0 || pools.Sign() != own.Sign() || missing.Sign() < 0 || (q.holdsMore(o) && own.Sign() > 0) {
			t.untested = "its amounts of " + q.market.symbol(token) + " cannot be set against a known pool's"
			continue
		}
		kept := q.keptBy(token, o, missing)
		if o.run == nil && kept.Cmp(missing) < 0 {
			t.untested = "the logs do not show whether " + q.market.symbol(token) + " or a router kept the difference"
		}
		whole := slices.MaxFunc([]*big.Int{own, pools}, (*big.Int).CmpAbs)
		share := dex.Float(kept) / dex.Float(new(big.Int).Abs(whole))
		if share < shareSlack {
			continue
		}
		t.kept.Add(token, kept)
		rest *= 1 - share
		t.text = describeTax(own, t.text)
	}
	if len(t.kept) == 0 {
		return t
	}
	want := q.market.folded(flows)
	for token, kept := range t.kept {
		want.Add(token, kept)
	}
	t.Gap = Gap{Share: 1 - rest, USD: q.pricedGap(o, want, flows).USD}
	return t
}

// describeTax adds one side of the trade to an earlier one, which may be "".
func describeTax(flow *big.Int, earlier string) string {
	text := "what the pool paid"
	if flow.Sign() < 0 {
		text = "what the trader sold"
	}
	if earlier != "" {
		return "both " + earlier + " and " + text
	}
	return text
}

// keptBy is the part of a missing amount that the token itself took, and that no caller asked it to send elsewhere.
func (q *inquiry) keptBy(token common.Address, o *outcome, missing *big.Int) *big.Int {
	moves := slices.DeleteFunc(slices.Clone(o.ledger), func(m effects.Effect) bool { return m.Asset != token })
	if o.run == nil {
		return smaller(missing, keptInLogs(token, moves, o.hops))
	}
	// Tokens that an account was sent, and then redeemed, are still that account's.
	unburnt := slices.DeleteFunc(moves, func(m effects.Effect) bool { return m.To == nobody })
	asked := askedOf(token, o.calls)
	kept := new(big.Int).Set(missing)
	var seen []common.Address
	for _, m := range asked {
		if q.isTrader(m.To) || o.swapsIn(m.To) || slices.Contains(seen, m.To) {
			continue
		}
		seen = append(seen, m.To)
		sent := asked.Net(m.To).Of(token)
		if m.To != nobody {
			sent = smaller(sent, unburnt.Net(m.To).Of(token))
		}
		if sent.Sign() > 0 {
			kept.Sub(kept, smaller(kept, sent))
		}
	}
	return kept
}

// askedOf lists the transfers that others called on a token for.
func askedOf(token common.Address, calls []replay.Call) (asked effects.Ledger) {
	for _, c := range calls {
		if c.To != token || c.From == token || c.Undone {
			continue
		}
		if args, ok := abi.Transfer.Decode(c.Data); ok {
			to := args.At(0).Address()
			asked = append(asked, effects.Effect{Asset: token, From: c.From, To: to, Amount: args.At(1).Int()})
		} else if args, ok := abi.TransferFrom.Decode(c.Data); ok {
			from, to := args.At(0).Address(), args.At(1).Address()
			asked = append(asked, effects.Effect{Asset: token, From: from, To: to, Amount: args.At(2).Int()})
		}
	}
	return asked
}

// keptInLogs is what a token paid to itself, or what a pool's one payment lost by being split.
func keptInLogs(token common.Address, moves effects.Ledger, hops []dex.Swap) *big.Int {
	toItself, split := new(big.Int), new(big.Int)
	for _, m := range moves {
		if m.To == token {
			toItself.Add(toItself, m.Amount)
		}
	}
	for _, s := range hops {
		largest := new(big.Int)
		for _, m := range moves {
			if m.From == s.Address && m.Amount.Cmp(largest) > 0 {
				largest = m.Amount
			}
		}
		// A vault pays for many pools, and to whomever it is told.
		if s.ID == (common.Hash{}) && s.Pays(token) && largest.Cmp(s.Out) < 0 {
			split.Add(split, s.Out).Sub(split, largest)
		}
	}
	return slices.MaxFunc([]*big.Int{toItself, split}, (*big.Int).Cmp)
}

func smaller(a, b *big.Int) *big.Int { return slices.MinFunc([]*big.Int{a, b}, (*big.Int).Cmp) }

// taxAlone is the tax that the trade would have paid whatever came before it.
func (q *inquiry) taxAlone() tax {
	if q.alone.known() && q.alone.succeeded {
		return q.taxOf(q.alone)
	}
	return q.taxOf(q.realized)
}

func (q *inquiry) tokenTax() trial {
	o := q.realized
	if q.isArbitrage(o) {
		return untested("an arbitrage ends in the token that it starts with", o.ref)
	}
	t := q.taxOf(o)
	text := fmt.Sprintf("the token kept %s of %s", t.Gap, t.text)
	// A tax is a rate, so it is named on a small trade too.
	switch {
	case q.significant(t.Gap) || q.significant(Gap{Share: t.Share}):
	case t.untested != "":
		return untested(t.untested, o.ref)
	case len(t.kept) > 0:
		return ruledOut(text+", which is not significant", o.ref)
	default:
		return ruledOut("no token kept back part of what was sold or bought", o.ref)
	}
	isParty := func(a common.Address) bool { return q.isTrader(a) || o.swapsIn(a) }
	if who, kept := o.ledger.Gainer(sortedAssets(t.kept)[0], isParty); kept.Sign() > 0 {
		text += "; most of that went to " + q.market.name(who)
	}
	q.shortfalls[TokenTax] = q.taxAlone().Gap
	return holds("A2/B10", text, o.ref).weighing(q.significant(t.Gap))
}
