package gather

import (
	"context"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
)

// A Survey is what an endpoint can do.
type Survey struct {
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
}

// Survey probes the endpoint, in about 200 calls.
func (s *Session) Survey(ctx context.Context) (survey Survey, err error) {
	var timings []time.Duration
	for range 5 {
		var id uint64
		call, began := rpc.GetChainID(&id), time.Now()
		if s.Client.Do(ctx, call); call.Err != nil {
			return survey, call.Err
		}
		timings = append(timings, time.Since(began))
	}
	slices.Sort(timings)
	survey.Latency = timings[len(timings)/2]

	const probedBatch = 100
	ids := make([]uint64, probedBatch)
	calls := make([]*rpc.Call, probedBatch)
	for i := range calls {
		calls[i] = rpc.GetChainID(&ids[i])
	}
	s.Client.Do(ctx, calls...)
	if err := firstError(calls); err != nil {
		return survey, err
	}
	survey.BatchCap, survey.Capped = s.Client.BatchSize()

	if survey.Blocks, err = s.oldest(ctx, 1, func(uint64) (bool, error) { return true, nil }); err != nil || survey.Blocks == nil {
		return survey, err
	}
	if survey.State, err = s.oldest(ctx, survey.Blocks.Number, func(n uint64) (bool, error) {
		r := &reading{counter: &counter{}, block: n}
		err := s.read(ctx, []*reading{r})
		return r.value != unreadable, err
	}); err != nil {
		return survey, err
	}
	if survey.Transactions, err = s.oldest(ctx, survey.Blocks.Number, func(n uint64) (bool, error) {
		_, blind, err := s.reachBlock(ctx, n)
		return !blind, err
	}); err != nil {
		return survey, err
	}

	const probedRange = 100_000
	head := s.Tip.Head.Number
	nobody := chains.Filter{Topics: [][]common.Hash{{{1}}}}
	_, gaps := s.Client.Logs(ctx, nobody, chains.Span{From: max(survey.Blocks.Number, head-min(head, probedRange-1)), To: head}, 1)
	if i := slices.IndexFunc(gaps, func(g rpc.Gap) bool { return g.Err.Kind != rpc.TooWide }); i >= 0 {
		survey.LogError = gaps[i].Err.Message
	}
	survey.LogRange = s.Client.LogRange()
	return survey, nil
}

// oldest bisects for the first block, from a number on, that is served and for which has holds.
func (s *Session) oldest(ctx context.Context, from uint64, has func(block uint64) (bool, error)) (*chains.Header, error) {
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
			found, hi = headers[n], n
		default:
			lo = n + 1
		}
	}
	return found, nil
}
