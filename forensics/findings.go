package forensics

import (
	"fmt"
	"slices"

	"github.com/reckon/reckon/forensics/internal/dex"
	"github.com/reckon/reckon/internal/render/show"
)

func (q *inquiry) held(cause Cause) bool {
	return slices.ContainsFunc(q.report.Hypotheses, func(h Hypothesis) bool {
		return h.Cause == cause && h.Status == Holds
	})
}

func (q *inquiry) find(text string, first ref, more ...ref) {
	q.report.Findings = append(q.report.Findings, cite(text, first, more...))
}

// listCulprits names every neighbour that changed the trade, however little.
func (q *inquiry) listCulprits() {
	r := q.report
	add := func(i int, role string) {
		isListed := func(c Culprit) bool { return c.Index == i && (c.Role == role || role != "jit") }
		if slices.ContainsFunc(r.Culprits, isListed) {
			return
		}
		c := Culprit{TxHash: q.block.Txs[i].Hash, Index: i, From: q.txs[i].From, Role: role}
		if o := q.without(i); o.known() && o.succeeded && q.realized.succeeded {
			c.Restores = new(q.gap(o, q.realized))
		}
		r.Culprits = append(r.Culprits, c)
	}
	if r.Cause == NotATrade {
		return
	}
	if q.hasFrontHere() {
		add(q.straddle.leg, "front-run")
	}
	if q.held(Sandwich) {
		for _, s := range q.sandwiches {
			add(s.Front, "front-run")
			for _, back := range s.Backs {
				add(back, "back-run")
			}
		}
	}
	for _, pair := range q.jit {
		add(pair[0], "jit")
		add(pair[1], "jit")
	}
	txs, _ := q.matters(direction(r.Cause != Benefited))
	for _, i := range sorted(txs, q.rebasers()) {
		if q.changesState(i) {
			add(i, "state-change")
		} else {
			add(i, "earlier-trade")
		}
	}
	slices.SortStableFunc(r.Culprits, func(a, b Culprit) int { return a.Index - b.Index })
}

// addContext adds the findings that are no cause.
func (q *inquiry) addContext() {
	r := q.report
	if q.straddle != nil && !q.hasFrontHere() && r.Cause != Unknown {
		r.Findings = append(r.Findings, q.sandwichAcrossBlocks().Finding)
	}
	q.addLimit()
	if _, legs := q.legIndexes(); q.held(Sandwich) && len(legs) > 0 && r.Role != roleLeg {
		takings, seen := q.addAttacker(legs)
		q.find("over all its trades, "+takings, seen, q.patterns)
	}
	q.addRole()
	if len(r.Traders) > 1 && !q.chosen {
		text := "it holds the trades or operations of %d accounts; this is the one of %s, and --agent chooses another"
		q.find(fmt.Sprintf(text, len(r.Traders), q.market.name(r.Trader[0])), q.loaded)
	}
	q.addBackRun()
	if !r.ReplayVerified {
		var earlier []int
		for i, tx := range q.txs[:q.index] {
			alsoMade := func(s dex.Swap) bool { return slices.ContainsFunc(tx.Swaps, s.SameWay) }
			if slices.ContainsFunc(q.realized.swaps, alsoMade) {
				earlier = append(earlier, i)
			}
		}
		if len(earlier) > 0 {
			q.find("by the logs, "+q.name(earlier)+" traded the same way in its pools before it", q.patterns)
		}
		coin := q.market.coinName()
		text := "it was not replayed, so the flows are from its logs, and lack " + coin + " moved by contracts"
		if q.etherUnseen(q.realized, r.Trader) {
			text = "it seems to have sold for " + coin + ", which leaves no log: only a replay would show how much"
		}
		q.find(text, q.replayed)
	}
	if r.Gap != nil && r.Gap.Share > 0 && r.Gap.USD == nil {
		q.find("with no price for what it lost, the percentage alone decides what is significant", q.priced)
	}
}

// addBackRun looks at the next swap in each pool. It cannot have lowered the trade's output.
func (q *inquiry) addBackRun() {
	_, legs := q.legIndexes()
	legs = sorted(legs, q.attack.legs)
	for _, s := range q.realized.swaps {
		next := slices.IndexFunc(q.txs[q.index+1:], func(tx dex.Tx) bool {
			return slices.ContainsFunc(tx.Swaps, func(o dex.Swap) bool { return o.Pool == s.Pool })
		}) + q.index + 1
		if next == q.index || slices.Contains(legs, next) || !slices.ContainsFunc(q.txs[next].Swaps, s.Opposes) {
			continue
		}
		if asset, profit, closed := dex.Cycle(q.txs[next].Swaps, q.market.chain); closed && profit.Sign() > 0 {
			legs = append(legs, next)
			result := fields{
				"index":  next,
				"txHash": q.block.Txs[next].Hash,
				"asset":  show.Asset(asset),
				"profit": profit.String(),
			}
			seen := q.record("back-run", fields{"pool": s.Address}, result,
				"#%d is the next swap in pool %s, and closes a cycle", next, q.market.name(s.Address))
			text := fmt.Sprintf("it left %s behind, which %s took by arbitrage; that did not lower its output",
				q.market.write(asset, profit), q.name([]int{next}))
			q.find(text, seen)
		}
	}
}
