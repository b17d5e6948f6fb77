package gather

import (
	"context"
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// clockSkew is how long before a line's time its transaction may have been mined.
const clockSkew = 30 * time.Second

func canSearchByNonce(e *reconcile.Execution, p reconcile.Policy) bool {
	return e.Nonce != nil && !e.ReadOnly && len(p.AgentsOf(e)) == 1
}

// byNonceAlone is for a line with a nonce and no hash. That nonce may wait in the mempool, or have been mined since.
func (s search) byNonceAlone(ctx context.Context, it *item) error {
	e := it.Execution
	if e.HasHash() || !canSearchByNonce(e, s.policy) {
		return nil
	}
	agent := s.policy.AgentsOf(e)[0]
	var mined, sent uint64
	getMined := rpc.GetNonce(&mined, agent, rpc.At(s.Tip.Head.Number))
	s.Client.Do(ctx, getMined, rpc.GetNonce(&sent, agent, rpc.Pending).Optional())
	switch {
	case getMined.Err != nil:
		return rpc.Outage(getMined)
	case *e.Nonce >= mined:
		it.ev.NonceWaits = *e.Nonce < sent
		it.incomplete = true // the nonce can still be used
		return nil
	case e.Time.IsZero():
		return nil // any earlier transaction could have had it
	}
	return s.replacement(ctx, it)
}

// replacement looks for the transaction that took the item's nonce.
func (s search) replacement(ctx context.Context, it *item) error {
	e := it.Execution
	senders, nonce := s.policy.AgentsOf(e), e.Nonce
	if was := it.ev.Broadcast; was != nil {
		senders, nonce = []common.Address{was.From}, &was.Nonce
	}
	if nonce == nil || len(senders) != 1 {
		return nil
	}
	span := chains.Span{To: s.Tip.Head.Number}
	if !e.Time.IsZero() {
		// An older use of that nonce is another transaction's: the record's nonce may be a wrapper's.
		earliest := began(e).Add(-time.Hour)
		if !e.HasHash() {
			// It may never have been sent, because its nonce had just been used.
			earliest = began(e).Add(-clockSkew)
		}
		first, _, err := s.blockAt(ctx, earliest)
		if err != nil {
			return err
		}
		span.From = first.Number
	}
	hash, gaps, err := s.nonceUse(ctx, senders[0], *nonce, span, e.Time)
	switch {
	case err != nil:
		return err
	case hash == common.Hash{}:
		it.noteSearch(gaps, "no transaction was found to have taken nonce %d in %s", *nonce, spanWords(span))
		if len(gaps) > 0 {
			it.ev.Blind = "its nonce may have gone to a replacement, in blocks that this endpoint cannot search"
		}
	case hash == it.hash:
		it.ev.Blind = "the transaction is in one of its own blocks, but missing from its index"
	default:
		return s.takeSuccessor(ctx, it, hash, *nonce)
	}
	return nil
}

// takeSuccessor adopts the transaction that took the item's nonce if it is the same call, and otherwise notes it.
func (s search) takeSuccessor(ctx context.Context, it *item, hash common.Hash, nonce uint64) error {
	e := it.Execution
	found, err := s.examine(ctx, e, reconcile.ByNonce, hash)
	if err != nil {
		return err
	}
	next := found[0]
	next.ev.Broadcast = it.ev.Broadcast
	isSameCall := reconcile.SameCall(e, next.ev, s.policy)
	namedBy := s.peers.naming(hash, e)
	if isSameCall && namedBy == nil {
		it.noteSearch(nil, "nonce %d went to %s, which is taken as the same call sent again", nonce, show.Short(hash))
		it.adopt(next)
		return nil
	}
	if namedBy != nil {
		it.terms.Skipped = append(it.terms.Skipped, hash)
	}
	it.incomplete = it.incomplete || next.ev.Finality != reconcile.Finalized || !s.isFullyRead(next)
	it.ev.Successor = &reconcile.Successor{
		TxHash:   hash,
		Block:    next.ev.Receipt.BlockNumber,
		Finality: next.ev.Finality,
		Empty:    next.ev.Tx != nil && next.ev.Tx.Empty(),
		Retry:    isSameCall && isRetry(e, namedBy),
	}
	it.ev.Successor.Doubt, err = s.doubtSuccessor(ctx, it, next, isSameCall)
	return err
}

// doubtSuccessor says why the transaction that took an item's nonce does not show that its action can never land.
func (s search) doubtSuccessor(ctx context.Context, it, next *item, isSameCall bool) (string, error) {
	switch {
	case isSameCall || reconcile.Resembles(it.Execution, next.ev, s.policy):
		return "that may be the same action, sent again", nil
	case !s.isFullyRead(next):
		return "the endpoint cannot show all that it did", nil
	case it.ev.Broadcast != nil:
		return "", nil
	}
	mayBe, err := s.mayBeWrappersNonce(ctx, next.ev.Receipt.From, *it.Execution.Nonce)
	if mayBe {
		return "the wallet has code, so the nonce may be a user operation's or another wrapper's", nil
	}
	return "", err
}

// mayBeWrappersNonce reports whether a wallet has code, and a wrapper's count of its actions is near or past a nonce.
func (s search) mayBeWrappersNonce(ctx context.Context, wallet common.Address, nonce uint64) (bool, error) {
	// maxQueued is how many of one wallet's operations a bundler may hold.
	const maxQueued = 10
	var code hexutil.Bytes
	getCode := rpc.GetCode(&code, wallet, rpc.Latest)
	s.Client.Do(ctx, getCode)
	if err := rpc.FirstError(getCode); err != nil || len(code) == 0 {
		return false, err
	}
	views := s.policy.Trust.Nonces(wallet)
	counts := make([]hexutil.Bytes, len(views))
	calls := make([]*rpc.Call, len(views))
	for i, view := range views {
		calls[i] = rpc.Simulate(&counts[i], rpc.Message{To: view.To, Data: view.Data}, rpc.Latest)
	}
	s.Client.Do(ctx, calls...)
	least := new(big.Int).SetUint64(nonce - min(nonce, maxQueued))
	for i, count := range counts {
		isUnread := calls[i].Err != nil && calls[i].Err.Kind != rpc.Reverted
		if isUnread || (len(count) == common.HashLength && new(big.Int).SetBytes(count).Cmp(least) >= 0) {
			return true, ctx.Err()
		}
	}
	return false, nil
}

func isRetry(e, other *reconcile.Execution) bool {
	return (other.Source == e.Source && other.ID == e.ID) || (other.Intent != "" && other.Intent == e.Intent)
}

// nonceUse finds the transaction with which an account used a nonce, or zero.
// Where state is gone, it reads the blocks around the time given.
func (s *Session) nonceUse(
	ctx context.Context, account common.Address, nonce uint64, span chains.Span, at time.Time,
) (common.Hash, []Gap, error) {
	own := accountNonce(account)
	latest := &reading{counter: own, block: span.To}
	if err := s.read(ctx, latest); err != nil {
		return common.Hash{}, nil, err
	}
	if latest.value != unreadable && uint64(latest.value) <= nonce {
		return common.Hash{}, nil, nil
	}
	blocks, err := s.bisect(ctx, []*counter{own}, span, func(v interval) bool {
		return uint64(v.lo.value) <= nonce && nonce < uint64(v.hi.value)
	})
	if len(blocks.changed) > 0 {
		blocks.noState = nil
	} else if len(blocks.noState) > 0 && !at.IsZero() {
		err = s.addBlocksNear(ctx, &blocks, account, at)
	}
	if err != nil {
		return common.Hash{}, nil, err
	}
	var hash common.Hash
	gaps, err := s.scan(ctx, blocks, func(_ uint64, tx *chains.Tx) {
		if tx.From == account && tx.Nonce == nonce {
			hash = tx.Hash
		}
	})
	if hash != (common.Hash{}) {
		gaps = nil
	}
	return hash, gaps, err
}

// addBlocksNear adds the blocks around a time. In case those are too many, it adds those with the account's logs too.
func (s *Session) addBlocksNear(ctx context.Context, blocks *bisection, account common.Address, at time.Time) error {
	near, err := s.around(ctx, at, at)
	if err != nil {
		return err
	}
	matches, _, err := s.logs(ctx, reconcile.Traces(account), near.Span, logBudget)
	for _, match := range matches[:min(len(matches), maxScan)] {
		blocks.changed = append(blocks.changed, match.BlockNumber)
	}
	blocks.noState = append(blocks.noState, near.Span)
	return err
}
