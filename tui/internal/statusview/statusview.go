// Package statusview is the overlay that shows what is known of the run as a whole.
package statusview

import (
	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/tui/internal/acks"
	"github.com/reckon/reckon/tui/internal/keys"
	"github.com/reckon/reckon/tui/internal/selection"
	"github.com/reckon/reckon/tui/internal/view"
)

// View is the status page. Rejected lines are acknowledged from it.
type View struct {
	view.Passive
	ui        *view.UI
	selection *selection.Model
	acks      *acks.Model
}

// New returns the view.
func New(ui *view.UI, sel *selection.Model, a *acks.Model) *View {
	return &View{ui: ui, selection: sel, acks: a}
}

// Tab implements [view.View].
func (v *View) Tab() view.Tab { return view.Tab{} }

// Key implements [view.Entry].
func (v *View) Key() key.Binding { return v.ui.Keys.Status }

// Open implements [view.Entry].
func (v *View) Open() { v.ui.Router.Toggle(v) }

// Press implements [view.View].
func (v *View) Press(k tea.KeyMsg) {
	km := v.ui.Keys
	switch {
	case key.Matches(k, km.Back):
		v.ui.Router.Toggle(v)
	case key.Matches(k, km.Ack):
		v.acknowledge()
	case key.Matches(k, km.Undo):
		_, acknowledged := v.rejections()
		v.acks.Reopen(acknowledged)
	default:
		v.ui.Scroll(k)
	}
}

func (v *View) acknowledge() {
	open, _ := v.rejections()
	if len(open) == 0 {
		v.ui.Say("no rejected line is open")
		return
	}
	v.acks.AskForNote(open)
}

func (v *View) rejections() (open, acknowledged []triage.Subject) {
	for _, r := range v.selection.Snapshot.Rejected {
		if r.Ack == nil {
			open = append(open, r.Subject())
		} else {
			acknowledged = append(acknowledged, r.Subject())
		}
	}
	return open, acknowledged
}

// Draw implements [view.View].
func (v *View) Draw() view.Page {
	content := page(v.ui.Canvas, v.selection.Snapshot, v.ui.Window.TextWidth(), v.ui.Now())
	return v.ui.ScrollingPage(v.ui.Heading("Status", nil), content, v.ui.Window.PageHeight())
}

// Footer implements [view.View].
func (v *View) Footer() []key.Binding {
	km := v.ui.Keys
	hints := []key.Binding{keys.As(km.Down, "scroll")}
	if len(v.selection.Snapshot.Rejected) > 0 {
		hints = append(hints, keys.As(km.Ack, "acknowledge rejected lines"), keys.As(km.Undo, "undo"))
	}
	return append(hints, km.Quit, keys.As(km.Back, "back"))
}
