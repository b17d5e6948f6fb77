package fieldview

import (
	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/tui/internal/clipboard"
	"github.com/reckon/reckon/tui/internal/footer"
	"github.com/reckon/reckon/tui/internal/keys"
	"github.com/reckon/reckon/tui/internal/rows"
	"github.com/reckon/reckon/tui/internal/view"
)

// press takes the keys that do the same in both views, and reports whether k was one of them.
func (t *tab) press(k tea.KeyMsg) bool {
	km, row := t.ui.Keys, t.selection.Selected()
	switch {
	case key.Matches(k, km.Copy, km.CopyLink):
		t.ui.Clipboard.CopyTransaction(k, transactionOf(row))
	case key.Matches(k, km.Ack):
		t.acks.Acknowledge(row)
	case key.Matches(k, km.Undo):
		t.acks.Undo(row)
	case key.Matches(k, km.Filter):
		t.askForFilter()
	case key.Matches(k, km.Next, km.Previous):
		t.seekDivergence(km.Direction(k))
	case key.Matches(k, km.RecheckAll):
		t.ui.Recheck(t.source, "asked the endpoint again about all that is not final")
	default:
		return row != nil && t.pressOnExecution(k, row)
	}
	return true
}

func (t *tab) pressOnExecution(k tea.KeyMsg, row *engine.Row) bool {
	km, sel := t.ui.Keys, t.selection
	switch {
	case key.Matches(k, km.Right, km.Left):
		column := sel.Rows.Column(sel.Cursor) + km.Direction(k)
		t.moveTo(sel.Rows.PositionOfColumn(column))
	case key.Matches(k, km.Investigate):
		t.investigate(row)
	case key.Matches(k, km.Verify):
		t.ui.Router.Send(view.VerifyExecution{Row: row})
	case key.Matches(k, km.MarkAll):
		t.markAll()
	case key.Matches(k, km.Sort):
		t.sortBy(sel.Order.Next())
	case key.Matches(k, km.Reverse):
		t.sortBy(sel.Order.Reverse())
	case key.Matches(k, km.Write):
		t.writeReport()
	case key.Matches(k, km.Fold):
		t.summary.folded = !t.summary.folded
	case key.Matches(k, km.Recheck):
		t.ui.Recheck(t.source, "asked the endpoint about this execution again", row.Key())
	default:
		return false
	}
	return true
}

func transactionOf(row *engine.Row) clipboard.Transaction {
	if row == nil {
		return clipboard.Transaction{}
	}
	return clipboard.Transaction{Hash: row.Hash(), ChainID: row.ChainID, Mined: row.Result.Landed}
}

func (t *tab) moveTo(position int) {
	t.selection.MoveTo(position)
	t.ui.Pager.Rewind()
}

func (t *tab) seekDivergence(step int) {
	sel := t.selection
	position, found := sel.Rows.NextOpen(sel.Cursor, step)
	switch {
	case found && position != sel.Cursor:
		t.moveTo(position)
	case found && sel.Snapshot.ToReview > 1:
		t.ui.Say("this is the only open divergence that matches the filter")
	case found && sel.Snapshot.Open == 0:
		t.ui.Say("only this is left: a note ends it")
	case found:
		t.ui.Say("this is the only open divergence")
	case sel.Snapshot.ToReview > 0:
		t.ui.Say("the filter hides every open divergence: esc clears it")
	case sel.Snapshot.Summary.Divergent > 0:
		t.ui.Say("nothing is open: every divergence has been acknowledged")
	default:
		t.ui.Say("nothing diverges")
	}
}

// askForFilter filters as the terms are typed. While they make no sense, the last that did stay.
func (t *tab) askForFilter() {
	before := t.selection.Terms
	prompt := footer.NewPrompt("/", "verdict: via: to: chain: since:2h !acked")
	prompt.Insert(before)
	prompt.OnChange = func(terms string) { _ = t.selection.SetFilter(terms) } // enter says what is wrong
	prompt.OnCancel = func() { prompt.OnChange(before) }
	prompt.OnSubmit = func(terms string) {
		if err := t.selection.SetFilter(terms); err != nil {
			t.ui.Say(err.Error())
			return
		}
		t.ui.Footer.Prompt = nil
	}
	t.ui.Footer.Prompt = prompt
	t.ui.Router.Send(view.ShowField{})
}

func (t *tab) sortBy(order rows.Order) {
	t.selection.SortBy(order)
	t.ui.Say("sorted " + order.String())
}

func (t *tab) markAll() {
	listed := t.selection.Rows
	// Without a filter, "all" can only mean what is open.
	indexes := listed.Open
	if t.selection.Filtered() {
		indexes = listed.Columns
	}
	for _, i := range indexes {
		t.acks.Mark(&listed.All[i])
	}
	if t.acks.Marks() == 0 {
		t.ui.Say("there is nothing here to acknowledge")
		return
	}
	t.ui.Say(show.Number(t.acks.Marks()) + " marked: a acknowledges them, u reopens them, esc unmarks")
}

func (t *tab) investigate(row *engine.Row) {
	if row.Result.Landed == (common.Hash{}) {
		t.ui.Say("it has no mined transaction to investigate")
		return
	}
	t.ui.Router.Send(view.Investigate{TxHash: row.Result.Landed, ChainID: row.ChainID})
}

func (t *tab) writeReport() {
	path, err := checkreport.SaveMarkdown(t.ui.Folder, t.selection.Selected())
	if err != nil {
		t.ui.Say(err.Error())
		return
	}
	t.ui.Say("wrote a report to " + path)
}

// nextHint is the footer's keys for the next divergence and the next risk, where there are any.
func (t *tab) nextHint() []key.Binding {
	var hints []key.Binding
	if t.selection.Snapshot.Open > 0 {
		hints = append(hints, keys.As(t.ui.Keys.Next, "next divergence"))
	} else if t.selection.Snapshot.ToReview > 0 {
		hints = append(hints, keys.As(t.ui.Keys.Next, "equal payments"))
	}
	if len(t.selection.Snapshot.OpenRisks()) > 0 {
		hints = append(hints, keys.As(t.ui.Keys.NextRisk, "risks"))
	}
	return hints
}

// ackHints are the footer's keys for acknowledging what is marked, or else a row.
func (t *tab) ackHints(row *engine.Row) []key.Binding {
	km := t.ui.Keys
	switch {
	case t.acks.Marks() > 0:
		return []key.Binding{keys.As(km.Ack, "acknowledge marked"), keys.As(km.Undo, "reopen")}
	case row.Ack != nil:
		return []key.Binding{keys.As(km.Undo, "undo")}
	case row.Ackable():
		return []key.Binding{keys.As(km.Ack, "acknowledge")}
	}
	return []key.Binding{keys.As(km.Ack, "note")}
}
