// Package logview is the Flight tab's home: a log's summary, and its steps, batches, anchors and findings.
package logview

import (
	"cmp"
	"slices"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/flight/logbook"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/tui/internal/clipboard"
	"github.com/reckon/reckon/tui/internal/keys"
	"github.com/reckon/reckon/tui/internal/listing"
	"github.com/reckon/reckon/tui/internal/selection"
	"github.com/reckon/reckon/tui/internal/view"
)

// A list is one of the four that a log has.
type list int

const (
	steps list = iota
	batches
	anchors
	findings
	listCount
)

// View is one of the open logs.
type View struct {
	ui        *view.UI
	source    view.Rechecker
	selection *selection.Model
	hasHub    bool

	// log is an index into the snapshot's logs.
	log     int
	list    list
	cursors [listCount]cursor
}

// A cursor stays on its list's last row until it is moved.
type cursor struct {
	listing.Cursor
	moved bool
}

// New returns the view. With hasHub, the tab's key goes between the logs and the hub.
func New(ui *view.UI, source view.Rechecker, sel *selection.Model, hasHub bool) *View {
	return &View{ui: ui, source: source, selection: sel, hasHub: hasHub}
}

// Tab implements [view.View].
func (v *View) Tab() view.Tab { return view.FlightTab }

// Key implements [view.Entry].
func (v *View) Key() key.Binding { return v.Tab().Binding() }

// Open shows the logs, or the hub if there is no log or one is showing already.
func (v *View) Open() {
	if v.hasHub && (v.ui.Router.Current() == v || v.Log() == nil) {
		v.ui.Router.Send(view.ShowHub{})
		return
	}
	v.ui.Router.Show(v)
}

// Handle implements [view.View].
func (v *View) Handle(r view.Request) {
	if r, ok := r.(view.VerifyExecution); ok {
		v.verifyExecution(r.Row)
	}
}

// Sync keeps each cursor within its list.
func (v *View) Sync() {
	v.log = min(v.log, max(0, len(v.logs())-1))
	for l := range listCount {
		c, last := &v.cursors[l], max(0, v.count(l)-1)
		c.Row = min(c.Row, last)
		if !c.moved && l != findings {
			c.Row = last
		}
	}
}

func (v *View) logs() []engine.Flight { return v.selection.Snapshot.Flights }

// Log is the one that is showing, or nil.
func (v *View) Log() *engine.Flight {
	if v.log >= len(v.logs()) {
		return nil
	}
	return &v.logs()[v.log]
}

func (v *View) count(l list) int {
	switch log := v.Log(); {
	case log == nil:
		return 0
	case l == steps:
		return len(log.Steps)
	case l == batches:
		return len(log.Batches)
	case l == anchors:
		return len(log.Anchors)
	case log.Audit != nil:
		return len(log.Audit.Findings)
	}
	return 0
}

// selectedStep is the one under the cursor, if the steps are showing.
func (v *View) selectedStep() (step logbook.Brief, ok bool) {
	if v.list != steps || v.count(steps) == 0 {
		return step, false
	}
	return v.Log().Steps[v.cursors[steps].Row], true
}

// Press implements [view.View].
func (v *View) Press(k tea.KeyMsg) {
	km := v.ui.Keys
	step, onStep := v.selectedStep()
	switch {
	case key.Matches(k, km.Copy, km.CopyLink):
		v.ui.Clipboard.CopyTransaction(k, clipboard.Transaction{Hash: step.TxHash, ChainID: step.ChainID})
	case key.Matches(k, km.Back):
		v.ui.Router.Send(view.ShowField{})
	case key.Matches(k, km.NextPane):
		v.list = (v.list + 1) % listCount
	case key.Matches(k, km.Right, km.Left):
		if count := len(v.logs()); count > 1 {
			v.showLog((v.log + km.Direction(k) + count) % count)
		}
	case key.Matches(k, km.Next, km.Previous):
		v.seekDivergence(km.Direction(k))
	case key.Matches(k, km.Recheck, km.RecheckAll):
		v.ui.Recheck(v.source, "auditing the log again")
	case key.Matches(k, km.Open, km.Write) && onStep:
		if c := v.newChooser(step.Seq); c != nil {
			v.ui.Router.Show(c)
		}
	case key.Matches(k, km.Verify) && onStep:
		v.verifyStep(step.Seq)
	case key.Matches(k, km.Open, km.Verify):
		v.openSelected()
	default:
		v.moveTo(v.list, v.ui.MoveInList(k)(v.cursors[v.list].Row, v.count(v.list)-1))
	}
}

