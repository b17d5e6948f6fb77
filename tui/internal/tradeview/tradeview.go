// Package tradeview shows why one trade earned what it did: the investigation under way,
// its report, the evidence, and questions to the analyst. Each is a page on a stack.
package tradeview

import (
	"context"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/forensics/investigator"
	"github.com/reckon/reckon/internal/llm"
	"github.com/reckon/reckon/tui/internal/clipboard"
	"github.com/reckon/reckon/tui/internal/job"
	"github.com/reckon/reckon/tui/internal/keys"
	"github.com/reckon/reckon/tui/internal/selection"
	"github.com/reckon/reckon/tui/internal/view"
)

// Source investigates trades.
type Source interface {
	Investigate(ctx context.Context, q investigator.Inquiry) (*forensics.Report, error)
	// OpenLab loads what the analyst needs to run experiments on a report.
	OpenLab(ctx context.Context, q investigator.Inquiry, r *forensics.Report) (*forensics.Lab, error)
}

// View is the stack of pages. Under the last one is the field or the losses.
type View struct {
	Investigating, Asking *job.Job

	ui        *view.UI
	source    Source
	selection *selection.Model
	// given is the inquiry from the command line, which may have a quote and a trader.
	given investigator.Inquiry
	model llm.Settings

	stack []*level
	// fromField makes esc lead from the last page back to the executions.
	fromField bool
	// asked is the conversation that Asking is for.
	asked *conversation
}

// New returns the view, with no page open.
func New(ui *view.UI, source Source, sel *selection.Model, given investigator.Inquiry, model llm.Settings) *View {
	return &View{ui: ui, source: source, selection: sel, given: given, model: model}
}

// Tab implements [view.View].
func (v *View) Tab() view.Tab { return view.InvestigateTab }

// Key implements [view.Entry].
func (v *View) Key() key.Binding { return v.Tab().Binding() }

// Open leads to the page that was last open, and from within the tab to the losses.
func (v *View) Open() {
	if v.inTab() || v.fromField {
		v.closeAll()
	}
	v.fromField = false
	v.showTop()
}

func (v *View) inTab() bool { return v.ui.Router.Current().Tab() == v.Tab() }

// showTop shows the top page, or what is under the stack if there is none.
func (v *View) showTop() {
	switch {
	case len(v.stack) > 0:
		v.ui.Router.Show(v)
	case v.fromField:
		v.ui.Router.Send(view.ShowField{})
	default:
		v.ui.Router.Send(view.ShowLosses{})
	}
}

func (v *View) top() *level { return v.stack[len(v.stack)-1] }

// page is the top one, or nil.
func (v *View) page() page {
	if len(v.stack) == 0 {
		return nil
	}
	return v.top().page
}

func (v *View) push(p page) { v.stack = append(v.stack, &level{page: p}) }

func (v *View) pop() { v.stack = v.stack[:len(v.stack)-1] }

func (v *View) closeAll() {
	v.Investigating.Stop()
	v.stack = nil
}

// Report is the one that the top page is about, or nil.
func (v *View) Report() *forensics.Report {
	if len(v.stack) == 0 {
		return nil
	}
	return v.page().report()
}

// Handle implements [view.View].
func (v *View) Handle(r view.Request) {
	switch r := r.(type) {
	case view.Investigate:
		if !v.inTab() {
			v.closeAll()
			v.fromField = v.selection.Selected() != nil
		}
		v.investigate(v.inquiry(r.TxHash, r.ChainID))
	case view.ShowReport:
		v.push(&reportPage{shown: r.Report, inquiry: v.inquiry(r.Report.TxHash, r.Report.ChainID)})
		v.showTop()
	}
}

func (v *View) investigate(inquiry investigator.Inquiry) {
	v.start(inquiry, func(r *forensics.Report) level { return level{page: &reportPage{shown: r, inquiry: inquiry}} })
}

// start shows an investigation's progress, and then the page that is made of its report.
func (v *View) start(inquiry investigator.Inquiry, done func(*forensics.Report) level) {
	v.Investigating.Stop()
	if _, ok := v.page().(*progressPage); ok {
		v.pop()
	}
	progress := &progressPage{hash: inquiry.TxHash}
	v.push(progress)
	v.showTop()

	top := v.top()
	v.Investigating = v.ui.Jobs.Start(func(ctx context.Context, post job.Post) {
		inquiry.OnStep = func(e forensics.Evidence) {
			post(func() { progress.add(e) })
		}
		report, err := v.source.Investigate(ctx, inquiry)
		post(func() {
			if err != nil {
				progress.failure = err.Error()
				return
			}
			*top = done(report)
		})
	})
}

