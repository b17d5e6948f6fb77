package walletview

import (
	"fmt"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/sweep"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/render/walletreport"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/tui/internal/listing"
	"github.com/reckon/reckon/tui/internal/view"
)

// An activity is what a wallet's rows add up to.
type activity struct {
	lastSeen    time.Time
	lastBlock   uint64
	open, risks int
}

func activityIn(s *engine.Snapshot) map[sweep.Key]activity {
	all := map[sweep.Key]activity{}
	for i := range s.Rows {
		row := &s.Rows[i]
		key := sweep.Key{ChainID: row.ChainID, Agent: row.Wallet}
		a := all[key]
		if row.Result.Attribution != nil && row.Result.BlockTime.After(a.lastSeen) {
			a.lastSeen = row.Result.BlockTime
		}
		a.lastBlock = max(a.lastBlock, row.Result.Block)
		if row.Open() {
			a.open++
		}
		all[key] = a
	}
	for _, r := range s.OpenRisks() {
		key := sweep.Key{ChainID: r.ChainID, Agent: r.Agent}
		a := all[key]
		a.risks++
		all[key] = a
	}
	return all
}

// Draw implements [view.View].
func (v *List) Draw() view.Page {
	s := v.snapshot()
	width := v.ui.Window.Inner()
	height := v.ui.Window.PageHeight()
	heading := v.ui.Heading("Wallets", nil)
	if len(s.Standings) == 0 {
		const text = "No wallet is known yet. Name one with --agent, or press : and type an address."
		return v.ui.Page(heading, append([]paint.Line{nil}, listing.Empty(text, width)...))
	}
	names := func(text string) paint.Line { return paint.Muted.S(text) }
	columns := walletRow(names("wallet"), names("chain"), names("last seen"),
		names("open"), names("risks"), names("gas left"), names("change"))
	lines := []paint.Line{paint.Join(paint.Gap(listing.MarkerWidth), columns).Clip(width)}
	v.wallets.Row = min(v.cursor, len(s.Standings)-1)
	lines = append(lines, drawRows(&v.wallets, v.risk() == nil, max(1, height/3), len(s.Standings), width, v.wallet)...)

	detail := paint.Head(v.detail(), max(0, height-len(lines)-4))
	aside := paint.Muted.F("%d open", len(s.OpenRisks()))
	lines = append(lines, paint.Divider(paint.Text.S("Risks"), aside, width))
	// The list keeps its height from one risk to the next, so that it does not jump.
	room := max(1, height-len(lines)-max(len(detail), min(usualDetail, height/3)))
	v.risks.Row = max(0, v.cursor-len(s.Standings))
	risks := v.wrappedRisks(width, room)
	if risks == nil {
		risks = drawRows(&v.risks, v.risk() != nil, room, len(s.Risks), width, v.riskRow)
	}
	if len(s.Risks) == 0 {
		text := "Nothing that these executions did puts a wallet at risk now."
		if unread := s.RisksUnread(); len(unread) > 0 {
			text = "The risks could not be read: " + unread[0]
		}
		risks = listing.Empty(text, width)
	}
	return v.ui.Page(heading, paint.Head(slices.Concat(lines, paint.Fit(risks, room), detail), height))
}

const usualDetail = 6

// drawRows draws a list that may not have the cursor.
func drawRows(
	c *listing.Cursor, hasCursor bool, height, count, width int, row func(int, paint.Style, paint.Style) paint.Line,
) []paint.Line {
	lines := c.Draw(height, count, func(i int, main, minor paint.Style) paint.Line {
		if !hasCursor {
			main, minor = listing.Styles(false)
		}
		return row(i, main, minor).Clip(width - listing.MarkerWidth)
	})
	for i := range lines {
		if !hasCursor {
			lines[i] = paint.Join(listing.Marker(false), lines[i][1:])
		}
	}
	return lines
}

func walletRow(wallet, chain, seen, open, risks, gas, change paint.Line) paint.Line {
	return paint.Join(wallet.Fit(15), paint.Gap(1), chain.Fit(9), seen.Right(10),
		open.Right(6), risks.Right(7), gas.Right(15), change.Right(13))
}

