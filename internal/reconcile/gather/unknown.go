package gather

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// farBudget is how many queries a filter may take away from the execution's own time.
const farBudget = 20

// unknownHashes tries a cohort's hashes as wallets' own, then as replaced, and
// then tests whether the endpoint could have known them at all.
func (x *search) unknownHashes(ctx context.Context, cohort []*item) error {
	for _, it := range cohort {
		it.searched(nil, "%s was asked for the hash %d times, and does not know it", x.s.Client.Name(), roundsIfUnknown+1)
	}
	// A second opinion may be about a transaction that the first endpoint found by another route.
	reported := where(cohort, func(it *item) bool { return it.hash == it.e.TxHash })
	if err := x.ownHashes(ctx, reported); err != nil {
		return err
	}
	for _, it := range where(reported, (*item).unknown) {
		if err := x.replacement(ctx, it); err != nil {
			return err
		}
	}
	open := where(cohort, func(it *item) bool {
		if !it.unknown() || it.ev.Successor != nil {
			return false
		}
		it.ev.Blind = cmp.Or(it.ev.Blind, x.s.lags(it.e.Time))
		return it.ev.Blind == ""
	})
	if len(open) == 0 {
		return nil
	}
	oldest := open[0].e
	seen, blind, err := x.s.reach(ctx, oldest.Time, x.Memory.Control(x.s.Lineage, oldest))
	for _, it := range open {
		if blind {
			it.ev.Blind = seen
		} else if err == nil {
			it.searched(nil, "%s", seen)
		}
	}
	return err
}

// ownHashes searches logs for user operations and Safe transactions with the items' hashes.
func (x *search) ownHashes(ctx context.Context, items []*item) error {
	if len(items) == 0 {
		return nil
	}
	var hashes []common.Hash
	var agents []common.Address
	for _, it := range items {
		hashes, agents = append(hashes, it.hash), append(agents, x.Policy.AgentsOf(it.e)...)
	}
	slices.SortFunc(agents, common.Address.Cmp)
	filters := x.Policy.Trust.OwnHashFilters(hashes, slices.Compact(agents))

	head := x.s.Tip.Head
	first, last := cmp.Or(items[0].e.Time, head.Time()), cmp.Or(items[len(items)-1].e.Time, head.Time())
	near, err := x.s.around(ctx, first, last)
	if err != nil {
		return err
	}
	matches, gaps, err := x.s.logs(ctx, filters, near, logBudget)
	if err != nil {
		return err
	}
	if err := x.adoptOwn(ctx, items, matches); err != nil {
		return err
	}
	covered, err := x.ownHashesAfar(ctx, items, filters[:len(filters)-1], near)
	if err != nil {
		return err
	}
	for _, it := range where(items, (*item).unknown) {
		it.searched(gaps, "no user operation or Safe transaction with this hash was found in %s", spanWords(covered))
		if len(gaps) > 0 || (it.e.Time.IsZero() && covered.From > 0) {
			if err := x.doubtSmartAccount(ctx, it); err != nil {
				return err
			}
		}
	}
	return nil
}

// ownHashesAfar searches outwards from near, as far as the budget goes, and returns
// what is then covered. A Safe transaction can wait days, and a record's times can be off.
func (x *search) ownHashesAfar(ctx context.Context, items []*item, filters []chains.Filter, near chains.Span) (covered chains.Span, err error) {
	covered = near
	head := x.s.Tip.Head.Number
	// With no limit known, one query tries for everything, and a refusal teaches the limit.
	for known := false; !known; {
		limit := x.s.Client.LogRange()
		reach, budget := limit*farBudget, farBudget
		if known = limit > 0; !known {
			reach, budget = head, 1
		}
		for _, span := range []chains.Span{{From: covered.To + 1, To: min(head, covered.To+reach)}, {From: covered.From - min(covered.From, reach), To: covered.From - 1}} {
			if items = where(items, (*item).unknown); len(items) == 0 || span.From > span.To || span.To > head {
				continue
			}
			matches, missed, err := x.s.logs(ctx, filters, span, budget)
			if err == nil {
				err = x.adoptOwn(ctx, items, matches)
			}
			if err != nil {
				return covered, err
			}
			if len(missed) == 0 {
				covered = chains.Span{From: min(covered.From, span.From), To: max(covered.To, span.To)}
			}
		}
		known = known || x.s.Client.LogRange() == 0
	}
	return covered, nil
}

func (x *search) adoptOwn(ctx context.Context, items []*item, matches []chains.Match) error {
	leads := map[common.Hash][]common.Hash{}
	for _, m := range matches {
		if own := reconcile.OwnHash(m.Log); !slices.Contains(leads[own], m.TxHash) {
			leads[own] = append(leads[own], m.TxHash)
		}
	}
	for _, it := range items {
		candidates, err := x.examine(ctx, it.e, reconcile.ByOwnHash, leads[it.hash])
		if err != nil {
			return err
		}
		if len(candidates) == 0 {
			continue
		}
		// Any contract can log a Safe's event with any hash, so the agent's own comes first.
		best := candidates[max(0, slices.IndexFunc(candidates, func(c *item) bool {
			return reconcile.Judge(it.e, c.ev, x.Policy).Attribution != nil
		}))]
		it.searched(nil, "it is a user operation's or a Safe's own hash, carried by transaction %s", show.Short(best.hash))
		it.adopt(best)
	}
	return nil
}

