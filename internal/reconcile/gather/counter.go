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

// A counter is a nonce that rises with each action of some kind. Where it
// differs between two blocks, something happened between them.
type counter struct {
	account common.Address
	// station is zero for the account's own nonce.
	station common.Address
	// explained lists the blocks of rises that are already known.
	explained []uint64
}

func (c *counter) isRaisedBy(ev *reconcile.Evidence) bool {
	r := ev.Receipt
	if c.station == (common.Address{}) {
		return r.From == c.account
	}
	reachedStation := r.To != nil && *r.To == c.station && r.Status != nil && *r.Status == 1
	// Each of a station's functions takes the wallet first.
	return reachedStation && ev.Tx != nil && len(ev.Tx.Input) >= 36 && common.BytesToAddress(ev.Tx.Input[4:36]) == c.account
}

// unreadable is a counter's value where the state is gone.
const unreadable = -1

var stationNonce = abi.NewFunc("getNonce(address)")

// A reading is a counter's value after a block.
type reading struct {
	counter *counter
	block   uint64
	value   int64
}

func (s *Session) read(ctx context.Context, readings ...*reading) error {
	nonces := make([]uint64, len(readings))
	words := make([]hexutil.Bytes, len(readings))
	calls := make([]*rpc.Call, len(readings))
	for i, r := range readings {
		c := r.counter
		if c.station == (common.Address{}) {
			calls[i] = rpc.GetNonce(&nonces[i], c.account, rpc.At(r.block))
		} else {
			message := rpc.Message{To: c.station, Data: stationNonce.Encode(c.account)}
			calls[i] = rpc.Simulate(&words[i], message, rpc.At(r.block))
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
	return rpc.Outage(calls...)
}

// An interval is the blocks after one reading, up to another.
type interval struct{ lo, hi *reading }

// hasUnexplainedRise needs the counter's explained blocks in order.
func (v interval) hasUnexplainedRise() bool {
	first, _ := slices.BinarySearch(v.lo.counter.explained, v.lo.block+1)
	end, _ := slices.BinarySearch(v.lo.counter.explained, v.hi.block+1)
	return v.hi.value-v.lo.value != int64(end-first)
}

// A bisection is where in a span the counters changed, and where they could not be read.
type bisection struct {
	changed []uint64
	noState []chains.Span
}

// bisect looks only into the intervals that wanted accepts.
func (s *Session) bisect(ctx context.Context, counters []*counter, span chains.Span, wanted func(interval) bool) (bisection, error) {
	var found bisection
	var open []interval
	var unread []*reading
	for _, c := range counters {
		// Block 0 holds no transaction, so its state serves as the state before it.
		lo := &reading{counter: c, block: max(span.From, 1) - 1}
		hi := &reading{counter: c, block: span.To}
		open = append(open, interval{lo, hi})
		unread = append(unread, lo, hi)
	}
	for len(open) > 0 {
		if err := s.read(ctx, unread...); err != nil {
			return bisection{}, err
		}
		intervals := open
		open, unread = nil, nil
		for _, v := range intervals {
			lo, hi := v.lo, v.hi
			isGone := lo.value == unreadable || hi.value == unreadable
			isOneBlock := hi.block-lo.block == 1
			switch {
			case lo.block == hi.block:
			case isGone && (isOneBlock || lo.value == hi.value):
				found.noState = append(found.noState, chains.Span{From: lo.block + 1, To: hi.block})
			case !isGone && !wanted(v):
			case isOneBlock:
				found.changed = append(found.changed, hi.block)
			default:
				mid := &reading{counter: lo.counter, block: lo.block + (hi.block-lo.block)/2}
				open = append(open, interval{lo, mid}, interval{mid, hi})
				unread = append(unread, mid)
			}
		}
	}
	found.noState = chains.Merge(found.noState)
	return found, nil
}
