package forensics

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/replay"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
)

// A Lab looks further into a finished investigation. Each look adds to the trail of a report of its own, and
// concludes nothing. There, whatever a contract or an endpoint wrote is between « and ».
// It is not safe for concurrent use.
type Lab struct{ q *inquiry }

// ErrArgument is wrapped by the error of a look that was asked for wrongly.
var ErrArgument = errors.New("bad argument")

// Reopen investigates a report's transaction again, and fails unless that comes out the same.
func Reopen(ctx context.Context, block *replay.Block, r *Report, options Options) (*Lab, error) {
	index := slices.IndexFunc(block.Txs, func(tx *replay.Tx) bool { return tx.Hash == r.TxHash })
	if index < 0 {
		return nil, fmt.Errorf("block %d, as served, does not hold the transaction", block.Number)
	}
	q := newInquiry(block, r.ChainID, index, options)
	q.market.fenced = true
	q.OnStep = nil
	q.Look = Look{}
	again, err := q.run(ctx)
	if err != nil {
		return nil, err
	}
	sameEvidence := func(a, b Evidence) bool { return saysTheSame(a.Text, b.Text) }
	sameFinding := func(a, b Finding) bool { return saysTheSame(a.text, b.text) }
	reproduced := again.Cause == r.Cause &&
		slices.EqualFunc(again.Trail, r.Trail, sameEvidence) &&
		slices.EqualFunc(again.Findings, r.Findings, sameFinding)
	if !reproduced {
		return nil, errors.New("the investigation no longer comes out as it did, " +
			"on other state or with other options: run it again, and then ask")
	}
	return &Lab{q}, nil
}

// saysTheSame passes over outside text, since an endpoint may word each refusal anew.
func saysTheSame(fenced, plain string) (same bool) {
	for _, part := range safetext.AroundFences(fenced) {
		_, plain, same = strings.Cut(plain, part)
		if !same {
			break
		}
	}
	return same
}

// Report is the lab's own, whose trail grows.
func (l *Lab) Report() *Report { return l.q.report }

// amount gives an amount both exactly and as people read it.
func (m market) amount(asset common.Address, n *big.Int) fields {
	return fields{"asset": show.Asset(asset), "amount": n.String(), "text": m.write(asset, n)}
}

func (m market) amounts(b effects.Balances) []fields {
	list := []fields{}
	for _, asset := range sortedAssets(b) {
		list = append(list, m.amount(asset, b[asset]))
	}
	return list
}

// compare sets the real trade against another run, and returns a clause that says how it did.
func (q *inquiry) compare(o *outcome, name string, result fields) string {
	if !o.known() || !o.succeeded || !q.realized.succeeded {
		return ""
	} else if sameResult(o, q.realized) {
		return "; the real trade did the same as " + name
	}
	difference := effects.Balances{}
	var by []string
	for _, asset := range sortedAssets(o.flows, q.realized.flows) {
		difference.Add(asset, new(big.Int).Sub(q.realized.flows.Of(asset), o.flows.Of(asset)))
		if difference[asset] != nil {
			by = append(by, q.market.write(asset, difference[asset]))
		}
	}
	g, how := q.gap(o, q.realized), "worse"
	result["gap"] = g
	result["difference"] = q.market.amounts(difference)
	if g.Share < 0 {
		how = "better"
	}
	return fmt.Sprintf("; the real trade did %s %s than %s, a difference of %s", g, how, name, strings.Join(by, ", "))
}

