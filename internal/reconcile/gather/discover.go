package gather

import (
	"bytes"
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

const (
	// maxScan is how many blocks are read whole where the state that would point to the right ones is gone.
	maxScan = 300
	// Where blocks hold few transactions more are read: up to maxLightScan of them, with about maxScanned in all.
	maxLightScan, maxScanned = 2500, 20_000
	// logBudget is how many queries one filter may take over one span.
	logBudget = 200
)

// A Gap is a span that a search could not cover, and why.
type Gap struct {
	chains.Span
	Reason string `json:"reason"`
}

func (g Gap) String() string { return spanWords(g.Span) + ": " + g.Reason }

func spanWords(s chains.Span) string {
	if s.From == s.To {
		return "block " + show.Number(s.From)
	}
	return fmt.Sprintf("blocks %s to %s", show.Number(s.From), show.Number(s.To))
}

// A counter is a nonce that rises with each action of some kind. Where it
// differs between two blocks, something happened between them.
type counter struct {
	account common.Address
	// station is zero for the account's own nonce.
	station common.Address
	// known lists, in order, the blocks of rises that are already explained.
	known []uint64
}

// unreadable is a counter's value where the state is gone.
const unreadable = -1

var stationNonce = abi.NewFunc("getNonce(address)")

type reading struct {
	counter *counter
	block   uint64
	value   int64
}

func (s *Session) read(ctx context.Context, readings []*reading) error {
	nonces := make([]uint64, len(readings))
	words := make([]hexutil.Bytes, len(readings))
	calls := make([]*rpc.Call, len(readings))
	for i, r := range readings {
		if c := r.counter; c.station == (common.Address{}) {
			calls[i] = rpc.GetNonce(&nonces[i], c.account, rpc.At(r.block))
		} else {
			calls[i] = rpc.Simulate(&words[i], rpc.Message{To: c.station, Data: stationNonce.Encode(c.account)}, rpc.At(r.block))
		}
	}
	s.Client.Do(ctx, calls...)
	for i, r := range readings {
		// A station reverts for a wallet that has not delegated, which is a nonce of 0.
		r.value = int64((nonces[i] + new(big.Int).SetBytes(words[i]).Uint64()) & (1<<62 - 1))
		if err := calls[i].Err; err != nil && err.Kind != rpc.Reverted {
			r.value = unreadable
		}
	}
	return outage(calls)
}

// bisect finds the blocks of a span in which a counter changed, looking only
// between readings that wanted accepts, and the spans where it could not be read.
func (s *Session) bisect(ctx context.Context, counters []*counter, span chains.Span, wanted func(lo, hi *reading) bool) (changed []uint64, dark []chains.Span, err error) {
	var open [][2]*reading
	var unread []*reading
	for _, c := range counters {
		// Block 0 holds no transaction, so its state serves as the state before it.
		lo, hi := &reading{counter: c, block: max(span.From, 1) - 1}, &reading{counter: c, block: span.To}
		open, unread = append(open, [2]*reading{lo, hi}), append(unread, lo, hi)
	}
	for len(open) > 0 {
		if err := s.read(ctx, unread); err != nil {
			return nil, nil, err
		}
		intervals := open
		open, unread = nil, nil
		for _, interval := range intervals {
			lo, hi := interval[0], interval[1]
			gone := lo.value == unreadable || hi.value == unreadable
			switch adjacent := hi.block-lo.block == 1; {
			case lo.block == hi.block:
			case gone && (adjacent || lo.value == hi.value):
				dark = append(dark, chains.Span{From: lo.block + 1, To: hi.block})
			case !gone && !wanted(lo, hi):
			case adjacent:
				changed = append(changed, hi.block)
			default:
				mid := &reading{counter: lo.counter, block: lo.block + (hi.block-lo.block)/2}
				open, unread = append(open, [2]*reading{lo, mid}, [2]*reading{mid, hi}), append(unread, mid)
			}
		}
	}
	return changed, chains.Merge(dark), nil
}

func unexplained(lo, hi *reading) bool {
	first, _ := slices.BinarySearch(lo.counter.known, lo.block+1)
	end, _ := slices.BinarySearch(lo.counter.known, hi.block+1)
	return hi.value-lo.value != int64(end-first)
}

// affordable reports whether a span may be read whole, going by a sample of its blocks.
func (s *Session) affordable(ctx context.Context, span chains.Span) bool {
	const samples = 16
	if span.Len() <= maxScan || span.Len() > maxLightScan {
		return span.Len() <= maxScan
	}
	numbers := make([]uint64, samples)
	for i := range numbers {
		numbers[i] = span.From + uint64(i)*span.Len()/samples
	}
	blocks, err := fetchBlocks[common.Hash](ctx, s, numbers)
	txs := 0
	for _, b := range blocks {
		txs += len(b.Transactions)
	}
	return err == nil && len(blocks) == samples && uint64(txs)*span.Len()/samples <= maxScanned
}

// scan returns the transactions that keep accepts, from the changed blocks and
// from dark spans short enough to read whole.
func (s *Session) scan(ctx context.Context, changed []uint64, dark []chains.Span, keep func(*chains.Tx) bool) (txs []*chains.Tx, gaps []Gap, err error) {
	for _, span := range dark {
		if s.affordable(ctx, span) {
			changed = append(changed, numbersIn(span)...)
		} else {
			gaps = append(gaps, Gap{span, "the endpoint has no state there, so actions that leave no log could not be sought"})
		}
	}
	slices.Sort(changed)
	var unserved []chains.Span
	for numbers := range slices.Chunk(slices.Compact(changed), 32) {
		blocks, err := fetchBlocks[chains.Tx](ctx, s, numbers)
		if err != nil {
			return nil, nil, err
		}
		for _, n := range numbers {
			if len(blocks) == 0 || blocks[0].Number != n {
				unserved = append(unserved, chains.Span{From: n, To: n})
				continue
			}
			for _, tx := range blocks[0].Transactions {
				if keep(&tx) {
					txs = append(txs, &tx)
				}
			}
			blocks = blocks[1:]
		}
	}
	for _, span := range chains.Merge(unserved) {
		gaps = append(gaps, Gap{span, "the endpoint does not serve them"})
	}
	return txs, gaps, nil
}

// logs runs filters over a span. A refusal is a gap; no answer is an error.
func (s *Session) logs(ctx context.Context, filters []chains.Filter, span chains.Span, budget int) (found []chains.Match, gaps []Gap, err error) {
	var refused []chains.Span
	var reason string
	for _, filter := range filters {
		matches, missed := s.Client.Logs(ctx, filter, span, budget)
		found = append(found, matches...)
		for _, gap := range missed {
			if !gap.Err.Lasting() {
				return nil, nil, gap.Err
			}
			refused, reason = append(refused, gap.Span), gap.Err.Message
		}
	}
	for _, span := range chains.Merge(refused) {
		gaps = append(gaps, Gap{span, "logs could not be searched: " + reason})
	}
	return found, gaps, nil
}

// A discovery is a search for one agent's actions.
type discovery struct {
	agent    common.Address
	counters []*counter
	seen     map[common.Hash]bool
}

func newDiscovery(agent common.Address, trust reconcile.Trust) *discovery {
	d := &discovery{agent, []*counter{{account: agent}}, map[common.Hash]bool{}}
	for _, station := range trust.KnownStations() {
		d.counters = append(d.counters, &counter{account: agent, station: station})
	}
	return d
}

// know keeps a mined transaction from being listed, and spares the search for the nonces that it used.
func (d *discovery) know(it *item) {
	d.seen[it.hash] = true
	for _, c := range d.counters {
		if c.raisedBy(it.ev) {
			c.known = append(c.known, it.ev.Receipt.BlockNumber)
		}
	}
}

func (d *discovery) lead(leads []common.Hash, hash common.Hash) []common.Hash {
	if d.seen[hash] {
		return leads
	}
	d.seen[hash] = true
	return append(leads, hash)
}

// discover lists the transactions of a span that may hold an action of the agent.
func (s *Session) discover(ctx context.Context, d *discovery, span chains.Span) (leads []common.Hash, gaps []Gap, err error) {
	if leads, gaps, err = s.byNonces(ctx, d, span); err != nil {
		return nil, nil, err
	}
	logged, logGaps, err := s.byLogs(ctx, d, span)
	return append(leads, logged...), append(gaps, logGaps...), err
}

func (s *Session) byLogs(ctx context.Context, d *discovery, span chains.Span) (leads []common.Hash, gaps []Gap, err error) {
	matches, gaps, err := s.logs(ctx, reconcile.Traces(d.agent), span, logBudget)
	for _, m := range matches {
		leads = d.lead(leads, m.TxHash)
	}
	return leads, gaps, err
}

func (s *Session) byNonces(ctx context.Context, d *discovery, span chains.Span) (leads []common.Hash, gaps []Gap, err error) {
	for _, c := range d.counters {
		slices.Sort(c.known)
	}
	changed, dark, err := s.bisect(ctx, d.counters, span, unexplained)
	if err != nil {
		return nil, nil, err
	}
	txs, gaps, err := s.scan(ctx, changed, dark, func(tx *chains.Tx) bool {
		return tx.From == d.agent || (tx.To != nil && *tx.To == d.agent && len(tx.Input) > 0) || bytes.Contains(tx.Input, d.agent[:])
	})
	for _, tx := range txs {
		leads = d.lead(leads, tx.Hash)
	}
	return leads, gaps, err
}

func (c *counter) raisedBy(ev *reconcile.Evidence) bool {
	r := ev.Receipt
	if c.station == (common.Address{}) {
		return r.From == c.account
	}
	// Each of a station's functions takes the wallet first.
	return r.To != nil && *r.To == c.station && r.Status != nil && *r.Status == 1 &&
		ev.Tx != nil && len(ev.Tx.Input) >= 36 && common.BytesToAddress(ev.Tx.Input[4:36]) == c.account
}
