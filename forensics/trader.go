package forensics

import (
	"bytes"
	"cmp"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics/internal/dex"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/replay"
	"github.com/reckon/reckon/internal/evm/wrapper"
)

// This file decides whose trade a transaction is, and which part of it is theirs.

var nobody common.Address

// noState answers nothing: operations and fills are known from their events.
type noState struct{}

func (noState) View(common.Address, []byte) ([]byte, bool)       { return nil, false }
func (noState) ViewBefore(common.Address, []byte) ([]byte, bool) { return nil, false }
func (noState) ViewAfter(common.Address, []byte) ([]byte, bool)  { return nil, false }
func (noState) HasCode(common.Address) (has, known bool)         { return false, false }
func (noState) IsDelegated(common.Address) bool                  { return false }
func (noState) Reverts(common.Address, []byte) bool              { return false }

// carried lists the user operations and the fills in one run of the transaction.
func (q *inquiry) carried(logs []chains.Log) (actions []*wrapper.Action) {
	if len(logs) == 0 {
		return nil
	}
	receipt := *q.block.Receipts[q.index]
	receipt.Logs = logs
	receipt.Status = new(uint64(1))
	env := wrapper.Env{ChainID: q.report.ChainID, Agents: q.named(), State: noState{}}
	for a := range wrapper.Unwrap(env, &q.block.Txs[q.index].Tx, &receipt).Root.All() {
		if a.Fill != nil || a.Fee != nil {
			actions = append(actions, a)
		}
	}
	return actions
}

// named lists the accounts that the operator asked about, the likeliest first.
func (q *inquiry) named() []common.Address {
	if q.Trader != nobody {
		return []common.Address{q.Trader}
	}
	return q.Agents
}

// ownerOf takes an order that a contract holds for its placer to be its receiver's.
func ownerOf(a *wrapper.Action) common.Address {
	if a.Prepaid {
		return cmp.Or(a.Fill.Receiver, a.Actor)
	}
	return a.Actor
}

// chooseWallet lists those who trade in the transaction, and settles whose trade is investigated.
func (q *inquiry) chooseWallet() {
	tx := q.txs[q.index]
	// idle are the wallets whose operations did something else.
	var traders, makers, idle []common.Address
	for _, a := range q.carried(tx.Logs) {
		owner := ownerOf(a)
		switch {
		case a.Fill != nil:
			// A sender who takes a maker's order with its own assets is trading too.
			if a.Via != "cow" && a.Via != "uniswapx" && q.senderPays() {
				traders = append(traders, tx.From)
			}
			makers = append(makers, owner)
			traders = append(traders, owner)
		case a.Outcome == wrapper.Succeeded && len(dex.Swaps(logsOf(a))) == 0:
			idle = append(idle, owner)
		default:
			traders = append(traders, owner)
		}
	}
	traders = distinct(append(traders, idle...))
	if len(traders) > 1 {
		q.report.Traders = traders
	}
	for _, account := range q.named() {
		pays := account != tx.From && tx.Ledger.Net(account).Has(-1)
		isSender := account == tx.From && (len(traders) == 0 || q.senderPays())
		if slices.Contains(traders, account) || account == q.Wallet || isSender || pays {
			q.Wallet = account
			q.chosen = true
			return
		}
	}
	mayReplaceWallet := q.Wallet == nobody || slices.Contains(makers, q.Wallet) || slices.Contains(idle, q.Wallet)
	if len(traders) > 0 && mayReplaceWallet {
		q.Wallet = traders[0]
	}
}

func (q *inquiry) senderPays() bool {
	tx := q.txs[q.index]
	net := tx.Ledger.Net(tx.From)
	// Bots use a few wei of a call's value as an argument.
	return net.Has(-1) && (len(net) > 1 || net[effects.Native] == nil)
}

func distinct(accounts []common.Address) (list []common.Address) {
	for _, account := range accounts {
		if !slices.Contains(list, account) {
			list = append(list, account)
		}
	}
	return list
}

func logsOf(a *wrapper.Action) (logs []chains.Log) {
	for _, l := range a.Logs {
		logs = append(logs, l.Log)
	}
	return logs
}