// showLog starts afresh on one of the open logs.
func (v *View) showLog(index int) {
	v.log = index
	v.list = steps
	v.cursors = [listCount]cursor{}
	v.Sync()
}

func (v *View) moveTo(l list, row int) {
	v.list = l
	v.cursors[l].Row = max(0, min(row, v.count(l)-1))
	v.cursors[l].moved = true
}

func (v *View) moveToStep(seq uint64) { v.moveTo(steps, v.Log().Find(seq)) }

// seekDivergence goes to the next step, or the previous, that the chain contradicts and nobody has acknowledged.
func (v *View) seekDivergence(direction int) {
	log := v.Log()
	if log == nil || len(log.Divergent) == 0 {
		v.ui.Say("the chain contradicts no step")
		return
	}
	open := log.Unacknowledged()
	if len(open) == 0 {
		v.ui.Say("every divergent step is acknowledged")
		return
	}
	from := log.Steps[v.cursors[steps].Row].Seq
	v.moveToStep(listing.Seek(open, from, direction, cmp.Compare))
}

// openSelected goes from an anchor to its first batch, from a batch to its first step,
// and from a finding to its evidence or else its step.
func (v *View) openSelected() {
	if v.count(v.list) == 0 {
		return
	}
	log, row := v.Log(), v.cursors[v.list].Row
	switch v.list {
	case batches:
		v.moveToStep(log.Batches[row].FirstSeq)
	case anchors:
		covered := func(b flight.Batch) bool { return log.Anchors[row].Covers(b.Index) }
		v.moveTo(batches, slices.IndexFunc(log.Batches, covered))
	case findings:
		finding := log.Audit.Findings[row]
		if finding.Evidence != nil {
			v.ui.Router.Send(view.Verify{Proof: finding.Evidence})
		} else if finding.Seq != nil {
			v.moveToStep(*finding.Seq)
		}
	}
}

// verifyStep verifies a step with the fields that the chooser starts with.
func (v *View) verifyStep(seq uint64) {
	if c := v.newChooser(seq); c != nil {
		c.verify()
	}
}

// verifyExecution verifies the step that recorded an execution.
func (v *View) verifyExecution(row *engine.Row) {
	if len(v.logs()) == 0 {
		v.ui.Say("no flight log is open: name its folder beside the record, or paste a disclosure")
		return
	}
	for i, log := range v.logs() {
		seq, ok := log.StepOf(row)
		if !ok {
			continue
		}
		if i != v.log {
			v.showLog(i)
		}
		v.moveToStep(seq)
		v.verifyStep(seq)
		return
	}
	v.ui.Say("no step of the flight log records this execution")
}

// Footer implements [view.View].
func (v *View) Footer() []key.Binding {
	km := v.ui.Keys
	var hints []key.Binding
	if v.Log() != nil {
		hints = []key.Binding{
			keys.As(km.Open, listWords[v.list].enter),
			keys.As(km.Verify, "verify"),
			keys.As(km.NextPane, "next list"),
			keys.As(km.Next, "next divergence"),
		}
	}
	if v.hasHub {
		hints = append(hints, keys.As(v.Key(), "the hub"))
	}
	return append(hints, keys.As(km.OpenPrompt, "load a disclosure"), km.Quit, km.Help)
}
