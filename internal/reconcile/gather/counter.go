package gather

import (
	"context"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/reconcile"
)

// A counter is state that changes with each action of some kind. Where it
// differs between two blocks, something happened between them.
type counter struct {
	// name is equal for counters that read the same.
	name string
	// call reads it after a block. value takes the call's result, if that has not failed.
	call func(block uint64) (call *rpc.Call, value func() int64)
	// isRaisedBy reports whether a transaction raised it by one.
	// It is nil for one that does not count, and only changes.
	isRaisedBy func(*reconcile.Evidence) bool
	// neverFalls is set if it cannot be reset, so that too small a rise shows that the endpoint is wrong.
	neverFalls bool
	// known lists the blocks of changes that are already explained.
	known []uint64
}

// unreadable is a counter's value where the state is gone. No other is negative.
const unreadable = -1

func nonNegative(n uint64) int64 { return int64(n & (1<<62 - 1)) }

func accountNonce(account common.Address) *counter {
	return &counter{
		name: "nonce " + account.Hex(),
		call: func(block uint64) (*rpc.Call, func() int64) {
			var nonce uint64
			return rpc.GetNonce(&nonce, account, rpc.At(block)), func() int64 { return nonNegative(nonce) }
		},
		isRaisedBy: func(ev *reconcile.Evidence) bool { return ev.Receipt.From == account },
		neverFalls: true,
	}
}

var getStationNonce = abi.NewFunc("getNonce(address)")

func stationView(station, account common.Address) chains.View {
	return chains.View{To: station, Data: getStationNonce.Encode(account)}
}

func stationNonce(station, account common.Address) *counter {
	message := rpc.Message{To: station, Data: stationView(station, account).Data}
	return &counter{
		name: "station " + station.Hex() + " " + account.Hex(),
		call: func(block uint64) (*rpc.Call, func() int64) {
			var word hexutil.Bytes
			value := func() int64 { return nonNegative(new(big.Int).SetBytes(word).Uint64()) }
			return rpc.Simulate(&word, message, rpc.At(block)), value
		},
		isRaisedBy: func(ev *reconcile.Evidence) bool {
			r := ev.Receipt
			if r.To == nil || *r.To != station || r.Status == nil || *r.Status != 1 || ev.Tx == nil {
				return false
			}
			// Each of a station's functions takes the wallet first.
			return len(ev.Tx.Input) >= 36 && common.BytesToAddress(ev.Tx.Input[4:36]) == account
		},
	}
}

// A reading is a counter's value after a block.
type reading struct {
	counter *counter
	block   uint64
	value   int64
}

type readingKey struct {
	counter string
	block   uint64
}

func (r *reading) key() readingKey { return readingKey{r.counter.name, r.block} }

// maxReadings bounds those that a session keeps.
const maxReadings = 50_000

func (s *Session) read(ctx context.Context, readings ...*reading) error {
	var unread []*reading
	s.mu.Lock()
	for _, r := range readings {
		var kept bool
		r.value, kept = s.readings[r.key()]
		if !kept {
			unread = append(unread, r)
		}
	}
	s.mu.Unlock()

	calls := make([]*rpc.Call, len(unread))
	values := make([]func() int64, len(unread))
	for i, r := range unread {
		calls[i], values[i] = r.counter.call(r.block)
	}
	s.Client.Do(ctx, calls...)
	if err := rpc.Outage(calls...); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.readings) > maxReadings {
		clear(s.readings)
	}
	for i, r := range unread {
		// A station reverts for a wallet that has not delegated, which reads as 0.
		r.value = unreadable
		if err := calls[i].Err; err == nil || err.Kind == rpc.Reverted {
			r.value = values[i]()
		}
		s.readings[r.key()] = r.value
	}
	return nil
}

// takeReadings keeps counters' values at a block, as readingsOf gave them.
func (s *Session) takeReadings(values map[string]int64, block uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, value := range values {
		s.readings[readingKey{name, block}] = value
	}
}

// readingsOf has the values that these counters have been read to have at a block.
func (s *Session) readingsOf(counters []*counter, block uint64) map[string]int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	values := map[string]int64{}
	for _, c := range counters {
		if value, kept := s.readings[readingKey{c.name, block}]; kept && value != unreadable {
			values[c.name] = value
		}
	}
	return values
}

