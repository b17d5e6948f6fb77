package tui

import (
	"github.com/reckon/reckon/tui/internal/acks"
	"github.com/reckon/reckon/tui/internal/fieldview"
	"github.com/reckon/reckon/tui/internal/helpview"
	"github.com/reckon/reckon/tui/internal/hubview"
	"github.com/reckon/reckon/tui/internal/logview"
	"github.com/reckon/reckon/tui/internal/lossview"
	"github.com/reckon/reckon/tui/internal/proofview"
	"github.com/reckon/reckon/tui/internal/selection"
	"github.com/reckon/reckon/tui/internal/statusview"
	"github.com/reckon/reckon/tui/internal/tradeview"
	"github.com/reckon/reckon/tui/internal/view"
	"github.com/reckon/reckon/tui/internal/walletview"
)

// source is all that the console needs of the engine. Each view holds only its own part.
type source interface {
	changes
	selection.Source
	acks.Source
	fieldview.Source
	lossview.Source
	tradeview.Source
	hubview.Source
	proofview.Source
	walletview.Source
}

// newViews lists the views. The first is shown at the start, and the tabs are in this order.
func newViews(ui *view.UI, s source, sel *selection.Model, o Options) []view.View {
	triage := acks.New(ui, s)
	executions, attribution := fieldview.New(ui, s, sel, triage, o.Span)
	views := []view.View{
		executions,
		attribution,
		tradeview.New(ui, s, sel, o.Open, o.Model),
		lossview.New(ui, s, sel, o.Names),
		logview.New(ui, s, sel, o.Hub != nil),
		hubview.New(ui, s, sel, o.Hub),
		proofview.New(ui, s, sel, o.checkGap),
		statusview.New(ui, sel, triage),
		helpview.New(ui),
	}
	return append(views, walletview.New(ui, s, sel, triage)...)
}
