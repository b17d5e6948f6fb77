// Package lossview is the Investigate tab's home: the losses by cause and over time, above the trades, worst first.
// Replays cost calls, so trades are investigated only once it has been opened.
package lossview

import (
	"context"
	"slices"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/forensics/investigator"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/filter"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/tui/internal/clipboard"
	"github.com/reckon/reckon/tui/internal/job"
	"github.com/reckon/reckon/tui/internal/keys"
	"github.com/reckon/reckon/tui/internal/rows"
	"github.com/reckon/reckon/tui/internal/selection"
	"github.com/reckon/reckon/tui/internal/view"
)

// Source sums up losses, and investigates the trades that have no report yet.
type Source interface {
	Losses(rows []*engine.Row, title func(*engine.Row) string) *investigator.Losses
	InvestigateAll(ctx context.Context, rows []*engine.Row, progress func())
	// RetryTrades forgets the failures, so that those trades are investigated again.
	RetryTrades()
	// Investigation is a stored report.
	Investigation(key losses.Key) (*forensics.Report, error)
}

// View is the losses. Its cursor runs over the trades, and on into the other investigations.
type View struct {
	Summing, Investigating *job.Job

	ui        *view.UI
	source    Source
	selection *selection.Model
	names     map[common.Address]string

	// sums is nil until the first arrive.
	sums *investigator.Losses
	// summed is the rows that sums is for. Setting it to nil has them summed again.
	summed *rows.View
	// paused is set while the operator wants no trade investigated unasked.
	paused bool

	cursor, offset int
	// moved is set once the operator has chosen a row, which the cursor then stays with.
	moved bool
	// breakdown picks the one that a narrow window shows.
	breakdown int
}

// New returns the view. names are shown in place of addresses.
func New(ui *view.UI, source Source, sel *selection.Model, names map[common.Address]string) *View {
	return &View{ui: ui, source: source, selection: sel, names: names}
}

// Tab implements [view.View].
func (v *View) Tab() view.Tab { return view.InvestigateTab }

// Handle implements [view.View].
func (v *View) Handle(r view.Request) {
	if _, ok := r.(view.ShowLosses); ok {
		v.ui.Router.Show(v)
	}
}

// Sync sums up the rows if they have changed, and then investigates those that wait.
func (v *View) Sync() {
	listed := v.selection.Rows
	if v.ui.Router.Current() != v || v.Summing.Running() || v.summed == listed {
		return
	}
	// A filter on causes must not hide what has yet to be given one.
	scope := filter.Context{Names: v.names, Now: v.ui.Now(), KeepUnchecked: true, KeepUnexplained: true}
	keep, _ := filter.Parse(v.selection.Terms, scope) // the selection holds only terms that parse
	v.summed = listed
	v.Summing = v.ui.Jobs.Start(func(_ context.Context, post job.Post) {
		sums := v.source.Losses(matching(listed.All, keep), checkreport.Title)
		post(func() { v.setSums(sums) })
	})
	v.Summing.OnEnd = v.investigateWaiting
}

func matching(all []engine.Row, keep filter.Filter) []*engine.Row {
	var kept []*engine.Row
	for i := range all {
		if keep == nil || keep(&all[i]) {
			kept = append(kept, &all[i])
		}
	}
	return kept
}

func (v *View) setSums(sums *investigator.Losses) {
	before, hadSelection := v.Selected()
	v.sums = sums
	v.cursor = max(0, min(v.cursor, v.count()-1))
	if !hadSelection || !v.moved {
		return
	}
	for i := range v.count() {
		if v.entry(i).Key == before.Key {
			v.cursor = i
			return
		}
	}
}

func (v *View) investigateWaiting() {
	waiting := v.waiting()
	if v.Investigating.Running() || v.paused || len(waiting) == 0 {
		return
	}
	v.Investigating = v.ui.Jobs.Start(func(ctx context.Context, _ job.Post) {
		v.source.InvestigateAll(ctx, waiting, func() {})
	})
	v.Investigating.OnEnd = func() { v.summed = nil } // more may have arrived meanwhile
}

