package forensics

import (
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/forensics/internal/dex"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/replay"
	"github.com/reckon/reckon/internal/render/show"
)

// maxRows bounds each list in a piece of evidence.
const maxRows = 30

func firstRows[T any](rows []T) []T { return rows[:min(len(rows), maxRows)] }

func (q *inquiry) learnNames(ctx context.Context, l effects.Ledger) error {
	views := q.market.nameViews(l)
	results, err := q.block.Run(ctx, replay.Experiment{Views: views})
	if err == nil {
		q.market.learnNames(views, results[0].Before)
	}
	return err
}

func (q *inquiry) swaps(swaps []dex.Swap) []fields {
	list := []fields{}
	for _, s := range firstRows(swaps) {
		row := fields{"pool": s.Address, "protocol": s.Protocol, "in": s.In.String(), "out": s.Out.String()}
		if s.TokenIn != nil && s.TokenOut != nil {
			row["text"] = q.market.write(*s.TokenIn, s.In) + " for " + q.market.write(*s.TokenOut, s.Out)
		}
		list = append(list, row)
	}
	return list
}

// List gives the block's transactions from an index on, or with nil those around the trade.
// With inPools it keeps those that touch a pool of the trade's.
func (l *Lab) List(from *int, inPools bool) error {
	q := l.q
	var kept, sharing []int
	for i := range q.txs {
		shares := q.sharesPool(i)
		if shares && i != q.index {
			sharing = append(sharing, i)
		}
		if shares || i == q.index || !inPools {
			kept = append(kept, i)
		}
	}
	start := max(0, min(slices.Index(kept, q.index)-maxRows/2, len(kept)-maxRows))
	if from != nil {
		if err := q.checkIndex(*from); err != nil {
			return err
		}
		start, _ = slices.BinarySearch(kept, *from)
	}
	rows := []fields{}
	for _, i := range firstRows(kept[start:]) {
		tx := q.block.Txs[i]
		row := fields{"index": i, "txHash": tx.Hash, "from": tx.From, "to": tx.To, "succeeded": q.succeeded(i)}
		if swaps := q.txs[i].Swaps; len(swaps) > 0 {
			row["swaps"] = q.swaps(swaps)
		}
		rows = append(rows, row)
	}
	text := "no other touches the trade's pools"
	if len(sharing) > 0 {
		text = fmt.Sprintf("the trade's pools are touched by %s: %s",
			show.Count(len(sharing), "other"), indexes(sharing))
	}
	result := fields{"transactions": rows, "hasMore": start+len(rows) < len(kept)}
	q.record("transactions", fields{"from": from, "inPools": inPools}, result,
		"block %s has %s, and %s", show.Number(q.block.Number), show.Count(len(q.txs), "transaction"), text)
	return nil
}

// Trace gives a transaction's calls, transfers and swaps. Where it cannot be replayed, its logs serve.
func (l *Lab) Trace(ctx context.Context, index int) error {
	q := l.q
	if err := q.checkIndex(index); err != nil {
		return err
	}
	results, err := q.block.Run(ctx, replay.Experiment{Txs: replay.UpTo(index)})
	if err != nil {
		return err
	}
	tx := q.txs[index]
	receipt := q.block.Receipts[index]
	r := results[0]
	replayed := r.Unknown == "" && r.Differs(receipt) == ""
	moves := tx.Ledger
	how := ending(q.succeeded(index))
	result := fields{
		"txHash":    receipt.TxHash,
		"from":      tx.From,
		"to":        tx.To,
		"succeeded": q.succeeded(index),
		"gasUsed":   receipt.GasUsed,
		"replayed":  replayed,
	}
	if replayed {
		o := q.observe(r)
		moves = o.ledger
		result["calls"] = q.calls(r.Calls)
		if !o.succeeded {
			result["reason"] = q.reason(o)
			how = fmt.Sprintf("%s (%s)", how, q.reason(o))
		}
		how += " in " + show.Count(len(r.Calls), "call")
	} else {
		how += ", could not be replayed, and by its logs ended"
	}
	if err := q.learnNames(ctx, moves); err != nil {
		return err
	}
	transfers := []fields{}
	for _, m := range firstRows(moves) {
		row := q.market.amount(m.Asset, m.Amount)
		row["from"], row["to"] = m.From, m.To
		transfers = append(transfers, row)
	}
	result["transfers"] = transfers
	result["swaps"] = q.swaps(tx.Swaps)
	result["fee"] = q.market.amount(effects.Native, q.fee(index))
	text := fmt.Sprintf("its sender %s %s", q.market.name(tx.From), q.market.describe(moves.Net(tx.From)))
	if held := moves.Net(tx.To); len(held) > 0 && tx.To != tx.From {
		text += fmt.Sprintf(", and its callee %s %s", q.market.name(tx.To), q.market.describe(held))
	}
	q.record("trace", fields{"index": index}, result, "#%d %s with %s and %s; %s",
		index, how, show.Count(len(moves), "transfer"), show.Count(len(tx.Swaps), "swap"), text)
	return nil
}

// calls leaves out the deepest first, where there are too many.
func (q *inquiry) calls(calls []replay.Call) (list []fields) {
	for depth := 8; len(calls) > maxRows && depth > 1; depth-- {
		calls = slices.DeleteFunc(slices.Clone(calls), func(c replay.Call) bool { return c.Depth >= depth })
	}
	for _, c := range firstRows(calls) {
		row := fields{"depth": c.Depth, "from": c.From, "to": c.To}
		if len(c.Data) >= 4 {
			row["selector"] = hexutil.Encode(c.Data[:4])
		}
		if c.Value != nil {
			row["value"] = q.market.write(effects.Native, c.Value)
		}
		if reason := q.market.revertReason(c.Revert); reason != "" {
			row["reason"] = reason
		}
		if c.Undone {
			row["undone"] = true
		}
		list = append(list, row)
	}
	return list
}
