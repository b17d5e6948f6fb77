package engine

import (
	"cmp"
	"iter"
	"slices"

	"github.com/reckon/reckon/reconcile"
)

// A depth is how much of a result is held in memory. The rest is judged again from the stored evidence.
type depth uint8

const (
	whole depth = iota
	brief
	outline
)

// shorten drops what Detail can work out again. The outcomes must be in the store.
func (e *Engine) shorten(outcomes []outcome) {
	outlining := e.outlining.Load()
	for i := 0; i < len(outcomes) && (outlining || e.options.Brief); i++ {
		o := &outcomes[i]
		if outlining {
			if short := e.briefer.Outline(o.result); short != nil {
				o.result, o.depth = short, outline
				continue
			}
		}
		// An outage is not stored, so there is no more of it to be had.
		if o.result = e.briefer.Brief(o.Execution, o.result); o.result.Verdict != reconcile.Unchecked {
			o.depth = brief
		}
	}
}

// deepen gives back their particulars to the outlines that are about to be linked.
func (e *Engine) deepen() {
	if !e.outlining.Load() {
		return
	}
	var shallow []*entry
	e.mu.Lock()
	entries := e.visible()
	for _, i := range reconcile.Linkable(casesOf(entries)) {
		if en := entries[i]; en.depth == outline && en.mined() {
			shallow = append(shallow, en)
		}
	}
	e.mu.Unlock()
	inChunks(shallow, func(chunk []*entry) {
		e.mu.Lock()
		rows := make([]*Row, len(chunk))
		for i, c := range casesOf(chunk) {
			rows[i] = &Row{Case: c, depth: outline}
		}
		e.mu.Unlock()
		results := e.judgeAgain(rows)
		e.mu.Lock()
		defer e.mu.Unlock()
		for i, en := range chunk {
			switch {
			case en.result != rows[i].Result: // another chain's lane has been here
			case results[i] == nil:
				en.result, en.depth, en.settled = reconcile.NoVerdict(lostEvidence, notAtHand), whole, false
			default:
				en.result, en.depth = e.briefer.Brief(en.execution, results[i]), brief
			}
		}
	})
}

const (
	notAtHand    = "not at hand"
	lostEvidence = "the stored evidence has changed since this verdict, or cannot be read: check it again"
)

// judgeAgain is nil for a row whose stored evidence is no longer of the same transaction and block.
func (e *Engine) judgeAgain(rows []*Row) []*reconcile.Result {
	executions, results := make([]*reconcile.Execution, len(rows)), make([]*reconcile.Result, len(rows))
	for i, row := range rows {
		executions[i] = row.Execution
	}
	for i, stored := range e.storedFor(executions) {
		if stored == nil {
			continue
		}
		was := rows[i].Result
		// An outline has no reason of its own, and must not take another verdict's.
		if r := reconcile.Judge(executions[i], stored.Evidence, e.options.Policy); r.Landed == was.Landed && r.Block == was.Block && (rows[i].depth != outline || r.Verdict == was.Verdict) {
			results[i] = &r
		}
	}
	return results
}

// Detail is a row with all of its result.
func (e *Engine) Detail(row *Row) *Row { return e.details([]*Row{row}, brief)[0] }

// Details is Detail for many of a snapshot's rows, of which it holds only a few at a time.
func (s *Snapshot) Details(rows []*Row) iter.Seq[*Row] { return s.deepened(rows, brief) }

func (s *Snapshot) deepened(rows []*Row, from depth) iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		for chunk := range slices.Chunk(rows, 500) {
			for _, row := range s.engine.details(chunk, from) {
				if !yield(row) {
					return
				}
			}
		}
	}
}

// details makes whole the rows that are as short as from, or shorter.
func (e *Engine) details(rows []*Row, from depth) []*Row {
	var places []int
	var short []*Row
	for i, row := range rows {
		if row.depth >= from {
			places, short = append(places, i), append(short, row)
		}
	}
	if len(short) == 0 {
		return rows
	}
	rows = slices.Clone(rows)
	for n, again := range e.judgeAgain(short) {
		row := *short[n]
		switch row.Result = row.Result.Clone(); {
		case again == nil:
			row.Result.Explanation = &reconcile.Explanation{Chain: notAtHand, Evidence: []reconcile.Fact{{Kind: "store", Text: lostEvidence}}}
			row.Result.Reason = cmp.Or(row.Result.Reason, lostEvidence)
		case row.depth == outline:
			row.Result.Particulars = again.Particulars
		default: // linking may have added to its particulars
			row.Result.Explanation = again.Explanation
		}
		row.depth, rows[places[n]] = whole, &row
	}
	return rows
}
