package forensics

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics/internal/dex"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/replay"
	"github.com/reckon/reckon/internal/evm/wrapper"
	"github.com/reckon/reckon/internal/render/show"
)

// The default thresholds. A gap above alwaysUSD is significant at any share.
const (
	DefaultMinGap = 0.05
	DefaultMinUSD = 10
	alwaysUSD     = 500
)

// maxBundle is how far ahead a searcher's other legs are replayed, to find their bribes.
// One that is further off is in no bundle with this one, and would cost most of the block's state.
const maxBundle = 16

// Options tune an investigation.
type Options struct {
	// Trader, if not zero, is whose balances to measure. Wallet is who a relayed trade was made for.
	Trader, Wallet common.Address
	// Quote is what the trade was expected to return, of QuoteAsset or with nil of its main output.
	Quote      *big.Int
	QuoteAsset *common.Address
	// A gap is significant above both MinGap, a share, and MinUSD.
	MinGap, MinUSD float64
	// EtherUSD, if not zero, replaces the price that the chain's pools give, where the chain's coin is ether.
	EtherUSD float64
	// DollarTokens are worth a dollar each, like the chain's well-known stablecoins.
	DollarTokens []common.Address
	// OnStep, if not nil, is given each piece of evidence as it is made.
	OnStep func(Evidence)
	// Agents are the operator's wallets. One that trades in the transaction is preferred to any other.
	Agents []common.Address
	Look   Look
}

// A ref cites a piece of evidence, and can only be had by adding one to the trail.
type ref struct{ id string }

func cite(text string, first ref, more ...ref) Finding {
	f := Finding{text: text}
	for _, r := range append([]ref{first}, more...) {
		if r.id != "" && !slices.Contains(f.cites, r.id) {
			f.cites = append(f.cites, r.id)
		}
	}
	return f
}

type fields = map[string]any

// An outcome is what one run of the trade came to.
type outcome struct {
	run *replay.Run // nil if it is only read from the receipt
	// unknown says why the run shows nothing.
	unknown string
	// unsupported is set if that is code which reckon cannot run, and not state which the endpoint lacks.
	unsupported bool
	// flipped lists the other transactions whose outcomes differ from the block's.
	flipped   []int
	succeeded bool
	// Of a bundle, these are the wallet's own operations' part.
	logs   []chains.Log
	calls  []replay.Call
	ledger effects.Ledger
	// swaps are totalled by pool and direction. hops are one by one, less those that a token made for itself.
	swaps, hops []dex.Swap
	sellsTax    bool
	// operations and fills are the wallet's. othersFills counts the rest of a batch.
	operations, fills []*wrapper.Action
	othersFills       int
	flows             effects.Balances
	// held has, from just before the trade, a balance of each token that only a rebase can have changed.
	held effects.Balances
	ref  ref
}

func (o *outcome) known() bool { return o != nil && o.unknown == "" }

// A removal is the trade in its place, without some earlier transactions.
type removal struct {
	txs []int
	*outcome
}

// An inquiry is the working state of one investigation.
type inquiry struct {
	Options
	report *Report
	block  *replay.Block
	index  int
	txs    []dex.Tx
	market market

	loaded, replayed, patterns, previous, priced ref

	// chosen is set if the operator said whose trade it is.
	chosen bool

	realized, alone *outcome
	// lifted is a reverted trade without its slippage limit, and missed the share by which it fell short of that.
	lifted     *outcome
	missed     float64
	straddle   *straddle
	attack     attack
	removals   []removal
	sandwiches []dex.Sandwich
	jit        [][2]int
	// legs holds the replays of sandwich legs, which show their coinbase payments.
	legs map[int]*replay.Run
	// shortfalls has what each cause that holds was measured to cost.
	shortfalls map[Cause]Gap
	parent     *parentQuery
	// movedBefore is set if the previous block moved a pool's rate against the trader.
	movedBefore bool
}

// Investigate explains a transaction of a block.
// It fails only if the endpoint gives no answer, or on a fault of its own.
func Investigate(
	ctx context.Context, block *replay.Block, chainID uint64, index int, options Options,
) (*Report, error) {
	return newInquiry(block, chainID, index, options).run(ctx)
}

