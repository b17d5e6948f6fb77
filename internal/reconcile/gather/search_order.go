package gather

import (
	"cmp"
	"context"
	"errors"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/orders"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/reconcile"
)

// This file reads whether a signed order is spent. Only a contract's state can show that it is not:
// a search that finds nothing may have had a gap, or have gone to a node that lags.

// namesOrder reports whether an execution names a signed order whose state can be read.
func namesOrder(e *reconcile.Execution) bool {
	return e.Authorization != nil || e.Operation != nil || len(common.FromHex(e.OrderUID)) > common.HashLength
}

// addOrderStates lets a record's findings say that the orders that they name can no longer land.
// A use is left to the verdict's own searches, which weigh it against the other lines.
func (g *Gatherer) addOrderStates(ctx context.Context, findings []Finding) {
	for i, f := range findings {
		isOpen := namesOrder(f.Execution) && f.Evidence.Outage == "" && f.Result.Landing != reconcile.LandedYes
		if !isOpen || g.Primary().terse {
			continue
		}
		states := g.orderStates(ctx, f.Execution, f.Evidence, nil)
		f.Evidence.Orders = where(states, func(s reconcile.OrderState) bool { return s.UsedIn == nil })
		findings[i] = NewFinding(f.Question, f.Evidence, f.Instance, g.policy)
	}
}

// awaitsOrder reports whether a finding may yet change with its order's state.
func awaitsOrder(f Finding) bool {
	isOpen := func(s reconcile.OrderState) bool {
		return s.Expired != reconcile.Finalized && (s.Cancel == nil || s.Cancel.Finality != reconcile.Finalized)
	}
	if !namesOrder(f.Execution) || f.Result.Landing == reconcile.LandedYes {
		return false
	}
	return f.Result.Landing != reconcile.LandedNo || slices.ContainsFunc(f.Evidence.Orders, isOpen)
}

// orderStates reads the orders that the evidence leaves open, except those that are known with the same expiry.
func (g *Gatherer) orderStates(
	ctx context.Context, e *reconcile.Execution, ev *reconcile.Evidence, known []reconcile.OrderState,
) []reconcile.OrderState {
	var states []reconcile.OrderState
	for _, terms := range reconcile.OpenOrders(e, ev, g.policy) {
		isOfTerms := func(s reconcile.OrderState) bool { return s.ID == terms.ID && s.Expiry == terms.Expiry }
		if at := slices.IndexFunc(known, isOfTerms); at >= 0 {
			states = append(states, known[at])
		} else {
			states = append(states, g.orderState(ctx, e, terms))
		}
	}
	return states
}

// orderState asks the endpoints in turn. A second one is also asked before an order is taken for expired.
func (g *Gatherer) orderState(ctx context.Context, e *reconcile.Execution, terms *orders.Terms) reconcile.OrderState {
	var best reconcile.OrderState
	for i, s := range g.sessions {
		state, err := search{Session: s}.orderState(ctx, e, terms)
		if err != nil {
			state = reconcile.OrderState{ID: terms.ID, Unread: s.Client.Name() + ": " + err.Error()}
		}
		if state.Spent || i == 0 || (best.Unread != "" && err == nil) {
			best = state
		}
		isLive := best.Unread == "" && !best.Spent && best.Expired == ""
		if isLive || best.UsedIn != nil || best.Cancel != nil {
			break
		}
	}
	if best.Expired != "" && e.ChainID == 0 && g.doubt != "" {
		best.Unread = g.doubt
	}
	best.Expiry = terms.Expiry
	return best
}

func (s search) orderState(
	ctx context.Context, e *reconcile.Execution, terms *orders.Terms,
) (reconcile.OrderState, error) {
	state := reconcile.OrderState{ID: terms.ID}
	// By its number, since "latest" may go to a node that has not come as far as the tip.
	at := s.Tip.Head.Number
	spent, err := s.isSpent(ctx, terms, at)
	if err == nil && !spent {
		state.Expired = s.expiredBy(terms, at)
	}
	if err == nil && state.Expired != "" && terms.Forgets {
		at, err = s.lastValidBlock(ctx, terms)
		if err == nil {
			spent, err = s.isSpent(ctx, terms, at)
		}
	}
	if err != nil || !spent {
		return state, err
	}
	state = reconcile.OrderState{ID: terms.ID, Spent: true}
	use, cancel, err := s.findSpending(ctx, e, terms, at)
	switch {
	case err != nil:
	case use != nil:
		state.UsedAs = s.asUsed(e, terms, use)
		state.UsedIn, err = s.examineOne(ctx, state.UsedAs, use, terms.IsUse)
	case cancel != nil:
		var ev *reconcile.Evidence
		ev, err = s.examineOne(ctx, &reconcile.Execution{Status: reconcile.StatusPending}, cancel, terms.IsCancel)
		if err == nil {
			state.Cancel = &reconcile.Successor{TxHash: cancel.TxHash, Block: cancel.BlockNumber, Finality: ev.Finality}
		}
	}
	if err != nil {
		state.Unread = s.Client.Name() + ": " + err.Error()
	}
	return state, nil
}

