package walletview

import (
	"slices"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/internal/reconcile/statement"
	"github.com/reckon/reckon/internal/reconcile/sweep"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/render/walletreport"
	"github.com/reckon/reckon/tui/internal/chart"
	"github.com/reckon/reckon/tui/internal/clipboard"
	"github.com/reckon/reckon/tui/internal/keys"
	"github.com/reckon/reckon/tui/internal/listing"
	"github.com/reckon/reckon/tui/internal/view"
)

var listNames = []string{"Movements", "Counterparties", "Actions", "Days"}

// Statement is one wallet's books, over its movements or their totals.
type Statement struct {
	*tab
	list   *List
	wallet sweep.Key
	// showing picks one of listNames. turned counts the assets by which the chart has been turned.
	showing, turned int
	cursor          listing.Cursor
}

// Handle implements [view.View].
func (v *Statement) Handle(r view.Request) {
	if w, ok := r.(view.ShowWallet); ok {
		*v = Statement{tab: v.tab, list: v.list, wallet: sweep.Key{ChainID: w.ChainID, Agent: w.Address}}
		v.ui.Router.Show(v)
	}
}

// Sync implements [view.View].
func (v *Statement) Sync() {
	if v.ui.Router.Current() == v {
		v.drawNext(v.wallet)
	}
}

func (v *Statement) totals(s *statement.Statement) []statement.Total {
	return [][]statement.Total{nil, s.Counterparties, s.Actions, s.Days}[v.showing]
}

func (v *Statement) count(s *statement.Statement) int {
	if v.showing == 0 {
		return len(s.Movements)
	}
	return len(v.totals(s))
}

// movementAt counts from the newest.
func movementAt(s *statement.Statement, i int) statement.Movement {
	return s.Movements[len(s.Movements)-1-i]
}

// Press implements [view.View].
func (v *Statement) Press(k tea.KeyMsg) {
	km, s := v.ui.Keys, v.drawn[v.wallet].Statement
	isOnMovement := s != nil && v.showing == 0 && v.cursor.Row < len(s.Movements)
	switch {
	case key.Matches(k, km.Back):
		v.list.Open()
	case key.Matches(k, km.Recheck, km.RecheckAll):
		delete(v.drawn, v.wallet)
		v.cursor = listing.Cursor{}
	case s == nil:
	case key.Matches(k, km.NextPane):
		v.showing = (v.showing + 1) % len(listNames)
		v.cursor = listing.Cursor{}
	case key.Matches(k, km.Right, km.Left):
		v.turned += km.Direction(k) + len(s.Assets)
	case key.Matches(k, km.Open) && isOnMovement:
		v.openTransaction(s.ChainID, movementAt(s, v.cursor.Row).TxHash)
	case key.Matches(k, km.Copy, km.CopyLink) && isOnMovement:
		tx := clipboard.Transaction{Hash: movementAt(s, v.cursor.Row).TxHash, ChainID: s.ChainID}
		v.ui.Clipboard.CopyTransaction(k, tx)
	default:
		v.cursor.Row = v.ui.MoveInList(k)(v.cursor.Row, v.count(s)-1)
	}
}

// Draw implements [view.View].
func (v *Statement) Draw() view.Page {
	d := v.drawn[v.wallet]
	width := v.ui.Window.Inner()
	height := v.ui.Window.PageHeight()
	s := d.Statement
	if s == nil {
		return v.ui.Page(v.ui.Heading(show.Name(v.wallet.Agent), nil), append([]paint.Line{nil}, d.outcome(width)...))
	}
	period := paint.Muted.S("the last " + show.Age(s.Until.Sub(s.Since)))
	if s.Since.IsZero() {
		period = nil
	}
	table := paint.Head(walletreport.Assets(s, width), max(2, height/3))
	summary := slices.Concat(d.outcome(width), table, v.chart(s, width, height/6))
	lines := listing.OverTabs(summary, listNames, v.showing, width, height)
	lines = append(lines, v.cursor.Draw(height-len(lines), v.count(s), func(i int, main, minor paint.Style) paint.Line {
		if v.showing == 0 {
			return walletreport.Movement(s, movementAt(s, i), main, minor, width-listing.MarkerWidth)
		}
		return walletreport.Total(v.totals(s)[i], main, minor, width-listing.MarkerWidth)
	})...)
	if v.count(s) == 0 {
		lines = append(lines, listing.Empty("Nothing moved.", width)...)
	}
	return v.ui.Page(v.ui.Heading(walletreport.Whose(s.ChainID, s.Address), period), lines)
}

// chart starts with the asset that moved most often, fees apart.
func (v *Statement) chart(s *statement.Statement, width, height int) []paint.Line {
	const labelWidth = 16
	moves := map[string]int{}
	for _, m := range s.Movements {
		if m.Direction != statement.Fee {
			moves[m.Asset]++
		}
	}
	busiestFirst := func(a, b statement.Asset) int { return moves[b.Asset] - moves[a.Asset] }
	assets := slices.SortedStableFunc(slices.Values(s.Assets), busiestFirst)
	asset := assets[v.turned%len(assets)]
	levels := s.Levels(asset, width-labelWidth)
	if levels == nil || height < 2 {
		return nil
	}
	low, high := walletreport.Range(asset.Unit, levels)
	lines := chart.Levels(levels, height)
	for i := range lines {
		label := map[int]string{0: high, height - 1: low}[i]
		lines[i] = paint.Join(paint.Muted.S(label).Right(labelWidth-1), paint.Gap(1), lines[i])
	}
	return append([]paint.Line{nil}, lines...)
}

// Footer implements [view.View].
func (v *Statement) Footer() []key.Binding {
	km := v.ui.Keys
	hints := []key.Binding{keys.As(km.Back, "back")}
	if s := v.drawn[v.wallet].Statement; s != nil {
		if v.showing == 0 && len(s.Movements) > 0 {
			hints = append(hints, km.Open)
		}
		hints = append(hints, keys.As(km.NextPane, "next list"), keys.As(km.Right, "next asset"))
	}
	return append(hints, keys.As(km.Recheck, "refresh"), km.Quit, km.Help)
}