// An interval is the blocks after one reading, up to another.
type interval struct{ lo, hi *reading }

// over is the interval of a span, not yet read.
func (c *counter) over(span chains.Span) interval {
	// Block 0 holds no transaction, so its state serves as the state before it.
	return interval{lo: &reading{counter: c, block: max(span.From, 1) - 1}, hi: &reading{counter: c, block: span.To}}
}

// isStill reports whether a counter reads the same before and after a span.
func (s *Session) isStill(ctx context.Context, c *counter, span chains.Span) (bool, error) {
	v := c.over(span)
	err := s.read(ctx, v.lo, v.hi)
	return v.lo.value != unreadable && v.lo.value == v.hi.value, err
}

func (v interval) span() chains.Span { return chains.Span{From: v.lo.block + 1, To: v.hi.block} }

// known lists the counter's known blocks in the interval. They must be in order.
func (v interval) known() []uint64 {
	known := v.lo.counter.known
	first, _ := slices.BinarySearch(known, v.lo.block+1)
	end, _ := slices.BinarySearch(known, v.hi.block+1)
	return known[first:end]
}

func (v interval) hasUnexplainedChange() bool {
	if v.lo.counter.isRaisedBy != nil {
		return v.hi.value-v.lo.value != int64(len(v.known()))
	}
	isOneKnownBlock := v.span().Len() == 1 && len(v.known()) > 0
	return v.lo.value != v.hi.value && !isOneKnownBlock
}

// middle is where to cut it. A counter that does not count has its known blocks cut out, at two readings each.
func (v interval) middle() uint64 {
	known := v.known()
	if v.lo.counter.isRaisedBy != nil || len(known) == 0 {
		return v.lo.block + (v.hi.block-v.lo.block)/2
	}
	return min(known[(len(known)-1)/2], v.hi.block-1)
}

// contradictsReceipts is true of an endpoint that gives its latest state for every block.
// On a chain that logs its fees, a transaction need not use the account's own nonce.
func (s *Session) contradictsReceipts(v interval) bool {
	return v.lo.counter.neverFalls && v.hi.value-v.lo.value < int64(len(v.known())) &&
		!chains.Known(s.Tip.ChainID).LogsFees
}

// A bisection is where in a span the counters changed, and where they could not be read.
type bisection struct {
	changed []uint64
	noState []chains.Span
}

// maxOpen is so many unexplained changes that the counter is of no use, as the balance of a token that yields is not.
const maxOpen = 256

// bisect looks only into the intervals that wanted accepts.
func (s *Session) bisect(
	ctx context.Context, counters []*counter, span chains.Span, wanted func(interval) bool,
) (bisection, error) {
	var found bisection
	var open []interval
	var unread []*reading
	for _, c := range counters {
		slices.Sort(c.known)
		whole := c.over(span)
		open = append(open, whole)
		unread = append(unread, whole.lo, whole.hi)
	}
	for len(open) > 0 {
		if err := s.read(ctx, unread...); err != nil {
			return bisection{}, err
		}
		intervals := open
		open, unread = nil, nil
		noisy := 0
		for _, v := range intervals {
			isGone := v.lo.value == unreadable || v.hi.value == unreadable
			switch {
			case v.lo.block == v.hi.block:
			case isGone && (v.span().Len() == 1 || v.lo.value == v.hi.value):
				found.noState = append(found.noState, v.span())
			case !isGone && s.contradictsReceipts(v):
				found.noState = append(found.noState, v.span())
			case !isGone && !wanted(v):
			case v.span().Len() == 1:
				found.changed = append(found.changed, v.hi.block)
			case noisy >= maxOpen:
				found.noState = append(found.noState, v.span())
			default:
				mid := &reading{counter: v.lo.counter, block: v.middle()}
				open = append(open, interval{v.lo, mid}, interval{mid, v.hi})
				unread = append(unread, mid)
				if v.lo.counter.isRaisedBy == nil && len(v.known()) == 0 {
					noisy++
				}
			}
		}
	}
	found.noState = chains.Merge(found.noState)
	return found, nil
}
