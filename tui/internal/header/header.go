// Package header draws the top of the console: where the evidence comes from,
// the divergence rate, the mixes, and whatever needs the operator's attention.
package header

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/render/watchreport"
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
	left := paint.Join(paint.Strong.S("reckon"), paint.Gap(2), paint.Text.S(recordName(s)).Clip(max(room, 4)), state)
	return paint.Spread(left, right, width)
}

func recordName(s *engine.Snapshot) string {
	name := "no record"
	if len(s.Sources) > 0 {
		name = checkreport.Name(s.Sources[0])
	} else if len(s.Wallets) > 0 {
		name = show.Short(s.Wallets[0])
	}
	if more := len(s.Sources) + len(s.Wallets) - 1; more > 0 {
		return fmt.Sprintf("%s +%d", name, more)
	}
	return name
}

// Wallet stands in for the totals and the mixes where there is no record, and so nothing to diverge from.
func Wallet(s *engine.Snapshot, span string, width int, now time.Time) []paint.Line {
	count := paint.Of(reconcile.Undetermined).F("%s %s observed", paint.Shape(reconcile.Undetermined), show.Number(len(s.Rows)))
	return append([]paint.Line{paint.Join(count, paint.Gap(2), paint.Text.S(checkreport.Covered(s, now)))}, paint.Muted.Wrap(checkreport.StartRecord(s, span), width)...)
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
	up := slices.ContainsFunc(s.Endpoints, func(ep engine.EndpointStatus) bool { return ep.Up })
	silent := slices.ContainsFunc(s.Endpoints, func(ep engine.EndpointStatus) bool { return !ep.Up && ep.Error == "" })
	switch {
	case len(s.Sources)+len(s.Endpoints) == 0:
		return nil
	case s.Loading:
		return paint.Muted.S("reading")
	case !up && silent:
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

// Totals is the divergence rate and the count of each state.
func Totals(s *engine.Snapshot, width int) paint.Line {
	line := paint.Join(checkreport.Rate(s.Summary), paint.Gap(4), checkreport.Series(checkreport.States(s.Summary), paint.Gap(2)))
	if line.Width() > width {
		return checkreport.Rate(s.Summary).Clip(width)
	}
	return line
}

// Mixes is the verdict mix and the attribution mix, a line each.
func Mixes(s *engine.Snapshot, width int) []paint.Line {
	verdicts := checkreport.VerdictMix(s.Summary)
	if n := s.Summary.Verdicts[reconcile.Confirmed]; len(verdicts) == 0 && n > 0 {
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
			candidate = paint.Join(candidate, dot, paint.Muted.F("+%d", len(items)-shown))
		}
		if candidate.Width() <= width {
			return candidate
		}
	}
	return nil
}

// Notices lists what needs attention, most pressing first.
func Notices(s *engine.Snapshot, now time.Time) (notices []string) {
	for _, ep := range s.Endpoints {
		if ep.Error != "" {
			notices = append(notices, checkreport.Endpoint(ep))
		}
	}
	if len(notices) == 0 && s.UncheckedCause != "" {
		notices = append(notices, "unchecked: "+s.UncheckedCause)
	}
	notices = append(notices, s.Problems...)
	if text := watchreport.WatcherTrouble(s.Watcher); text != "" {
		notices = append(notices, text)
	}
	for _, f := range s.Flights {
		if text := cmp.Or(flightreport.FlightFaults(&f), flightreport.Unanchored(&f, now, time.Hour)); text != "" {
			notices = append(notices, text)
		}
	}
	if open := s.OpenRejections(); len(open) > 0 {
		notices = append(notices, show.Count(len(open), "line")+" rejected: "+checkreport.Rejection(open[0]))
	}
	for _, o := range s.Overpaid {
		if s.PaidTwice {
			notices = append(notices, fmt.Sprintf("paid twice: %s was overpaid %s", cmp.Or(o.Name, show.Short(o.Recipient)), o.Text))
		}
	}
	for _, path := range s.Awaited {
		notices = append(notices, "waiting for "+checkreport.Name(path)+", which does not exist yet")
	}
	notices = append(notices, s.Notes...)
	for _, ep := range s.Endpoints {
		if ep.Public && ep.Error == "" {
			notices = append(notices, "using the public endpoint "+ep.Name+"; pass --rpc for your own")
		}
	}
	for _, c := range s.Sweeps {
		if len(s.Wallets) > 0 && len(c.Gaps) > 0 {
			notices = append(notices, "in part only: "+c.Gaps[0].String())
		} else if len(s.Wallets) > 0 && c.Error != "" && len(notices) == 0 {
			notices = append(notices, "stopped short: "+c.Error)
		}
	}
	if len(s.Wallets) == 0 && slices.ContainsFunc(s.Sweeps, func(c engine.Coverage) bool { return len(c.Gaps) > 0 || c.Error != "" }) && s.UncheckedCause == "" {
		notices = append(notices, "the sweep for unreported actions could not cover every block")
	}
	return notices
}

// NoticeLines draws as many notices as there are lines for, and points at the rest.
func NoticeLines(notices []string, key string, width, height int) (lines []paint.Line) {
	for i, notice := range notices[:min(len(notices), height)] {
		line := paint.Join(paint.Strong.S("! "), paint.Text.S(notice))
		if i == min(len(notices), height)-1 {
			hint := paint.Muted.S("  " + key + " details")
			if more := len(notices) - height; more > 0 {
				hint = paint.Muted.F("  %s %d more", key, more)
			}
			line = paint.Join(line.Clip(width-hint.Width()), hint)
		}
		lines = append(lines, line.Clip(width))
	}
	return lines
}
