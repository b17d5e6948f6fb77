package forensics

import (
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics/internal/dex"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/render/show"
)

// The statuses of a hypothesis.
const (
	Holds    = "holds"
	RuledOut = "ruled-out"
	Untested = "untested"
)

// A trial is a hypothesis with what it would put in the report.
type trial struct {
	status string
	Finding
	code        string
	fromLogs    bool
	significant bool
}

func ruledOut(text string, first ref, more ...ref) trial {
	return trial{status: RuledOut, Finding: cite(text, first, more...)}
}

func untested(text string, first ref, more ...ref) trial {
	return trial{status: Untested, Finding: cite(text, first, more...)}
}

func holds(code, text string, first ref, more ...ref) trial {
	return trial{status: Holds, Finding: cite(text, first, more...), code: code}
}

func (t trial) weighing(significant bool) trial {
	t.significant = significant
	return t
}

// needsAlone is the trial of a hypothesis that the run alone would have decided.
func (q *inquiry) needsAlone() trial {
	if q.alone == nil {
		return untested("it could not be replayed", q.replayed)
	}
	if q.alone.unsupported {
		return untested("the run alone reaches code that reckon cannot run", q.alone.ref)
	}
	return untested("the run alone needs state that the endpoint lacks", q.alone.ref)
}

// conclude tests every hypothesis. It does no I/O.
func (q *inquiry) conclude() {
	r := q.report
	if q.alone.known() && q.alone.succeeded && q.realized.succeeded {
		r.Gap = new(q.gap(q.alone, q.realized))
	}
	r.Reverted = !q.realized.succeeded
	r.Role = q.role()
	r.Cost = q.measureCost()
	r.Cause = Unknown
	r.Code = "A9"
	r.Basis = "replay"
	for _, h := range []struct {
		cause Cause
		test  func() trial
	}{
		{SlippageLimit, q.slippageLimit},
		{Reverted, q.reverted},
		{NotATrade, q.notATrade},
		{Sandwich, q.sandwich},
		{StateChange, q.stateChange},
		{EarlierTrade, q.earlierTrade},
		{StaleQuote, q.staleQuote},
		{TokenTax, q.tokenTax},
		{PriceImpact, q.priceImpact},
		{Benefited, q.benefited},
		{NormalVariance, q.normalVariance},
	} {
		var t trial
		switch {
		case r.Reverted && h.cause != SlippageLimit && h.cause != Reverted && h.cause != StateChange:
			t = ruledOut("it reverted", q.loaded)
		case r.Cause == NotATrade:
			t = ruledOut("it is not a trade", q.realized.ref)
		default:
			t = h.test()
		}
		r.Hypotheses = append(r.Hypotheses, Hypothesis{h.cause, t.status, t.Finding})
		if t.status != Holds || (h.cause == NormalVariance && r.Cause != Unknown) {
			continue
		}
		r.Findings = append(r.Findings, t.Finding)
		if r.Cause == Unknown {
			r.Cause = h.cause
			r.Code = t.code
			r.Significant = t.significant
			if t.fromLogs || !r.ReplayVerified {
				r.Basis = "logs"
			}
		}
	}
	if r.Cause == Unknown {
		q.concludeUnknown()
	}
	q.listCulprits()
	q.fillAmounts()
	q.addContext()
	r.Loss = q.loss()
	r.Advice = q.advise()
}

func (q *inquiry) concludeUnknown() {
	r := q.report
	text := "no cause could be shown, since it could not be run alone"
	if g, quoted := q.belowQuote(q.realized); quoted && q.significant(g) {
		r.Code = "A2/B9"
		r.Significant = true
		text = fmt.Sprintf("it returned %s less than its quote, and no one cause accounts for that", g)
	} else if q.alone.known() {
		r.Code = "A2/B9"
		text = "no one cause accounts for the result"
	}
	if !q.alone.known() {
		r.Basis = "logs"
	}
	r.Findings = append(r.Findings, cite(text, q.realized.ref, q.replayed))
	statusWords := map[string]string{RuledOut: "ruled out", Untested: "untested"}
	for _, h := range r.Hypotheses {
		sentence := fmt.Sprintf("%s is %s: %s", h.Cause, statusWords[h.Status], h.Finding.text)
		r.Findings = append(r.Findings, Finding{sentence, h.Finding.cites})
	}
}

