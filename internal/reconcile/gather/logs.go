package gather

import (
	"context"
	"math"
	"time"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/endpoints"
)

// How many queries one filter may take over one span.
const (
	// logBudget is for where nothing else will do, or calls cost nothing.
	logBudget = 200
	// meteredBudget is about what it costs to find one action by bisecting state.
	meteredBudget = 4
	noBudget      = math.MaxInt32
)

// budget is how many queries are worth spending before a search goes by state.
func (s *Session) budget() int {
	switch {
	case s.thorough:
		return noBudget
	case s.Client.Metered():
		return meteredBudget
	}
	return logBudget
}

// affordsLogs is true until the endpoint has shown a limit.
func (s *Session) affordsLogs(span chains.Span) bool {
	limit := s.Client.LogRange()
	return limit == 0 || span.Len() <= limit*uint64(s.budget())
}

// logs runs filters over a span. A refusal is a gap; no answer is an error.
func (s *Session) logs(
	ctx context.Context, filters []chains.Filter, span chains.Span, budget int,
) ([]chains.Match, []Gap, error) {
	var found []chains.Match
	var refused []chains.Span
	var reason string
	for _, filter := range filters {
		if len(filter.Addresses) == 0 && s.Client.LogsNeedAddress() {
			refused = append(refused, span)
			reason = "the endpoint searches only those of contracts that are named"
			continue
		}
		matches, missed := s.Client.Logs(ctx, filter, span, budget)
		found = append(found, matches...)
		for _, gap := range missed {
			if !gap.Err.Lasting() {
				return nil, nil, gap.Err
			}
			refused = append(refused, gap.Span)
			reason = gap.Err.Message
		}
	}
	return found, gapsOf(refused, LacksLogs, "logs could not be searched: "+reason), nil
}

// rings cuts a window into spans, from those nearest its core to those farthest, so that a search can stop at a match.
// Where logs are cheap, the window is one span.
func (s *Session) rings(w window) [][]chains.Span {
	if s.affordsLogs(w.Span) && !s.thorough {
		return [][]chains.Span{{w.Span}}
	}
	var rings [][]chains.Span
	var inner *chains.Span
	// Ten minutes are so cut at 20 seconds and at 2 minutes.
	for _, share := range []uint64{30, 5, 1} {
		outer := chains.Span{From: w.core.From - (w.core.From-w.From)/share, To: w.core.To + (w.To-w.core.To)/share}
		ring := []chains.Span{outer}
		if inner != nil {
			ring = chains.Without(ring, *inner)
		}
		rings = append(rings, ring)
		inner = &outer
	}
	return rings
}

// How far a node behind a load balancer may lag: the more of so many blocks, and so long.
const (
	ShallowDepth = 32
	shallowAge   = 30 * time.Second
)

// FirstShallowBlock is the first that such a node may lack. It answers a log query only up to
// its own head, and says nothing, so logs are searched again until their block is deeper.
func FirstShallowBlock(tip endpoints.Tip) uint64 {
	first := tip.Head.Number + 1 - min(tip.Head.Number, ShallowDepth)
	if tip.Finalized == nil {
		return first
	}
	return min(first, max(1, interpolate(tip.Head, *tip.Finalized, tip.Head.Time().Add(-shallowAge))))
}
