// Package header draws the top of the console: where the evidence comes from,
// the divergence rate, the mixes, and whatever needs the operator's attention.
package header

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

var dot = paint.Rule.S(" · ")

// Title names the record and each chain's head. The notice, if any, takes the far end.
func Title(s *engine.Snapshot, notice string, width int) paint.Line {
	right := paint.Text.S(notice)
	if notice == "" {
		right = paint.Muted.S(endpointNames(s))
	}
	state := paint.Join(heads(s), paint.Gap(2), activity(s), watcher(s.Watcher))
	room := width - len("reckon") - state.Width() - 4
	if room-right.Width()-2 >= 11 {
		room -= right.Width() + 2
	}
	record := paint.Text.S(recordName(s)).Clip(max(room, 4))
	left := paint.Join(paint.Strong.S("reckon"), paint.Gap(2), record, state)
	return paint.Spread(left, right, width)
}

func recordName(s *engine.Snapshot) string {
	name := "no record"
	if len(s.Sources) > 0 {
		name = checkreport.Name(s.Sources[0])
	} else if len(s.Wallets) > 0 {
		name = show.Name(s.Wallets[0])
	}
	if more := len(s.Sources) + len(s.Wallets) - 1; more > 0 {
		return fmt.Sprintf("%s +%d", name, more)
	}
	return name
}

// Wallet stands in for the totals and the mixes where there is no record, and so nothing to diverge from.
func Wallet(s *engine.Snapshot, span string, width int, now time.Time) []paint.Line {
	counts := checkreport.Series(append(checkreport.WalletCounts(s), riskCount(s)...), paint.Gap(2))
	lines := []paint.Line{paint.Join(counts, paint.Gap(2), paint.Text.S(checkreport.Covered(s, now)))}
	return append(lines, paint.Muted.Wrap(checkreport.StartRecord(s, span), width)...)
}

func endpointNames(s *engine.Snapshot) string {
	var names []string
	for _, ep := range s.Endpoints {
		names = append(names, ep.Name)
	}
	return strings.Join(names, ", ")
}

func heads(s *engine.Snapshot) (line paint.Line) {
	var shown []uint64
	for _, ep := range s.Endpoints {
		if ep.Up && !slices.Contains(shown, ep.ChainID) {
			shown = append(shown, ep.ChainID)
			line = paint.Join(line, paint.Muted.S("  "+ep.ChainName()), paint.Text.S(" #"+show.Number(ep.Head)))
		}
	}
	return line
}

func activity(s *engine.Snapshot) paint.Line {
	up := slices.ContainsFunc(s.Endpoints, func(ep endpoints.Status) bool { return ep.Up })
	awaited := func(ep endpoints.Status) bool { return !ep.Up && ep.Error == "" }
	switch {
	case len(s.Sources)+len(s.Endpoints) == 0:
		return nil
	case s.Loading:
		return paint.Muted.S("reading")
	case !up && slices.ContainsFunc(s.Endpoints, awaited):
		return paint.Muted.S("connecting")
	case !up:
		return paint.Strong.S("offline")
	case s.Waiting > 0:
		return paint.Muted.S("checking " + show.Number(s.Waiting))
	}
	return paint.Muted.S("live")
}

// farBehind is a lag that is no longer the ordinary wait between two polls.
const farBehind = 100

func watcher(w *engine.WatcherStatus) paint.Line {
	switch {
	case w == nil || !w.Running:
		return nil
	case w.Lag >= farBehind:
		return paint.Join(dot, paint.Strong.F("watcher %s behind", show.Count(w.Lag, "block")))
	case w.Queued > 0:
		return paint.Join(dot, paint.Muted.F("watcher on, %s queued", show.Number(w.Queued)))
	}
	return paint.Join(dot, paint.Muted.S("watcher on"))
}

// Totals is the divergence rate, the count of each state and the open risks. It drops what a narrow window cannot hold.
func Totals(s *engine.Snapshot, width int) paint.Line {
	rate, counts := checkreport.Rate(s.Summary), checkreport.States(s.Summary)
	risks := riskCount(s)
	counts = append(counts, risks...)
	for _, line := range []paint.Line{
		paint.Join(rate, paint.Gap(4), checkreport.Series(counts, paint.Gap(2))),
		paint.Join(rate[:1], paint.Gap(2), checkreport.Series(counts, paint.Gap(2))),
		paint.Join(rate, paint.Gap(2), checkreport.Series(risks, paint.Gap(2))),
	} {
		if line.Width() <= width {
			return line
		}
	}
	return rate.Clip(width)
}

// riskCount is empty if no risk is open.
func riskCount(s *engine.Snapshot) []paint.Line {
	if open := len(s.OpenRisks()); open > 0 {
		return []paint.Line{paint.Strong.S("! " + show.Count(open, "risk"))}
	}
	return nil
}

// Mixes is the verdict mix and the attribution mix, a line each.
func Mixes(s *engine.Snapshot, width int) []paint.Line {
	verdicts := checkreport.VerdictMix(s.Summary)
	if len(verdicts) == 0 && s.Summary.Verdicts[reconcile.Confirmed] > 0 {
		verdicts = []paint.Line{paint.Muted.S("all confirmed")}
	}
	return []paint.Line{mix("verdicts", verdicts, width), mix("attribution", checkreport.AttributionMix(s), width)}
}

// mix drops its label, and then its last items, to fit.
func mix(label string, items []paint.Line, width int) paint.Line {
	const labelWidth, roomy = 13, 110
	var line paint.Line
	if width >= roomy && len(items) > 0 {
		line = paint.Muted.S(label).Fit(labelWidth)
	}
	for shown := len(items); shown > 0; shown-- {
		candidate := paint.Join(line, checkreport.Series(items[:shown], dot))
		if shown < len(items) {
			candidate = paint.Join(candidate, dot, paint.Muted.F("%d more under s", len(items)-shown))
		}
		if candidate.Width() <= width {
			return candidate
		}
	}
	return nil
}
