// Package walletview is the Wallets tab: each wallet with its risks, and a wallet's statement.
package walletview

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/statement"
	"github.com/reckon/reckon/internal/reconcile/sweep"
	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/tui/internal/acks"
	"github.com/reckon/reckon/tui/internal/job"
	"github.com/reckon/reckon/tui/internal/keys"
	"github.com/reckon/reckon/tui/internal/listing"
	"github.com/reckon/reckon/tui/internal/selection"
	"github.com/reckon/reckon/tui/internal/view"
)

// Source draws up statements, and reads the wallets again.
type Source interface {
	view.Rechecker
	Statement(ctx context.Context, key sweep.Key, since time.Time) (*statement.Statement, error)
}

// tab is what the views share.
// Statements cost calls, so they are drawn up only while the tab is showing, one at a time.
type tab struct {
	ui        *view.UI
	source    Source
	selection *selection.Model
	Drawing   *job.Job
	drawn     map[sweep.Key]drawn
}

// drawn is a statement, or why there is none.
type drawn struct {
	*statement.Statement
	err error
	at  time.Time
}

// Tab implements [view.View].
func (t *tab) Tab() view.Tab { return view.WalletsTab }

// drawNext starts on the first of some wallets that has no statement yet.
func (t *tab) drawNext(wanted ...sweep.Key) {
	t.drawFirst(wanted, func(k sweep.Key) bool { return t.drawn[k] == drawn{} })
}

// drawFirst starts on the first of some wallets that is due.
func (t *tab) drawFirst(wanted []sweep.Key, isDue func(sweep.Key) bool) {
	i := slices.IndexFunc(wanted, isDue)
	if i < 0 || t.Drawing.Running() {
		return
	}
	t.Drawing = t.ui.Jobs.Start(func(ctx context.Context, post job.Post) {
		s, err := t.source.Statement(ctx, wanted[i], time.Time{})
		post(func() { t.drawn[wanted[i]] = drawn{s, err, t.ui.Now()} })
	})
}

// openTransaction shows a transaction's execution, or investigates one that has none.
func (t *tab) openTransaction(chainID uint64, hash common.Hash) {
	sel := t.selection
	hasIt := func(row engine.Row) bool { return cmp.Or(row.Result.Landed, row.Hash()) == hash }
	i := slices.IndexFunc(sel.Rows.All, hasIt)
	switch {
	case hash == common.Hash{}:
		t.ui.Say("no transaction is known for it")
	case i < 0:
		t.ui.Router.Send(view.Investigate{TxHash: hash, ChainID: chainID})
	default:
		_ = sel.SetFilter("") // it cannot be wrong
		sel.StopFollowing()
		sel.MoveTo(sel.Rows.Position(i))
		t.ui.Router.Send(view.ShowAttribution{})
	}
}

// List has a row for each wallet, and then for each risk. One cursor runs over both.
type List struct {
	*tab
	acks   *acks.Model
	cursor int
	// chosen is the id of the risk under the cursor, which stays with it as the list changes.
	chosen         string
	wallets, risks listing.Cursor
	// activity is that of the snapshot activityOf.
	activity   map[sweep.Key]activity
	activityOf *engine.Snapshot
}

// New returns the tab's views, and the entry for the key that leads to the next risk from anywhere.
func New(ui *view.UI, source Source, sel *selection.Model, triage *acks.Model) []view.View {
	t := &tab{ui: ui, source: source, selection: sel, drawn: map[sweep.Key]drawn{}}
	list := &List{tab: t, acks: triage}
	return []view.View{list, &Statement{tab: t, list: list}, nextRisk{List: list}}
}

// Key implements [view.Entry].
func (v *List) Key() key.Binding { return view.WalletsTab.Binding() }

// Open implements [view.Entry].
func (v *List) Open() { v.ui.Router.Show(v) }

// Handle implements [view.View].
func (v *List) Handle(view.Request) {}

func (v *List) snapshot() *engine.Snapshot { return v.selection.Snapshot }

func keyOf(w engine.Standing) sweep.Key { return sweep.Key{ChainID: w.ChainID, Agent: w.Address} }

// risk is nil while the cursor is on a wallet.
func (v *List) risk() *engine.Risk {
	s := v.snapshot()
	if i := v.cursor - len(s.Standings); i >= 0 && i < len(s.Risks) {
		return &s.Risks[i]
	}
	return nil
}

func (v *List) moveTo(cursor int) {
	s := v.snapshot()
	v.cursor = max(0, min(cursor, len(s.Standings)+len(s.Risks)-1))
	v.chosen = ""
	if r := v.risk(); r != nil {
		v.chosen = r.ID
	}
}