// A direction is which way a neighbour pushed the trade.
type direction bool

const (
	hurt   direction = true
	helped direction = false
)

// matters lists the earlier transactions that pushed the trade one way, by what leaving each out does.
func (q *inquiry) matters(d direction) (txs []int, refs []ref) {
	undone := q.doesWorse
	if d == hurt {
		undone = q.doesBetter
	}
	changes := func(o *outcome) bool { return o.known() && !sameResult(o, q.realized) && undone(o) }
	for _, r := range q.removals {
		// Leaving a bystander out can trip another's limit. The effect is then that other's.
		tripped := slices.ContainsFunc(r.flipped, func(i int) bool { return changes(q.without(i)) })
		if len(r.txs) == 1 && changes(r.outcome) && (!tripped || q.pushes(r.txs[0], d)) {
			txs = append(txs, r.txs[0])
			refs = append(refs, r.ref)
		}
	}
	if len(txs) > 0 || len(q.removals) == 0 {
		return txs, refs
	}
	// No one of them is enough, so they answer together: those that swapped that way, if any did.
	all := q.removals[len(q.removals)-1]
	if !changes(all.outcome) && !changes(q.alone) {
		return nil, nil
	}
	txs = slices.DeleteFunc(slices.Clone(all.txs), func(i int) bool { return !q.pushes(i, d) })
	if len(txs) == 0 {
		txs = all.txs
	}
	return txs, []ref{all.ref}
}

// pushes reports whether a transaction swapped in the trade's pools so as to hurt it, or to help it.
func (q *inquiry) pushes(i int, d direction) bool {
	return slices.ContainsFunc(slices.Concat(q.realized.swaps, q.alone.swaps), func(s dex.Swap) bool {
		if d == hurt {
			return slices.ContainsFunc(q.txs[i].Swaps, s.SameWay)
		}
		return slices.ContainsFunc(q.txs[i].Swaps, s.Opposes)
	})
}

// gap is how much worse one run is than another. A bot that does nothing unless it gains loses all by not trading.
func (q *inquiry) gap(want, got *outcome) Gap {
	g := q.pricedGap(want, want.flows, got.flows)
	if flows := restated(want, got); flows != nil {
		// A rebase changes the trade's size too, and with that its impact a little.
		g = q.pricedGap(want, flows, got.flows)
		if math.Abs(g.Share) < q.MinGap {
			return Gap{USD: new(0.0)}
		}
	}
	if wanted := q.exchanges(want); wanted != q.exchanges(got) && (g.USD == nil || *g.USD == 0) {
		g = Gap{Share: -1}
		if wanted {
			g.Share = 1
		}
	}
	return g
}

func (q *inquiry) doesBetter(o *outcome) bool {
	return o.succeeded && (!q.realized.succeeded || q.gap(o, q.realized).Share > 0)
}

func (q *inquiry) doesWorse(o *outcome) bool {
	return q.realized.succeeded && (!o.succeeded || q.gap(o, q.realized).Share < 0)
}

func (q *inquiry) slippageLimit() trial {
	if q.realized.succeeded {
		return ruledOut("it succeeded", q.loaded)
	}
	txs, refs := q.matters(hurt)
	switch {
	case q.allChangeState(txs):
		return ruledOut("no earlier trade made it revert", q.realized.ref, refs...)
	case len(txs) > 0 && !slices.ContainsFunc(q.removals, func(r removal) bool { return r.known() && r.succeeded }):
		// In a race, leaving the winner out lets the next in line win.
		text := fmt.Sprintf("it reverted (%s), and succeeds alone; %s wrote what it read",
			q.reason(q.realized), q.name(txs))
		return holds("A3/B7", text, q.realized.ref, append(refs, q.alone.ref)...).weighing(true)
	case len(txs) > 0:
		text := fmt.Sprintf("it reverted (%s), and succeeds without %s", q.reason(q.realized), q.name(txs))
		return holds("A3/B7", text, q.realized.ref, append(refs, q.alone.ref)...).weighing(true)
	case !q.alone.known():
		return q.needsAlone()
	case q.alone.succeeded:
		text := fmt.Sprintf("it reverted (%s), and succeeds without the transactions before it", q.reason(q.realized))
		return holds("A3/B7", text, q.realized.ref, q.alone.ref).weighing(true)
	}
	return ruledOut("it fails alone too", q.alone.ref)
}

