package fieldview

import (
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/tui/internal/canvas"
	"github.com/reckon/reckon/tui/internal/chart"
	"github.com/reckon/reckon/tui/internal/field"
	"github.com/reckon/reckon/tui/internal/header"
	"github.com/reckon/reckon/tui/internal/selection"
	"github.com/reckon/reckon/tui/internal/view"
)

// A summary is what is above the list or the pane: the totals, the notices and the field.
type summary struct {
	ui        *view.UI
	selection *selection.Model
	span      string

	field  field.Model
	folded bool
	// notices are those of the snapshot noticesOf.
	notices   []paint.Line
	noticesOf *engine.Snapshot
}

func (s *summary) sync() {
	sel := s.selection
	if s.noticesOf != sel.Snapshot {
		s.refreshNotices()
	}
	column := 0
	if sel.Selected() != nil {
		column = sel.Rows.Column(sel.Cursor)
	}
	s.field.Set(sel.Rows, s.ui.Window.Inner())
	s.field.Reveal(column)
}

func (s *summary) refreshNotices() {
	s.noticesOf = s.selection.Snapshot
	s.notices = header.Notices(s.noticesOf, s.ui.Now())
}

// draw also returns the chart of the divergence rate, if there is no room for it beside the totals.
func (s *summary) draw(l layout) (top canvas.Block, rate paint.Line) {
	snapshot, width := s.selection.Snapshot, s.ui.Window.Inner()
	var lines []paint.Line
	add := func(part []paint.Line, height int) {
		lines = append(lines, paint.Fit(part, height)...)
	}

	totals := header.Totals(snapshot, width)
	rate = chart.Small(snapshot.Timeline)
	if totals.Width()+rate.Width()+4 <= width {
		totals = paint.Spread(totals, rate, width)
		rate = nil
	}
	switch {
	case len(snapshot.Wallets) > 0:
		wallet := header.Wallet(snapshot, s.span, width, s.ui.Now())
		add(wallet[:1], l.totals)
		add(wallet[1:], l.mixes)
		rate = nil // there is no record to diverge from
	case len(snapshot.Rows) > 0:
		add([]paint.Line{totals}, l.totals)
		add(header.Mixes(snapshot, width), l.mixes)
	}
	add(header.NoticeLines(s.notices, s.ui.Keys.Status.Help().Key, width, l.notices), l.notices)
	add(nil, l.spacer)
	if l.strip > 0 {
		add([]paint.Line{s.field.Strip()}, l.strip)
	}
	if l.field > 0 {
		lines = append(lines, s.field.Draw(l.field, s.selection.Selected())...)
	}
	return s.ui.Canvas.Lines(lines...), rate
}
