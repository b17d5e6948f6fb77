package reconcile

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/wrapper"
)

// This file picks, from a transaction's effects, those that concern the agent.

// deeds are all that an action did to the agent's wallets.
type deeds struct {
	// steps are the action's, or nil if the agent only stood by.
	steps []*step
	// holders are the accounts whose assets the steps spend. wallets also has those that gave the order.
	holders, wallets accounts
	wrapped          common.Address
	// fills are those of the agent's signed orders.
	fills []*wrapper.Fill

	list []effects.Effect
	// aside are those elsewhere in the transaction, such as a paymaster's charge, or the permit for an order.
	aside []effects.Effect
	// proceeds are the payments that count towards an expected amount.
	proceeds []effects.Effect
	// These are set if ether may have come without a log: some of what was sent, or a pool's for a token.
	mayBeRefunded, mayBePaidEther bool
}

type accounts []common.Address

func (s accounts) has(a common.Address) bool { return slices.Contains(s, a) }

func (s accounts) with(a common.Address) accounts {
	if s.has(a) {
		return s
	}
	return append(s, a)
}

func (d *deeds) isOutgoing(e effects.Effect) bool {
	return e.Kind == effects.Transfer && d.holders.has(e.From) && !d.holders.has(e.To)
}

func (d *deeds) isIncoming(e effects.Effect) bool {
	return e.Kind == effects.Transfer && d.holders.has(e.To) && !d.holders.has(e.From)
}

// deedsOf lists what the agent's action did.
func (j *judgement) deedsOf(a activity) *deeds {
	d := &deeds{steps: a.steps}
	var tops []*wrapper.Action
	for _, s := range a.steps {
		d.addAccounts(s)
		if !slices.Contains(tops, s.top) {
			tops = append(tops, s.top)
		}
	}
	inside, outside := j.splitLogs(tops, d.wallets)
	d.wrapped = j.wrappedCoin(inside)

	d.list = j.delegationsOf(d.wallets)
	all := d.read(inside, slices.Concat(valuesToWrappers(a.steps), a.unloggedPayments(), j.endowment(a.steps)))
	d.list = append(d.list, j.withoutBookkeeping(filter(all, d.concerns))...)
	d.addFills(tops)
	if !a.nativeLogged && d.fills == nil {
		d.inferEther(all)
		d.mayBeRefunded = d.wasPartlyWrapped(all)
		d.mayBePaidEther = slices.ContainsFunc(inside, effects.MaySwapEther) ||
			slices.ContainsFunc(a.steps, (*step).boughtUnseen)
	}
	d.findProceeds(all, j.policy.Agents)
	d.list = append(d.list, j.callsOf(a.steps)...)
	d.aside = j.withoutBookkeeping(filter(d.read(outside, nil), d.concerns))
	return d
}

// deedsOfOthers lists what somebody else's action did to the agent.
func (j *judgement) deedsOfOthers(theirs activity) *deeds {
	logs := j.ev.Receipt.Logs
	if j.tree.Root.Outcome == wrapper.Failed {
		logs = nil
	}
	d := &deeds{holders: j.agents, wallets: j.agents, wrapped: j.wrappedCoin(logs)}
	concerning := filter(d.read(logs, theirs.unloggedPayments()), d.concerns)
	d.list = append(j.delegationsOf(d.wallets), j.withoutBookkeeping(concerning)...)
	return d
}

// addAccounts goes outwards from a step. A batching helper holds what it was given, and is nobody's wallet.
func (d *deeds) addAccounts(s *step) {
	isHolder := true
	for a := s.by; a != s.top.Parent; a = a.Parent {
		d.wallets = d.wallets.with(a.Actor)
		if isHolder {
			d.holders = d.holders.with(a.Actor)
		}
		isHolder = isHolder && a.Via == ""
	}
}

