package sweep

import (
	"cmp"
	"slices"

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
	// shallowDepth is how far a node behind a load balancer may lag. One that does answers a log
	// query only up to its own head, and says nothing, so logs are searched until their block is deeper.
	shallowDepth = 32
	// FinalDepth is how many blocks make one final on a chain that does not say.
	FinalDepth = 10_000
)

// A step is searched and saved as one. Its span may be empty, to search only logs.
type step struct {
	chains.Span
	logsFrom uint64
}

func newStep(from, to uint64) step { return step{chains.Span{From: from, To: to}, from} }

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
	older := step{chains.Span{From: s.From, To: middle - 1}, s.logsFrom}
	newer := newStep(middle, s.To)
	if progress != nil && s.From > progress.Covered.From {
		return []step{older, newer}
	}
	return []step{newer, older}
}

// extend adds a step, whose gaps replace any that its span had before. old may be nil.
func extend(old *store.Sweep, s step, gaps []gather.Gap, tip endpoints.Tip) *store.Sweep {
	next := &store.Sweep{Covered: s.Span, Head: tip.Head}
	if tip.Finalized != nil {
		next.Final = tip.Finalized.Number
	}
	if old != nil {
		next.Covered = old.Covered.Including(s.Span)
		gaps = append(gaps, gapsOutside(old.Gaps, s.Span)...)
		if searchedAgain := s.logsFrom <= old.ShallowFrom && s.To >= old.Covered.To; !searchedAgain {
			next.ShallowFrom = old.ShallowFrom
		}
	}
	firstShallow := tip.Head.Number + 1 - min(tip.Head.Number, shallowDepth)
	if s.To >= firstShallow {
		from := max(s.logsFrom, firstShallow)
		next.ShallowFrom = min(from, cmp.Or(next.ShallowFrom, from))
	}
	next.Gaps = joinGaps(gaps)
	return next
}

func gapsOutside(gaps []gather.Gap, span chains.Span) (outside []gather.Gap) {
	for _, gap := range gaps {
		if before := gap; gap.From < span.From {
			before.To = min(gap.To, span.From-1)
			outside = append(outside, before)
		}
		if after := gap; gap.To > span.To {
			after.From = max(gap.From, span.To+1)
			outside = append(outside, after)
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
