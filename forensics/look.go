package forensics

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/render/show"
)

// look adds what the options ask for beyond the verdict. It leaves the trail as it is.
func (q *inquiry) look(ctx context.Context) error {
	if q.Look.Calls && q.report.ReplayVerified {
		q.report.Calls = q.callTree()
	}
	if q.Look.Parties {
		q.report.Parties = q.parties()
	}
	if q.Look.At == nil && len(q.Look.Without) == 0 {
		return nil
	}
	s, err := q.simulate(ctx, q.Look.At, q.Look.Without)
	if err != nil {
		return err
	}
	w := &WhatIf{Without: s.without, At: s.at}
	w.Text = s.setting + ", " + q.describeRun(s.outcome) + q.compare(s.outcome, "that", fields{})
	if s.known() {
		w.Succeeded = &s.succeeded
	}
	for _, asset := range sortedAssets(s.flows) {
		if s.known() {
			w.Flows = append(w.Flows, Amount{show.Asset(asset), s.flows[asset].String()})
		}
	}
	q.report.WhatIf = w
	return nil
}

func (q *inquiry) callTree() (tree []Call) {
	m, calls := q.market, q.realized.calls
	var path []int
	if !q.realized.succeeded {
		path = failingPath(calls)
	}
	for i, c := range calls {
		text, known := abi.Known().Call(c.Data, m.name)
		switch {
		case known:
		case len(c.Data) >= 4:
			text = hexutil.Encode(c.Data[:4])
		default:
			text = ""
		}
		call := Call{Depth: c.Depth - calls[0].Depth, From: c.From, To: c.To, Delegated: c.Delegated}
		call.Value = decimal(c.Value)
		call.Text = m.symbol(c.To)
		if text != "" {
			call.Text += "." + text
		}
		if c.Value != nil {
			call.Text += " with " + m.write(effects.Native, c.Value)
		}
		if c.Failure != "" {
			call.Failure = cmp.Or(m.revertReason(c.Revert), c.Failure)
		}
		call.Fatal = slices.Contains(path, i)
		tree = append(tree, call)
	}
	return tree
}

// parties is every account's net change over the whole transaction, with its gas.
func (q *inquiry) parties() (parties []Party) {
	m, tx := q.market, q.txs[q.index]
	moves := tx.Ledger
	if run := q.realized.run; run != nil {
		moves = m.ledger(run.Logs, run.Calls)
	}
	tip := q.tip(q.index, q.block.Receipts[q.index].GasUsed)
	moves = append(slices.Clone(moves),
		effects.Payment(tx.From, q.block.Coinbase, tip),
		effects.Payment(tx.From, nobody, new(big.Int).Sub(q.fee(q.index), tip)),
	)
	accounts := slices.Clone(q.report.Trader)
	for _, move := range moves {
		accounts = append(accounts, move.From, move.To)
	}
	for _, account := range distinct(accounts) {
		net := moves.Net(account)
		if len(net) == 0 {
			continue
		}
		p := Party{Address: account, Role: q.partyRole(account), Text: m.describe(net)}
		for _, asset := range sortedAssets(net) {
			p.Flows = append(p.Flows, Amount{show.Asset(asset), net[asset].String()})
		}
		p.Paid = q.paidBy(account, moves)
		parties = append(parties, p)
	}
	return parties
}

// paidBy totals an account's transfers by recipient and asset.
func (q *inquiry) paidBy(account common.Address, moves effects.Ledger) (paid []Payment) {
	var totals effects.Ledger
	for _, move := range moves {
		if move.From != account || move.To == account || move.Amount.Sign() == 0 {
			continue
		}
		i := slices.IndexFunc(totals, func(t effects.Effect) bool { return t.To == move.To && t.Asset == move.Asset })
		if i < 0 {
			totals = append(totals, move)
		} else {
			totals[i].Amount = new(big.Int).Add(totals[i].Amount, move.Amount)
		}
	}
	for _, t := range totals {
		to := q.market.name(t.To)
		if role := q.partyRole(t.To); role == "builder" || role == "supply" {
			to = "the " + role
		}
		text := fmt.Sprintf("%s to %s", q.market.write(t.Asset, t.Amount), to)
		paid = append(paid, Payment{To: t.To, Asset: show.Asset(t.Asset), Amount: t.Amount.String(), Text: text})
	}
	return paid
}

func (q *inquiry) partyRole(a common.Address) string {
	tx, cost := q.txs[q.index], cmp.Or(q.report.Cost, &Cost{})
	switch {
	case q.isTrader(a):
		return "trader"
	case a == nobody:
		return "supply"
	case a == q.block.Coinbase:
		return "builder"
	case a == tx.From:
		return "sender"
	case slices.ContainsFunc(q.report.Pools, func(p Pool) bool { return p.Address == a }):
		return "pool"
	case q.isVenue(q.realized, a):
		return "token"
	case slices.Contains(cost.RouterFeeTo, a):
		return "fee"
	}
	return "other"
}
