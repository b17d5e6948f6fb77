// Package status draws what is known of the run as a whole.
package status

import (
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/render/watchreport"
	"github.com/reckon/reckon/tui/internal/chart"
)

// maxRejected bounds the page when a whole file is the wrong format.
const maxRejected = 200

// Page is as many lines as it takes.
func Page(s *engine.Snapshot, width int, now time.Time) (lines []paint.Line) {
	block := func(title string, body []paint.Line) {
		if len(body) > 0 {
			lines = slices.Concat(lines, []paint.Line{paint.Strong.S(title)}, body, []paint.Line{nil})
		}
	}
	section := func(title string, texts ...string) {
		var body []paint.Line
		for _, text := range texts {
			body = append(body, paint.Hang(paint.Rule.S("· "), paint.Text.Wrap(text, width-2))...)
		}
		block(title, body)
	}
	section("Problems", append([]string{checkreport.Stale(s)}, s.Problems...)...)
	rejected := describe(s.Rejected[:min(len(s.Rejected), maxRejected)], func(r engine.Rejection) string {
		return strings.Join(append([]string{checkreport.Rejection(r)}, checkreport.Notes(r.Ack)...), "; ")
	})
	if more := len(s.Rejected) - maxRejected; more > 0 {
		rejected = append(rejected, "and "+show.Number(more)+" more: reckon check --all lists them")
	}
	section("Rejected lines", rejected...)
	section("Notes on reading", s.Notes...)
	section("Flight logs", slices.Concat(describe(s.Flights, func(f engine.Flight) []string {
		return []string{flightreport.FlightFaults(&f), flightreport.Unanchored(&f, now, 0)}
	})...)...)
	section("Paid twice", describe(s.Overpaid[:min(len(s.Overpaid), maxRejected)], checkreport.Overpayment)...)
	endpoints := describe(s.Endpoints, checkreport.Endpoint)
	if len(endpoints) == 0 {
		endpoints = []string{"none: pass --rpc URL, or set rpc in the config"}
	}
	section("Endpoints", endpoints...)
	if s.Watcher != nil {
		section("Watcher", watchreport.Watcher(s.Watcher)...)
	}
	section("Sweep for unreported actions", slices.Concat(describe(s.Sweeps, checkreport.Sweep)...)...)

	block("Divergence rate over time", chart.Large(s.Timeline, width))
	const column = 32
	block("Verdicts and attribution", paint.Beside(checkreport.VerdictMix(s.Summary), min(column, width/2), nil, checkreport.AttributionMix(s)))
	section("Records", s.Sources...)
	return lines[:len(lines)-1]
}

func describe[T, D any](items []T, words func(T) D) (texts []D) {
	for _, item := range items {
		texts = append(texts, words(item))
	}
	return texts
}