// doubtSmartAccount marks the endpoint blind if it could not search for the kind
// of hash that a smart account reports.
func (x *search) doubtSmartAccount(ctx context.Context, it *item) error {
	for _, agent := range x.Policy.AgentsOf(it.e) {
		var code hexutil.Bytes
		call := rpc.GetCode(&code, agent, rpc.Latest)
		x.s.Client.Do(ctx, call)
		if err := outage([]*rpc.Call{call}); err != nil {
			return err
		}
		if len(code) > 0 {
			it.ev.Blind = "the agent is a smart account, whose own hashes are found only in logs that this endpoint would not search"
		}
	}
	return nil
}

// replacement looks for the transaction that took the item's nonce.
func (x *search) replacement(ctx context.Context, it *item) error {
	senders, nonce := x.Policy.AgentsOf(it.e), it.e.Nonce
	if was := it.ev.Broadcast; was != nil {
		senders, nonce = []common.Address{was.From}, &was.Nonce
	}
	if nonce == nil || len(senders) != 1 {
		return nil
	}
	span := chains.Span{To: x.s.Tip.Head.Number}
	if !it.e.Time.IsZero() {
		// An older use of that nonce is another transaction's: the record's nonce may be a wrapper's.
		first, _, err := x.s.blockAt(ctx, began(it.e).Add(-time.Hour))
		if err != nil {
			return err
		}
		span.From = first.Number
	}
	hash, gaps, err := x.s.nonceUse(ctx, senders[0], *nonce, span, it.e.Time)
	if err != nil {
		return err
	}
	if hash == (common.Hash{}) {
		it.searched(gaps, "no transaction was found to have taken nonce %d in %s", *nonce, spanWords(span))
		if len(gaps) > 0 {
			it.ev.Blind = "its nonce may have gone to a replacement, in blocks that this endpoint cannot search"
		}
		return nil
	}
	if hash == it.hash {
		it.ev.Blind = "the transaction is in one of its own blocks, but missing from its index"
		return nil
	}
	found, err := x.examine(ctx, it.e, reconcile.ByNonce, []common.Hash{hash})
	if err != nil {
		return err
	}
	next, other := found[0], x.Memory.Naming(hash, it.e)
	next.ev.Broadcast = it.ev.Broadcast
	same := reconcile.SameCall(it.e, next.ev, x.Policy)
	if same && other == nil {
		it.searched(nil, "nonce %d went to %s, which is taken as the same call sent again", *nonce, show.Short(hash))
		it.adopt(next)
		return nil
	}
	it.ev.Successor = &reconcile.Successor{
		TxHash: hash, Block: next.ev.Receipt.BlockNumber, Finality: next.ev.Finality, Empty: next.ev.Tx != nil && next.ev.Tx.Empty(),
		Retry: same && ((other.Source == it.e.Source && other.ID == it.e.ID) || (other.Intent != "" && other.Intent == it.e.Intent)),
	}
	return nil
}

// nonceUse finds the transaction with which an account used a nonce, or zero.
// Where state is gone, it reads the blocks around the time given.
func (s *Session) nonceUse(ctx context.Context, account common.Address, nonce uint64, span chains.Span, at time.Time) (common.Hash, []Gap, error) {
	own := &counter{account: account}
	now := &reading{counter: own, block: span.To}
	if err := s.read(ctx, []*reading{now}); err != nil || (now.value != unreadable && uint64(now.value) <= nonce) {
		return common.Hash{}, nil, err
	}
	changed, dark, err := s.bisect(ctx, []*counter{own}, span, func(lo, hi *reading) bool {
		return uint64(lo.value) <= nonce && nonce < uint64(hi.value)
	})
	if err != nil {
		return common.Hash{}, nil, err
	}
	if len(changed) > 0 {
		dark = nil
	} else if len(dark) > 0 && !at.IsZero() {
		near, err := s.around(ctx, at, at)
		if err != nil {
			return common.Hash{}, nil, err
		}
		// Where even that is too many blocks, the account's logs point at some.
		matches, _, err := s.logs(ctx, reconcile.Traces(account), near, logBudget)
		if err != nil {
			return common.Hash{}, nil, err
		}
		for _, m := range matches[:min(len(matches), maxScan)] {
			changed = append(changed, m.BlockNumber)
		}
		dark = append(dark, near)
	}
	txs, gaps, err := s.scan(ctx, changed, dark, func(tx *chains.Tx) bool { return tx.From == account && tx.Nonce == nonce })
	if len(txs) == 0 {
		return common.Hash{}, gaps, err
	}
	return txs[0].Hash, nil, err
}