// splitLogs returns the actions' logs, and the transaction's others.
// There are no others if the wallets did something else in it, which they could belong to.
func (j *judgement) splitLogs(tops []*wrapper.Action, wallets accounts) (inside, outside []chains.Log) {
	isInside := map[int]bool{}
	isPart := map[*wrapper.Action]bool{}
	for _, top := range tops {
		for _, log := range top.Logs {
			isInside[log.Index] = true
		}
		for a := range top.All() {
			isPart[a] = true
		}
	}
	for _, log := range j.tree.Root.Logs {
		if isInside[log.Index] {
			inside = append(inside, log.Log)
		} else if !isLeftByOrder(log, tops) {
			outside = append(outside, log.Log)
		}
	}
	for a := range j.tree.Root.All() {
		if !isPart[a] && wallets.has(a.Actor) {
			return inside, nil
		}
	}
	return inside, outside
}

// isLeftByOrder reports whether a log only records what is left of the allowance that an order spent.
// A permit comes before the transfer, and if it comes just before, it is told apart by being for the largest amount.
func isLeftByOrder(log wrapper.Log, tops []*wrapper.Action) bool {
	left, ok := moveIn(log)
	if !ok || !left.approval {
		return false
	}
	isLargest := left.amount.Cmp(common.MaxHash.Big()) == 0
	isSpending := func(l wrapper.Log) bool {
		spent, ok := moveIn(l)
		isPlaced := l.Index < log.Index || (l.Index == log.Index+1 && !isLargest)
		return ok && isPlaced && spent.asset == left.asset && spent.from == left.from
	}
	return slices.ContainsFunc(tops, func(a *wrapper.Action) bool {
		return a.Fill != nil && slices.ContainsFunc(a.Logs, isSpending)
	})
}

// wrappedCoin is the registry's. A chain that has none there, such as a dev chain, is known by its symbol.
func (j *judgement) wrappedCoin(logs []chains.Log) common.Address {
	chain := j.chain()
	if chain.Wrapped != effects.Native {
		return chain.Wrapped
	}
	for _, log := range logs {
		if effects.MayWrap(log) && j.unit(log.Address, true).Symbol == "W"+chain.Coin {
			return log.Address
		}
	}
	return effects.Native
}

// read also adds the ether that the wallets are certain to have got for the wrapped coin.
func (d *deeds) read(logs []chains.Log, payments []effects.Effect) []effects.Effect {
	all := effects.Read(logs, payments, func(token common.Address) bool { return token == d.wrapped })
	for _, e := range all {
		coin, ok := effects.CoinFor(e, d.wrapped)
		if ok && d.wallets.has(coin.To) && !slices.ContainsFunc(all, coin.SameMove) {
			all = append(all, coin)
		}
	}
	return all
}

func (d *deeds) concerns(e effects.Effect) bool {
	switch e.Kind {
	case effects.Transfer:
		return d.wallets.has(e.From) || d.wallets.has(e.To)
	case effects.Owner:
		isCalled := slices.ContainsFunc(d.steps, func(s *step) bool { return s.To == e.Asset })
		return d.wallets.has(e.From) || d.wallets.has(e.To) || d.wallets.has(e.Asset) || isCalled
	}
	return d.wallets.has(e.From)
}

// unloggedPayments lists the ether that is known from calldata or a replay.
func (a activity) unloggedPayments() (payments []effects.Effect) {
	for _, e := range a.effects {
		if e.native() && !e.logged {
			payments = append(payments, effects.Payment(e.from, e.to, e.amount))
		}
	}
	return payments
}

// valuesToWrappers lists the ether that was sent along with the calls that the steps are inside.
func valuesToWrappers(steps []*step) (payments []effects.Effect) {
	var counted []*wrapper.Call
	for _, s := range steps {
		for a := s.by; a != s.top; a = a.Parent {
			for _, call := range a.Parent.Calls {
				paid := call.Value.Sign() > 0 && a.Parent.OutcomeOf(call) == wrapper.Succeeded
				if paid && slices.Contains(call.Inner, a) && !slices.Contains(counted, call) {
					counted = append(counted, call)
					payments = append(payments, effects.Payment(a.Parent.Actor, call.To, call.Value))
				}
			}
		}
	}
	return payments
}