// read fills in an outcome from a run's logs and calls. Of a bundle it keeps the wallet's own operations.
func (q *inquiry) read(o *outcome, logs []chains.Log, calls []replay.Call) *outcome {
	for _, a := range q.carried(logs) {
		switch {
		case a.Fill != nil && ownerOf(a) == q.Wallet:
			o.fills = append(o.fills, a)
		case a.Fill != nil:
			o.othersFills++
		case a.Actor == q.Wallet:
			o.operations = append(o.operations, a)
		}
	}
	if len(o.operations) > 0 {
		logs = nil
		for _, a := range o.operations {
			logs = append(logs, logsOf(a)...)
		}
		calls = callsOf(o.operations[0], calls)
		o.succeeded = o.failedOperation() == nil
	}
	o.logs = logs
	o.calls = calls
	o.ledger = q.market.ledger(logs, calls)
	for _, a := range o.fills {
		fill := a.Fill
		paysEther := fill.BoughtAmount != nil && fill.Bought == effects.Native
		if paysEther && o.run == nil && !q.market.chain.LogsTransfersAt(q.block.Time()) {
			o.ledger = append(o.ledger, effects.Payment(a.Carrier, fill.Receiver, fill.BoughtAmount))
		}
	}
	swaps := dex.Swaps(logs)
	o.swaps = dex.Total(swaps)
	o.hops = slices.DeleteFunc(slices.Clone(swaps), dex.Swap.IsTokensOwn)
	o.sellsTax = len(o.hops) < len(swaps)
	return o
}

// failedOperation is nil unless one of the wallet's operations failed, and no other swapped.
func (o *outcome) failedOperation() (failed *wrapper.Action) {
	for _, a := range o.operations {
		if a.Outcome == wrapper.Failed {
			failed = cmp.Or(failed, a)
		} else if len(dex.Swaps(logsOf(a))) > 0 {
			return nil
		}
	}
	return failed
}

// callsOf keeps what the EntryPoint had a wallet do, less the wallet's payment for gas.
func callsOf(operation *wrapper.Action, calls []replay.Call) (own []replay.Call) {
	const outside = -1
	depth := outside
	for _, c := range calls {
		if c.Depth <= depth {
			depth = outside
		}
		if depth == outside && c.From == operation.Carrier && c.To == operation.Actor {
			depth = c.Depth
		}
		if depth != outside && c.To != operation.Carrier {
			own = append(own, c)
		}
	}
	return own
}

// isVenue reports whether an account is a pool, a token or the block's builder, and so no trader.
func (q *inquiry) isVenue(o *outcome, a common.Address) bool {
	isToken := slices.ContainsFunc(o.ledger, func(m effects.Effect) bool { return m.Asset == a })
	return a == nobody || a == q.block.Coinbase || o.swapsIn(a) || isToken
}

func (o *outcome) swapsIn(pool common.Address) bool {
	return slices.ContainsFunc(o.swaps, func(s dex.Swap) bool { return s.Address == pool })
}

// findTrader is the sender or the wallet, with a bot's own contract, or the account that it had the output sent to.
func (q *inquiry) findTrader(o *outcome) []common.Address {
	if q.Trader != nobody {
		return []common.Address{q.Trader}
	}
	tx := q.txs[q.index]
	trader := []common.Address{cmp.Or(q.Wallet, tx.From)}
	if len(o.fills) > 0 {
		for _, a := range o.fills {
			trader = append(trader, cmp.Or(a.Fill.Receiver, trader[0]))
		}
		return distinct(trader)
	}
	asset, profit, isCycle := q.cycle(o)
	calleeMoves := len(o.ledger.Net(tx.To)) > 0
	if trader[0] == tx.From && !q.isVenue(o, tx.To) && (q.calleeIsOwn(o) || (isCycle && calleeMoves)) {
		trader = distinct(append(trader, tx.To))
	}
	net := q.material(o, o.ledger.Net(trader...))
	if len(o.hops) == 0 || net.Has(1) || q.nfts(o, trader).got > 0 || q.etherUnseen(o, trader) {
		return trader
	}
	isOther := func(a common.Address) bool { return q.isVenue(o, a) || slices.Contains(trader, a) }
	if isCycle {
		// A lender's fee is too small to pass for the profit.
		if who, gained := q.gainer(o, asset, isOther); profit.Sign() > 0 && dex.Float(gained) >= dex.Float(profit)/4 {
			return append(trader, who)
		}
		return trader
	}
	if payer := q.payer(o); payer != nobody && !net.Has(-1) {
		trader = []common.Address{payer}
		if o.ledger.Net(payer).Has(1) || q.etherUnseen(o, trader) {
			return trader
		}
	}
	if out := o.hops[len(o.hops)-1].TokenOut; out != nil && !q.isVenue(o, tx.To) {
		if who, gained := q.gainer(o, *out, isOther); gained.Sign() > 0 {
			return append(trader, who)
		}
	}
	return trader
}

