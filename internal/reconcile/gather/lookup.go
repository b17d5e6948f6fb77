package gather

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// A load balancer's nodes differ, so one null proves nothing. A hash is unknown
// only after this many rounds, and one known to exist is asked for longer.
const (
	roundsIfUnknown = 4
	roundsIfKnown   = 8
)

// rounds are those in which to ask for a hash that the endpoint does not know.
type rounds struct{ first, last int }

// A wallet's own hash is never known, so the search for that comes between the first rounds and the rest.
var (
	patiently = rounds{1, roundsIfUnknown + 1}
	briefly   = rounds{1, 2}
	theRest   = rounds{briefly.last + 1, patiently.last}
)

// maxAhead is how many blocks one node behind a load balancer may be ahead of another.
const maxAhead = 64

// lookUp finds each item's transaction by its hash, on the canonical chain.
func (s *Session) lookUp(ctx context.Context, items []*item, rounds rounds) {
	s.dropStandIns(ctx, where(items, func(it *item) bool { return it.stored && mayStillLand(it.Execution, it.ev) }))
	unfinal := where(items, func(it *item) bool { return it.stored && it.ev.Finality != reconcile.Finalized })
	s.checkBlocks(ctx, unfinal, false)

	open := where(items, func(it *item) bool {
		return it.ev.Receipt == nil && it.hash != (common.Hash{}) && it.ev.Outage == ""
	})
	for round := rounds.first; len(open) > 0; round++ {
		s.askByHash(ctx, open, round)
		if round == 1 {
			s.fetchTxsBesideHeaders(ctx, where(open, (*item).mined))
		}
		orphaned := s.checkBlocks(ctx, where(open, (*item).mined), round > 1)
		if round >= roundsIfKnown {
			s.fail(errors.New("its receipt is from a block that is not on its own chain"), orphaned...)
		}
		open = where(open, func(it *item) bool {
			return it.worthAskingAgain(round, rounds, slices.Contains(orphaned, it))
		})
		if len(open) > 0 && round > 1 && !s.Client.Pause(ctx, round-1) {
			s.fail(ctx.Err(), open...)
			return
		}
	}
}

func (it *item) worthAskingAgain(round int, rounds rounds, orphaned bool) bool {
	switch ev := it.ev; {
	case ev.Receipt != nil || ev.Outage != "":
		return false
	case orphaned:
		return true
	case ev.Tx == nil:
		return round < rounds.last
	default:
		return ev.Tx.BlockHash != common.Hash{} && round < roundsIfKnown
	}
}

// dropStandIns forgets what a search by claim found for an item whose reported hash has since been mined.
func (s *Session) dropStandIns(ctx context.Context, items []*item) {
	receipts := make([]*chains.Receipt, len(items))
	calls := make([]*rpc.Call, len(items))
	for i, it := range items {
		calls[i] = rpc.GetReceipt(&receipts[i], it.hash)
	}
	s.Client.Do(ctx, calls...)
	for i, it := range items {
		if receipts[i] != nil {
			it.ev = s.newEvidence()
			it.stored = false
		}
	}
}

// A hashLookup is one round of calls about one item.
type hashLookup struct {
	receipt       *chains.Receipt
	tx            *chains.Tx
	blockReceipts []*chains.Receipt
	// getTx is nil unless the transaction is asked for.
	getReceipt, getTx *rpc.Call
}

// askByHash asks for receipts, and for transactions too if they are sure to be needed, or after a first miss.
func (s *Session) askByHash(ctx context.Context, items []*item, round int) {
	var calls []*rpc.Call
	lookups := make([]hashLookup, len(items))
	for i, it := range items {
		l := &lookups[i]
		l.getReceipt = rpc.GetReceipt(&l.receipt, it.hash)
		calls = append(calls, l.getReceipt)
		if round > 1 || it.Execution.NeedsTx() || it.WithWords {
			l.getTx = rpc.GetTx(&l.tx, it.hash)
			calls = append(calls, l.getTx)
		}
		if round == roundsIfUnknown && it.ev.Tx != nil {
			calls = append(calls, rpc.GetBlockReceipts(&l.blockReceipts, it.ev.Tx.BlockHash).Optional())
		}
	}
	s.Client.Do(ctx, calls...)
	for i, it := range items {
		l := &lookups[i]
		if round == 1 && l.receipt == nil {
			// Whatever is said of the transaction, the receipt is asked for again.
			l.tx, l.getTx = nil, nil
		}
		s.takeLookup(it, l)
	}
}