// waiting lists the rows that have yet to be investigated.
func (v *View) waiting() []*engine.Row {
	if v.sums == nil {
		return nil
	}
	return v.sums.Todo
}

func (v *View) hasTrades() bool { return v.sums != nil && len(v.sums.Trades) > 0 }

// failure is why some trade could not be investigated, or "".
func (v *View) failure() string {
	if v.sums == nil || v.sums.Summary.Failed == 0 {
		return ""
	}
	first := slices.IndexFunc(v.sums.Trades, func(e losses.Entry) bool { return e.Error != "" })
	return v.sums.Trades[first].Error
}

// count is the number of rows.
func (v *View) count() int {
	if v.sums == nil {
		return 0
	}
	return len(v.sums.Trades) + len(v.sums.Others)
}

func (v *View) entry(i int) losses.Entry {
	if i < len(v.sums.Trades) {
		return v.sums.Trades[i]
	}
	return v.sums.Others[i-len(v.sums.Trades)]
}

// Selected is the row under the cursor.
func (v *View) Selected() (e losses.Entry, ok bool) {
	if v.cursor >= v.count() {
		return e, false
	}
	return v.entry(v.cursor), true
}

// Press implements [view.View].
func (v *View) Press(k tea.KeyMsg) {
	km := v.ui.Keys
	selected, hasSelection := v.Selected()
	switch {
	case key.Matches(k, km.Copy, km.CopyLink):
		v.ui.Clipboard.CopyTransaction(k, clipboard.Transaction{Hash: selected.TxHash, ChainID: selected.ChainID})
	case key.Matches(k, km.Back):
		v.ui.Router.Send(view.ShowField{})
	case key.Matches(k, km.NextPane):
		v.breakdown++
	case key.Matches(k, km.Mark):
		v.Investigating.Stop()
		v.setPaused(!v.paused)
	case key.Matches(k, km.Recheck, km.RecheckAll):
		v.source.RetryTrades()
		v.setPaused(false)
		v.ui.Say("trying again those that failed or could not be replayed")
	case key.Matches(k, km.Open, km.Investigate) && hasSelection:
		v.open(selected)
	default:
		v.cursor = v.ui.MoveInList(k)(v.cursor, v.count()-1)
		v.moved = true
	}
}

func (v *View) setPaused(paused bool) {
	v.paused = paused
	v.summed = nil
}

// open shows the stored report, or investigates again if there is none that agrees with the row.
func (v *View) open(e losses.Entry) {
	report, err := v.source.Investigation(e.Key)
	if err != nil || report.Cause != e.Cause {
		v.ui.Router.Send(view.Investigate{TxHash: e.TxHash, ChainID: e.ChainID})
		return
	}
	v.ui.Router.Send(view.ShowReport{Report: report})
}

// Footer implements [view.View].
func (v *View) Footer() []key.Binding {
	km := v.ui.Keys
	var hints []key.Binding
	if v.failure() != "" {
		hints = append(hints, keys.As(km.Recheck, "retry"))
	}
	if v.count() > 0 {
		hints = append(hints, km.Open, km.Down)
	}
	switch {
	case len(v.waiting()) == 0:
	case v.paused:
		hints = append(hints, keys.As(km.Mark, "resume"))
	default:
		hints = append(hints, keys.As(km.Mark, "pause"))
	}
	if v.hasTrades() && !v.ui.Window.Wide() {
		hints = append(hints, keys.As(km.NextPane, "by pool, attacker"))
	}
	hints = append(hints, keys.As(km.OpenPrompt, "open a hash"))
	if v.count() > 0 {
		hints = append(hints, keys.As(km.Copy, "copy"))
	}
	return append(hints, km.Quit, km.Help)
}
