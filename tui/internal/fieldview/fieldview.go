// Package fieldview is the Field tab: the list of executions, and the Attribution pane of the selected one.
// Both are drawn under the same summary and field, and take the same keys for an execution.
package fieldview

import (
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/tui/internal/acks"
	"github.com/reckon/reckon/tui/internal/selection"
	"github.com/reckon/reckon/tui/internal/view"
)

// Source is what the tab needs of the engine.
type Source interface {
	view.Rechecker
}

// tab is what the two views share.
type tab struct {
	ui        *view.UI
	source    Source
	selection *selection.Model
	acks      *acks.Model
	summary   *summary
}

// New returns the tab's views. span is the flags that chose how far back a wallet is followed.
func New(ui *view.UI, source Source, sel *selection.Model, a *acks.Model, span string) (*List, *Attribution) {
	t := &tab{
		ui:        ui,
		source:    source,
		selection: sel,
		acks:      a,
		summary:   &summary{ui: ui, selection: sel, span: span},
	}
	return &List{tab: t}, &Attribution{tab: t}
}

// Tab implements [view.View].
func (t *tab) Tab() view.Tab { return view.FieldTab }

// position says where the cursor is, and how much is marked and open.
func (t *tab) position() paint.Line {
	sel := t.selection
	var parts []paint.Line
	if marks := t.acks.Marks(); marks > 0 {
		parts = append(parts, paint.Strong.S(show.Number(marks)+" marked"))
	}
	if sel.Snapshot.Summary.Divergent > 0 {
		parts = append(parts, paint.Text.S(show.Number(sel.Snapshot.Open)+" open"))
	}
	all := show.Number(len(sel.Rows.All))
	if sel.Filtered() {
		parts = append(parts, paint.Strong.F("%s of %s match", show.Number(len(sel.Rows.Listed)), all))
	} else {
		parts = append(parts, paint.Muted.F("%s of %s", show.Number(sel.Cursor+1), all))
	}
	return checkreport.Series(parts, paint.Rule.S(" · "))
}