// Sync implements [view.View].
func (v *List) Sync() {
	s := v.snapshot()
	if v.ui.Router.Current() != v {
		return
	}
	if v.activityOf != s {
		v.activity = activityIn(s)
		v.activityOf = s
	}
	if i := slices.IndexFunc(s.Risks, func(r engine.Risk) bool { return r.ID == v.chosen }); i >= 0 {
		v.cursor = len(s.Standings) + i
	}
	v.moveTo(v.cursor)
	// The sweep's finds spare the statement most of its search.
	isSweeping := slices.ContainsFunc(s.Sweeps, func(c sweep.Coverage) bool { return !c.Reached && c.Error == "" })
	if s.Waiting == 0 && !isSweeping && (len(s.Sweeps) > 0 || !s.Asked.Sweep) {
		var wanted []sweep.Key
		for _, w := range s.Standings {
			wanted = append(wanted, keyOf(w))
		}
		v.drawNext(wanted...)
		v.drawFirst(wanted, v.isOutdated)
	}
}

// redrawAfter keeps a busy wallet's statement from costing calls at every block.
const redrawAfter = 30 * time.Second

// isOutdated reports whether a wallet has a row in a later block than its statement has.
func (v *List) isOutdated(key sweep.Key) bool {
	d := v.drawn[key]
	return d.Statement != nil && v.activity[key].lastBlock > d.Blocks.To && v.ui.Now().Sub(d.at) >= redrawAfter
}

// seekRisk goes to the next risk that is open, or with a step of -1 the previous.
func (v *List) seekRisk(step int) {
	s := v.snapshot()
	var open []int
	for i, r := range s.Risks {
		if r.Ack == nil {
			open = append(open, len(s.Standings)+i)
		}
	}
	if len(open) == 0 {
		v.ui.Say("no risk is open")
		return
	}
	v.moveTo(listing.Seek(open, v.cursor, step, cmp.Compare))
}

// Press implements [view.View].
func (v *List) Press(k tea.KeyMsg) {
	km := v.ui.Keys
	s := v.snapshot()
	r := v.risk()
	switch {
	case key.Matches(k, km.Back):
		v.ui.Router.Send(view.ShowField{})
	case key.Matches(k, km.Next, km.Previous):
		v.seekRisk(km.Direction(k))
	case key.Matches(k, km.Recheck, km.RecheckAll):
		clear(v.drawn)
		v.ui.Recheck(v.source, "reading the wallets again")
	case len(s.Standings) == 0:
	case key.Matches(k, km.Open) && r == nil:
		w := s.Standings[v.cursor]
		v.ui.Router.Send(view.ShowWallet{ChainID: w.ChainID, Address: w.Address})
	case key.Matches(k, km.Open):
		v.openTransaction(r.ChainID, r.TxHash)
	case key.Matches(k, km.Copy) && r == nil:
		v.ui.Clipboard.Copy(s.Standings[v.cursor].Address.Hex(), "the address")
	case key.Matches(k, km.Copy):
		// The message covers the footer's keys, and a metered endpoint is seldom polled.
		v.ui.Clipboard.Copy(r.Remedy, "the command; once it has run, "+km.Recheck.Help().Key+" checks again")
	case key.Matches(k, km.Ack) && r != nil:
		v.acks.AskForNote([]triage.Subject{r.Subject()})
	case key.Matches(k, km.Undo) && r != nil && r.Ack != nil:
		v.acks.Reopen([]triage.Subject{r.Subject()})
	default:
		v.moveTo(v.ui.MoveInList(k)(v.cursor, len(s.Standings)+len(s.Risks)-1))
	}
}

// Footer implements [view.View].
func (v *List) Footer() []key.Binding {
	km, r := v.ui.Keys, v.risk()
	var hints []key.Binding
	switch {
	case r != nil && r.Ack != nil:
		hints = append(hints, keys.As(km.Undo, "undo"), keys.As(km.Open, "its execution"))
	case r != nil:
		hints = append(hints, keys.As(km.Copy, "copy the command"), keys.As(km.Ack, "acknowledge"))
	case len(v.snapshot().Standings) > 0:
		hints = append(hints, keys.As(km.Open, "statement"))
	}
	if len(v.snapshot().OpenRisks()) > 0 {
		hints = append(hints, keys.As(km.NextRisk, "next risk"))
	}
	if r != nil && r.Ack == nil {
		hints = append(hints, keys.As(km.Recheck, "check now"), keys.As(km.Open, "open"))
	}
	return append(hints, keys.As(km.OpenPrompt, "open an address"), km.Quit, km.Help)
}

// nextRisk only gives the list a second key. It is never shown itself.
type nextRisk struct {
	view.Passive
	List *List
}

func (n nextRisk) Tab() view.Tab         { return view.Tab{} }
func (n nextRisk) Key() key.Binding      { return n.List.ui.Keys.NextRisk }
func (n nextRisk) Press(tea.KeyMsg)      {}
func (n nextRisk) Draw() view.Page       { return view.Page{} }
func (n nextRisk) Footer() []key.Binding { return nil }

func (n nextRisk) Open() {
	n.List.Open()
	n.List.seekRisk(1)
}