func newInquiry(block *replay.Block, chainID uint64, index int, options Options) *inquiry {
	return &inquiry{
		Options:    options,
		block:      block,
		index:      index,
		market:     newMarket(chainID),
		shortfalls: map[Cause]Gap{},
		report: &Report{
			Version:   1,
			TxHash:    block.Txs[index].Hash,
			ChainID:   chainID,
			Block:     block.Number,
			Index:     index,
			BlockSize: len(block.Txs),
			BlockTime: block.Time(),
		},
	}
}

func (q *inquiry) run(ctx context.Context) (report *Report, err error) {
	// Anyone can put logs in a block, so a fault in reading them must cost one report, and not the process.
	defer func() {
		if cause := recover(); cause != nil {
			report = nil
			err = fmt.Errorf("reckon failed while investigating %s: %v", show.Short(q.report.TxHash), cause)
		}
	}()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	q.load()
	q.parent = q.askParent(ctx, q.realized.swaps)
	steps := []func(context.Context) error{
		q.replay, q.price, q.runAlone, q.removeWriters, q.liftLimit, q.lookBack, q.findStraddle,
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	q.conclude()
	if err := q.look(ctx); err != nil {
		return nil, err
	}
	return q.report, nil
}

func (q *inquiry) record(step string, inputs, result fields, format string, args ...any) ref {
	e := Evidence{
		ID:     fmt.Sprint("E", len(q.report.Trail)+1),
		Step:   step,
		Text:   fmt.Sprintf(format, args...),
		Inputs: inputs,
		Result: result,
	}
	q.report.Trail = append(q.report.Trail, e)
	if q.OnStep != nil {
		q.OnStep(e)
	}
	return ref{e.ID}
}

// load reads the whole block's logs, which need no state.
func (q *inquiry) load() {
	for i, tx := range q.block.Txs {
		t := dex.Tx{From: tx.From, Logs: q.block.Receipts[i].Logs}
		if tx.To != nil {
			t.To = *tx.To
		}
		t.Swaps = dex.Total(dex.Swaps(t.Logs))
		t.Ledger = q.market.ledger(t.Logs, []replay.Call{q.ownCall(i)})
		q.txs = append(q.txs, t)
	}
	q.chooseWallet()
	calls := []replay.Call{q.ownCall(q.index)}
	q.realized = q.read(&outcome{succeeded: q.succeeded(q.index)}, q.txs[q.index].Logs, calls)
	q.txs[q.index].Swaps = q.realized.swaps
	own, receipt := q.txs[q.index], q.block.Receipts[q.index]
	result := fields{
		"block":     q.block.Number,
		"index":     q.index,
		"from":      own.From,
		"to":        own.To,
		"succeeded": q.realized.succeeded,
		"gasUsed":   receipt.GasUsed,
		"swaps":     len(own.Swaps),
	}
	q.loaded = q.record("load", fields{"txHash": q.report.TxHash}, result, "it %s at index %d of block %s, with %s",
		ending(q.realized.succeeded), q.index, show.Number(q.block.Number), show.Count(len(own.Swaps), "swap"))

	q.sandwiches = dex.Sandwiches(q.txs, q.index, q.market.chain)
	q.jit = dex.JIT(q.txs, q.index)
	q.attack = q.findAttack()
	found, text := []fields{}, "no linked trades and no passing liquidity surround it"
	for _, s := range slices.Backward(q.sandwiches) {
		found = append(found, fields{
			"pool": s.Buy.Address, "front": s.Front, "back": s.Backs[0], "link": s.Link,
			"frontIn": s.Buy.In.String(), "backOut": s.Sell.Out.String(),
		})
		text = fmt.Sprintf("#%d trades the same way in pool %s before it, and %s the other way after it; %s",
			s.Front, q.market.name(s.Buy.Address), indexes(s.Backs), s.Link)
	}
	if len(q.jit) > 0 && len(found) == 0 {
		text = fmt.Sprintf("#%d adds liquidity to its pool before it, and #%d takes that out after it",
			q.jit[0][0], q.jit[0][1])
	}
	patterns := fields{"sandwiches": found, "jit": q.jit}
	q.patterns = q.record("neighbours", fields{"transactions": len(q.txs)}, patterns, "%s", text)
}

// ownCall is the one call that is known without a replay.
func (q *inquiry) ownCall(i int) replay.Call {
	tx := q.block.Txs[i]
	to := cmp.Or(tx.To, &nobody)
	return replay.Call{From: tx.From, To: *to, Value: tx.Value, Data: tx.Input, Undone: !q.succeeded(i)}
}

func (q *inquiry) succeeded(i int) bool {
	status := q.block.Receipts[i].Status
	return status == nil || *status == 1
}

func ending(succeeded bool) string {
	if succeeded {
		return "succeeded"
	}
	return "reverted"
}

func (q *inquiry) legIndexes() (fronts, all []int) {
	for _, s := range q.sandwiches {
		fronts = sorted(fronts, []int{s.Front})
		all = sorted(all, s.Legs())
	}
	if q.hasFrontHere() {
		fronts = append(fronts, q.straddle.leg)
	}
	return fronts, all
}

// replay verifies the unchanged order. What later steps will need is run beside it, to share round trips.
func (q *inquiry) replay(ctx context.Context) error {
	_, legs := q.legIndexes()
	for _, leg := range q.attack.legs {
		if leg <= q.index+maxBundle {
			legs = sorted(legs, []int{leg})
		}
	}
	views := append(q.market.nameViews(q.realized.ledger), q.priceViews()...)
	beside := []replay.Experiment{{Txs: q.block.Alone(q.index)}, {Views: views}}
	for _, leg := range legs {
		beside = append(beside, replay.Experiment{Txs: replay.UpTo(leg)})
	}
	results, mismatch, err := q.block.Verify(ctx, q.index, beside...)
	if err != nil {
		return err
	}
	inputs := fields{
		"transactions":    q.index + 1,
		"replayed":        q.block.Replayed(q.index),
		"stateAfterBlock": max(q.block.Number, 1) - 1,
	}
	q.report.ReplayVerified = mismatch == ""
	if !q.report.ReplayVerified {
		mismatch = q.market.outside(mismatch)
		q.replayed = q.record("replay", inputs, fields{"verified": false, "reason": mismatch},
			"it was not replayed (%s); %s", mismatch, replayAdvice(results[0]))
		q.report.Trader = q.findTrader(q.realized)
		q.realized.flows = q.realized.ledger.Net(q.report.Trader...)
		q.realized.ref = q.loaded
		return nil
	}
	result := fields{"verified": true, "gasUsed": results[0].GasUsed, "logs": len(results[0].Logs)}
	compared := "status, gas and logs"
	if skipped := results[0].NotCompared(); skipped != "" {
		result["notCompared"] = skipped
		compared = "status and logs; " + skipped
	}
	q.replayed = q.record("replay", inputs, result, "replaying the block up to it gives the receipt's %s", compared)
	q.legs = map[int]*replay.Run{}
	for i, leg := range legs {
		if r := results[3+i]; r.Unknown == "" && r.Differs(q.block.Receipts[leg]) == "" {
			q.legs[leg] = r.Run
		}
	}
	q.realized = q.observe(results[0])
	q.alone = q.observe(results[1])
	// A trade that did nothing shows who its trader is only where it works.
	if (len(q.realized.ledger) == 0 || !q.realized.succeeded) && q.alone.known() {
		q.report.Trader = q.findTrader(q.alone)
	} else {
		q.report.Trader = q.findTrader(q.realized)
	}
	return nil
}

func replayAdvice(r replay.Result) string {
	switch {
	case r.Unsupported:
		return "no other endpoint would change that"
	case r.Unknown != "":
		return "an archive endpoint would allow a replay"
	}
	return "either this chain has a rule that reckon does not know, or the endpoint served the wrong state"
}

func (q *inquiry) observe(r replay.Result) *outcome {
	o := &outcome{
		run:         r.Run,
		unknown:     r.Unknown,
		unsupported: r.Unsupported,
		flipped:     r.Flipped,
		succeeded:   r.Succeeded,
		held:        effects.Balances{},
	}
	return q.read(o, r.Logs, r.Calls)
}
