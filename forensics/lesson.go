package forensics

import (
	"context"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics/internal/dex"
	"github.com/reckon/reckon/forensics/internal/limits"
	"github.com/reckon/reckon/internal/evm/replay"
	"github.com/reckon/reckon/internal/render/show"
)

// This file sets the trade against its slippage limit, and says why a run failed.

// tightLimit is the limit that a looser one is compared with.
const tightLimit = 0.005

// readLimit looks only at the trader's own calls, since an aggregator checks the limit itself and gives its pools none.
// It is nil unless there is one such swap.
func (q *inquiry) readLimit() (limit *limits.Limit, isDirect bool) {
	caller := q.report.Trader[0]
	for _, c := range q.realized.calls {
		if c.From != caller || c.Delegated {
			continue
		}
		if next := limits.Read(c.Data, c.Value); next != nil && limit != nil {
			return nil, false
		} else if next != nil {
			limit, isDirect = next, c.Depth == 0
		}
	}
	return limit, isDirect
}

// liftLimit runs a reverted trade in its place without its limit, to see by how much it missed.
func (q *inquiry) liftLimit(ctx context.Context) error {
	limit, isDirect := q.readLimit()
	if q.realized.succeeded || !q.report.ReplayVerified || !isDirect {
		return nil
	}
	input := limit.Lifted(q.block.Txs[q.index].Input)
	if input == nil {
		return nil
	}
	results, err := q.block.Run(ctx, replay.Experiment{Txs: replay.UpTo(q.index), Input: input})
	if err != nil {
		return err
	}
	o := q.observe(results[0])
	o.flows = o.ledger.Net(q.report.Trader...)
	if o.known() {
		if err := q.learnNames(ctx, o.ledger); err != nil {
			return err
		}
	}
	q.recordRun("no-limit", fields{"limit": limit.Amount.String()}, o, "in its place with no slippage limit")
	q.lifted = o
	return nil
}

// limited is the amount of a run that a limit bears on: the trader's, or with atPools the pools'. It may be nil.
func (q *inquiry) limited(o *outcome, limit *limits.Limit, atPools bool) (common.Address, *big.Int) {
	if !o.known() || !o.succeeded {
		return nobody, nil
	}
	paid, asset := q.ends(o)
	if limit.OnInput {
		asset = paid
	}
	if asset == nil {
		return nobody, nil
	}
	flows := o.flows
	if atPools {
		flows = swapped(o.hops)
	}
	return *asset, new(big.Int).Abs(q.market.folded(flows).Of(*asset))
}

// marginOf is how far an amount is within a limit.
func marginOf(limit *limits.Limit, amount *big.Int) *big.Int {
	if limit.OnInput {
		return new(big.Int).Sub(limit.Amount, amount)
	}
	return new(big.Int).Sub(amount, limit.Amount)
}

// addLimit fills in the report's limit, with a finding where that has something to teach.
func (q *inquiry) addLimit() {
	limit, _ := q.readLimit()
	if limit == nil || q.report.Role != roleTrade {
		return
	}
	run := q.realized
	if !run.succeeded {
		run = q.lifted
	}
	asset, filled := q.limited(run, limit, false)
	// A fee or a tax may be taken after the router's check.
	atPools := q.realized.succeeded && filled != nil && marginOf(limit, filled).Sign() < 0
	if atPools {
		_, filled = q.limited(run, limit, true)
		if marginOf(limit, filled).Sign() < 0 {
			return
		}
	}
	aloneAsset, expected := q.limited(q.alone, limit, atPools)
	if filled == nil && expected == nil {
		return
	} else if filled == nil {
		asset = aloneAsset
	}
	l := &Limit{Kind: "min-out", Asset: show.Asset(asset), Amount: limit.Amount.String()}
	if limit.OnInput {
		l.Kind = "max-in"
	}
	if expected != nil && expected.Sign() > 0 && aloneAsset == asset {
		l.Allowed = new(min(1, dex.Float(marginOf(limit, expected))/dex.Float(expected)))
	}
	if filled != nil {
		l.Margin = decimal(marginOf(limit, filled))
	}
	q.report.Limit = l
	if q.realized.succeeded {
		q.addSlack(l, asset, marginOf(limit, filled))
	} else if filled != nil {
		q.addMiss(limit, asset, filled)
	}
}