func (v *List) wallet(i int, main, minor paint.Style) paint.Line {
	w := v.snapshot().Standings[i]
	a, chain := v.activity[keyOf(w)], chains.Known(w.ChainID)
	var seen, open, risks, gas paint.Line
	if !a.lastSeen.IsZero() {
		seen = minor.S(show.Age(max(0, v.ui.Now().Sub(a.lastSeen))))
	}
	if a.open > 0 {
		open = paint.Of(reconcile.Divergent).F("%s %d", paint.Shape(reconcile.Divergent), a.open)
	}
	if a.risks > 0 {
		risks = paint.Strong.F("! %d", a.risks)
	} else if w.Unread != "" {
		risks = main.S("?")
	}
	if w.Gas != nil {
		gas = main.S(walletreport.Coin(w.Gas) + " " + chain.Coin)
	}
	name, change := main.S(show.Name(w.Address)), main.S(v.change(keyOf(w)))
	return walletRow(name, minor.S(chain.Name), seen, open, risks, gas, change)
}

// change is the period's, in dollars if there is a price.
func (v *List) change(key sweep.Key) string {
	switch d := v.drawn[key]; {
	case d.err != nil:
		return "unknown"
	case d.Statement == nil:
		return "…"
	case !d.Balanced():
		return "incomplete"
	default:
		return walletreport.Change(d.Statement)
	}
}

const kindWidth = 14

// riskKind also returns the style of the risk's text.
func riskKind(r engine.Risk, main, minor paint.Style) (paint.Line, paint.Style) {
	mark := "! "
	if r.Ack != nil {
		mark, main = "✓ ", minor
	}
	return main.S(mark + string(r.Kind)).Fit(kindWidth), main
}

func (v *List) riskRow(i int, main, minor paint.Style) paint.Line {
	r := v.snapshot().Risks[i]
	kind, style := riskKind(r, main, minor)
	return paint.Join(kind, style.S(r.Text))
}

// wrappedRisks shares a height out among the risks, or returns nil if there are more of them than lines.
func (v *List) wrappedRisks(width, height int) (lines []paint.Line) {
	risks := v.snapshot().Risks
	if len(risks) > height {
		return nil
	}
	for i, r := range risks {
		selected := v.risk() != nil && i == v.risks.Row
		main, minor := listing.Styles(selected)
		kind, style := riskKind(r, main, minor)
		start := paint.Join(listing.Marker(selected), kind)
		textWidth, share := width-start.Width(), (height-len(lines))/(len(risks)-i)
		lines = append(lines, paint.Hang(start, paint.Shorten(style.Wrap(r.Text, textWidth), share, textWidth))...)
	}
	return lines
}

// detail is all of the selected risk, or how the selected wallet's books stand.
func (v *List) detail() []paint.Line {
	width := v.ui.Window.Inner()
	r := v.risk()
	if r == nil {
		w := v.snapshot().Standings[v.cursor]
		lines := []paint.Line{paint.Divider(paint.Text.S(show.Hex(w.Address)), nil, width)}
		if w.Unread != "" {
			lines = append(lines, paint.Text.Wrap("Its risks could not be read: "+w.Unread, width)...)
		}
		return append(lines, v.drawn[keyOf(w)].outcome(width)...)
	}
	whose := paint.Text.S(walletreport.Whose(r.ChainID, r.Agent))
	lines := []paint.Line{paint.Divider(whose, paint.Muted.S(r.ID), width)}
	lines = append(lines, paint.Text.Wrap(r.Text, width)...)
	for _, note := range checkreport.Notes(r.Ack) {
		lines = append(lines, paint.Muted.Wrap("✓ "+note, width)...)
	}
	lines = append(lines, paint.Hang(paint.Muted.S("→ "), paint.Strong.Wrap(r.Remedy, width-2))...)
	return append(lines, paint.Muted.Wrap(walletreport.SignerHint(*r), width)...)
}

// outcome says whether the books balance, or why there are none.
func (d drawn) outcome(width int) []paint.Line {
	switch {
	case d.err != nil:
		return paint.Text.Wrap(fmt.Sprintf("There is no statement: %v. r tries again.", d.err), width)
	case d.Statement == nil:
		return paint.Muted.Wrap("Balancing the books…", width)
	}
	lines := paint.Text.Wrap(walletreport.Outcome(d.Statement), width)
	for _, remark := range walletreport.Remarks(d.Statement) {
		lines = append(lines, paint.Muted.Wrap(paint.Sentence(remark), width)...)
	}
	return lines
}
