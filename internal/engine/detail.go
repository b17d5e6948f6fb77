package engine

import "github.com/reckon/reckon/reconcile"

var noAnswer = &reconcile.Explanation{Chain: "no answer"}

// shorten drops the explanations that Detail can work out again. The outcomes must be in the store.
func (e *Engine) shorten(outcomes []outcome) {
	if !e.options.Brief {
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
func (e *Engine) Detail(row *Row) *Row {
	if !row.brief {
		return row
	}
	whole := &reconcile.Explanation{Chain: "not at hand", Evidence: []reconcile.Fact{{Kind: "store", Text: "the stored evidence has changed since this verdict, or cannot be read: check it again"}}}
	if stored := e.storedFor([]*reconcile.Execution{row.Execution})[0]; stored != nil {
		if r := reconcile.Judge(row.Execution, stored.Evidence, e.options.Policy); r.Landed == row.Result.Landed && r.Block == row.Result.Block {
			whole = r.Explanation
		}
	}
	detailed := *row
	detailed.Result, detailed.brief = new(*row.Result), false
	detailed.Result.Explanation = whole
	return &detailed
}