// calleeIsOwn tells a bot's contract, which is where its tokens are, from a router, which keeps nothing but a fee.
func (q *inquiry) calleeIsOwn(o *outcome) bool {
	tx := q.txs[q.index]
	holdsTokens := func(b effects.Balances) bool { return len(b) > 1 || (len(b) == 1 && b[effects.Native] == nil) }
	sender, callee := o.ledger.Net(tx.From), o.ledger.Net(tx.To)
	paysIn := sender.Of(effects.Native).Sign() < 0 && !callee.Has(-1) && len(o.swaps) == 0
	hasAll := holdsTokens(callee) || callee.Has(-1) || (len(callee) > 0 && len(sender) == 0)
	keepsAll := !holdsTokens(sender) && !paysIn && hasAll
	paysAll := callee.Has(-1) && !sender.Has(-1)
	return keepsAll || paysAll
}

// gainer is who gained most of an asset, or failing that of the coin that it wraps.
func (q *inquiry) gainer(o *outcome, asset common.Address, skip func(common.Address) bool) (common.Address, *big.Int) {
	who, gained := o.ledger.Gainer(asset, skip)
	if gained.Sign() == 0 && q.market.isWrapped(asset) {
		return o.ledger.Gainer(effects.Native, skip)
	}
	return who, gained
}

// payer is the first account that was left with less of a token that went into the swaps.
func (q *inquiry) payer(o *outcome) common.Address {
	for _, m := range o.ledger {
		isInput := slices.ContainsFunc(o.hops, func(s dex.Swap) bool { return s.Takes(m.Asset) })
		// A pool of an unknown make also pays and is paid, but it logs.
		logs := slices.ContainsFunc(o.logs, func(l chains.Log) bool { return l.Address == m.From })
		if !isInput || logs || q.isVenue(o, m.From) {
			continue
		}
		if q.market.folded(o.ledger.Net(m.From)).Of(q.market.fold(m.Asset)).Sign() < 0 {
			return m.From
		}
	}
	return nobody
}

// etherUnseen reports whether the trader may have been paid ether that only a replay would show.
func (q *inquiry) etherUnseen(o *outcome, trader []common.Address) bool {
	net := q.market.folded(o.ledger.Net(trader...))
	soldAToken := slices.ContainsFunc(sortedAssets(net), func(a common.Address) bool { return a != effects.Native })
	if o.run != nil || net.Has(1) || !soldAToken {
		return false
	}
	unwraps := slices.ContainsFunc(o.ledger, func(m effects.Effect) bool {
		payment, ok := effects.CoinFor(m, q.market.chain.Wrapped)
		return ok && payment.From == q.market.chain.Wrapped
	})
	return unwraps || len(o.fills) > 0 || slices.ContainsFunc(o.logs, effects.MaySwapEther) ||
		slices.ContainsFunc(o.logs, namesEther)
}

// etherWord is the address by which routers and their events name ether.
var etherWord = common.BytesToHash(effects.NativePlaceholder[:])

func namesEther(l chains.Log) bool {
	return slices.Contains(l.Topics, etherWord) || bytes.Contains(l.Data, etherWord[:])
}

// cycle is the profit of an arbitrage. A solver's swaps may close one, which is none of its customer's doing.
func (q *inquiry) cycle(o *outcome) (asset common.Address, profit *big.Int, closed bool) {
	if len(o.fills) > 0 {
		return nobody, nil, false
	}
	return dex.Cycle(o.swaps, q.market.chain)
}

func (q *inquiry) isTrader(a common.Address) bool { return slices.Contains(q.report.Trader, a) }
