package header

import (
	"cmp"
	"fmt"
	"time"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/render/walletreport"
	"github.com/reckon/reckon/internal/render/watchreport"
)

// Notices lists what needs attention, most pressing first, and then what was assumed in reading.
func Notices(s *engine.Snapshot, now time.Time) (lines []paint.Line) {
	for _, warning := range warnings(s, now) {
		lines = append(lines, paint.Join(paint.Strong.S("! "), paint.Text.S(warning)))
	}
	for _, note := range s.Notes {
		lines = append(lines, paint.Muted.S(note))
	}
	return lines
}

func warnings(s *engine.Snapshot, now time.Time) []string {
	notices := append(outages(s), s.Problems...)
	add := func(text string) {
		if text != "" {
			notices = append(notices, text)
		}
	}
	add(watchreport.WatcherTrouble(s.Watcher))
	for _, f := range s.Flights {
		add(cmp.Or(flightreport.FlightFaults(&f), flightreport.Unanchored(&f, now, time.Hour)))
	}
	if open := s.OpenRejections(); len(open) > 0 {
		add(show.Count(len(open), "line") + " rejected: " + checkreport.Rejection(open[0]))
	}
	notices = append(notices, walletreport.Takings(s)...)
	if s.PaidTwice {
		for _, o := range s.Overpaid {
			add(fmt.Sprintf("paid twice: %s was overpaid %s", cmp.Or(o.Name, show.Short(o.Recipient)), o.Text))
		}
	}
	notices = append(notices, walletreport.Repeated(s)...)
	notices = append(notices, walletreport.Waiting(s)...)
	for _, path := range s.Awaited {
		add(checkreport.Awaited(path))
	}
	for _, ep := range s.Endpoints {
		if ep.Public && ep.Error == "" {
			add("using the public endpoint " + ep.Name + "; pass --rpc for your own")
		}
	}
	return appendSweepNotices(notices, s)
}

// outages is each endpoint that fails, or else why some executions are unchecked.
func outages(s *engine.Snapshot) (notices []string) {
	for _, ep := range s.Endpoints {
		if ep.Error != "" {
			notices = append(notices, checkreport.Endpoint(ep))
		}
	}
	if len(notices) == 0 && s.UncheckedCause != "" {
		return []string{"unchecked: " + s.UncheckedCause}
	}
	return notices
}

// appendSweepNotices says more where there is no record, since the sweep is then all that is shown.
func appendSweepNotices(notices []string, s *engine.Snapshot) []string {
	for _, c := range s.Sweeps {
		switch {
		case len(c.Gaps) > 0:
			notices = append(notices, checkreport.Share(c))
		case c.Error == "":
		case len(s.Wallets) == 0:
			if s.UncheckedCause == "" {
				return append(notices, "the sweep for unreported actions could not cover every block")
			}
		case len(notices) == 0:
			notices = append(notices, "stopped short: "+c.Error)
		}
	}
	return notices
}

// NoticeLines draws as many notices as there are lines for. The last names the key that shows them all.
func NoticeLines(notices []paint.Line, key string, width, height int) (lines []paint.Line) {
	shown := min(len(notices), height)
	hint := paint.Muted.S("  " + key + " for details")
	if shown < len(notices) {
		hint = paint.Muted.F("  %s for %d more", key, len(notices)-shown)
	}
	for i, line := range notices[:shown] {
		if i == shown-1 {
			line = paint.Join(line.Clip(width-hint.Width()), hint)
		}
		lines = append(lines, line.Clip(width))
	}
	return lines
}