// endowment is the ether that a deployment gave its contract.
func (j *judgement) endowment(steps []*step) []effects.Effect {
	if s := steps[0]; s.Create && s.outcome == wrapper.Succeeded && s.Value.Sign() > 0 {
		return []effects.Effect{effects.Payment(s.by.Actor, effects.Created(j.ev.Tx).To, s.Value)}
	}
	return nil
}

// callsOf lists the calls that succeeded, but for plain transfers and approvals.
func (j *judgement) callsOf(steps []*step) (list []effects.Effect) {
	for _, s := range filter(steps, (*step).ranUnseen) {
		if s.Create {
			list = append(list, effects.Created(j.ev.Tx))
		} else {
			list = append(list, effects.OfCall(s.by.Actor, s.To, s.Data))
		}
	}
	return list
}

// ranUnseen reports whether the step is a known call that succeeded, and may have done more than its calldata shows.
func (s *step) ranUnseen() bool {
	return s.opaque() && !s.Hidden && !s.by.NoCode && s.outcome == wrapper.Succeeded
}

// withoutBookkeeping drops the approvals that only record that an allowance was spent, or that an NFT left.
func (j *judgement) withoutBookkeeping(list []effects.Effect) (kept []effects.Effect) {
	for i, e := range list {
		isBeside := func(k int) bool {
			if k < 0 || k >= len(list) {
				return false
			}
			return list[k].Kind == effects.Transfer && list[k].Asset == e.Asset && list[k].From == e.From
		}
		mayBeSpending := e.Kind == effects.Approval && !e.Permit2 && (isBeside(i-1) || isBeside(i+1))
		if !mayBeSpending || j.wasGranted(e) {
			kept = append(kept, e)
		}
	}
	return kept
}

// wasGranted tells a new allowance from what is left of an old one: somebody must have asked for that amount.
func (j *judgement) wasGranted(e effects.Effect) bool {
	if e.TokenID != nil {
		return e.To != common.Address{}
	}
	isLargest := e.Amount.Cmp(common.MaxHash.Big()) == 0
	isNamed := j.ev.Tx != nil && bytes.Contains(j.ev.Tx.Input, common.BigToHash(e.Amount).Bytes())
	return isLargest || (isNamed && e.Amount.Sign() > 0)
}

// delegationsOf lists the wallets' EIP-7702 authorizations, but for those that their code shows to
// have changed nothing.
func (j *judgement) delegationsOf(wallets accounts) (list []effects.Effect) {
	if j.ev.Tx == nil {
		return nil
	}
	for _, e := range effects.Delegations(j.ev.Tx, j.ev.ChainID) {
		if !wallets.has(e.From) {
			continue
		}
		delegates := func(when When) (does, known bool) {
			code, known := j.state.ask(Query{Code: true, To: e.From, When: when, Optional: true})
			target, _ := types.ParseDelegation(code.Data)
			return target == e.To, known
		}
		before, knownBefore := delegates(BeforeBlock)
		after, knownAfter := delegates(AfterBlock)
		if (!knownBefore || !before) && (after || !knownAfter) {
			list = append(list, e)
		}
	}
	return list
}

// addFills adds what a filled order paid to someone else, or in ether that left no log.
// What it sold is in its logs, unless it was paid for in an earlier transaction.
func (d *deeds) addFills(tops []*wrapper.Action) {
	for _, top := range tops {
		fill := top.Fill
		if fill == nil || fill.BoughtAmount == nil || top.Outcome != wrapper.Succeeded {
			continue
		}
		d.fills = append(d.fills, fill)
		isListed := slices.ContainsFunc(d.list, func(e effects.Effect) bool {
			return e.IsPayment() && e.Asset == fill.Bought && e.To == fill.Receiver
		})
		if !isListed {
			paid := effects.Effect{Kind: effects.Transfer, Asset: fill.Bought, From: top.Carrier, To: fill.Receiver}
			paid.Amount = fill.BoughtAmount
			d.list = append(d.list, paid)
		}
	}
}
