package fieldview

import (
	"slices"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/tui/internal/canvas"
	"github.com/reckon/reckon/tui/internal/detail"
	"github.com/reckon/reckon/tui/internal/keys"
	"github.com/reckon/reckon/tui/internal/view"
)

// Attribution is the view of all that is known of the selected execution.
type Attribution struct {
	*tab
	// shown is the execution that the pager is scrolled over.
	shown engine.Key
}

// Handle implements [view.View].
func (v *Attribution) Handle(r view.Request) {
	if _, ok := r.(view.ShowAttribution); ok {
		v.ui.Router.Show(v)
	}
}

// Press implements [view.View].
func (v *Attribution) Press(k tea.KeyMsg) {
	km, row := v.ui.Keys, v.selection.Selected()
	if v.press(k) {
		return
	}
	switch {
	case key.Matches(k, km.Back):
		v.ui.Router.Send(view.ShowField{})
	case row == nil:
	case key.Matches(k, km.NextPane):
		v.investigate(row)
	case key.Matches(k, km.Mark):
		v.acks.ToggleMark(row)
	default:
		v.Sync() // an earlier key of the same read may have moved the cursor
		v.ui.Scroll(k)
	}
}

// Sync implements [view.View].
func (v *Attribution) Sync() {
	router, row := v.ui.Router, v.selection.Selected()
	if router.Base() == v && row == nil {
		router.Send(view.ShowField{})
	}
	if router.Current() != v {
		return
	}
	if row.Key() != v.shown {
		v.shown = row.Key()
		v.ui.Pager.Rewind()
	}
}

// Draw implements [view.View].
func (v *Attribution) Draw() view.Page {
	l := v.summary.paneLayout()
	top, _ := v.summary.draw(l)
	pane := detail.Pane(v.ui.Canvas, v.selection.Selected(), v.ui.Window.TextWidth())
	page := v.ui.ScrollingPage(v.ui.Heading("Attribution", v.position()), pane, l.page)
	page.Body = canvas.Stack(top, page.Body)
	return page
}

// Footer implements [view.View].
func (v *Attribution) Footer() []key.Binding {
	km, row := v.ui.Keys, v.selection.Selected()
	hints := []key.Binding{keys.As(km.Back, "back")}
	if v.acks.Marks() > 0 {
		hints = slices.Concat(hints, v.ackHints(row), v.nextHint())
	} else {
		hints = slices.Concat(hints, v.nextHint(), v.ackHints(row))
	}
	return append(hints,
		keys.As(km.Write, "report"),
		keys.As(km.Copy, "copy"),
		keys.As(km.Investigate, "investigate"),
		keys.As(km.Down, "scroll"),
		keys.As(km.NextPane, "next pane"),
		km.Recheck, km.Quit, km.Help,
	)
}