func (q *inquiry) reverted() trial {
	switch {
	case q.realized.succeeded:
		return ruledOut("it succeeded", q.loaded)
	case !q.alone.known():
		return q.needsAlone()
	case q.alone.succeeded:
		return ruledOut("it succeeds alone", q.alone.ref)
	}
	text := "it reverted, and does so at the top of the block too: " + q.reason(q.realized)
	return holds("A3/B9", text, q.realized.ref, q.alone.ref).weighing(true)
}

func (q *inquiry) sandwich() trial {
	if q.straddle != nil {
		return q.sandwichAcrossBlocks()
	}
	if len(q.sandwiches) == 0 {
		return ruledOut("no linked trades surround it", q.patterns)
	}
	fronts, _ := q.legIndexes()
	s, without := q.sandwiches[0], q.without(fronts...)
	legs := fmt.Sprintf("it was sandwiched by %s and %s", q.name(fronts), q.name(s.Backs))
	switch {
	case !without.known():
		text := legs + "; the logs show the pattern, but the loss could not be replayed"
		t := holds("A2/B3", text, q.patterns, q.replayed)
		t.fromLogs = true
		if without != nil {
			t.cites = append(t.cites, without.ref.id)
		}
		return t
	case !q.doesBetter(without):
		return ruledOut("linked trades surround it, but it does no better without the first", q.patterns, without.ref)
	}
	g := q.gap(without, q.realized)
	q.shortfalls[Sandwich] = g
	text := fmt.Sprintf("%s, which cost it %s", legs, g)
	return holds("A2/B3", text, q.patterns, q.realized.ref, without.ref).weighing(q.significant(g))
}

func (q *inquiry) earlierTrade() trial {
	txs, refs := q.matters(hurt)
	fronts, _ := q.legIndexes()
	others := slices.DeleteFunc(slices.Clone(txs), func(i int) bool { return slices.Contains(fronts, i) })
	best := q.alone
	if !best.known() || !best.succeeded {
		// The best removal that could be run stands in.
		best = nil
		for _, r := range q.removals {
			if r.known() && q.doesBetter(r.outcome) && (best == nil || q.gap(r.outcome, best).Share > 0) {
				best = r.outcome
			}
		}
	}
	switch {
	case best == nil && q.alone.known():
		return ruledOut("it fails alone", q.alone.ref)
	case best == nil:
		return q.needsAlone()
	}
	switch g := q.gap(best, q.realized); {
	case g.Share <= 0:
		return ruledOut("it does no better alone", q.realized.ref, best.ref)
	case !q.significant(g):
		text := fmt.Sprintf("earlier transactions cost it %s, which is not significant", g)
		return ruledOut(text, q.realized.ref, best.ref)
	case q.held(StateChange):
		return ruledOut("no earlier trade set it back", q.realized.ref, refs...)
	case len(others) == 0 && q.report.Cause == Sandwich:
		return ruledOut("the sandwich is the only earlier trade that matters", q.realized.ref, refs...)
	case q.report.Cause == Sandwich:
		text := "it also lost to " + q.name(others) + ", which says nothing of intent"
		return holds("A2/B1", text, q.realized.ref, refs...)
	case len(txs) == 0:
		text := fmt.Sprintf("it does %s better alone, but no earlier transaction could be shown to be why", g)
		return ruledOut(text, q.realized.ref, best.ref)
	default:
		q.shortfalls[EarlierTrade] = g
		text := fmt.Sprintf("it lost %s to %s, which ran first; that says nothing of intent", g, q.name(txs))
		return holds("A2/B1", text, q.realized.ref, append(refs, best.ref)...).weighing(true)
	}
}

