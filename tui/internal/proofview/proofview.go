// Package proofview is the Disclosure pane: each check of a proof in turn, what is disclosed and hidden, and the paths.
package proofview

import (
	"context"
	"time"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/tui/internal/job"
	"github.com/reckon/reckon/tui/internal/keys"
	"github.com/reckon/reckon/tui/internal/selection"
	"github.com/reckon/reckon/tui/internal/view"
)

// Source checks proofs.
type Source interface {
	Verify(ctx context.Context, p flight.Proof, onCheck func(flight.Check)) *flight.Report
}

// View is the last proof that was opened.
type View struct {
	view.Passive
	// Shown grows as Verifying posts its checks.
	Shown     flightreport.Verification
	Verifying *job.Job

	ui        *view.UI
	source    Source
	selection *selection.Model
	checkGap  time.Duration
	// log is the one that the proof was made from, or nil if it is someone else's.
	log *flight.Log
	// from is where esc leads.
	from view.View
}

// New returns the view. checkGap is the least time between two checks: most take none, and the eye needs a little.
func New(ui *view.UI, source Source, sel *selection.Model, checkGap time.Duration) *View {
	return &View{ui: ui, source: source, selection: sel, checkGap: checkGap}
}

// Tab implements [view.View].
func (v *View) Tab() view.Tab { return view.FlightTab }

// Handle implements [view.View].
func (v *View) Handle(r view.Request) {
	if r, ok := r.(view.Verify); ok {
		v.log = r.Log
		v.verify(r.Proof)
	}
}

func (v *View) verify(proof flight.Proof) {
	if base := v.ui.Router.Base(); base != v {
		v.from = base
	}
	v.ui.Router.Show(v)
	v.ui.Pager.Rewind()
	v.ui.Footer.Clear()

	v.Verifying.Stop()
	v.Shown = flightreport.Verification{Proof: proof, Report: &flight.Report{}, Running: true}
	v.Verifying = v.ui.Jobs.Start(func(ctx context.Context, post job.Post) {
		report := v.source.Verify(ctx, proof, func(c flight.Check) {
			wait.For(ctx, v.checkGap)
			post(func() { v.Shown.Checks = append(v.Shown.Checks, c) })
		})
		post(func() {
			v.Shown.Report = report
			v.Shown.Running = false
		})
	})
}

// Press implements [view.View].
func (v *View) Press(k tea.KeyMsg) {
	km := v.ui.Keys
	isExecutionPane := v.from.Tab() != view.FlightTab && v.selection.Selected() != nil
	switch {
	case key.Matches(k, km.NextPane) && isExecutionPane:
		v.Verifying.Stop()
		v.ui.Router.Send(view.ShowAttribution{})
	case key.Matches(k, km.Back):
		v.Verifying.Stop()
		v.ui.Router.Show(v.from)
	case key.Matches(k, km.Recheck, km.Verify):
		v.verify(v.Shown.Proof)
	case key.Matches(k, km.Write, km.Copy):
		Export(v.ui, k, v.Shown.Proof, v.log)
	default:
		v.ui.Scroll(k)
	}
}

// Draw implements [view.View].
func (v *View) Draw() view.Page {
	content := pane(v.ui.Canvas, v.Shown, v.ui.Window)
	return v.ui.ScrollingPage(v.ui.Heading("Disclosure", nil), content, v.ui.Window.PageHeight())
}

// Footer implements [view.View].
func (v *View) Footer() []key.Binding {
	km := v.ui.Keys
	return []key.Binding{
		keys.As(km.Back, "back"),
		keys.As(km.Down, "scroll"),
		keys.As(km.Write, "write"),
		keys.As(km.Copy, "copy"),
		km.Recheck, km.Quit, km.Help,
	}
}
