package checkreport

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// Landed is the answer of reckon landed and reckon can-retry.
type Landed struct {
	Version int `json:"version"`
	reconcile.Decision
}

// LandedOf adds the version.
func LandedOf(d reconcile.Decision) Landed { return Landed{Version: report.Version, Decision: d} }

// Lines is the answer for a terminal.
func (l Landed) Lines(width int) []paint.Line {
	lines := slices.Concat(
		paint.Hang(paint.Strong.S("landed: "+string(l.Landed)+"  "), paint.Text.Wrap(l.Reason, width-10-len(l.Landed))),
		paint.Hang(paint.Muted.S("→ "), paint.Strong.Wrap(l.Advice, width-2)),
	)
	if l.TxHash != (common.Hash{}) {
		lines = append(lines, paint.Muted.S(show.Hex(l.TxHash)))
	}
	return lines
}