// belowQuote is how far a run falls short of the quote. It reports false if no output is known to be the quoted one.
func (q *inquiry) belowQuote(o *outcome) (Gap, bool) {
	if q.Quote == nil {
		return Gap{}, false
	}
	flows := q.market.folded(o.flows)
	outputs := slices.DeleteFunc(sortedAssets(flows), func(a common.Address) bool { return flows[a].Sign() < 0 })
	if q.QuoteAsset != nil {
		quoted := sortedAssets(q.market.folded(effects.Balances{*q.QuoteAsset: big.NewInt(1)}))
		// A trade that returned nothing is short of any quote. One that returned something else was not the one quoted.
		if len(outputs) > 0 && !slices.Contains(outputs, quoted[0]) {
			return Gap{}, false
		}
		outputs = quoted
	}
	if len(outputs) != 1 {
		return Gap{}, false
	}
	want := q.market.folded(flows)
	want[outputs[0]] = q.Quote
	return q.market.gap(want, flows), true
}

func (q *inquiry) staleQuote() trial {
	switch {
	case q.Quote == nil:
		return untested("no quote was given", q.loaded, q.previous)
	case !q.alone.known() || !q.alone.succeeded:
		return q.needsAlone()
	}
	g, quoted := q.belowQuote(q.alone)
	switch {
	case !quoted && q.QuoteAsset != nil:
		return untested("the quote is for an asset that the trade does not return", q.alone.ref)
	case !quoted:
		return untested("the trade has no single output, so the quote must name its asset", q.alone.ref)
	case !q.significant(g):
		return ruledOut("the quote was within reach at the top of the block", q.alone.ref)
	case q.tokenTax().status == Holds && !q.significant(withoutTax(g, q.taxAlone().Share)):
		return ruledOut("the quote was within reach but for the token's tax", q.alone.ref)
	}
	q.shortfalls[StaleQuote] = g
	text := fmt.Sprintf("the quote was already %s out of reach at the top of the block", g)
	if q.movedBefore {
		text += ", and the previous block moved the pool"
		return holds("A2/B2", text, q.alone.ref, q.previous).weighing(true)
	}
	return holds("A2/B4", text, q.alone.ref, q.previous).weighing(true)
}

// withoutTax is the part of a shortfall that a tax of this share does not account for.
func withoutTax(g Gap, tax float64) Gap {
	if tax == 0 || tax >= 1 {
		return g
	}
	rest := Gap{Share: 1 - (1-g.Share)/(1-tax)}
	if g.USD != nil {
		rest.USD = new(*g.USD * rest.Share / g.Share)
	}
	return rest
}

func (q *inquiry) benefited() trial {
	if !q.alone.known() {
		return q.needsAlone()
	}
	if !q.doesWorse(q.alone) {
		return ruledOut("it did no better than alone", q.realized.ref, q.alone.ref)
	}
	text := "it succeeds only in its place"
	if q.alone.succeeded && !q.exchanges(q.alone) {
		text = "it trades only in its place"
	} else if q.alone.succeeded {
		text = fmt.Sprintf("it did %s better than alone", q.report.Gap)
	}
	txs, refs := q.matters(helped)
	if len(txs) > 0 {
		text += ", thanks to " + q.name(txs)
	}
	if len(q.jit) > 0 && slices.Contains(txs, q.jit[0][0]) {
		text = text + ", which added liquidity just for it"
		refs = append(refs, q.patterns)
	}
	return holds("A1", text, q.realized.ref, append(refs, q.alone.ref)...)
}

func (q *inquiry) normalVariance() trial {
	g := q.report.Gap
	if !q.alone.known() {
		return q.needsAlone()
	}
	if short, quoted := q.belowQuote(q.realized); quoted && q.significant(short) {
		return ruledOut(fmt.Sprintf("it returned %s less than its quote", short), q.realized.ref)
	}
	switch {
	case g == nil || q.significant(*g):
		return ruledOut("it did significantly otherwise than alone", q.realized.ref, q.alone.ref)
	case g.Share == 0:
		return holds("A1", "it did exactly as well as it would have alone", q.realized.ref, q.alone.ref)
	}
	text := fmt.Sprintf("it did %s worse than alone, which is not significant", g)
	return holds("A2/B9", text, q.realized.ref, q.alone.ref)
}

// name lists transactions by place and hash.
func (q *inquiry) name(txs []int) string {
	if len(txs) != 1 {
		return indexes(txs)
	}
	return fmt.Sprintf("#%d (%s)", txs[0], show.Short(q.block.Txs[txs[0]].Hash))
}