// Trade gathers the trade's figures.
func (l *Lab) Trade() {
	q, r := l.q, l.q.report
	tx, gas := q.block.Txs[q.index], q.block.Receipts[q.index].GasUsed
	result := fields{
		"txHash":   r.TxHash,
		"from":     tx.From,
		"to":       tx.To,
		"trader":   r.Trader,
		"time":     show.Time(r.BlockTime),
		"gasUsed":  gas,
		"gasLimit": tx.Gas,
		"fee":      q.market.amount(effects.Native, q.fee(q.index)),
		"pnl":      r.PnL,
		"loss":     r.Loss,
		"culprits": r.Culprits,
		"realized": q.market.amounts(q.realized.flows),
		"swaps":    q.swaps(q.realized.swaps),
	}
	if r.Cost != nil {
		result["cost"] = r.Cost
	}
	if r.Limit != nil {
		result["limit"] = r.Limit
	}
	if q.alone.known() {
		result["expected"] = q.market.amounts(q.alone.flows)
	}
	if q.Quote != nil && q.QuoteAsset != nil {
		result["quote"] = q.market.amount(*q.QuoteAsset, q.Quote)
	} else if q.Quote != nil {
		result["quote"] = q.Quote.String()
	}
	compared := q.compare(q.alone, "alone", result)
	q.record("trade", fields{}, result, "#%d of %s in block %s %s, for %s of gas: the trader %s%s",
		q.index, show.Count(r.BlockSize, "transaction"), show.Number(r.Block), ending(q.realized.succeeded),
		q.market.write(effects.Native, q.fee(q.index)), q.market.describe(q.realized.flows), compared)
}

// place checks a place between transactions, and words it. nil is the trade's own.
func (q *inquiry) place(before *int) (int, string, error) {
	switch size := len(q.txs); {
	case before == nil:
		return q.index, fmt.Sprint("just before #", q.index), nil
	case *before < 0 || *before > size:
		return 0, "", fmt.Errorf("%w: a place in this block is from 0 to %d", ErrArgument, size)
	case *before == 0:
		return 0, "at the top of the block", nil
	case *before == size:
		return size, "at the end of the block", nil
	}
	return *before, fmt.Sprint("just before #", *before), nil
}

func (q *inquiry) checkIndex(i int) error {
	if i < 0 || i >= len(q.txs) {
		return fmt.Errorf("%w: this block's transactions are from 0 to %d", ErrArgument, len(q.txs)-1)
	}
	return nil
}

const unverified = "the replay does not reproduce this block"

// Simulate runs the trade just before a transaction of its block, or with nil in its place, and without some others.
// As in the run alone, its sender's own earlier transactions stay unless they are named.
func (l *Lab) Simulate(ctx context.Context, before *int, without []int) error {
	q := l.q
	s, err := q.simulate(ctx, before, without)
	if err != nil {
		return err
	}
	q.recordRun("simulate", fields{"before": s.at, "without": s.without}, s.outcome, s.setting)
	e := &q.report.Trail[len(q.report.Trail)-1]
	e.Text += q.compare(s.outcome, "that", e.Result)
	return nil
}

// A simulation is the trade in another order, which setting words.
type simulation struct {
	*outcome
	at      int
	without []int
	setting string
}

func (q *inquiry) simulate(ctx context.Context, before *int, without []int) (*simulation, error) {
	at, setting, err := q.place(before)
	if err != nil {
		return nil, err
	} else if at == q.index {
		setting = "in its place"
	}
	without = slices.Compact(slices.Sorted(slices.Values(without)))
	ownLater := slices.DeleteFunc(q.block.Alone(q.index), func(i int) bool { return i < at })
	order := slices.Concat(replay.UpTo(at-1), ownLater)
	for _, i := range without {
		if i == q.index || !slices.Contains(order, i) {
			const format = "%w: only a transaction that would run before the trade can be left out"
			return nil, fmt.Errorf(format, ErrArgument)
		}
	}
	order = slices.DeleteFunc(order, func(i int) bool { return i == q.index || slices.Contains(without, i) })
	order = append(order, q.index)
	if len(without) > 0 {
		setting += " and without " + indexes(without)
	}
	o := &outcome{unknown: unverified}
	if q.report.ReplayVerified {
		// The real order goes first, to show which of those after the trade end otherwise.
		outcomes, err := q.measure(ctx, replay.UpTo(max(at-1, q.index)), order)
		if err != nil {
			return nil, err
		}
		o = outcomes[1]
	}
	return &simulation{outcome: o, at: at, without: without, setting: setting}, nil
}
