package gather

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
)

// searchRadius is how far either side of its time an execution is searched for.
const searchRadius = 10 * time.Minute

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

// blockAt finds the first served block made at or after t, or one within the slack before, or the head if there
// is none. cut is set when the block before it is not served.
func (s *Session) blockAt(ctx context.Context, t time.Time) (first chains.Header, cut bool, err error) {
	hi := s.Tip.Head
	if hi.Time().Before(t) {
		return hi, false, nil
	}
	if guess, err := s.guessBlock(ctx, t); guess != nil || err != nil {
		return *cmp.Or(guess, &chains.Header{}), false, err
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
			guess := interpolate(*loHeader, hi, t)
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

// A window is the blocks around an execution. Its core is those of the execution's own time, as far as can be told.
type window struct {
	chains.Span
	core chains.Span
}

// around is the blocks made from searchRadius before one time to as long after another.
func (s *Session) around(ctx context.Context, from, to time.Time) (window, error) {
	first, _, err := s.blockAt(ctx, from.Add(-searchRadius))
	if err != nil {
		return window{}, err
	}
	end := to.Add(searchRadius + s.slack())
	last, _, err := s.blockAt(ctx, end.Add(time.Second))
	if err != nil {
		return window{}, err
	}
	w := window{Span: chains.Span{From: first.Number, To: max(first.Number, last.Number)}}
	if w.Len() > 1 && last.Time().After(end) {
		w.To--
	}
	clamp := func(block uint64) uint64 { return min(max(block, w.From), w.To) }
	w.core = chains.Span{From: clamp(interpolate(first, last, from)), To: clamp(interpolate(first, last, to))}
	w.core.To = max(w.core.From, w.core.To)
	return w, nil
}

// interpolate guesses the block of a time, taking blocks to come at the rate that they did between two others.
func interpolate(a, b chains.Header, t time.Time) uint64 {
	if a.Timestamp == b.Timestamp {
		return a.Number
	}
	perSecond := (float64(b.Number) - float64(a.Number)) / b.Time().Sub(a.Time()).Seconds()
	return uint64(min(max(0, float64(a.Number)+perSecond*t.Sub(a.Time()).Seconds()), math.MaxInt64))
}

// slack is how much earlier than the exact one a block that is found by its time may be. Exactness costs calls.
func (s *Session) slack() time.Duration {
	if s.Client.Metered() {
		return 10 * time.Second
	}
	return 0
}

// guessBlock tries for a block that is within the slack before t, in a call or two. It may return nil.
func (s *Session) guessBlock(ctx context.Context, t time.Time) (*chains.Header, error) {
	const guesses = 3
	known := s.Tip.Finalized
	for range guesses {
		if known == nil || s.slack() == 0 {
			break
		}
		guess := interpolate(*known, s.Tip.Head, t.Add(-s.slack()/2))
		if guess == 0 || guess >= s.Tip.Head.Number {
			break
		}
		headers, err := s.fetchHeaders(ctx, []uint64{guess}, false)
		if err != nil {
			return nil, err
		}
		known = headers[guess]
		if known != nil && known.Time().Before(t) && t.Sub(known.Time()) <= s.slack() {
			return known, nil
		}
	}
	return nil, nil
}

func (s *Session) keepHeader(header chains.Header) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.headers == nil || len(s.headers) > maxHeaders {
		s.headers = map[uint64]*chains.Header{}
	}
	s.headers[header.Number] = &header
}

// Holds reports whether a block is on the endpoint's chain.
func (s *Session) Holds(ctx context.Context, block chains.Header) (bool, error) {
	headers, err := s.fetchHeaders(ctx, []uint64{block.Number}, false)
	served := headers[block.Number]
	return served != nil && served.Hash == block.Hash, err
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
	return s.Tip.Finalized != nil && s.Tip.Finalized.Time().After(t.Add(searchRadius))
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