// addSlack says what a loose limit let the block take.
func (q *inquiry) addSlack(l *Limit, asset common.Address, margin *big.Int) {
	g := q.report.Gap
	if l.Allowed == nil || g == nil || (q.report.Cause != Sandwich && q.report.Cause != EarlierTrade) {
		return
	}
	by, side := q.market.write(asset, margin), "above its minimum"
	if margin.Cmp(big.NewInt(1000)) < 0 {
		by = show.Count(margin.Uint64(), "base unit")
	}
	if l.Kind == "max-in" {
		side = "below its maximum"
	}
	text := fmt.Sprintf("its limit allowed %s, and it was filled %s %s", finePercent(*l.Allowed), by, side)
	if l.isOpen() {
		text = "it set no slippage limit"
	}
	if g.Share > tightLimit {
		l.Saves = &Gap{Share: g.Share - tightLimit}
		if g.USD != nil {
			l.Saves.USD = new(cents(*g.USD * l.Saves.Share / g.Share))
		}
		text += fmt.Sprintf("; a limit of %s would have saved %s, or stopped it", show.Percent(tightLimit), l.Saves)
	}
	q.find(text, q.realized.ref, q.alone.ref)
}

func (l *Limit) isOpen() bool { return l.Allowed != nil && *l.Allowed > 0.999 }

func (q *inquiry) addMiss(limit *limits.Limit, asset common.Address, filled *big.Int) {
	miss := new(big.Int).Neg(marginOf(limit, filled))
	if miss.Sign() <= 0 {
		return
	}
	q.missed = dex.Float(miss) / dex.Float(limit.Amount)
	format := "it missed its limit by %s: it asked for %s, and would have got %s"
	if limit.OnInput {
		format = "it missed its limit by %s: it offered %s, and would have paid %s"
	}
	m := q.market
	text := fmt.Sprintf(format, finePercent(q.missed), m.write(asset, limit.Amount), m.write(asset, filled))
	q.find(text, q.lifted.ref)
}

// finePercent is for limits, which are set in hundredths of a percent.
func finePercent(share float64) string {
	if share > 0 && share < 0.00005 {
		return "under 0.01%"
	}
	return fmt.Sprintf("%.2f%%", 100*share)
}

// reason is why a run failed, with the innermost reason too where that is another.
func (q *inquiry) reason(o *outcome) string {
	data := o.run.Output
	if failed := o.failedOperation(); failed != nil {
		data = failed.Revert
	}
	outer := q.market.revertReason(data)
	inner := ""
	for _, i := range slices.Backward(failingPath(o.calls)) {
		if inner == "" {
			inner = q.market.revertReason(o.calls[i].Revert)
		}
	}
	switch {
	case outer != "" && inner != "" && inner != outer:
		return outer + ", from " + inner
	case outer != "" || inner != "":
		return max(outer, inner)
	case o.run.Failure == "":
		return "it gives no reason"
	}
	return strings.Replace(o.run.Failure, "execution reverted", "it gives no reason", 1)
}

// failingPath leads from the last outermost call that failed, through each one's last call, for as long as that failed.
func failingPath(calls []replay.Call) (path []int) {
	start := -1
	for i, c := range calls {
		if c.Failure != "" && (start < 0 || c.Depth <= calls[start].Depth) {
			start = i
		}
	}
	for at := start; at >= 0 && calls[at].Failure != ""; {
		path = append(path, at)
		last := -1
		for i := at + 1; i < len(calls) && calls[i].Depth > calls[at].Depth; i++ {
			if calls[i].Depth == calls[at].Depth+1 {
				last = i
			}
		}
		at = last
	}
	return path
}