func (s *Session) isSpent(ctx context.Context, terms *orders.Terms, block uint64) (bool, error) {
	var word hexutil.Bytes
	call := rpc.Simulate(&word, rpc.Message{To: terms.View.To, Data: terms.View.Data}, rpc.At(block))
	s.Client.Do(ctx, call)
	switch {
	case call.Err != nil && call.Err.Kind != rpc.Reverted:
		return false, call.Err
	case call.Err != nil || len(word) != common.HashLength:
		return false, errors.New("its contract does not say, on this chain")
	}
	return terms.IsSpent(new(big.Int).SetBytes(word)), nil
}

// expiredBy is the finality of the most settled block that is past the order's expiry, or "".
// The order is known to be unspent only up to a block, and a lagging node may have put that before the safe one.
func (s *Session) expiredBy(terms *orders.Terms, unspentAt uint64) reconcile.Finality {
	for _, block := range []*chains.Header{s.Tip.Finalized, s.Tip.Safe, &s.Tip.Head} {
		if block != nil && terms.Expiry != 0 && block.Timestamp >= terms.Expiry && block.Number <= unspentAt {
			return FinalityAt(s.Tip, block.Number)
		}
	}
	return ""
}

// lastValidBlock is the last in which an expired order could be used, or one within the slack after that.
func (s *Session) lastValidBlock(ctx context.Context, terms *orders.Terms) (uint64, error) {
	first, cut, err := s.blockAt(ctx, time.Unix(int64(terms.Expiry), 0).Add(s.slack()))
	if err == nil && cut {
		err = errors.New("its history starts after the order expired")
	}
	if s.slack() > 0 {
		return first.Number, err
	}
	return max(first.Number, 1) - 1, err
}

// findSpending finds the log of an order's use, or else of its cancellation with nothing used. Both may be nil.
func (s search) findSpending(
	ctx context.Context, e *reconcile.Execution, terms *orders.Terms, spentAt uint64,
) (use, cancel *chains.Match, err error) {
	if len(terms.Logs.Topics) == 0 {
		return nil, nil, nil
	}
	inLogs := func(span chains.Span) {
		var matches []chains.Match
		matches, _, err = s.logs(ctx, []chains.Filter{terms.Logs}, span, min(s.budget(), farBudget))
		use = firstMatch(matches, terms.IsUse)
		cancel = firstMatch(matches, terms.IsCancel)
	}
	// An agent asks soon after it acts, so the newest blocks are tried before a bisection.
	const recentBlocks = 2000
	recent := min(cmp.Or(s.Client.LogRange()*meteredBudget, recentBlocks), recentBlocks)
	inLogs(chains.Span{From: spentAt - min(spentAt, recent-1), To: spentAt})
	if err != nil || use != nil || (cancel != nil && !terms.Partial) {
		return use, cancel, err
	}

	spent := &counter{
		name: "order " + terms.ID.Hex(),
		call: func(block uint64) (*rpc.Call, func() int64) {
			var word hexutil.Bytes
			call := rpc.Simulate(&word, rpc.Message{To: terms.View.To, Data: terms.View.Data}, rpc.At(block))
			return call, func() int64 {
				if len(word) == common.HashLength && terms.IsSpent(new(big.Int).SetBytes(word)) {
					return 1
				}
				return 0
			}
		},
	}
	blocks, err := s.bisect(ctx, []*counter{spent}, chains.Span{To: spentAt}, interval.hasUnexplainedChange)
	if err != nil {
		return nil, nil, err
	}
	if len(blocks.changed) > 0 {
		// It was unspent before this block, so a cancellation with no use beside it is of the whole order.
		inLogs(chains.Span{From: blocks.changed[0], To: blocks.changed[0]})
		return use, cancel, err
	}
	if e.Time.IsZero() {
		return nil, nil, nil
	}
	near, err := s.around(ctx, began(e), e.Time)
	if err != nil {
		return nil, nil, err
	}
	inLogs(near.Span)
	if terms.Partial {
		cancel = nil
	}
	return use, cancel, err
}

func firstMatch(matches []chains.Match, wanted func(chains.Log) bool) *chains.Match {
	for _, match := range matches {
		if wanted(match.Log) {
			return &match
		}
	}
	return nil
}

// asUsed names the execution by the hash that its use has, so that the rest of a batch is left out.
func (s search) asUsed(e *reconcile.Execution, terms *orders.Terms, use *chains.Match) *reconcile.Execution {
	used := *e
	used.TxHash = cmp.Or(reconcile.OwnHash(use.Log), use.TxHash)
	if len(s.policy.AgentsOf(e)) == 0 && !s.policy.ClaimsIncome(e) && e.OrderUID == "" {
		used.Agent = terms.Signer
	}
	return &used
}

// examineOne fetches the transaction of a log, which is only a hint until the receipt has it too.
func (s search) examineOne(
	ctx context.Context, e *reconcile.Execution, match *chains.Match, wanted func(chains.Log) bool,
) (*reconcile.Evidence, error) {
	var route reconcile.Route
	if e.HasHash() && e.TxHash != match.TxHash {
		route = reconcile.ByOwnHash
	}
	found, err := s.examine(ctx, e, route, match.TxHash)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(found[0].ev.Receipt.Logs, wanted) {
		return nil, errors.New("it served a log that the transaction's receipt lacks")
	}
	return found[0].ev, nil
}
