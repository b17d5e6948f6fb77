package gather

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/reconcile"
)

// Abilities are what an endpoint can do.
type Abilities struct {
	// Latency is the median of a few single calls.
	Latency time.Duration
	// BatchCap is the largest batch that it took. Unless Capped, it may take more.
	BatchCap int
	Capped   bool
	// The oldest blocks for which it serves each thing, or nil if it serves it for none.
	Blocks, Transactions, State *chains.Header
	// LogRange is the most blocks that it searches at once, or 0 for no limit found.
	LogRange uint64
	// LogError is why it would not search logs at all.
	LogError string
	// ReadsFootprints is set if it can search by state where logs cost too much.
	ReadsFootprints bool
}

// Probe measures the endpoint, in about 200 calls.
func (s *Session) Probe(ctx context.Context) (a Abilities, err error) {
	for _, probe := range []func(context.Context, *Abilities) error{s.probeLatency, s.probeBatches, s.probeHistory} {
		if err := probe(ctx, &a); err != nil {
			return a, err
		}
	}
	if a.Blocks != nil {
		s.probeLogs(ctx, &a)
		r := &reading{counter: s.footprintOf(common.Address{}, nil).counter(), block: s.Tip.Head.Number}
		a.ReadsFootprints = s.read(ctx, r) == nil && r.value != unreadable
	}
	return a, nil
}

func (s *Session) probeLatency(ctx context.Context, a *Abilities) error {
	timings := make([]time.Duration, 5)
	for i := range timings {
		call := rpc.GetChainID(new(uint64))
		began := time.Now()
		s.Client.Do(ctx, call)
		if call.Err != nil {
			return call.Err
		}
		timings[i] = time.Since(began)
	}
	slices.Sort(timings)
	a.Latency = timings[len(timings)/2]
	return nil
}

func (s *Session) probeBatches(ctx context.Context, a *Abilities) error {
	calls := make([]*rpc.Call, 100)
	for i := range calls {
		calls[i] = rpc.GetChainID(new(uint64))
	}
	s.Client.Do(ctx, calls...)
	a.BatchCap, a.Capped = s.Client.BatchSize()
	return rpc.FirstError(calls...)
}

func (s *Session) probeHistory(ctx context.Context, a *Abilities) (err error) {
	a.Blocks, err = s.oldest(ctx, 1, func(uint64) (bool, error) { return true, nil })
	if err != nil || a.Blocks == nil {
		return err
	}
	a.State, err = s.oldest(ctx, a.Blocks.Number, func(block uint64) (bool, error) {
		r := &reading{counter: accountNonce(common.Address{}), block: block}
		err := s.read(ctx, r)
		return r.value != unreadable, err
	})
	if err != nil {
		return err
	}
	a.Transactions, err = s.oldest(ctx, a.Blocks.Number, func(block uint64) (bool, error) {
		_, blind, err := s.reachBlock(ctx, block)
		return !blind, err
	})
	return err
}

func (s *Session) probeLogs(ctx context.Context, a *Abilities) {
	const probedRange = 100_000
	head := s.Tip.Head.Number
	span := chains.Span{From: max(a.Blocks.Number, head-min(head, probedRange-1)), To: head}
	matchesNothing := chains.Filter{Topics: [][]common.Hash{{{1}}}}
	_, gaps := s.Client.Logs(ctx, matchesNothing, span, 1)
	if i := slices.IndexFunc(gaps, func(g rpc.Gap) bool { return g.Err.Kind != rpc.TooWide }); i >= 0 {
		a.LogError = gaps[i].Err.Message
	}
	a.LogRange = s.Client.LogRange()
}

// oldest bisects for the first block, from a number on, that is served and for which has holds.
func (s *Session) oldest(
	ctx context.Context, from uint64, has func(block uint64) (bool, error),
) (*chains.Header, error) {
	var found *chains.Header
	lo, hi := min(from, s.Tip.Head.Number), s.Tip.Head.Number+1
	// Most endpoints have it all, so the far end is tried first.
	for n := lo; lo < hi; n = lo + (hi-lo)/2 {
		headers, err := s.fetchHeaders(ctx, []uint64{n}, false)
		ok := err == nil && headers[n] != nil
		if ok {
			ok, err = has(n)
		}
		switch {
		case err != nil:
			return nil, err
		case ok:
			found = headers[n]
			hi = n
		default:
			lo = n + 1
		}
	}
	return found, nil
}

// A DayCost is about what it takes to sweep a wallet's day, if it acts DayActions times.
type DayCost struct {
	Blocks, Calls uint64
	ByState       bool
}

// DayActions is how often a wallet is taken to act.
const DayActions = 15

// DayCost is zero if the chain's rate of blocks is not known.
func (s *Session) DayCost(a Abilities) (cost DayCost) {
	head := s.Tip.Head
	older := cmp.Or(s.Tip.Finalized, a.Blocks)
	if older == nil || older.Timestamp >= head.Timestamp {
		return cost
	}
	cost.Blocks = interpolate(head, *older, head.Time().Add(24*time.Hour)) - head.Number
	// A sweep takes about ten steps, each with a few readings or queries.
	// Each action then takes its block, its receipt and its transaction.
	const steps, perStep, perAction = 10, 6, 3
	cost.Calls = steps*perStep + DayActions*perAction
	cost.ByState = !s.affordsLogs(chains.Span{From: 1, To: cost.Blocks}) || s.Client.LogsNeedAddress()
	if a.LogRange > 0 && (!cost.ByState || !a.ReadsFootprints) {
		cost.ByState = false
		cost.Calls += uint64(len(reconcile.Traces(common.Address{}))) * cost.Blocks / a.LogRange
	}
	// An action that leaves no log is found by bisection either way.
	cost.Calls += DayActions * uint64(bits.Len64(cost.Blocks/DayActions))
	return cost
}
