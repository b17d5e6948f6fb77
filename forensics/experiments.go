package forensics

import (
	"context"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics/internal/dex"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/replay"
	"github.com/reckon/reckon/internal/render/show"
)

// maxRemovals is how many earlier transactions are left out one by one.
const maxRemovals = 24

// measure runs the trade after each of these orders, and finds the trader's flows.
func (q *inquiry) measure(ctx context.Context, orders ...[]int) ([]*outcome, error) {
	probes := q.probes()
	var views []replay.View
	for _, p := range probes {
		views = append(views, p.views...)
	}
	experiments := make([]replay.Experiment, len(orders))
	for i, order := range orders {
		experiments[i] = replay.Experiment{Txs: order, Views: views}
	}
	results, err := q.block.Run(ctx, experiments...)
	if err != nil {
		return nil, err
	}
	outcomes := make([]*outcome, len(results))
	for i, r := range results {
		o := q.observe(r)
		o.flows = o.ledger.Net(q.report.Trader...)
		outcomes[i] = o
		start := 0
		for _, p := range probes {
			end := start + len(p.views)
			before, hasBefore := firstWords(r.Before[start:end])
			after, hasAfter := firstWords(r.After[start:end])
			if hasBefore && hasAfter {
				p.learn(o, before, after)
			}
			start = end
		}
	}
	return outcomes, nil
}

func sortedAssets(balances ...effects.Balances) (assets []common.Address) {
	for _, b := range balances {
		assets = slices.AppendSeq(assets, maps.Keys(b))
	}
	slices.SortFunc(assets, common.Address.Cmp)
	return slices.Compact(assets)
}

// recordRun adds an experiment to the trail.
func (q *inquiry) recordRun(step string, inputs fields, o *outcome, setting string) {
	if !o.known() {
		result := fields{"known": false, "reason": q.market.outside(o.unknown)}
		o.ref = q.record(step, inputs, result, "%s, %s", setting, q.describeRun(o))
		return
	}
	flows, pools := fields{}, []fields{}
	for asset, amount := range o.flows {
		flows[show.Asset(asset)] = amount.String()
	}
	for _, s := range o.swaps {
		pools = append(pools, fields{"address": s.Address, "in": s.In.String(), "out": s.Out.String()})
	}
	result := fields{"known": true, "succeeded": o.succeeded, "gasUsed": o.run.GasUsed, "flows": flows, "pools": pools}
	if !o.succeeded {
		result["reason"] = q.reason(o)
	}
	if len(o.flipped) > 0 {
		result["flipped"] = o.flipped
	}
	o.ref = q.record(step, inputs, result, "%s, %s", setting, q.describeRun(o))
}

func (q *inquiry) describeRun(o *outcome) string {
	if !o.known() {
		return "the result is unknown: " + q.market.outside(o.unknown)
	}
	text := "the trader " + q.market.describe(o.flows)
	if !o.succeeded {
		text = "it fails: " + q.reason(o)
	}
	if len(o.flipped) > 0 {
		text += "; " + indexes(o.flipped) + " then ends otherwise too"
	}
	return text
}

func (q *inquiry) runAlone(ctx context.Context) error {
	if !q.report.ReplayVerified {
		return nil
	}
	own := q.block.Alone(q.index)
	outcomes, err := q.measure(ctx, replay.UpTo(q.index), own)
	if err != nil {
		return err
	}
	q.realized, q.alone = outcomes[0], outcomes[1]
	q.recordRun("in-place", fields{"trader": q.report.Trader}, q.realized, "in its place")
	q.recordRun("alone", fields{"kept": own[:len(own)-1]}, q.alone, "alone at the top of the block")
	return nil
}

func sameResult(a, b *outcome) bool {
	sameAmount := func(x, y *big.Int) bool { return x.Cmp(y) == 0 }
	return a.succeeded == b.succeeded && maps.EqualFunc(a.flows, b.flows, sameAmount)
}

// removeWriters runs the trade without each earlier transaction that wrote what it read, and without all.
func (q *inquiry) removeWriters(ctx context.Context) error {
	fronts, _ := q.legIndexes()
	if !q.report.ReplayVerified || (q.alone.known() && sameResult(q.alone, q.realized) && len(fronts) == 0) {
		return nil
	}
	own := q.block.Alone(q.index)
	writers := q.block.Writers(q.index, q.alone.run)
	writers = slices.DeleteFunc(writers, func(i int) bool { return slices.Contains(own, i) })
	// Those that traded in its pools are the likeliest, and must not be crowded out.
	var sharing, others []int
	for _, i := range writers {
		if q.sharesPool(i) {
			sharing = append(sharing, i)
		} else {
			others = append(others, i)
		}
	}
	tried := slices.Sorted(slices.Values(slices.Concat(sharing, others)[:min(len(writers), maxRemovals)]))
	slices.Sort(writers)
	text := "no earlier transaction wrote what it read"
	if len(writers) > 0 {
		text = fmt.Sprintf("%s wrote what it read: %s",
			show.Count(len(writers), "earlier transaction"), indexes(writers))
	}
	q.record("writers", fields{}, fields{"writers": writers, "tried": tried}, "%s", text)

	var sets [][]int
	for _, i := range tried {
		sets = append(sets, []int{i})
	}
	for _, set := range [][]int{fronts, writers} {
		if len(set) > 0 && !slices.ContainsFunc(sets, func(s []int) bool { return slices.Equal(s, set) }) {
			sets = append(sets, set)
		}
	}
	orders := make([][]int, len(sets))
	for i, set := range sets {
		orders[i] = replay.UpTo(q.index, set...)
	}
	outcomes, err := q.measure(ctx, orders...)
	if err != nil {
		return err
	}
	var idle []int
	for i, o := range outcomes {
		q.removals = append(q.removals, removal{sets[i], o})
		if len(sets[i]) == 1 && o.known() && sameResult(o, q.realized) {
			idle = append(idle, sets[i][0])
		} else {
			q.recordRun("without", fields{"removed": sets[i]}, o, "without "+indexes(sets[i]))
		}
	}
	if len(idle) > 0 {
		same := q.record("without", fields{"removedInTurn": idle}, fields{"known": true, "changed": false},
			"leaving out any one of %s changes nothing", indexes(idle))
		for _, r := range q.removals {
			if r.ref == (ref{}) {
				r.ref = same
			}
		}
	}
	return nil
}

// sharesPool reports whether a transaction touches a pool that the trade does, in place or alone.
func (q *inquiry) sharesPool(i int) bool {
	swaps := q.realized.swaps
	if q.alone != nil {
		swaps = slices.Concat(swaps, q.alone.swaps)
	}
	return slices.ContainsFunc(swaps, func(s dex.Swap) bool {
		return slices.ContainsFunc(q.txs[i].Logs, func(l chains.Log) bool { return l.Address == s.Address })
	})
}

func (q *inquiry) without(txs ...int) *outcome {
	for _, r := range q.removals {
		if slices.Equal(r.txs, txs) {
			return r.outcome
		}
	}
	return nil
}

func indexes(txs []int) string {
	const most = 6
	var words []string
	for _, i := range txs[:min(len(txs), most)] {
		words = append(words, fmt.Sprint("#", i))
	}
	if len(txs) > most {
		words = append(words, fmt.Sprintf("and %d more", len(txs)-most))
	}
	return strings.Join(words, ", ")
}