func (s *Session) takeLookup(it *item, l *hashLookup) {
	ev := it.ev
	ev.Receipt = l.receipt
	if l.tx != nil {
		ev.Tx = l.tx
	}
	for _, receipt := range l.blockReceipts {
		if receipt != nil && receipt.TxHash == it.hash {
			ev.Receipt = receipt
		}
	}
	if ev.Receipt != nil && ev.Receipt.BlockHash == (common.Hash{}) {
		// A preconfirmation: the block does not exist yet.
		ev.Receipt = nil
		ev.Tx = cmp.Or(l.tx, &chains.Tx{Hash: it.hash})
		ev.Tx.BlockHash = common.Hash{}
	}
	switch err := l.getReceipt.Err; {
	case ev.Receipt != nil && !chains.Known(s.Tip.ChainID).CouldHaveLogged(ev.Receipt):
		ev.Receipt = nil
		s.fail(errors.New("the receipt contradicts itself: it says that the transaction failed, and has logs"), it)
	case ev.Receipt != nil:
		ev.Blind = ""
		ev.Broadcast = nil
		it.forgetSearches()
	case err != nil && err.Kind == rpc.Pruned:
		ev.Blind = "it says: " + err.Message
	case err != nil:
		s.fail(err, it)
	case ev.Tx == nil && l.getTx != nil && l.getTx.Err != nil:
		s.fail(l.getTx.Err, it)
	case ev.Tx != nil && ev.Tx.BlockHash == (common.Hash{}) && ev.Tx.From != (common.Address{}):
		ev.Broadcast = ev.Tx
		it.forgetSearches()
	}
}

// fetchTxsBesideHeaders saves a round trip where receipts show that their transactions are needed:
// the headers that checkBlocks is about to want are fetched meanwhile, and kept by the session.
func (s *Session) fetchTxsBesideHeaders(ctx context.Context, items []*item) {
	lacking := where(items, func(it *item) bool {
		return it.ev.Tx == nil && reconcile.Needs(it.Execution, it.ev, s.policy).Tx
	})
	if len(lacking) == 0 {
		return
	}
	numbers := blocksOf(items)
	var headers sync.WaitGroup
	headers.Go(func() { _, _ = s.fetchHeaders(ctx, numbers, false) }) // checkBlocks asks again if this fails
	s.tryForTxs(ctx, lacking)
	headers.Wait()
}

func blocksOf(items []*item) []uint64 {
	numbers := make([]uint64, len(items))
	for i, it := range items {
		numbers[i] = it.ev.Receipt.BlockNumber
	}
	return numbers
}

// checkBlocks compares each receipt with the block at its number, and sets its time
// and finality. It strips, and returns, those whose block has left the chain.
func (s *Session) checkBlocks(ctx context.Context, items []*item, fresh bool) (orphaned []*item) {
	headers, err := s.fetchHeaders(ctx, blocksOf(items), fresh)
	if err != nil {
		s.fail(err, items...)
		return nil
	}
	var unserved []*item
	for _, it := range items {
		switch header := headers[it.ev.Receipt.BlockNumber]; {
		case header != nil && header.Hash == it.ev.Receipt.BlockHash:
			it.ev.BlockTime = header.Time()
			it.ev.Finality = FinalityAt(s.Tip, header.Number)
		case header == nil && !it.stored:
			it.ev.Finality = reconcile.Latest
			unserved = append(unserved, it)
		default:
			s.orphan(it, header != nil)
			orphaned = append(orphaned, it)
		}
	}
	s.refuseFarBlocks(ctx, unserved)
	return orphaned
}

// orphan starts an item again, with what it knew of the transaction. replaced is set if another block has its number.
func (s *Session) orphan(it *item, replaced bool) {
	was := it.ev
	it.ev = s.newEvidence()
	it.stored = false
	if was.Route == "" {
		it.ev.Broadcast = was.Tx
	}
	if !replaced {
		it.ev.Blind = fmt.Sprintf(
			"it was in block %s, which the endpoint does not have: it lags, or its chain was rewound",
			show.Number(was.Receipt.BlockNumber))
	}
}

// refuseFarBlocks fails the items whose receipts are from blocks that cannot exist yet.
func (s *Session) refuseFarBlocks(ctx context.Context, items []*item) {
	head := s.Tip.Head
	isFar := func(it *item) bool { return it.ev.Receipt.BlockNumber > head.Number+maxAhead }
	if !slices.ContainsFunc(items, isFar) {
		return
	}
	// The session's own head may be minutes old.
	var latest *chains.Header
	s.Client.Do(ctx, rpc.GetHeader(&latest, rpc.Latest))
	if latest != nil {
		head = *latest
	}
	for _, it := range where(items, isFar) {
		s.fail(fmt.Errorf("the receipt contradicts the chain: it is from block %s, and the head is %s",
			show.Number(it.ev.Receipt.BlockNumber), show.Number(head.Number)), it)
		it.ev.Receipt = nil
	}
}
