package sweep

import (
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/store"
)

// This file cuts what is left to sweep into steps, and adds each to the progress. It does no I/O.
// Steps come in an order that keeps the covered span in one piece.

const (
	// maxStep is how many blocks are covered between saves.
	maxStep = 100_000
	// firstStep is how many of the newest blocks are covered first. Steps double from there.
	firstStep = 1000
	// FinalDepth is how many blocks make one final on a chain that does not say.
	FinalDepth = 10_000
)

// A step is searched and saved as one. Its span may be empty, to search only logs.
type step struct {
	chains.Span
	logsFrom  uint64
	stateOnly bool
}

func newStep(from, to uint64) step {
	return step{Span: chains.Span{From: from, To: to}, logsFrom: from}
}

// logsStep searches only the logs of a span.
func logsStep(span chains.Span) step {
	return step{Span: chains.Span{From: span.To + 1, To: span.To}, logsFrom: span.From}
}

func (s step) logs() chains.Span { return chains.Span{From: s.logsFrom, To: s.To} }

func stepsOver(from, to uint64) (steps []step) {
	for ; from <= to; from += maxStep {
		steps = append(steps, newStep(from, min(from+maxStep-1, to)))
	}
	return steps
}

// stepsBack goes newest first, so that there is soon something to show.
func stepsBack(from, to uint64) (steps []step) {
	size := uint64(firstStep)
	for end := to + 1; end > from; {
		start := end - min(size, end-from)
		steps = append(steps, newStep(start, end-1))
		end = start
		size = min(2*size, maxStep)
	}
	return steps
}

// stepsAhead covers the new blocks, and the logs of the shallow ones with them.
func stepsAhead(progress *store.Sweep, head uint64) []step {
	last := progress.Covered.To
	steps := stepsOver(last+1, head)
	if progress.ShallowFrom == 0 || progress.ShallowFrom > last || head < last {
		return steps
	}
	if len(steps) == 0 {
		steps = []step{newStep(last+1, last)}
	}
	steps[0].logsFrom = progress.ShallowFrom
	return steps
}

// halves puts first the half that adjoins what is covered, or with nothing covered the newer.
func (s step) halves(progress *store.Sweep) []step {
	middle := s.From + s.Len()/2
	older := step{Span: chains.Span{From: s.From, To: middle - 1}, logsFrom: s.logsFrom}
	newer := newStep(middle, s.To)
	if progress != nil && s.From > progress.Covered.From {
		return []step{older, newer}
	}
	return []step{newer, older}
}

// extend adds a step, whose outcome replaces any that its blocks had before. old may be nil.
func extend(old *store.Sweep, s step, found *gather.Actions, tip endpoints.Tip) *store.Sweep {
	if old == nil {
		old = &store.Sweep{Covered: s.Span}
	}
	next := &store.Sweep{
		Covered:  old.Covered.Including(s.logs()),
		Head:     tip.Head,
		Gaps:     joinGaps(slices.Concat(found.Gaps, gapsOutside(old.Gaps, s.Span))),
		ByState:  chains.Merge(slices.Concat(found.ByState, chains.Without(old.ByState, s.logs()))),
		Tokens:   old.Tokens,
		Readings: old.Readings,
	}
	if tip.Finalized != nil {
		next.Final = tip.Finalized.Number
	}
	if s.Len() > 0 && s.To == next.Covered.To {
		next.Readings = found.After
	}
	if searchedAgain := s.logsFrom <= old.ShallowFrom && s.To >= old.Covered.To; !searchedAgain {
		next.ShallowFrom = old.ShallowFrom
	}
	firstShallow := gather.FirstShallowBlock(tip)
	if s.To >= firstShallow {
		from := max(s.logsFrom, firstShallow)
		next.ShallowFrom = min(from, cmp.Or(next.ShallowFrom, from))
	}
	return next
}

// watch adds tokens to those whose balances are watched. What was searched by state without them becomes a gap.
func watch(progress *store.Sweep, tokens []common.Address) {
	added := false
	for _, token := range tokens {
		if len(progress.Tokens) < gather.MaxTokens && !slices.Contains(progress.Tokens, token) {
			progress.Tokens = append(slices.Clip(progress.Tokens), token)
			added = true
		}
	}
	if !added {
		return
	}
	for _, span := range progress.ByState {
		const reason = "it has yet to be searched for a newly known token"
		gap := gather.Gap{Span: span, Lacks: gather.LacksLogs, Reason: reason}
		progress.Gaps = append(slices.Clip(progress.Gaps), gap)
	}
	progress.ByState = nil
}

func gapsOutside(gaps []gather.Gap, span chains.Span) (outside []gather.Gap) {
	for _, gap := range gaps {
		for _, part := range chains.Without([]chains.Span{gap.Span}, span) {
			gap.Span = part
			outside = append(outside, gap)
		}
	}
	return outside
}

// joinGaps joins those that touch and have one reason.
func joinGaps(gaps []gather.Gap) (joined []gather.Gap) {
	slices.SortFunc(gaps, func(a, b gather.Gap) int {
		return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.From, b.From))
	})
	for _, gap := range gaps {
		last := len(joined) - 1
		if last >= 0 && joined[last].Reason == gap.Reason && gap.From <= joined[last].To+1 {
			joined[last].To = max(joined[last].To, gap.To)
		} else {
			joined = append(joined, gap)
		}
	}
	return joined
}

// clipGaps leaves out what is before a block.
func clipGaps(gaps []gather.Gap, from uint64) (clipped []gather.Gap) {
	for _, gap := range gaps {
		if gap.To >= from {
			gap.From = max(gap.From, from)
			clipped = append(clipped, gap)
		}
	}
	return clipped
}

func finalBefore(progress *store.Sweep) uint64 {
	head := progress.Head.Number
	final := max(progress.Final, head-min(head, FinalDepth))
	return min(progress.Covered.To+1, final)
}