func (v *View) inquiry(hash common.Hash, chainID uint64) investigator.Inquiry {
	if hash == v.given.TxHash {
		return v.given
	}
	return investigator.Inquiry{TxHash: hash, ChainID: chainID, Agents: v.given.Agents}
}

// Press implements [view.View].
func (v *View) Press(k tea.KeyMsg) {
	km, report := v.ui.Keys, v.Report()
	isExecutionPane := v.fromField && v.selection.Selected() != nil
	switch {
	case key.Matches(k, km.Copy, km.CopyLink):
		v.ui.Clipboard.CopyTransaction(k, transactionOf(report))
	case key.Matches(k, km.Ask) && report != nil:
		v.ask()
	case key.Matches(k, km.Back):
		v.back()
	case key.Matches(k, km.NextPane) && isExecutionPane:
		v.nextPane()
	case key.Matches(k, km.Open):
		v.openSelected()
	case key.Matches(k, km.Recheck) && report != nil:
		inquiry := v.popToReport().inquiry
		v.pop()
		v.investigate(inquiry)
	case key.Matches(k, km.Trace) && report != nil:
		v.look(forensics.Look{Calls: true})
	case key.Matches(k, km.Flows) && report != nil:
		v.look(forensics.Look{Parties: true})
	case key.Matches(k, km.WhatIf) && report != nil:
		v.askWhatIf()
	default:
		v.top().move(km, k, v.ui.Window)
	}
}

func transactionOf(r *forensics.Report) clipboard.Transaction {
	if r == nil {
		return clipboard.Transaction{}
	}
	return clipboard.Transaction{Hash: r.TxHash, ChainID: r.ChainID}
}

// back cancels the question that is under way, or else closes the page.
func (v *View) back() {
	if v.awaitsAnswer() {
		v.stopAsking()
		return
	}
	if progress, ok := v.page().(*progressPage); ok && progress.failure == "" {
		v.Investigating.Stop()
		v.ui.Say("cancelled")
	}
	v.pop()
	v.showTop()
}

// nextPane goes round an execution's panes: to its Disclosure if it has one, and otherwise to its Attribution.
func (v *View) nextPane() {
	router := v.ui.Router
	router.Send(view.VerifyExecution{Row: v.selection.Selected()})
	if router.Current() == v {
		v.ui.Say("")
		router.Send(view.ShowAttribution{})
	}
}

func (v *View) openSelected() {
	selected, report := v.top().selected(v.ui.Window), v.Report()
	switch {
	case selected.evidence != nil:
		v.push(&evidencePage{of: report, ids: selected.evidence})
	case selected.culprit != common.Hash{}:
		v.investigate(v.inquiry(selected.culprit, report.ChainID))
	case selected.trader != common.Address{}:
		v.investigate(investigator.Inquiry{TxHash: report.TxHash, ChainID: report.ChainID, Wallet: selected.trader})
	case selected.toggle != nil:
		selected.toggle()
	}
}

// popToReport closes the pages above the report that is shown. There must be one.
func (v *View) popToReport() *reportPage {
	for {
		if p, ok := v.page().(*reportPage); ok {
			return p
		}
		v.pop()
	}
}

// Sync stops a question whose report has been closed, since nobody could read its answer.
func (v *View) Sync() {
	if v.asked != nil && !v.isOpen(v.asked) {
		v.stopAsking()
	}
}

// Draw implements [view.View].
func (v *View) Draw() view.Page {
	lines, below := v.top().draw(v.ui.Window)
	drawn := v.ui.Page(v.ui.Heading(v.page().title(), nil), lines)
	drawn.Aside = view.MoreBelow(below)
	return drawn
}

// Footer implements [view.View].
func (v *View) Footer() []key.Binding {
	km := v.ui.Keys
	hints := []key.Binding{keys.As(km.Back, "back")}
	switch {
	case v.awaitsAnswer():
		hints = []key.Binding{keys.As(km.Back, "cancel")}
	case v.Report() != nil:
		hints = append(hints, keys.As(km.Ask, "ask"))
		hints = append(hints, keys.As(km.Trace, "calls"), keys.As(km.Flows, "flows"), keys.As(km.WhatIf, "what if"))
	}
	return append(hints,
		km.Down, km.Open,
		keys.As(km.OpenPrompt, "open a hash"),
		km.Recheck,
		keys.As(km.Copy, "copy"),
		km.Quit, km.Help,
	)
}
