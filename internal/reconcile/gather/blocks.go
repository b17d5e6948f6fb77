package gather

import (
	"context"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
)

// window is how far either side of its time an execution is searched for.
const window = 10 * time.Minute

// maxHeaders bounds those that a session keeps, since a long record may have a block for each execution.
const maxHeaders = 50_000

// fetchHeaders returns the headers of these blocks, nil for those not served.
// Unless fresh, those that the session has kept are not asked for again.
func (s *Session) fetchHeaders(ctx context.Context, numbers []uint64, fresh bool) (map[uint64]*chains.Header, error) {
	found := map[uint64]*chains.Header{}
	var missing []uint64
	s.mu.Lock()
	for _, n := range numbers {
		if _, listed := found[n]; !listed {
			header, known := s.headers[n]
			found[n] = header
			if !known || fresh {
				missing = append(missing, n)
			}
		}
	}
	s.mu.Unlock()

	fetched := make([]*chains.Header, len(missing))
	calls := make([]*rpc.Call, len(missing))
	for i, n := range missing {
		calls[i] = rpc.GetHeader(&fetched[i], rpc.At(n))
	}
	s.Client.Do(ctx, calls...)
	if err := rpc.Outage(calls...); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.headers == nil || len(s.headers) > maxHeaders {
		s.headers = map[uint64]*chains.Header{}
	}
	for i, n := range missing {
		found[n] = fetched[i]
		s.headers[n] = fetched[i]
	}
	return found, nil
}

// blockAt finds the first served block made at or after t, or the head if there
// is none. cut is set when the block before it is not served.
func (s *Session) blockAt(ctx context.Context, t time.Time) (first chains.Header, cut bool, err error) {
	hi := s.Tip.Head
	if hi.Time().Before(t) {
		return hi, false, nil
	}
	// Block 0 is taken to be too early without asking, since some endpoints do not serve it.
	var lo uint64
	var loHeader *chains.Header
	narrow := func(n uint64, h *chains.Header) {
		switch {
		case n <= lo || n >= hi.Number:
		case h == nil || h.Time().Before(t):
			lo, loHeader = n, h
		default:
			hi = *h
		}
	}
	s.mu.Lock()
	for n, h := range s.headers {
		if h != nil {
			narrow(n, h)
		}
	}
	s.mu.Unlock()

	for hi.Number > lo+1 {
		width := hi.Number - lo
		points := []uint64{lo + width/2}
		if loHeader != nil {
			// Blocks come at a steady rate, so a straight line lands close.
			share := t.Sub(loHeader.Time()).Seconds() / hi.Time().Sub(loHeader.Time()).Seconds()
			guess := lo + uint64(share*float64(width))
			margin := width/256 + 1
			points = append(points, guess-min(margin, guess), guess+margin)
		}
		points = slices.DeleteFunc(points, func(n uint64) bool { return n <= lo || n >= hi.Number })
		headers, err := s.fetchHeaders(ctx, points, false)
		if err != nil {
			return chains.Header{}, false, err
		}
		for _, n := range points {
			narrow(n, headers[n])
		}
	}
	return hi, lo > 0 && loHeader == nil, nil
}

// around is the blocks made from a window before one time to a window after another.
func (s *Session) around(ctx context.Context, from, to time.Time) (chains.Span, error) {
	first, _, err := s.blockAt(ctx, from.Add(-window))
	if err != nil {
		return chains.Span{}, err
	}
	last, _, err := s.blockAt(ctx, to.Add(window+time.Second))
	if err == nil && last.Number > first.Number && last.Time().After(to.Add(window)) {
		last.Number--
	}
	return chains.Span{From: first.Number, To: max(first.Number, last.Number)}, err
}

// BlockAt is the number of the first served block made at or after t, or the head's.
// cut is set when the block before it is not served.
func (s *Session) BlockAt(ctx context.Context, t time.Time) (number uint64, cut bool, err error) {
	header, cut, err := s.blockAt(ctx, t)
	return header.Number, cut, err
}

// TimeOf is when a block was made, or zero if the endpoint does not say.
func (s *Session) TimeOf(ctx context.Context, number uint64) time.Time {
	if headers, _ := s.fetchHeaders(ctx, []uint64{number}, false); headers[number] != nil {
		return headers[number].Time()
	}
	return time.Time{}
}

// closed reports whether no block can still be added to the window after t.
func (s *Session) closed(t time.Time) bool {
	return s.Tip.Finalized != nil && s.Tip.Finalized.Time().After(t.Add(window))
}

// fetchBlocks returns the served ones among these blocks, in the order given.
func fetchBlocks[T chains.TxForm](ctx context.Context, s *Session, numbers []uint64) ([]*chains.Block[T], error) {
	blocks := make([]*chains.Block[T], len(numbers))
	calls := make([]*rpc.Call, len(numbers))
	for i, n := range numbers {
		calls[i] = rpc.GetBlock(&blocks[i], rpc.At(n))
	}
	s.Client.Do(ctx, calls...)
	return slices.DeleteFunc(blocks, func(b *chains.Block[T]) bool { return b == nil }), rpc.Outage(calls...)
}

func numbersIn(span chains.Span) []uint64 {
	numbers := make([]uint64, span.Len())
	for i := range numbers {
		numbers[i] = span.From + uint64(i)
	}
	return numbers
}
