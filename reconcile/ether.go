package reconcile

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/effects"
)

// This file reads, from the wrapped coin's events, what a trade did with ether that left no log.

// inferEther adds the ether that a sale most likely paid: a token left the agent, and after the last that came
// back a contract redeemed the wrapped coin. That contract may have kept a fee, or paid someone else.
func (d *deeds) inferEther(all []effects.Effect) {
	soldToken := slices.ContainsFunc(d.list, func(e effects.Effect) bool {
		return d.isOutgoing(e) && e.Asset != effects.Native && e.Amount.Sign() > 0
	})
	isEtherIn := func(e effects.Effect) bool { return e.Asset == effects.Native && d.isIncoming(e) }
	hasEther := slices.ContainsFunc(d.list, isEtherIn)
	if !soldToken || hasEther || !d.steps[0].ownsLogs() {
		return
	}
	likely := effects.Payment(common.Address{}, d.holders[len(d.holders)-1], new(big.Int))
	for _, e := range all {
		coin, isWrapping := effects.CoinFor(e, d.wrapped)
		switch {
		case d.isIncoming(e) && e.Amount.Sign() > 0:
			likely.Amount = new(big.Int)
		case isWrapping && coin.From == d.wrapped:
			likely.From = coin.To
			likely.Amount = new(big.Int).Add(likely.Amount, coin.Amount)
		case isWrapping:
			likely.Amount = new(big.Int).Sub(likely.Amount, coin.Amount)
		}
	}
	if likely.Amount.Sign() > 0 {
		likely.Inferred = true
		d.list = append(d.list, likely)
	}
}

// wasPartlyWrapped reports whether a contract wrapped less than it was sent. The rest is a fee or a refund.
func (d *deeds) wasPartlyWrapped(all []effects.Effect) bool {
	wrapped := new(big.Int)
	for _, e := range all {
		if coin, ok := effects.CoinFor(e, d.wrapped); ok && coin.To == d.wrapped {
			wrapped.Add(wrapped, coin.Amount)
		}
	}
	sent := new(big.Int).Neg(effects.LedgerOf(d.list).Net(d.holders...).Of(effects.Native))
	return wrapped.Sign() > 0 && wrapped.Cmp(sent) < 0
}
