package reconcile

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/render/show"
)

// This file compares what a trade was expected to return with what came. Only nothing at all is a divergence.

// quote is nil unless the execution expects something, and says or may yet say that it succeeded.
func (j *judgement) quote() *Quote {
	q := j.e.ExpectedOut
	if q == nil || q.Amount == nil || q.Amount.Sign() <= 0 || j.e.Status == StatusFailure {
		return nil
	}
	if q.Asset == effects.NativePlaceholder {
		inEther := *q
		inEther.Asset = effects.Native
		return &inEther
	}
	return q
}

// quoteIsLogged reports whether the receipt alone shows that the sender got some of what it expected.
func (j *judgement) quoteIsLogged() bool {
	q, receipt := j.quote(), j.ev.Receipt
	return q == nil || slices.ContainsFunc(receipt.Logs, func(l chains.Log) bool {
		return slices.ContainsFunc(effects.InLog(l), func(e effects.Effect) bool {
			return e.IsPayment() && e.Asset == q.Asset && e.To == receipt.From
		})
	})
}

// findProceeds picks the payments that count as what a trade returned. others are the operator's other wallets.
func (d *deeds) findProceeds(all []effects.Effect, others accounts) {
	recipients := slices.Concat(d.wallets, others)
	for _, fill := range d.fills {
		recipients = append(recipients, fill.Receiver)
	}
	if _, moved := d.transfers(); len(moved) == 0 {
		// An agent may trade with what a contract of its own holds.
		ledger := effects.LedgerOf(all)
		for _, s := range d.steps {
			if ledger.Net(s.To).Has(1) {
				recipients = append(recipients, s.To)
			}
		}
	}
	isProceeds := func(e effects.Effect) bool { return e.IsPayment() && e.From != e.To && recipients.has(e.To) }
	d.proceeds = filter(d.list, isProceeds)
	isMore := func(e effects.Effect) bool { return isProceeds(e) && !slices.ContainsFunc(d.proceeds, e.SameMove) }
	d.proceeds = append(d.proceeds, filter(all, isMore)...)
}

func (d *deeds) isCoin(asset common.Address) bool {
	return asset == effects.Native || asset == d.wrapped
}

// returned sums what the action got of an asset. The coin and its wrapped form count as one.
func (d *deeds) returned(asset common.Address) *big.Int {
	sum := effects.Balances{}
	for _, e := range d.proceeds {
		if e.Asset == asset || (d.isCoin(asset) && d.isCoin(e.Asset)) {
			sum.Add(e.Asset, e.Amount)
		}
	}
	// Wrapped coin that was received and then redeemed came only once.
	most := new(big.Int)
	for _, amount := range sum {
		if amount.Cmp(most) > 0 {
			most = amount
		}
	}
	return most
}

// mayHaveUnloggedReturn reports whether only a replay can tell if the expected ether came.
func (j *judgement) mayHaveUnloggedReturn(a activity, d *deeds) bool {
	q := j.quote()
	return q != nil && d != nil && d.isCoin(q.Asset) && j.finding.match == matched && !a.nativeLogged &&
		d.returned(q.Asset).Sign() == 0 && slices.ContainsFunc(a.steps, (*step).opaque)
}

// checkQuote takes an action that otherwise is as reported.
func (j *judgement) checkQuote(a activity, d *deeds) {
	q := j.quote()
	if q == nil || d == nil || j.finding.match != matched {
		return
	}
	unit, got := j.unit(q.Asset, true), d.returned(q.Asset)
	j.Expected = unit.writeRounded(q.Amount)
	switch {
	case j.mayHaveUnloggedReturn(a, d):
		j.finding.unpaid = "ether that a contract pays leaves no log on this chain, and no replay could be had"
		j.finding.mayBePaid = true
	case got.Sign() == 0:
		j.finding.unpaid = "it received none of the " + j.Expected + " that it expected"
	case got.Cmp(q.Amount) < 0:
		share, _ := new(big.Rat).SetFrac(new(big.Int).Sub(q.Amount, got), q.Amount).Float64()
		j.Shortfall = unit.writeRounded(got) + ", " + show.Percent(share) + " short"
	}
}
