package engine

import (
	"iter"
	"slices"

	"github.com/reckon/reckon/reconcile"
)

var noAnswer = &reconcile.Explanation{Chain: "no answer"}

// shorten drops the explanations that Detail can work out again. The outcomes must be in the store.
func (e *Engine) shorten(outcomes []outcome) {
	if !e.brief.Load() {
		return
	}
	for i := range outcomes {
		o := &outcomes[i]
		o.result, o.brief = e.briefer.Brief(o.Execution, *o.result), true
		if o.result.Verdict == reconcile.Unchecked { // an outage is not stored, and its reason says it all
			o.result.Explanation, o.brief = noAnswer, false
		}
	}
}

// Detail is a row with its whole explanation, which under Options.Brief is judged again from the stored evidence.
func (e *Engine) Detail(row *Row) *Row { return e.details([]*Row{row})[0] }

// Details is Detail for many rows, of which it holds only a few at a time.
func (e *Engine) Details(rows []Row) iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		for chunk := range slices.Chunk(rows, 500) {
			for _, row := range e.details((&Snapshot{Rows: chunk}).Pointers()) {
				if !yield(row) {
					return
				}
			}
		}
	}
}

func (e *Engine) details(rows []*Row) []*Row {
	var places []int
	var executions []*reconcile.Execution
	for i, row := range rows {
		if row.brief {
			places, executions = append(places, i), append(executions, row.Execution)
		}
	}
	for n, stored := range e.storedFor(executions) {
		row := *rows[places[n]]
		row.Result, row.brief = new(*row.Result), false
		row.Result.Explanation = &reconcile.Explanation{Chain: "not at hand", Evidence: []reconcile.Fact{{Kind: "store", Text: "the stored evidence has changed since this verdict, or cannot be read: check it again"}}}
		if stored != nil {
			if r := reconcile.Judge(row.Execution, stored.Evidence, e.options.Policy); r.Landed == row.Result.Landed && r.Block == row.Result.Block {
				row.Result.Explanation = r.Explanation
			}
		}
		rows[places[n]] = &row
	}
	return rows
}
